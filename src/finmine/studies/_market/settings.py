"""From the keywords of a study to the settings of a view."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from finmine._core.errors import InputError, require_choice
from finmine._core.words import items_of
from finmine.cluster import METHODS, METRICS, VIEWS
from finmine.distance import EROS_WEIGHTINGS
from finmine.studies._items.items import SERIES, STOCK, Items

Choices: TypeAlias = str | Sequence[str] | None
"""One name, or several as a list or as "a,b"."""

_VIEW_OF_METRIC = {"eros": "bars", "dtw": "shape", "dtw_per_step": "shape"}


def default_view(by: str | None, metric: Choices, items: Items) -> str:
    """The view that was named, or else the one that suits the metric and the items.

    Eros needs several variables, and warping daily returns would only match noise with noise.
    """
    if by is None:
        usual = "returns" if items.noun == STOCK else "shape"
        return _VIEW_OF_METRIC.get(next(iter(_names(metric)), ""), usual)
    require_choice("by", by, VIEWS)
    if by == "returns" and items.noun not in (STOCK, SERIES):
        raise InputError(
            "--stack cannot go with --by returns: stocks in different periods share no day on "
            "which to move together. Use --by shape or --by bars, or --period without --stack."
        )
    return by


def listed_choices(metric: Choices, method: Choices, *, compare: bool) -> list[list[str]]:
    """The metrics, then the methods. Only a comparison takes more than one of either.

    >>> listed_choices("dtw, euclidean", None, compare=True)
    [['dtw', 'euclidean'], []]
    """
    found = []
    for setting, given, choices in (("metric", metric, METRICS), ("method", method, METHODS)):
        found.append(_names(given))
        for name in found[-1]:
            require_choice(setting, name, choices)
        if len(found[-1]) > 1 and not compare:
            raise InputError(f"--{setting} lists several. Give one, or add --compare.")
    return found


def metric_options(
    by: str, metrics: Sequence[str], p: float | None, eros_weights: str | None
) -> dict[str, Any]:
    """The keywords for `pairwise`. One that none of the metrics would read is refused."""
    options: dict[str, Any] = {}
    for flag, key, value, owner in (
        ("p", "p", p, "minkowski"),
        ("eros-weights", "weights", eros_weights, "eros"),
    ):
        if value is not None and owner not in (metrics or [VIEWS[by].metric]):
            raise InputError(f"--{flag} is a setting of --metric {owner}. Choose that, or drop it.")
        options |= {} if value is None else {key: value}
    if eros_weights is not None:
        require_choice("eros_weights", eros_weights, EROS_WEIGHTINGS)
    return options


def _names(given: Choices) -> list[str]:
    return list(dict.fromkeys(name.lower() for name in items_of(given)))
