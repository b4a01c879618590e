"""Each outlier, drawn over the group that it comes closest to, with the reason that it is one."""

import numpy as np
import polars as pl

from finmine._core.arrays import Floats
from finmine._core.words import counted
from finmine.report import Block, Card, Chart, Details, Grid, Paragraph, Table, charts
from finmine.studies._items.page_scale import Scale
from finmine.studies._market.page_wording import group_name
from finmine.studies._market.views import Groups

_SHOWN, _MOST_DRAWN = 6, 12  # a chart takes 17 kB, and the report must stay under 10 MB
_COLUMNS = {"reason": pl.String, "nearest_cluster": pl.Int64}


def table(groups: Groups) -> pl.DataFrame:
    """The keys of each item that is in no group while others are, why, and its nearest group."""
    items, grouping = groups.items, groups.grouping
    found: dict[int, tuple[str, int | None]] = {
        int(groups.members[row]): (reason, int(grouping.closest[row]))
        for row, reason in grouping.outliers.items()
    }
    for row in np.flatnonzero(groups.labels < 0).tolist() if grouping.k else ():
        found.setdefault(row, ("It lacks the values that this view compares.", None))
    rows = sorted(found)
    reasons = pl.DataFrame([found[row] for row in rows], _COLUMNS, orient="row")
    return items.keys[np.array(rows, dtype=np.int64)].hstack(reasons)


def blocks(groups: Groups) -> list[Block]:
    """A card for each outlier. Past a dozen, the rest are only listed."""
    items, grouping = groups.items, groups.grouping
    if not grouping.outliers:
        return []
    lines = items.lines[groups.sampled]
    scale = Scale.of(groups.by, lines, is_dated=items.dates is not None)
    curves, outliers = scale(lines), list(grouping.outliers)
    cards = [_card(groups, row, curves, scale) for row in outliers[:_MOST_DRAWN]]
    legend = (
        f"The outliers follow: {items.noun.count(len(outliers))}, each in black over the group "
        "that it comes closest to, with the reason that it is not in it."
    )
    drawn: list[Block] = [Paragraph(legend), Grid(cards[:_SHOWN])]
    if cards[_SHOWN:]:
        drawn.append(Details(counted(len(cards) - _SHOWN, "more outlier"), [Grid(cards[_SHOWN:])]))
    if rest := outliers[_MOST_DRAWN:]:
        reasons = [grouping.outliers[row] for row in rest]
        listing = pl.DataFrame({"Name": items.named(groups.members[rest]), "Reason": reasons})
        drawn.append(Table(listing, "The others", rest="outliers.csv"))
    return drawn


def _card(groups: Groups, row: int, curves: Floats, scale: Scale) -> Card:
    items, label = groups.items, int(groups.grouping.closest[row])
    item, rows = groups.members[row], groups.labels[groups.sampled] == label
    name = items.names[item]
    figure = charts.overlay(
        items.along,
        curves[rows],
        items.named(groups.sampled[rows]),
        bold={name: scale(items.lines[[item]])[0]},
        color=charts.color(label),
        y=scale.axis,
        height=180,
    )
    about = [f"closest to {group_name(label).lower()}"]
    if items.known and (known := items.known[item]):
        about.append(f"{items.noun.known}: {known}")
    reason = Paragraph(groups.grouping.outliers[row])
    return Card(name, [Chart(figure), reason], " · ".join(about))
