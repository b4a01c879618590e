"""Settings for exporting a scorecard, and for validating any score."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

from finmine._settings.credit import LabelSettings
from finmine._settings.family import family, setting, share
from finmine._settings.reading import ReadingSettings
from finmine._settings.running import RunningSettings

if TYPE_CHECKING:
    from finmine.io import Source
    from finmine.studies import Model

DIALECTS = ("sqlite", "duckdb", "postgres", "mysql", "spark", "tsql", "snowflake", "bigquery")


@family
class ExportSettings(RunningSettings):
    """Write a saved scorecard as SQL or PMML, with rows to test it on."""

    model: Model | str | PathLike[str] = setting(
        "The model.finmine that credit wrote, or its folder.", kw_only=False, source=True
    )
    to: str = setting("The format.", default="sql", choices=("sql", "pmml"))
    dialect: str | None = setting(
        "The database that will run the SQL.",
        default=None,
        shown="sqlite, which DuckDB runs too",
        choices=DIALECTS,
    )
    decimal: str | None = setting(
        "The decimal mark of numbers that the database holds as text.",
        default=None,
        shown="that of training",
        choices=(".", ","),
    )
    cutoff: int | None = setting(
        "Approve from this score up.", default=None, shown="the model's", metavar="SCORE"
    )
    approve: float | None = setting(
        "Set the cut-off that approves this share of training.",
        default=None,
        metavar="SHARE",
        parse=share,
    )
    bad_rate: float | None = setting(
        "Move the card's base, so that it promises this share of bads.",
        default=None,
        metavar="SHARE",
        parse=share,
    )


@family
class ValidateSettings(LabelSettings, ReadingSettings, RunningSettings):
    """Test any score or probability against the outcomes."""

    table: Source = setting("A row for each loan.", kw_only=False, source=True, repeat=True)
    target: str = setting(
        "The column with each loan's outcome.", kw_only=False, flag="--target", metavar="COLUMN"
    )
    score: str = setting(
        "The column of points or probabilities.", kw_only=False, flag="--score", metavar="COLUMN"
    )
    time: str | None = setting(
        "Test each vintage too, by when each loan was made.", default=None, metavar="COLUMN"
    )
    group: str | None = setting(
        "Test each segment of this column too.", default=None, metavar="COLUMN"
    )
    higher_is: str | None = setting(
        "Which way the score runs.",
        default=None,
        shown="from the outcomes",
        choices=("safer", "riskier"),
    )
    unit: str | None = setting(
        "What the score is.",
        default=None,
        shown="from its range and its name",
        choices=("points", "probability", "percent"),
    )
