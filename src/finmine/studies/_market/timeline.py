"""Each stock's group in each period, and who changed."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from finmine._core.arrays import Flags, Ints
from finmine._core.errors import InputError
from finmine.cluster import View
from finmine.metrics import confusion
from finmine.studies._inputs.prices import Market
from finmine.studies._items.periods import stocks_within
from finmine.studies._market.views import Groups, form_groups

ABSENT = -2


@dataclass(frozen=True, eq=False)
class Timeline:
    """Stocks × periods: the group (-1 for none, `ABSENT` without prices), and whether it changed.

    A stock that enters or leaves the groups altogether has not changed group.
    """

    tickers: list[str]
    periods: list[str]
    labels: Ints
    changed: Flags


def follow_periods(market: Market, periods: Mapping[str, Ints], view: View) -> Timeline:
    """Group each period on its own. A group takes the number of the one that it continues."""
    tickers = market.cleaned.panel.tickers
    labels = np.full((len(tickers), len(periods)), ABSENT)
    for column, (name, days) in zip(labels.T, periods.items(), strict=True):
        items = stocks_within(market, days)
        try:
            column[np.isin(tickers, items.names)] = form_groups(items, view).labels
        except InputError as error:
            raise InputError(f"In {name}: {error}") from error
    changed = np.zeros(labels.shape, dtype=np.bool_)
    for then, now in pairwise(range(len(periods))):
        changed[:, now] = left_companions(labels[:, then], labels[:, now])
        labels[:, now] = renumbered(labels[:, now], labels[:, then], labels[:, :now].max() + 1)
    return Timeline(tickers, list(periods), labels, changed)


def unstacked(groups: Groups) -> Timeline:
    """The timeline of stacked periods, which all share one set of groups."""
    keys = groups.items.keys
    tickers, rows = np.unique(keys["ticker"].to_numpy(), return_inverse=True)
    periods, columns = np.unique(keys["period"].to_numpy(), return_inverse=True)
    labels = np.full((len(tickers), len(periods)), ABSENT)
    labels[rows, columns] = groups.labels
    changed = np.zeros(labels.shape, dtype=np.bool_)
    then, now = labels[:, :-1], labels[:, 1:]
    changed[:, 1:] = (then != now) & (then >= 0) & (now >= 0)
    return Timeline(tickers.tolist(), periods.tolist(), labels, changed)


def left_companions(before: Ints, after: Ints) -> Flags:
    """Flag who went neither where most of the old group went, nor to a group mostly made of it.

    So a group that only splits, or merges with another, moves nobody.

    >>> before, after = np.array([0, 0, 0, 1, 1, 1, 1]), np.array([0, 0, 1, 1, 1, 2, 2])
    >>> left_companions(before, after).nonzero()[0].tolist()
    [2]
    """
    both, changed = (before >= 0) & (after >= 0), np.zeros(len(before), dtype=np.bool_)
    if both.any():
        table = confusion(before[both], after[both])
        counts = table.counts
        stayed = (counts == counts.max(axis=0)) | (counts == counts.max(axis=1, keepdims=True))
        cells = table.classes.searchsorted(before[both]), table.groups.searchsorted(after[both])
        changed[both] = ~stayed[cells]
    return changed


def renumbered(labels: Ints, before: Ints, unused: int) -> Ints:
    """Labels that agree with `before` as far as they can. New groups count on from `unused`.

    >>> renumbered(np.array([0, 0, 1, 2, -1]), np.array([1, 1, 0, 1, 0]), 2).tolist()
    [1, 1, 0, 2, -1]
    """
    from scipy.optimize import linear_sum_assignment

    numbers, both = np.full(max(labels.max() + 1, 1), -1), (before >= 0) & (labels >= 0)
    if both.any():
        table = confusion(before[both], labels[both])
        old, new = linear_sum_assignment(table.counts, maximize=True)
        shared = table.counts[old, new] > 0
        numbers[table.groups[new[shared]]] = table.classes[old[shared]]
    numbers[numbers < 0] = max(unused, 0) + np.arange((numbers < 0).sum())
    return np.where(labels >= 0, numbers[labels.clip(0)], labels)
