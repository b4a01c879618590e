"""A card as one query, from one expression tree that SQLGlot writes out in each dialect.

The query is a chain of named steps, to be read from the top: each cell as text, its value, its
points, the score, and the reasons. SQLGlot is slow to import, so only `to_sql` imports this.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TYPE_CHECKING

from sqlglot import exp

from finmine.binning import NumericBins
from finmine.credit._deploy.spellings import Categories
from finmine.credit._deploy.sql_cells import CellReader
from finmine.credit._scorecard.card import MOST_REASONS, Characteristic, Reason

if TYPE_CHECKING:
    from finmine.credit._deploy.deployment import Deployment

TABLE = "applicants"
_NO_LIMIT = 2**64 - 1
_LONGEST_NAME = 40
_NOTES = {
    "cells": "Each cell as text, whatever its type.",
    "inputs": "Its value. A cell that is blank or not plain becomes NULL.",
    "points": "The points and the reason code of each variable, and the cells that were not plain.",
    "scores": "The base plus the points. Higher is safer. A cell that is not plain means no score.",
    "variables": "The best points of each variable.",
    "losses": "How far each variable falls short of its best.",
    "reasons": "The greatest losses are the reasons.",
}


@dataclass(frozen=True, eq=False)
class _Variable:
    """A characteristic, its `source` column, and the `stem` of its names in the steps."""

    characteristic: Characteristic
    reasons: Sequence[Reason]
    source: str
    stem: str

    @property
    def kind(self) -> str:
        return self.characteristic.binned.bins.column.kind

    @cached_property
    def categories(self) -> Categories:
        return Categories.of(self.characteristic.binned.bins)

    def __getitem__(self, step: str) -> exp.Column:
        return exp.column(f"{self.stem}_{step}")

    def named(self, step: str, value: exp.Expr) -> exp.Expr:
        return exp.alias_(value, f"{self.stem}_{step}", copy=False)


def card_sql(deployment: "Deployment", dialect: str) -> str:
    """The query of a deployed card."""
    query = _CardQuery(deployment, CellReader(dialect, deployment.decimal)).tree()
    return query.sql(dialect, copy=False, pretty=True, max_text_width=100) + "\n"


@dataclass(frozen=True, eq=False)
class _CardQuery:
    deployment: "Deployment"
    reader: CellReader

    @cached_property
    def variables(self) -> list[_Variable]:
        card = self.deployment.card
        names = card.columns.names
        return [
            _Variable(one, reasons, self.sources[name], stem)
            for one, reasons, name, stem in zip(
                card.characteristics, card.bin_reasons, names, _stems(names), strict=True
            )
        ]

    @cached_property
    def sources(self) -> Mapping[str, str]:
        return self.deployment.database_names(self.reader.name)

    @property
    def carried(self) -> list[str]:
        """What every step hands on: the row's place and its ids."""
        return ["row_order", *(f"id{n}" for n in range(1, len(self.deployment.carry) + 1))]

    def tree(self) -> exp.Select:
        steps = {
            "cells": self._cells(),
            "inputs": self._inputs(),
            "points": self._points(),
            "scores": self._scores(),
            "variables": self._best_points(),
            "losses": self._losses(),
            "reasons": self._ranked(),
        }
        query, fence = self._answers(), self.reader.dialect.fence
        for name, step in steps.items():
            is_fenced = name in ("cells", "inputs", "points", "scores")
            if is_fenced and fence == "limit":
                step = step.limit(_NO_LIMIT, copy=False)
            materialized = True if is_fenced and fence == "materialized" else None
            query = query.with_(name, step, materialized=materialized, copy=False)
            step.add_comments([_NOTES[name]])
        return query

    def _cells(self) -> exp.Select:
        def loaded(name: str) -> exp.Column:
            # SQLite takes an unknown name for text, unless it is qualified.
            return exp.column(exp.to_identifier(name, quoted=True), TABLE)

        ids = [loaded(self.sources[name]) for name in self.deployment.carry]
        firsts = zip([self.reader.sql(self.reader.dialect.row), *ids], self.carried, strict=True)
        columns: list[exp.Expr] = [exp.alias_(value, name) for value, name in firsts]
        for one in self.variables:
            columns.append(one.named("text", self.reader.text(loaded(one.source), one.kind)))
            if one.kind == "number" and self.reader.dialect.is_rounded:
                columns.append(one.named("cell", loaded(one.source)))
        return _select(columns, TABLE)

    def _inputs(self) -> exp.Select:
        columns: list[exp.Expr] = [*map(exp.column, self.carried)]
        for one in self.variables:
            if one.kind == "number":
                value = self.reader.number(one["text"], one["cell"])
            elif one.kind == "date":
                value = self.reader.date(one["text"])
            else:
                value = self.reader.category(one["text"], one.categories)
            columns += [one["text"], one.named("value", value)]
        return _select(columns, "cells")

    def _points(self) -> exp.Select:
        columns: list[exp.Expr] = [*map(exp.column, self.carried)]
        faults: list[exp.Expr] = []
        for one in self.variables:
            points = [_number(value) for value in one.characteristic.points]
            codes = [self.reader.string(reason.code) for reason in one.reasons]
            columns.append(one.named("points", _case(self._tests(one), points)))
            columns.append(one.named("code", _case(self._tests(one), codes, merge=True)))
            is_odd = exp.and_(
                one["value"].is_(exp.null()), exp.not_(self.reader.is_blank(one["text"]))
            )
            name = self.reader.string(f"; {one.characteristic.binned.name}")
            faults.append(exp.case().when(is_odd, name).else_(self.reader.string("")))
        joined = _chained(exp.DPipe, faults or [self.reader.string("")])
        return _select([*columns, exp.alias_(joined, "faults", copy=False)], "inputs")

    def _tests(self, one: _Variable) -> Iterator[tuple[exp.Expr | None, int]]:
        """Each bin's condition, to be tried in turn. The last is None, for all that is left."""
        bins, value = one.characteristic.binned.bins, one["value"]
        yield value.is_(exp.null()), bins.missing
        if not isinstance(bins, NumericBins):
            for place, spellings in one.categories.listed.items():
                yield self.reader.is_among(value, spellings), place
            yield None, one.categories.other
            return

        def constant(mark: float) -> exp.Expr:
            return (
                _number(mark) if one.kind == "number" else self.reader.string(_moment(bins, mark))
            )

        for place, code in enumerate(bins.special, bins.ordinary):
            if one.kind == "date" and code.is_integer():
                day = bins.column.show(code)[:10]
                yield self.reader.is_among(value, (day, f"{day} 00:00:00")), place
            else:
                yield value.eq(constant(code)), place
        for place, cut in enumerate(bins.cuts):
            yield value < constant(cut), place
        yield None, len(bins.cuts)

    def _scores(self) -> exp.Select:
        terms = [_number(self.deployment.card.base), *(one["points"] for one in self.variables)]
        is_read = exp.column("faults").eq(self.reader.string(""))
        score = exp.case().when(is_read, _chained(exp.Add, terms))
        columns = [
            *map(exp.column, self.carried),
            exp.alias_(score, "score", copy=False),
            self.reader.sql("NULLIF(SUBSTRING(faults, 3, 4000), '') AS unreadable"),
            *(one[step] for one in self.variables for step in ("points", "code")),
        ]
        return _select(columns, "points")

    def _best_points(self) -> exp.Query:
        """The base has a row too, which keeps an applicant who has no reason."""
        rows = [("(base)", 0)]
        rows += [(one.binned.name, one.best) for one in self.deployment.card.characteristics]
        template = "SELECT :place AS place, :name AS variable, :best AS best"
        selects = [
            self.reader.sql(
                template, place=_number(place), name=self.reader.string(name), best=_number(best)
            )
            for place, (name, best) in enumerate(rows)
        ]
        if len(selects) == 1:
            return selects[0].assert_is(exp.Select)
        return exp.union(*selects, distinct=False, copy=False)

    def _losses(self) -> exp.Select:
        def by_place(step: str, of_base: exp.Expr) -> exp.Expr:
            values = [of_base, *(one[step] for one in self.variables)]
            whens = [exp.If(this=_number(at), true=value) for at, value in enumerate(values)]
            return exp.Case(this=exp.column("place"), ifs=whens)

        columns = [
            *map(exp.column, [*self.carried, "score", "unreadable", "place", "variable"]),
            exp.alias_(exp.column("best") - by_place("points", _number(0)), "lost", copy=False),
            exp.alias_(by_place("code", self.reader.string("")), "code", copy=False),
        ]
        return _select(columns, "scores").join("variables", join_type="cross", copy=False)

    def _ranked(self) -> exp.Select:
        template = f"""
            SELECT {", ".join(self.carried)}, score, unreadable, variable, code,
                CASE WHEN lost > 0 THEN
                    ROW_NUMBER() OVER (PARTITION BY row_order ORDER BY lost DESC, place)
                END AS reason
            FROM losses WHERE place = 0 OR (lost > 0 AND unreadable IS NULL)
        """
        return self.reader.sql(template).assert_is(exp.Select)

    def _answers(self) -> exp.Select:
        deployment, scale, score = self.deployment, self.deployment.card.scale, exp.column("score")
        answers = {
            "score": score,
            "probability": self.reader.sql(
                "1 / (1 + EXP((score - :even) / :factor))",
                even=_number(scale.even_score, as_double=True),
                factor=_number(scale.factor, as_double=True),
            ),
        }
        if (lowest := deployment.lowest_approved) is not None:
            answers["decision"] = self._banded(("approve", "refuse"), [lowest])
        if grades := deployment.grades:
            answers["grade"] = self._banded(grades.names, grades.lowest_scores)
        for field, suffix in (("variable", ""), ("code", "_code")):
            for rank in range(1, MOST_REASONS + 1):
                template = f"MAX(CASE WHEN reason = {rank} THEN {field} END)"
                answers[f"reason_{rank}{suffix}"] = self.reader.sql(template)
        answers["unreadable"] = exp.column("unreadable")
        ids = [
            exp.alias_(exp.column(own), deployment.id_heading(name), quoted=True)
            for own, name in zip(self.carried[1:], deployment.carry, strict=True)
        ]
        # The step is named, or an id called "row_order" or "id1" could be taken for its column.
        kept = ", ".join(f"reasons.{name}" for name in [*self.carried, "score", "unreadable"])
        frame = self.reader.sql(f"SELECT 0 FROM reasons GROUP BY {kept} ORDER BY reasons.row_order")
        named = [
            value if value.output_name == name else exp.alias_(value, name)
            for name, value in answers.items()
        ]
        return frame.assert_is(exp.Select).select(*ids, *named, append=False, copy=False)

    def _banded(self, names: Sequence[str], lowest_scores: Sequence[int]) -> exp.Expr:
        """The name of the score's band, from the highest down, and NULL without a score."""
        score = exp.column("score")
        tests: list[exp.Expr] = [score >= _number(lowest) for lowest in lowest_scores]
        tests.append(score < _number(lowest_scores[-1]) if tests else score.eq(score))
        whens = zip(tests, map(self.reader.string, names), strict=True)
        return exp.Case(ifs=[exp.If(this=test, true=name) for test, name in whens])


def _select(columns: Sequence[exp.Expr], source: str) -> exp.Select:
    return exp.Select(expressions=list(columns)).from_(source, copy=False)


def _chained(operator: Callable[..., exp.Expr], terms: Sequence[exp.Expr]) -> exp.Expr:
    return reduce(lambda left, right: operator(this=left, expression=right), terms)


def _case(
    tests: Iterator[tuple[exp.Expr | None, int]], results: Sequence[exp.Expr], merge: bool = False
) -> exp.Expr:
    """The result of the first bin whose test holds. `merge` drops tests that change nothing."""
    *whens, (_, default) = [(test, results[place]) for test, place in tests]
    kept: list[exp.If] = []
    for test, result in reversed(whens):
        if kept:
            is_needless = isinstance(test, exp.LT) and result == kept[0].args["true"]
        else:
            is_needless = result == default and not isinstance(test, exp.Is)
        if not (merge and is_needless):
            kept.insert(0, exp.If(this=test, true=result.copy()))
    return exp.Case(ifs=kept, default=default.copy())


def _number(value: float, as_double: bool = False) -> exp.Expr:
    """A constant that every database reads as this very double.

    Most read plain digits as a decimal, which some round twice if the digits are many.

    >>> _number(25.0).sql(), _number(0.1 + 0.2).sql()
    ('25', '0.30000000000000004e0')
    """
    digits = repr(abs(float(value))).removesuffix(".0")
    if "e" not in digits and (as_double or len(digits) > 15):
        digits += "e0"
    size = exp.Literal(this=digits, is_string=False)
    return exp.Neg(this=size) if value < 0 else size


def _moment(bins: NumericBins, days: float) -> str:
    """A date as text that sorts rightly against both "2024-01-31" and "2024-01-31 09:30:00"."""
    shown = bins.column.show(days)
    return shown if len(shown) == len("2024-01-31") else shown + ":00:00"[len(shown) - 13 :]


def _stems(names: Sequence[str]) -> list[str]:
    """Names that need no quotation marks in any database, and that differ.

    >>> _stems(["Debt (EUR)", "X", "x", "年龄", "30 days"])
    ['debt_eur', 'v2_x', 'v3_x', 'v4', 'v5_30_days']
    """
    stems = ["_".join(re.findall("[a-z0-9]+", name.lower()))[:_LONGEST_NAME] for name in names]
    uses = Counter(stems)
    return [
        stem if uses[stem] == 1 and re.match("(?!v[0-9])[a-z]", stem) else f"v{n}_{stem}".strip("_")
        for n, stem in enumerate(stems, 1)
    ]
