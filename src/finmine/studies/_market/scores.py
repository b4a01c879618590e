"""How good some groups are: against the known groups, and for each number of groups."""

from dataclasses import dataclass

import numpy as np

from finmine._core.arrays import Ints
from finmine.cluster import Grouping
from finmine.metrics import Agreement, Confusion, Validity, agreement, confusion
from finmine.studies._items.items import Items

_MOST_UNASKED = 50


@dataclass(frozen=True)
class Match:
    """The counts of items by known group and found group, and how far the two agree."""

    table: Confusion
    agreement: Agreement

    def majority(self, label: int) -> tuple[str, float] | None:
        """The known group of more than half of a group, with its share, if there is one."""
        counts = self.table.counts[:, self.table.groups == label].ravel()
        if 2 * counts.max(initial=0) <= counts.sum():
            return None
        return self.table.classes[counts.argmax()], counts.max() / counts.sum()


def match_known(items: Items, labels: Ints, rows: Ints | None = None) -> Match | None:
    """Compare the labels of some `rows`, or of all. None without groups, or two known groups."""
    known = items.known if rows is None else items.known_of(rows)
    if known is None or labels.max() < 0:
        return None
    given = [name for name in known if name is not None]
    if len(set(given)) < 2:
        return None
    labels = labels[np.array([name is not None for name in known])]
    return Match(confusion(given, labels), agreement(given, labels))


def curve_method(grouping: Grouping) -> str:
    """The method behind the curves. k-medoids stands in for DTW k-means, too slow for every k."""
    view = grouping.view
    return "kmedoids" if (view.metric, view.method) == ("dtw", "kmeans") else str(view.method)


def validity_curve(grouping: Grouping) -> list[Validity]:
    """Every score for each k to just past the one used, from the grouping's own distances."""
    most = max(grouping.view.max_k, min(grouping.k + 2, _MOST_UNASKED))
    return grouping.validity_by_k(most, curve_method(grouping))
