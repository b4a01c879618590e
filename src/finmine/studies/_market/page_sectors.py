"""A view's groups against the sectors that the user gave."""

from dataclasses import dataclass

import numpy as np

from finmine.metrics import Confusion, adjusted_rand, confusion
from finmine.report import Chart, charts
from finmine.studies._market.views import Groups
from finmine.studies._prices import Market

_MOST_DRAWN = 40


@dataclass(frozen=True)
class SectorMatch:
    """The counts of stocks by sector and group, and how far the two agree."""

    table: Confusion
    adjusted_rand: float

    @property
    def verdict(self) -> str:
        """The agreement in a sentence."""
        if self.adjusted_rand >= 0.5:
            extent = "largely follow"
        else:
            extent = "partly follow" if self.adjusted_rand >= 0.2 else "have little to do with"
        return f"The groups {extent} the sectors (adjusted Rand index {self.adjusted_rand:z.2f})."

    def majority(self, label: int) -> tuple[str, float] | None:
        """The sector of more than half of a group, with its share, if there is one."""
        counts = self.table.counts[:, self.table.groups == label].ravel()
        if 2 * counts.max(initial=0) <= counts.sum():
            return None
        return self.table.classes[counts.argmax()], counts.max() / counts.sum()

    def chart(self) -> Chart:
        """The counts, with the sectors in the order of the groups that hold most of each."""
        counts, groups = self.table.counts, self.table.groups
        columns = np.argsort(groups < 0, kind="stable")[:_MOST_DRAWN]
        rows = np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_DRAWN]
        rows = rows[np.argsort(counts[np.ix_(rows, columns)].argmax(axis=1), kind="stable")]
        figure = charts.confusion_matrix(
            counts[np.ix_(rows, columns)],
            self.table.classes[rows].tolist(),
            [label if label >= 0 else "none" for label in groups[columns]],
            row_title="",
            column_title="Group",
            height=440,
        )
        caption = (
            "Stocks by sector and group: the darker the cell, the more of the sector it holds. "
            f"The adjusted Rand index is {self.adjusted_rand:z.2f}, where 0 is chance and 1 is a "
            "perfect match."
        )
        if max(counts.shape) > _MOST_DRAWN:
            caption += f" Only the {_MOST_DRAWN} largest sectors and groups are drawn."
        return Chart(figure, "Groups against sectors", caption)


def match_sectors(market: Market, groups: Groups) -> SectorMatch | None:
    """Compare the stocks that have a sector. None without groups, or without two sectors."""
    if market.sectors is None or not groups.grouping.k:
        return None
    sectors = [sector for sector in market.sectors.labels if sector is not None]
    if len(set(sectors)) < 2:
        return None
    labels = groups.labels[[sector is not None for sector in market.sectors.labels]]
    return SectorMatch(confusion(sectors, labels), adjusted_rand(sectors, labels))
