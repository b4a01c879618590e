"""Settings for running any study, and the two studies that run others: `demo` and `predict`."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

from finmine._settings.family import Settings, family, setting
from finmine._settings.reading import ReadingSettings

if TYPE_CHECKING:
    from finmine.io import Source
    from finmine.studies import Model


@family
class RunningSettings(Settings):
    """The seed and the workers."""

    seed: int = setting(
        "Fixes every random choice.", default=0, least=0, most=2**32 - 1, metavar="N"
    )
    jobs: int | None = setting("How many threads.", default=None, shown="every core", metavar="N")
    scheduler: str | None = setting("Run on this Dask cluster.", default=None, metavar="ADDRESS")


@family
class DemoSettings(RunningSettings):
    """Run a study on generated data."""

    name: str = setting(
        "The study to run.",
        default="market",
        kw_only=False,
        choices=("market", "risk", "credit", "rules", "knn"),
    )


@family
class PredictSettings(ReadingSettings, RunningSettings):
    """Place stocks, score borrowers, or classify rows or series."""

    model: Model | str | PathLike[str] = setting(
        "The model.finmine that a study wrote, or its folder.", kw_only=False, source=True
    )
    data: Source = setting(
        "Files of the kind that the model was made from.", kw_only=False, source=True, repeat=True
    )
    group: str | None = setting(
        "Compare borrowers' approvals and errors by this column.", default=None, metavar="COLUMN"
    )
    time: str | None = setting(
        "Check borrowers period by period, by when each loan was made.",
        default=None,
        metavar="COLUMN",
    )
    cutoff: int | None = setting(
        "Approve borrowers from this score up.", default=None, shown="the model's", metavar="SCORE"
    )
    actions: Source | None = setting("New stocks' known splits.", default=None, source=True)
