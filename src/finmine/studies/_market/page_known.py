"""A view's groups against the known ones: sectors, or the labels of series."""

from dataclasses import asdict

import numpy as np
import polars as pl

from finmine.report import Chart, Section, Table, charts
from finmine.studies._items.items import Noun
from finmine.studies._market.scores import Match

_MOST_DRAWN = 40
_MEASURES = {
    "adjusted_rand": ("Adjusted Rand index", "The Rand index less chance: 0 is chance, 1 perfect."),
    "rand": ("Rand index", "The share of pairs that both put together, or both apart."),
    "jaccard": ("Jaccard index", "Of the pairs that either puts together, the share that both do."),
    "fowlkes_mallows": ("Fowlkes-Mallows", "The geometric mean of precision and recall of pairs."),
    "f_measure": ("F-measure", "How well each {known} is matched by its best group, up to 1."),
    "entropy": ("Entropy", "Bits of doubt about the {known}, given the group. Less is better."),
    "mutual_information": ("Mutual information", "What the group tells of the {known}, in nats."),
    "normalized_mutual_information": ("Normalised mutual information", "The same, from 0 to 1."),
}


def tables(match: Match | None) -> dict[str, pl.DataFrame]:
    """`agreement`, in one row, and `confusion`, with a row for each cell that is not empty."""
    if match is None:
        return {}
    table, (rows, columns) = match.table, match.table.counts.nonzero()
    cells = {
        "known": table.classes[rows],
        "cluster": table.groups[columns],
        "count": table.counts[rows, columns],
    }
    return {"agreement": pl.DataFrame([asdict(match.agreement)]), "confusion": pl.DataFrame(cells)}


def sections(match: Match | None, noun: Noun) -> list[Section]:
    """Every measure of agreement, with its meaning."""
    if match is None:
        return []
    rows = [
        (name, getattr(match.agreement, key), meaning.format(known=noun.known))
        for key, (name, meaning) in _MEASURES.items()
    ]
    table = Table(
        pl.DataFrame(rows, ["Measure", "Value", "Meaning"], orient="row"),
        caption=f"The {noun.many} that are in no group count as one more group.",
        formats={"Value": "z.3f"},
    )
    return [Section(f"Agreement with the {noun.known}s", [table])]


def confusion_chart(match: Match, noun: Noun) -> Chart:
    """The counts, with the known groups in the order of the groups that hold most of each."""
    counts, groups = match.table.counts, match.table.groups
    columns = np.argsort(groups < 0, kind="stable")[:_MOST_DRAWN]
    rows = np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_DRAWN]
    rows = rows[np.argsort(counts[np.ix_(rows, columns)].argmax(axis=1), kind="stable")]
    figure = charts.confusion_matrix(
        counts[np.ix_(rows, columns)],
        match.table.classes[rows].tolist(),
        [label if label >= 0 else "none" for label in groups[columns]],
        row_title="",
        column_title="Group",
        height=440,
    )
    caption = (
        f"The {noun.many} by {noun.known} and group: the darker the cell, the more of its row it "
        f"holds. The adjusted Rand index is {match.agreement.adjusted_rand:z.2f}, where 0 is "
        "chance and 1 is a perfect match."
    )
    if max(counts.shape) > _MOST_DRAWN:
        caption += f" Only the {_MOST_DRAWN} largest rows and columns are drawn."
    return Chart(figure, f"Groups against {noun.known}s", caption)
