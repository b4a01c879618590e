"""A scorecard in the form in which another system runs it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    import polars as pl

    from finmine.credit import Deployment, SqlCheck
    from finmine.studies._credit.model import CreditModel


@dataclass(frozen=True, eq=False, kw_only=True)
class CheckedSql:
    """A query that has been run. `renamed` are the columns that a database must call otherwise."""

    text: str
    dialect: str
    check: SqlCheck
    renamed: Mapping[str, str]

    @classmethod
    def of(cls, deployment: Deployment, dialect: str, batches: Iterable[Any] = ()) -> Self:
        """Write the query, and try it on the test rows and on the cells of some batches."""
        names = deployment.database_names(dialect)
        return cls(
            text=deployment.to_sql(dialect),
            dialect=dialect,
            check=deployment.check_sql(batches),
            renamed={name: own for name, own in names.items() if own != name},
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class ExportedCard:
    """The `export` is SQL, or PMML as text. `adjusted` is None unless the `saved` model changed."""

    export: CheckedSql | str
    test_rows: pl.DataFrame
    saved: CreditModel
    adjusted: CreditModel | None
