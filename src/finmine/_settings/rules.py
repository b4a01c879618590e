"""Settings for learning rules from series."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from finmine._settings.cleaning import CleaningSettings
from finmine._settings.distances import WINDOW, parse_window
from finmine._settings.family import Settings, family, setting
from finmine._settings.reading import LabelColumnSettings, ReadingSettings
from finmine._settings.running import RunningSettings

if TYPE_CHECKING:
    from finmine.distance import Window
    from finmine.io import SeriesSet, Source


@family
class LabellingSettings(LabelColumnSettings):
    """Where the classes come from."""

    labels: Source | Mapping[Any, Any] | None = setting(
        "A label for each ticker or row number: a sectors file, or a clusters.csv.",
        default=None,
        source=True,
    )
    row_labels: str | Sequence[str] = setting(
        "Label series by their rows, such as 1-100=normal,101-200=cyclic.",
        default=(),
        metavar="ROWS=LABEL,…",
    )
    classes: str | Sequence[object] = setting("Keep only these classes.", default=(), metavar="A,B")


@family
class RuleFormSettings(Settings):
    """What the rules test, and how many there are."""

    attributes: str = setting(
        "What rules test: the envelopes in the data's units, or a few attributes that a net finds "
        "in them.",
        default="envelopes",
        choices=("envelopes", "essential"),
    )
    envelope: str = setting(
        "Test the blocks' highs, their lows, or both.",
        default="both",
        choices=("upper", "lower", "both"),
    )
    m: int | None = setting(
        "Steps in a block.",
        default=None,
        least=1,
        shown="several scales; for essential, by leave-one-out",
        metavar="N",
    )
    q: int | None = setting(
        "How many essential attributes.",
        default=None,
        least=1,
        shown="by leave-one-out",
        metavar="N",
    )
    conditions: str | None = setting(
        "The form of a condition.",
        default=None,
        choices=("interval", "equality"),
        shown="interval; for essential, equality",
    )
    consistent: bool | None = setting(
        "A consistent rule covers no series of another class.",
        default=None,
        shown="tolerant; for essential, consistent",
        flag="--consistent/--tolerant",
    )
    max_rules: int | None = setting(
        "The most rules, if tolerant.",
        default=None,
        least=1,
        shown="12, or 1.5 for each class",
        metavar="N",
    )
    shapes: bool | None = setting(
        "Let a condition say that a series somewhere looks like a stretch of a training series.",
        default=None,
        shown="shapes, unless --attributes, --envelope or --m narrows the conditions",
        flag="--shapes/--no-shapes",
    )


@family
class RuleScoringSettings(Settings):
    """The series on which the rules are scored, and the band of their yardstick, 1-NN DTW."""

    test: Source | SeriesSet | None = setting(
        "New series to predict and score.", default=None, source=True
    )
    splits: int | None = setting(
        "Score on this many random splits, and not on five folds.",
        default=None,
        least=1,
        most=1_000,
        metavar="N",
    )
    train_size: float | None = setting(
        "Series of each class that a split learns from, or their share.",
        default=None,
        shown="0.5",
        metavar="N",
    )
    test_size: int | None = setting(
        "Series of each class that a split is scored on.",
        default=None,
        least=1,
        shown="the rest",
        metavar="N",
    )
    window: Window = setting(WINDOW, default=0.1, metavar="W", parse=parse_window)


@family
class RulesSettings(
    LabellingSettings,
    RuleFormSettings,
    RuleScoringSettings,
    CleaningSettings,
    ReadingSettings,
    RunningSettings,
):
    """Learn a few readable rules that tell classes of series apart."""

    data: Source | SeriesSet = setting(
        "Labelled series, one in each row, or prices whose stocks `labels` classifies.",
        kw_only=False,
        source=True,
        repeat=True,
    )
    keep: str = setting(
        "What the saved model predicts with: the rules, the ensemble that is scored beside them, "
        "or whichever is the more accurate.",
        default="rules",
        choices=("rules", "best", "ensemble"),
    )
