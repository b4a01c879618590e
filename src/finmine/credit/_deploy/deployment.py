"""A scorecard with its cut-off and grades, in every form in which it can be put to work."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import polars as pl

from finmine._core.errors import require_choice
from finmine._tabular.frames import as_frame
from finmine.credit._deploy.applicant import ApplicantScorer, Assessment
from finmine.credit._deploy.dialects import DIALECTS
from finmine.credit._deploy.probes import probe_rows
from finmine.credit._deploy.sql_check import SqlCheck, check_sql
from finmine.credit._scorecard.card import MOST_REASONS, Card
from finmine.credit._scorecard.grades import Grades

_REASONS = [f"reason_{n}{end}" for end in ("", "_code") for n in range(1, MOST_REASONS + 1)]
RESULTS = ("score", "probability", "decision", "grade", *_REASONS, "unreadable")
"""The columns that an export gives."""


@dataclass(frozen=True, eq=False)
class Deployment:
    """A scorecard as SQL, as PMML, or as a function of one applicant.

    An export gives the score that the library gives, or none. It reads plain numbers, ISO dates
    and the card's categories, typed or as text. A saved model has one of these as `deployment`.

    Parameters
    ----------
    card : Card
        The points: the `card_` of a fitted `Scorecard`.
    lowest_approved : int, optional
        The cut-off. Without one there is no decision.
    grades : Grades, optional
        The rating grades.
    carry : tuple of str, default=()
        Columns that the SQL passes through, such as an id.
    decimal : {".", ","}, default="."
        The decimal mark of numbers that are held as text.
    header : tuple of str, default=()
        The names of all the table's columns, in order. It matters if two differ only in case.

    Examples
    --------
    >>> from finmine.credit import Scorecard
    >>> loans = {"job": ["clerk"] * 100 + ["pilot"] * 100}
    >>> card = Scorecard().fit(loans, [1] * 40 + [0] * 60 + [1] * 5 + [0] * 95).card_
    >>> deployment = Deployment(card, lowest_approved=520)
    >>> found = deployment.score({"job": "Clerk"})
    >>> found.decision, found.reasons[0].variable
    ('refuse', 'job')
    >>> "FROM applicants" in deployment.to_sql("postgres")
    True
    """

    card: Card
    _: KW_ONLY
    lowest_approved: int | None = None
    grades: Grades | None = None
    carry: tuple[str, ...] = ()
    decimal: str = "."
    header: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require_choice("decimal", self.decimal, (".", ","))

    def score(self, applicant: Any) -> Assessment:
        """Score one applicant, as `predict` would, in microseconds.

        Parameters
        ----------
        applicant : dict or pandas.Series
            A cell for each variable of the card, with None where it is not known.

        Returns
        -------
        Assessment
            The score, probability, decision, grade and reasons.
        """
        return self._applicant_scorer.score(applicant)

    def to_sql(self, dialect: str = "sqlite") -> str:
        """One SELECT from `applicants`, with a row for each of its rows, in their order.

        It gives the carried columns, `score`, `probability`, any `decision` and `grade`, and the
        reasons with their codes. For a row without a score, `unreadable` names the columns.

        Parameters
        ----------
        dialect : str, default="sqlite"
            "sqlite", "duckdb", "postgres", "mysql", "spark", "tsql", "snowflake" or "bigquery".
            DuckDB also runs the first.

        Returns
        -------
        str
        """
        from finmine.credit._deploy.sql import card_sql

        require_choice("dialect", dialect, DIALECTS)
        if dialect not in self._queries:
            self._queries[dialect] = card_sql(self, dialect)
        return self._queries[dialect]

    def to_pmml(self) -> str:
        """A PMML 4.4 Scorecard with reason codes, whose result is `score`."""
        from finmine.credit._deploy.pmml import card_pmml

        return card_pmml(self)

    def test_rows(self, dialect: str | None = None) -> pl.DataFrame:
        """Generated applicants that reach every bin and every cut, with their right results.

        Each row has what it `tests`, the carried columns, the card's variables, and then
        `expected_score` and so on.

        Parameters
        ----------
        dialect : str, optional
            Name the columns as the SQL of this dialect reads them.
        """
        tests, inputs = self._probes
        numbers = pl.int_range(1, len(tests) + 1, eager=True)
        ids = [numbers.alias(name) for name in self.carry if name not in inputs.columns]
        expected = self.expected(inputs) if inputs.width else self.expected(tests.to_frame())
        names = self.database_names(dialect) if dialect else {}
        columns = [cells.alias(names.get(cells.name, cells.name)) for cells in (*ids, *inputs)]
        taken = {column.name.casefold() for column in columns}
        notes = [tests, *(cells.alias(f"expected_{cells.name}") for cells in expected)]
        first, *rest = (c.alias(f"{c.name} (test)") if c.name in taken else c for c in notes)
        return pl.DataFrame([first, *columns, *rest])

    def check_sql(self, batches: Iterable[Any] = ()) -> SqlCheck:
        """Run the SQL in SQLite, and compare its results with the library's.

        Parameters
        ----------
        batches : iterable of frames, default=()
            Rows as a database would hold them, best as text. Their distinct cells are tried, or a
            sample of very many. The test rows are always tried.

        Returns
        -------
        SqlCheck
            Whether it `agrees`, and which columns have `unreadable` cells.
        """
        return check_sql(self, map(as_frame, batches))

    def expected(self, table: pl.DataFrame) -> pl.DataFrame:
        """What an export must give, by the library's own scoring.

        Parameters
        ----------
        table : polars.DataFrame
            The applicants.
        """
        encoded = self.card.columns.encode(table, self.decimal)
        scores = self.card.scores(encoded)
        found = pl.DataFrame(
            {"score": scores, "probability": self.card.scale.probabilities(scores)}
        )
        if self.lowest_approved is not None:
            is_approved = pl.col("score") >= self.lowest_approved
            decision = pl.when(is_approved).then(pl.lit("approve")).otherwise(pl.lit("refuse"))
            found = found.with_columns(decision=decision)
        if self.grades:
            found = found.with_columns(self.grades.of(scores))
        return found.hstack(self.card.reasons(encoded)[_REASONS])

    def database_names(self, dialect: str) -> dict[str, str]:
        """What the table `applicants` must call each column that the SQL reads.

        Most databases cannot hold both `X` and `x`. The later one is then `x_1`, as DuckDB names
        it when it loads such a file.

        Parameters
        ----------
        dialect : str
            As for `to_sql`.
        """
        needed = [*self.carry, *self.card.columns.names]
        names, taken = {}, set()
        for name in dict.fromkeys([*self.header, *needed]):
            names[name], repeats = name, 0
            while DIALECTS[dialect].ignores_case and names[name].encode().lower() in taken:
                repeats += 1
                names[name] = f"{name}_{repeats}"
            taken.add(names[name].encode().lower())
        return {name: names[name] for name in needed}

    @property
    def test_inputs(self) -> pl.DataFrame:
        """The variables of `test_rows`."""
        return self._probes[1]

    @staticmethod
    def id_heading(name: str) -> str:
        """A carried column's name among the results.

        Parameters
        ----------
        name : str
            Its name in the table.
        """
        return f"{name} (id)" if name.lower() in RESULTS else name

    @cached_property
    def _probes(self) -> tuple[pl.Series, pl.DataFrame]:
        return probe_rows(self.card)

    @cached_property
    def _queries(self) -> dict[str, str]:
        return {}

    @cached_property
    def _applicant_scorer(self) -> ApplicantScorer:
        return ApplicantScorer(self.card, self.lowest_approved, self.grades, self.decimal)
