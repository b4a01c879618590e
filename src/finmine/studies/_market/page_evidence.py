"""One view's section of the report: a card for each group, then the distances behind them."""

import numpy as np
import polars as pl

from finmine._core.arrays import Floats
from finmine._core.words import counted
from finmine.prices import Cleaned, log_prices, z_normalize
from finmine.report import (
    Block,
    Card,
    Chart,
    Details,
    Grid,
    Note,
    Paragraph,
    Section,
    Sparklines,
    Table,
    charts,
)
from finmine.report.charts import Axis
from finmine.studies._market.page_sectors import SectorMatch
from finmine.studies._market.page_wording import WORDING, group_name
from finmine.studies._market.views import Groups
from finmine.studies._prices import Market

_MOST_OVERLAYS = 36
_SHOWN_GROUPS = 12


def evidence(market: Market, groups: Groups, sectors: SectorMatch | None) -> list[Section]:
    """The section that shows a view's groups."""
    cleaned, grouping, wording = market.cleaned, groups.grouping, WORDING[groups.view.by]
    curves, axis, scale = _curves(cleaned.panel.close[cleaned.is_core], groups.view.by)
    blocks: list[Block] = [Note(grouping.why_k, "neutral" if grouping.has_groups else "caution")]
    if grouping.k:
        cards = [
            _card(cleaned, groups, label, curves, axis, sectors) for label in range(grouping.k)
        ]
        blocks += [Paragraph(_legend(cleaned, scale)), Grid(cards[:_SHOWN_GROUPS])]
        if smaller := cards[_SHOWN_GROUPS:]:
            blocks.append(Details(counted(len(smaller), "smaller group"), [Grid(smaller)]))
    if (groups.labels < 0).any():
        blocks.append(_ungrouped(cleaned, groups))
    matrices = [_heat_map(cleaned, groups), *([sectors.chart()] if sectors else [])]
    blocks += [Grid(matrices)] if grouping.k <= _SHOWN_GROUPS else matrices
    if grouping.tree is not None:
        figure = charts.dendrogram(
            grouping.tree, _core_tickers(cleaned), grouping.labels, y=Axis("Distance when joined")
        )
        caption = (
            "Stocks join from the bottom up, the most alike first, in the colours of their groups. "
            "A long stem below a join means a group that is far from the rest."
        )
        blocks.append(Chart(figure, "How the groups join", caption))
    return [Section(wording.question, blocks, wording.method)]


def _curves(close: Floats, by: str) -> tuple[Floats, Axis, str]:
    """The prices on the scale on which a view compares them, with its axis and its name."""
    if by == "shape":
        return z_normalize(close), Axis(), "in standard deviations from each stock's own mean"
    growth = log_prices(close / close[:, :1])
    relative = 100 * np.exp(growth - growth.mean(axis=0))
    return relative, Axis(format=",.3~r", log=True), "relative to the average stock, from 100"


def _legend(cleaned: Cleaned, scale: str) -> str:
    text = (
        f"Each chart shows a group's prices {scale}, with its most typical stock in black. A large "
        "group is drawn as a sample, over a band that holds 80% of it. Below are the members' own "
        "prices, the most firmly placed first."
    )
    if not cleaned.is_core.all():
        text += (
            " Those marked “late” or “partial” lack too many days to shape the groups, and were "
            "placed in the nearest one on the days that they have."
        )
    return text


def _card(
    cleaned: Cleaned,
    groups: Groups,
    label: int,
    curves: Floats,
    axis: Axis,
    sectors: SectorMatch | None,
) -> Card:
    tickers, typical = _core_tickers(cleaned), groups.grouping.typical[label]
    rows, color = np.flatnonzero(groups.grouping.labels == label), charts.color(label)
    blocks: list[Block] = [_members(cleaned, groups, label, shown=12)]
    if label < _MOST_OVERLAYS:
        figure = charts.overlay(
            cleaned.panel.dates,
            curves[rows],
            [tickers[row] for row in rows],
            bold={tickers[typical]: curves[typical]},
            color=color,
            y=axis,
            height=180,
        )
        blocks.insert(0, Chart(figure))
    title, about = group_name(label), [counted(int((groups.labels == label).sum()), "stock")]
    if sectors and (majority := sectors.majority(label)):
        title += f": {majority[0]}"
        about.append(f"{majority[1]:.0%} in that sector")
    elif sectors:
        about.append("mixed sectors")
    return Card(title, blocks, " · ".join([*about, f"typical: {tickers[typical]}"]), color)


def _ungrouped(cleaned: Cleaned, groups: Groups) -> Card:
    tickers, outliers = _core_tickers(cleaned), groups.grouping.outliers
    blocks: list[Block] = [_members(cleaned, groups, -1, shown=26)]
    if outliers and groups.grouping.k:
        rows = [(tickers[row], reason) for row, reason in sorted(outliers.items())]
        reasons = Table(pl.DataFrame(rows, ["Ticker", "Reason"], orient="row"))
        blocks.append(Details("Why", [reasons]))
    return Card(group_name(-1), blocks, counted(int((groups.labels < 0).sum()), "stock"))


def _members(cleaned: Cleaned, groups: Groups, label: int, shown: int) -> Sparklines:
    rows = np.flatnonzero(groups.labels == label)
    rows = rows[np.argsort(-groups.silhouettes[rows], kind="stable")]
    tickers, close = cleaned.panel.tickers, cleaned.panel.close
    marks = {
        tickers[row]: "late" if np.isnan(close[row, 0]) else "partial"
        for row in rows[~cleaned.is_core[rows]]
    }
    names = [tickers[row] for row in rows]
    return Sparklines(names, close[rows], marks=marks, color=charts.color(label), shown=shown)


def _heat_map(cleaned: Cleaned, groups: Groups) -> Chart:
    grouping, tickers = groups.grouping, _core_tickers(cleaned)
    order = np.lexsort((-grouping.silhouettes, grouping.labels, grouping.labels < 0))
    names = [tickers[row] for row in order]
    sizes = np.bincount(grouping.labels[grouping.labels >= 0])
    figure = charts.heat_map(
        grouping.distances[np.ix_(order, order)],
        names,
        names,
        scale=Axis(WORDING[groups.view.by].distance, ".2f", _usual_range(grouping.distances)),
        reverse=True,
        blocks={str(label): size for label, size in enumerate(sizes)},
        height=440,
    )
    caption = (
        "Each row and each column is a stock, in the order of the groups, and dark means alike. "
        "Real groups show as dark squares down the diagonal."
    )
    return Chart(figure, "Every pair of stocks", caption)


def _usual_range(distances: Floats) -> tuple[float, float]:
    """The span of most distances, so that a few extremes don't use up the colours."""
    sample = distances[:: 1 + len(distances) // 100, :: 1 + len(distances) // 100]
    low, high = np.quantile(sample[~np.eye(len(sample), dtype=bool)], [0.01, 0.9])
    return (low if low < high else 0.0), high


def _core_tickers(cleaned: Cleaned) -> list[str]:
    return [cleaned.panel.tickers[row] for row in np.flatnonzero(cleaned.is_core)]
