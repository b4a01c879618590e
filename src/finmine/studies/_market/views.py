"""The groups of a market in one view."""

from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError, require_choice
from finmine._core.words import counted
from finmine.cluster import Grouping, group_by_returns, group_by_shape, nearest_group
from finmine.distance import Window
from finmine.prices import Cleaned, log_returns

VIEWS = ("returns", "shape")


@dataclass(frozen=True)
class View:
    """One way of grouping stocks, with its settings."""

    by: str
    k: int | None = None
    window: Window = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("by", self.by, VIEWS)


@dataclass(frozen=True)
class Groups:
    """`grouping` is of the stocks that shape the groups. The arrays cover every cleaned stock.

    A stock that was placed afterwards has a label, and NaN for its silhouette.
    """

    view: View
    grouping: Grouping
    labels: Ints
    silhouettes: Floats


def form_groups(cleaned: Cleaned, view: View) -> Groups:
    """Group the stocks that have nearly every day, and place the others among them."""
    is_core, close = cleaned.is_core, cleaned.panel.close
    if is_core.sum() < 2:
        raise InputError(
            f"Grouping needs at least 2 stocks with nearly every day, and these prices have "
            f"{counted(int(is_core.sum()), 'such stock')}. Add stocks, choose a period that they "
            "share with --start and --end, or raise --max-missing."
        )
    if view.by == "returns":
        series = log_returns(close)
        grouping = group_by_returns(series[is_core], k=view.k, seed=view.seed)
    else:
        series = close
        grouping = group_by_shape(series[is_core], k=view.k, window=view.window, seed=view.seed)
    labels, silhouettes = np.full(len(close), -1), np.full(len(close), np.nan)
    labels[is_core], silhouettes[is_core] = grouping.labels, grouping.silhouettes
    if not is_core.all():
        labels[~is_core] = nearest_group(series[~is_core], grouping)
    return Groups(view, grouping, labels, silhouettes)
