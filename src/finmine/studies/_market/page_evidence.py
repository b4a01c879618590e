"""What shows a view's groups: a card for each, then the distances behind them."""

from dataclasses import replace

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.words import counted
from finmine.report import Block, Card, Chart, Details, Grid, Note, Paragraph, Sparklines, charts
from finmine.report.charts import Axis
from finmine.studies._items.page_scale import Scale
from finmine.studies._items.page_wording import distance_axis
from finmine.studies._market import page_approximation, page_outliers
from finmine.studies._market.page_known import confusion_chart
from finmine.studies._market.page_wording import group_name, group_title
from finmine.studies._market.scores import Match
from finmine.studies._market.views import Groups

_MOST_OVERLAYS = 24
_SHOWN_GROUPS = 12
_MOST_SPARKLINES = 2500  # in one view, shared among its groups by their sizes


def evidence(groups: Groups, match: Match | None) -> list[Block]:
    """The blocks of a view's section."""
    items, grouping = groups.items, groups.grouping
    blocks: list[Block] = [Note(grouping.why_k, "neutral" if grouping.has_groups else "caution")]
    blocks += page_approximation.blocks(groups)
    if grouping.k:
        lines = items.lines[groups.members]
        scale = Scale.of(groups.by, lines, is_dated=items.dates is not None)
        curves = scale(lines)
        cards = [_card(groups, label, curves, scale.axis, match) for label in range(grouping.k)]
        blocks += [Paragraph(_legend(groups, scale)), Grid(cards[:_SHOWN_GROUPS])]
        if smaller := cards[_SHOWN_GROUPS:]:
            blocks.append(Details(counted(len(smaller), "smaller group"), [Grid(smaller)]))
    if alone := (groups.labels < 0).sum():
        blocks.append(Card(group_name(-1), _members(groups, -1, 26), items.noun.count(alone)))
    blocks += page_outliers.blocks(groups)
    matrices = [_heat_map(groups), *([confusion_chart(match, items.noun)] if match else [])]
    blocks += [Grid(matrices)] if grouping.k <= _SHOWN_GROUPS else matrices
    return blocks if grouping.tree is None else [*blocks, _dendrogram(groups, grouping.tree)]


def _legend(groups: Groups, scale: Scale) -> str:
    noun = groups.items.noun
    text = (
        f"Each chart shows a group's {noun.many} {scale.name}, with the most typical one in black. "
        "A large group is drawn as a sample, over a band that holds 80% of it. Below is each "
        "member on its own scale, the most firmly placed first."
    )
    if len(groups.late):
        text += (
            " Those marked “late” or “partial” lack too many values to shape the groups, and were "
            "placed in the nearest one on what they have."
        )
    return text


def _card(groups: Groups, label: int, curves: Floats, axis: Axis, match: Match | None) -> Card:
    items, color = groups.items, charts.color(label)
    typical, rows = groups.grouping.typical[label], groups.grouping.labels == label
    name, blocks = items.names[groups.members[typical]], _members(groups, label, shown=12)
    if label < _MOST_OVERLAYS:
        figure = charts.overlay(
            items.along,
            curves[rows],
            items.named(groups.members[rows]),
            bold={name: curves[typical]},
            color=color,
            y=axis,
            height=180,
        )
        blocks.insert(0, Chart(figure))
    about = [items.noun.count((groups.labels == label).sum())]
    if match:
        majority, known = match.majority(label), items.noun.known
        about.append(f"{majority[1]:.0%} in that {known}" if majority else f"mixed {known}s")
    return Card(group_title(label, match), blocks, " · ".join([*about, f"typical: {name}"]), color)


def _members(groups: Groups, label: int, shown: int) -> list[Block]:
    items, every = groups.items, np.flatnonzero(groups.labels == label)
    most = max(shown, len(every) * _MOST_SPARKLINES // len(items))
    rows = every[np.argsort(-groups.silhouettes[every], kind="stable")][:most]
    marks = {
        items.names[row]: "late" if np.isnan(items.lines[row, 0]) else "partial"
        for row in np.setdiff1d(rows, groups.members)
    }
    color = charts.color(label)
    lines = Sparklines(items.named(rows), items.lines[rows], marks=marks, color=color, shown=shown)
    rest = len(every) - len(rows)
    return [lines, Paragraph(f"The tables list {rest:,} more.")] if rest else [lines]


def _heat_map(groups: Groups) -> Chart:
    grouping, noun = groups.grouping, groups.items.noun
    labels = grouping.labels[grouping.sampled]
    order = np.lexsort((-grouping.silhouettes[grouping.sampled], labels, labels < 0))
    names, sizes = groups.items.named(groups.sampled[order]), np.bincount(labels[labels >= 0])
    scale = distance_axis(grouping.view.metric)
    figure = charts.heat_map(
        grouping.distances[np.ix_(order, order)],
        names,
        names,
        scale=replace(scale, format=".2f", limits=_usual_range(grouping.distances)),
        reverse=True,
        blocks={str(label): size for label, size in enumerate(sizes[:_MOST_OVERLAYS])},
        height=440,
    )
    caption = (
        f"Each row and each column is a {noun.one}, in the order of the groups, and dark means "
        "alike. Real groups show as dark squares down the diagonal."
    )
    sampled = "sampled " if grouping.approximation else ""
    return Chart(figure, f"Every pair of {sampled}{noun.many}", caption)


def _usual_range(distances: Floats) -> tuple[float, float]:
    """The span of most distances, so that a few extremes don't use up the colours."""
    sample = distances[:: 1 + len(distances) // 100, :: 1 + len(distances) // 100]
    low, high = np.quantile(sample[~np.eye(len(sample), dtype=bool)], [0.01, 0.9])
    return (low if low < high else 0.0), high


def _dendrogram(groups: Groups, tree: Floats) -> Chart:
    grouping, names = groups.grouping, groups.items.named(groups.sampled)
    figure = charts.dendrogram(tree, names, grouping.branches, y=Axis("Distance when joined"))
    if grouping.view.height is not None:
        figure = charts.guide(figure, y=grouping.view.height, label="Cut")
    caption = (
        f"The {groups.items.noun.many} join from the bottom up, the most alike first, in the "
        "colours of their groups. A long stem below a join means a group far from the rest."
    )
    return Chart(figure, "How the groups join", caption)
