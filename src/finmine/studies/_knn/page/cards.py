"""The misses among new data, and a card for each series with its neighbours."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from finmine._core.arrays import Floats, Ints
from finmine._core.words import counted
from finmine._series import PackedSeries
from finmine.report import (
    Cards,
    Chart,
    Each,
    Headline,
    Headlines,
    Per,
    Section,
    Table,
    charts,
    readable,
)
from finmine.report.charts import Axis
from finmine.studies._result import Part
from finmine.studies._series_cards import TEST, TRAINING, drawn_steps, series_cards, with_cards

if TYPE_CHECKING:
    from finmine.studies._knn.model import KNNModel, KNNPredictions, PredictedSeries

_DRAWN_NEIGHBORS = ("Nearest", "Second nearest", "Third nearest")


def cards_part(model: KNNModel, predictions: KNNPredictions | None) -> Part:
    """The list of the misses, and for series the cards of both kinds."""
    sections = tuple if predictions is None else partial(_miss_sections, predictions)
    if not model.is_of_series:
        return Part(sections=sections)
    series = None if predictions is None else predictions.series
    return Part(sections=sections, cards=partial(_cards, model, series))


def predictions_table(model: KNNModel, frame: pl.DataFrame, caption: str = "") -> Table:
    """Rows of predictions.csv, with links to the cards if they are series."""
    one, _ = model.noun
    neighbors = [name for name in frame.columns if name.startswith("neighbor_")]
    labels = {name: f"Neighbour {rank}" for rank, name in enumerate(neighbors, 1)}
    links = {"row": TEST, **dict.fromkeys(neighbors, TRAINING)} if model.is_of_series else {}
    return Table(
        frame,
        caption=f"{caption} Each neighbour is a training {one}, by its row in the file, and the "
        "distance is to the first of them.".strip(),
        labels=labels | {"row": f"Test {one}"},
        formats={"vote_share": ".0%", **dict.fromkeys(["row", *neighbors], "")},
        links=links,
        csv="predictions.csv",
    )


def _miss_sections(predictions: KNNPredictions) -> list[Section]:
    model, misses = predictions.model, predictions.misses
    if not len(misses):
        return []
    count = round(predictions.tally.loss)
    lead = f"{counted(count, *model.noun)} got the wrong class."
    if model.is_of_series:
        lead += " Each opens with its neighbours."
    caption = f"These are the first {len(misses):,}." if len(misses) < count else ""
    return [Section("The misses", [predictions_table(model, misses, caption)], lead)]


def _cards(model: KNNModel, series: PredictedSeries | None) -> list[Cards]:
    is_neighbor = np.zeros(len(model.fitted.members), dtype=bool)
    if series is None:
        return [_training_cards(model, with_cards(is_neighbor))]
    is_neighbor[series.neighbors.indices[series.is_miss]] = True
    tested = _test_cards(model, series, with_cards(series.is_miss))
    return [tested, _training_cards(model, with_cards(is_neighbor))]


def _test_cards(model: KNNModel, series: PredictedSeries, shown: Ints) -> Cards:
    members, answers = model.fitted.members.search.members, series.answers[shown]
    names, (indices, distances) = answers["row"].cast(pl.String), series.neighbors.of(shown)
    longest = max(members.lengths.max(), series.X.lengths.max())
    steps = drawn_steps(int(longest), len(shown) * (1 + len(_DRAWN_NEIGHBORS)))
    lines = {"This series": (steps + 1, Each(_lines(series.X, shown, steps), coarse=True))}
    for name, column in zip(_DRAWN_NEIGHBORS, indices.T, strict=False):
        distinct, places = np.unique(column, return_inverse=True)
        lines[name] = steps + 1, Each(_lines(members, distinct, steps), of=places, coarse=True)
    neighbors = pl.DataFrame(
        {
            "series": names.to_numpy().repeat(indices.shape[1]),
            "neighbor": model.member_rows[indices.ravel()],
            "outcome": model.outcomes[indices.ravel()],
            "distance": distances.ravel(),
        }
    )
    figures = [
        Headline(title, _texts(answers[column]))
        for title, column in (("Actual", "actual"), ("Predicted", "prediction"))
        if column in answers.columns
    ]
    labels, links = {"neighbor": "Training series"}, {"neighbor": TRAINING}
    table = Table(neighbors, "Its neighbours", labels=labels, links=links, by="series")
    chart = Chart(charts.lines(lines, x=Axis("Step")), caption=_as_compared(model))
    return series_cards(TEST, names.to_list(), [Headlines(figures), chart, table])


def _training_cards(model: KNNModel, shown: Ints) -> Cards:
    members = model.fitted.members.search.members
    steps = drawn_steps(int(members.lengths.max()), len(shown))
    line = {"This series": (steps + 1, Each(_lines(members, shown, steps), coarse=True))}
    outcome = Headlines([Headline("Outcome", _texts(pl.Series(model.outcomes[shown])))])
    chart = Chart(charts.lines(line, x=Axis("Step")), caption=_as_compared(model))
    return series_cards(TRAINING, [str(row) for row in model.member_rows[shown]], [outcome, chart])


def _lines(series: PackedSeries, rows: Ints, steps: Ints) -> Floats:
    """The first variable of some series at those steps. The shorter ones end early."""
    lengths = series.lengths[rows, None]
    values = series.values[series.starts[rows, None] + np.minimum(steps, lengths - 1), 0]
    return np.where(steps < lengths, values, np.nan)


def _as_compared(model: KNNModel) -> str:
    members = model.fitted.members
    remarks = ["Each series is z-normalised."] if members.normalizes else []
    if members.search.members.variables > 1:
        remarks.append("The first variable is drawn.")
    return " ".join(remarks)


def _texts(values: pl.Series) -> Per:
    return Per(["" if value is None else readable(value) for value in values.to_list()])
