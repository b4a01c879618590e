"""Which outcomes are bad, which are good, and which are not yet known."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine._core.stored import State
from finmine._core.words import listed
from finmine._tabular.columns import NO, YES
from finmine._tabular.frames import category_key
from finmine._tabular.names import quoted, words_of

_BAD = re.compile(
    r"\b(bad|default\w*|delinq\w*|dlq\w*|charged? ?off|writ(e|ten) ?off|unpaid|npl|npa|"
    r"nonperforming|bankrupt\w*|foreclos\w*|collections?)\b"
)
_GOOD = re.compile(r"\b(good|paid|paidoff|repaid|performing|nondefault\w*|creditworthy)\b")
_NEGATION = re.compile(r"\b(no|non|not|never|without)\b")
_FREE_OF = re.compile(r"^ free\b")
# In a column's name, these may turn its meaning round: "default (0 = yes)", "default_cured".
_DOUBT = re.compile(r"[=:]|(?<!se)cure|recover|revers|avoid|surviv", re.IGNORECASE)
_PLAIN_LEGEND = re.compile(r"(?i)\b(1 ?[=:] ?yes|yes ?[=:] ?1|0 ?[=:] ?no|no ?[=:] ?0)\b")
_YES_OR_NO = re.compile(r"yes[\W_]*(or[\W_]*)?no|no[\W_]*(or[\W_]*)?yes", re.IGNORECASE)
_UNDECIDED = re.compile(
    r"\b(indeterminate|undetermined|unknown|reject\w*|declined|cancel+ed|withdrawn)\b"
)
# A loan in one of these states may still end either way.
_LATE = re.compile(r"\b(late|overdue|past due|arrears|grace)\b")
_RUNNING = re.compile(r"\b(current|issued|active|open|ongoing|pending|on time)\b")


@dataclass(frozen=True)
class Target:
    """The outcome column, and its values as the table spells them. `why` tells how bad was set."""

    column: str
    bad: tuple[str, ...]
    good: tuple[str, ...]
    indeterminate: tuple[str, ...] = ()
    why: str = "given"

    def outcomes(self, values: pl.Series) -> Floats:
        """1 for bad, 0 for good, and NaN for a value that is missing or neither.

        >>> Target("status", ("Bad",), ("Good",)).outcomes(pl.Series([" bad", "GOOD", "?"]))
        array([ 1.,  0., nan])
        """
        meanings = dict.fromkeys(_keys(self.good), 0.0) | dict.fromkeys(_keys(self.bad), 1.0)
        text = values.cast(pl.String)
        spellings = text.drop_nulls().unique()
        outcomes = pl.Series([meanings.get(key) for key in _keys(spellings)], dtype=pl.Float64)
        return text.replace_strict(spellings, outcomes, default=None).to_numpy()

    def to_state(self) -> State:
        """The target as plain values."""
        return {
            "column": self.column,
            "bad": list(self.bad),
            "good": list(self.good),
            "indeterminate": list(self.indeterminate),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The target again."""
        bad, good, neither = (tuple(map(str, state[k])) for k in ("bad", "good", "indeterminate"))
        return cls(str(state["column"]), bad, good, neither)


def read_target(
    values: pl.Series,
    *,
    bad: Sequence[object] = (),
    good: Sequence[object] = (),
    indeterminate: Sequence[object] = (),
) -> Target:
    """Sort the values of an outcome column into bad, good and indeterminate.

    Bad is inferred only if the values or the column's name say so. The rest are good, unless
    `good` names some, or some plainly say that the loan was repaid: a value such as "Current" or
    "Late" is then indeterminate.

    >>> status = pl.Series("status", ["Fully Paid", "Charged Off", "Current"])
    >>> target = read_target(status)
    >>> target.bad, target.good, target.indeterminate
    (('Charged Off',), ('Fully Paid',), ('Current',))
    """
    distinct = _DistinctOutcomes(values)
    bads, goods = distinct.named(bad, "bad"), distinct.named(good, "good")
    aside = distinct.named(indeterminate, "indeterminate")
    if twice := [key for key, times in Counter([*bads, *goods, *aside]).items() if times > 1]:
        raise InputError(
            f"{quoted(distinct.shown(twice))} can be only one of `bad`, `good` and `indeterminate`."
        )
    rest = _without(distinct.spelling, bads, goods, aside)
    why = "given"
    if not bads:
        if goods:
            bads = _plainest(distinct, rest, ("bad", "late"))
        else:
            bads, why = _inferred(distinct, rest)
        rest = _without(rest, bads)
    goods = goods or _plainest(distinct, rest, ("good", "running"))
    for side, keys in (("bad", bads), ("good", goods)):
        if not keys:
            raise InputError(
                f'Column "{values.name}" has no {side} outcome: it holds {distinct.described()}. '
                "A model needs both good and bad loans to learn from."
            )
    neither = _without(distinct.spelling, bads, goods)
    return Target(
        values.name, distinct.shown(bads), distinct.shown(goods), distinct.shown(neither), why
    )


class _DistinctOutcomes:
    """The distinct values of a column by their category key, the most frequent first."""

    def __init__(self, values: pl.Series) -> None:
        counts = values.cast(pl.String).rename("text").value_counts()
        text = pl.col("text").str.strip_chars().str.replace(r"^(-?[0-9]+)\.0+$", "${1}")
        distinct = (
            counts.select(text, "count", key=category_key(pl.col("text")))
            .drop_nulls("key")
            .sort("count", "text", descending=[True, False])
            .group_by("key")
            .agg(pl.first("text"), pl.sum("count"))
            .sort("count", "key", descending=[True, False])
        )
        if distinct.is_empty():
            raise InputError(f'Column "{values.name}" is empty. Name another as the outcome.')
        self.column = values.name
        self.spelling: dict[str, str] = dict(distinct.select("key", "text").iter_rows())
        self.counts: dict[str, int] = dict(distinct.select("key", "count").iter_rows())

    def named(self, wanted: Sequence[object], setting: str) -> list[str]:
        keys = _keys(wanted)
        for value, key in zip(wanted, keys, strict=True):
            if key not in self.spelling:
                raise InputError(
                    f'`{setting}`: column "{self.column}" has no value "{value}". '
                    f"It holds {self.described()}."
                )
        return list(dict.fromkeys(keys))

    def shown(self, keys: Sequence[str]) -> tuple[str, ...]:
        return tuple(self.spelling[key] for key in keys)

    def described(self) -> str:
        return listed([f'"{self.spelling[key]}" ({n:,})' for key, n in self.counts.items()], 12)


def _inferred(distinct: _DistinctOutcomes, keys: list[str]) -> tuple[list[str], str]:
    meanings = {key: _meaning(distinct.spelling[key]) for key in keys}
    worst = "bad" if "bad" in meanings.values() else "late"
    bads = [key for key in keys if meanings[key] == worst]
    if all(meanings.values()) or (bads and len(keys) == 2):
        return bads, "the labels say so"
    if set(keys) <= {*YES, *NO} and (named := _meaning_of_name(distinct.column)):
        side = NO if named == "good" else YES
        return [key for key in keys if key in side], "the column's name says so"
    if len(keys) < 2:
        return [], ""
    raise InputError(
        f'Column "{distinct.column}" holds {distinct.described()}, and nothing says which is bad. '
        "Name each bad value with `bad`."
    )


def _plainest(distinct: _DistinctOutcomes, keys: list[str], wanted: Sequence[str]) -> list[str]:
    """The values of the first wanted meaning that any has, with those that say nothing."""
    meanings = {key: _meaning(distinct.spelling[key]) for key in keys}
    for meaning in wanted:
        if meaning in meanings.values():
            return [key for key in keys if meanings[key] in (meaning, None)]
    return [key for key in keys if meanings[key] != "undecided"] or keys


def _meaning(label: str) -> str | None:
    """What a label says of a loan: bad, good, late, running, undecided, or nothing plain."""
    text = " ".join(words_of(label.rpartition(":")[2]))  # as in "Off policy. Status:Fully Paid"
    kinds = {"bad": _BAD, "good": _GOOD, "late": _LATE, "running": _RUNNING}
    said = {kind: match for kind, pattern in kinds.items() if (match := pattern.search(text))}
    if not said:
        return "undecided" if _UNDECIDED.search(text) else None
    if "good" in said and len(said) > 1:
        return None
    kind, match = next(iter(said.items()))
    # Only a negation before the word counts: "default (yes/no)" has none.
    if _NEGATION.search(text[: match.start()]) or _FREE_OF.search(text[match.end() :]):
        return {"bad": "good", "good": "bad", "late": "running", "running": "late"}[kind]
    return kind


def _meaning_of_name(name: str) -> str | None:
    """Whether a yes in the column is bad, late or good, if its name leaves no doubt."""
    name = _YES_OR_NO.sub(" ", _PLAIN_LEGEND.sub(" ", name))
    meaning = None if _DOUBT.search(name) else _meaning(name)
    return meaning if meaning in ("bad", "late", "good") else None


def _without(keys: Iterable[str], *taken: Iterable[str]) -> list[str]:
    gone = set().union(*taken)
    return [key for key in keys if key not in gone]


def _keys(values: Sequence[object] | pl.Series) -> list[str]:
    text = pl.Series([str(value) for value in values], dtype=pl.String)
    return pl.select(category_key(pl.lit(text))).to_series().to_list()
