"""One view's part of the result: its findings, its figures and its tables."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from finmine._core.arrays import Floats
from finmine._core.memory import memory_bytes, memory_text
from finmine._core.words import counted, listed
from finmine.cluster import exact_memory
from finmine.report import (
    Block,
    Bullets,
    Card,
    Chart,
    Details,
    Finding,
    Grid,
    Headline,
    Note,
    Paragraph,
    Section,
    Sparklines,
    Table,
    charts,
)
from finmine.report.charts import Axis
from finmine.studies._market.page import checks as page_checks
from finmine.studies._market.page.checks import confusion_chart
from finmine.studies._market.page.wording import (
    WORDING,
    ChartScale,
    distance_axis,
    following,
    group_name,
    group_title,
    how_grouped,
)
from finmine.studies._market.scores import Match, match_known
from finmine.studies._market.views import Groups
from finmine.studies._result import Part

Checks: TypeAlias = Callable[[], Sequence[Section]]
_FEWEST_TO_JUDGE = 4


def groups_parts(groups: Groups, table_name: str, *, folded: bool) -> tuple[Part, Part]:
    """A view's part, and one with the finer checks, unless those are `folded` into the first.

    The facts stand under the view's name. Tables that views share have the column `by`.
    """
    grouping, labels, wording = groups.grouping, groups.labels, WORDING[groups.by]
    match, quality = match_known(groups.items, labels), page_checks.Quality.of(groups)
    count, detail = "None", "beyond what chance gives"
    if grouping.has_groups:
        count, detail = str(grouping.k), f"holding {groups.items.noun.count((labels >= 0).sum())}"
    facts = {
        **{name: getattr(grouping.view, name) for name in ("metric", "method", "outliers")},
        "k": grouping.k,
        "has_groups": grouping.has_groups,
        "why_k": grouping.why_k,
        "approximation": _approximation_facts(groups),
        "notes": grouping.notes,
        "sizes": np.bincount(labels[labels >= 0]),
        "ungrouped": (labels < 0).sum(),
        "placed": len(groups.late),
        "silhouette": quality.silhouette,
        "cophenetic_correlation": grouping.cophenetic_correlation,
        "adjusted_rand": match and match.agreement.adjusted_rand,
        "agreement": match and asdict(match.agreement),
    }
    shared = {**quality.tables, "outliers": _outlier_table(groups), **page_checks.tables(match)}
    tables = {
        name: table.select(pl.lit(groups.by).alias("by"), "*") for name, table in shared.items()
    }
    bars = page_checks.Components.of(groups)

    def checks() -> list[Section]:
        known = page_checks.sections(match, groups.items.noun)
        return [*known, *quality.sections(), *(bars.sections() if bars else ())]

    part = Part(
        findings=_findings(groups, match),
        headlines=[Headline(f"Groups {wording.name.lower()}", count, detail)],
        facts={groups.by: facts | (bars.facts if bars else {})},
        tables={table_name: _table(groups), **tables, **(bars.tables if bars else {})},
        sections=partial(_sections, groups, match, checks if folded else tuple),
    )
    return part, Part() if folded else Part(sections=checks)


def _sections(groups: Groups, match: Match | None, folded: Checks) -> list[Section]:
    blocks = [*evidence(groups, match), *(Details(each.title, each.blocks) for each in folded())]
    return [Section(WORDING[groups.by].question, blocks, how_grouped(groups.grouping.view))]


def _table(groups: Groups) -> pl.DataFrame:
    items, rows = groups.items, np.arange(len(groups.items))
    table = items.keys.with_columns(
        cluster=groups.labels,
        silhouette=pl.Series(groups.silhouettes, nan_to_null=True),
        placed=np.isin(rows, groups.late),
        typical=np.isin(rows, groups.members[groups.grouping.typical]),
    )
    if items.known is None:
        return table
    return table.with_columns(pl.Series(items.noun.known, items.known, pl.String))


def _findings(groups: Groups, match: Match | None) -> list[Finding]:
    grouping, wording, noun = groups.grouping, WORDING[groups.by], groups.items.noun
    if not grouping.has_groups and (count := len(groups.members)) < _FEWEST_TO_JUDGE:
        text = f"{wording.name}, {noun.count(count)} are too few to show groups."
        return [Finding(text, "caution")]
    if not grouping.k:
        return [
            Finding(f"{wording.name}, there are no groups: chance would do as well.", "caution")
        ]
    if grouping.has_groups:
        verb = "is" if grouping.k == 1 else "are"
        text = f"There {verb} {counted(grouping.k, 'group')} of {noun.many} {wording.members}."
    else:
        shown = f"chance would split the {noun.many} as well as the {grouping.k} shown"
        text = f"{wording.name}, there are no clear groups{f': {shown}' if grouping.k > 1 else ''}."
    if alone := groups.items.named(np.flatnonzero(groups.labels < 0)):
        text += f" {noun.prefix}{listed(alone, 3)} {'is' if len(alone) == 1 else 'are'} in none."
    if match:
        text += f" {following(match, noun)}"
    notes = [
        Finding(note, "neutral" if grouping.outliers else "caution") for note in grouping.notes
    ]
    return [Finding(text, "neutral" if grouping.has_groups else "caution"), *notes]


_MOST_OVERLAYS = 24
_SHOWN_GROUPS = 12
_MOST_SPARKLINES = 2500  # in one view, shared among its groups by their sizes


def evidence(groups: Groups, match: Match | None) -> list[Block]:
    """The blocks of a view's section."""
    items, grouping = groups.items, groups.grouping
    blocks: list[Block] = [Note(grouping.why_k, "neutral" if grouping.has_groups else "caution")]
    blocks += _approximation_blocks(groups)
    if grouping.k:
        lines = items.lines[groups.members]
        scale = ChartScale.of(groups.by, lines, is_dated=items.dates is not None)
        curves = scale(lines)
        cards = [_card(groups, label, curves, scale.axis, match) for label in range(grouping.k)]
        blocks += [Paragraph(_legend(groups, scale)), Grid(cards[:_SHOWN_GROUPS])]
        if smaller := cards[_SHOWN_GROUPS:]:
            blocks.append(Details(counted(len(smaller), "smaller group"), [Grid(smaller)]))
    if alone := (groups.labels < 0).sum():
        blocks.append(Card(group_name(-1), _members(groups, -1, 26), items.noun.count(alone)))
    blocks += _outlier_blocks(groups)
    matrices = [_heat_map(groups), *([confusion_chart(match, items.noun)] if match else [])]
    blocks += [Grid(matrices)] if grouping.k <= _SHOWN_GROUPS else matrices
    return blocks if grouping.tree is None else [*blocks, _dendrogram(groups, grouping.tree)]


def _legend(groups: Groups, scale: ChartScale) -> str:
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


_SHOWN, _MOST_DRAWN = 6, 12  # a chart takes 17 kB, and the report must stay under 10 MB
_COLUMNS = {"reason": pl.String, "nearest_cluster": pl.Int64}


def _outlier_table(groups: Groups) -> pl.DataFrame:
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


def _outlier_blocks(groups: Groups) -> list[Block]:
    """A card for each outlier. Past a dozen, the rest are only listed."""
    items, grouping = groups.items, groups.grouping
    if not grouping.outliers:
        return []
    lines = items.lines[groups.sampled]
    scale = ChartScale.of(groups.by, lines, is_dated=items.dates is not None)
    curves, outliers = scale(lines), list(grouping.outliers)
    cards = [_outlier_card(groups, row, curves, scale) for row in outliers[:_MOST_DRAWN]]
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


def _outlier_card(groups: Groups, row: int, curves: Floats, scale: ChartScale) -> Card:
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


def _approximation_facts(groups: Groups) -> dict[str, Any] | None:
    """None if every pair was compared."""
    grouping = groups.grouping
    if not grouping.approximation:
        return None
    return {
        "way": grouping.approximation,
        "sampled": len(grouping.sampled),
        "of": len(groups.members),
        "memory_for_exact": _needed(groups),
    }


def approximation_findings(views: Sequence[Groups]) -> list[Finding]:
    """One sentence for all the views that were approximated."""
    if not (views := [groups for groups in views if groups.grouping.approximation]):
        return []
    first = views[0]
    budget = memory_text(memory_bytes(first.grouping.view.memory))
    ways = [
        f"{WORDING[groups.by].name.lower()}, "
        + (
            f"a sample of {len(groups.sampled):,} was grouped and the rest were assigned"
            if groups.grouping.approximation == "sample"
            else f"all were grouped but only a sample of {len(groups.sampled):,} was scored in full"
        )
        for groups in views
    ]
    text = (
        f"Every pair of {first.items.noun.count(len(first.members))} would not fit the memory "
        f"budget of {budget}, so the result is approximate: {'; '.join(ways)}."
    )
    return [Finding(text)]


def _approximation_blocks(groups: Groups) -> list[Block]:
    """Each step that differs from the exact one."""
    if not groups.grouping.approximation:
        return []
    many, size = groups.items.noun.many, len(groups.sampled)
    grouped = [
        f"The groups and their number come from a random sample of {size:,} {many}. It was "
        "refined: members moved to the group of most of their neighbours, and any clump of "
        f"{many} that the draw had missed was added.",
        f"Each of the other {len(groups.members) - size:,} took the group of its nearest sampled "
        f"{many}, by their vote. If outliers are sought, one that is far from all is marked.",
    ]
    if groups.grouping.approximation == "sparse graph":
        grouped = [
            f"The groups come from the nearest neighbours of all the {many}, as they would with "
            f"more memory. The test against chance used a random sample of {size:,}."
        ]
    steps = [
        *grouped,
        "Outside the sample, a silhouette is estimated from sampled members of each group.",
        "The typical members, the scatter, the charts of pairs and joins, the scores for each "
        "number of groups and the error of placing are those of the sample. A saved model holds "
        "the sample, and places newcomers by it.",
        f"To compare every pair, give --memory {_needed(groups)}. Another --seed draws another "
        "sample, which shows how firm the groups are.",
    ]
    return [Details("What was approximated", [Bullets(steps)])]


def _needed(groups: Groups) -> str:
    return exact_memory(groups.grouping.view, len(groups.members))
