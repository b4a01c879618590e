"""From the settings of a study to those of a view."""

from collections.abc import Sequence
from typing import Any

from finmine import distance
from finmine._core.errors import InputError, require_choice
from finmine._core.words import items_of
from finmine._settings.grouping import ViewSettings
from finmine.cluster import VIEWS, View
from finmine.studies._inputs.items import SERIES, STOCK, Items


def chosen(
    setting: str, given: str | Sequence[str] | None, choices: Sequence[str], *, several: bool
) -> list[str]:
    """The names in a setting: one, or where `several` are allowed a list or "a,b".

    >>> chosen("metric", "DTW, euclidean", ["dtw", "euclidean"], several=True)
    ['dtw', 'euclidean']
    """
    names = list(dict.fromkeys(name.lower() for name in items_of(given)))
    for name in names:
        require_choice(setting, name, choices)
    if len(names) > 1 and not several:
        raise InputError(f"`{setting}` lists several. Give one, unless grouping with `compare`.")
    return names


def view_of(settings: ViewSettings, metrics: Sequence[str], items: Items) -> View:
    """The view that the settings ask for, under the first of their `metrics`."""
    metric = metrics[0] if metrics else None
    by = settings.by or _suited_view(metric, items)
    if by == "returns" and items.noun not in (STOCK, SERIES):
        raise InputError(
            '`stack` cannot go with `by="returns"`: stocks in different periods share no day on '
            'which to move together. Use `by="shape"` or `by="bars"`, or `period` without `stack`.'
        )
    options = _metric_options(settings, metrics or [VIEWS[by].preset.metric])
    return View(by, metric, window=settings.window, options=options)


def _suited_view(metric: str | None, items: Items) -> str:
    """Eros needs several variables, and warping daily returns would only match noise with noise."""
    if metric and distance.METRICS[metric].needs_variables:
        return "bars"
    if metric and distance.METRICS[metric].warps:
        return "shape"
    return "returns" if items.noun == STOCK else "shape"


def _metric_options(settings: ViewSettings, metrics: Sequence[str]) -> dict[str, Any]:
    """The keywords for `pairwise`. One that none of the metrics would read is refused."""
    options: dict[str, Any] = {}
    for setting, key, owner in (("p", "p", "minkowski"), ("eros_weights", "weights", "eros")):
        if (value := getattr(settings, setting)) is None:
            continue
        if owner not in metrics:
            raise InputError(
                f'`{setting}` is a setting of `metric="{owner}"`. Choose that, or drop it.'
            )
        options[key] = value
    if settings.eros_weights is not None:
        require_choice("eros_weights", settings.eros_weights, distance.EROS_WEIGHTINGS)
    return options
