"""A few predictions, each shown with the neighbours behind it."""

from typing import Any

import numpy as np
import polars as pl

from finmine._core.arrays import Floats, Ints
from finmine.neighbors import Classifier, Members
from finmine.report import Block, Card, Chart, Details, Grid, Section, Table, charts, readable
from finmine.studies._knn.training import Training
from finmine.studies._knn.trials import Choice

_GOOD, _BAD = 3, 3
_NEIGHBORS, _COLUMNS = 5, 6  # more columns would not fit a printed page


def examples_sections(training: Training, choice: Choice) -> list[Section]:
    """Some left-out members that were predicted well, and the worst."""
    model, left_out = choice.model, choice.best.left_out
    losses = left_out.losses[:, model.k - 1]
    good = np.flatnonzero(losses <= np.quantile(losses, 0.25))
    good = good[np.sort(np.unique(model.targets[good], return_index=True)[1])][:_GOOD]
    worst = np.argsort(-losses, kind="stable")[:_BAD]
    blocks: list[Block] = []
    for member in [*good, *worst[losses[worst] > losses[good].max()]]:
        indices, distances = left_out.found.first(min(model.k, _NEIGHBORS)).of(np.array([member]))
        chosen = np.append(member, indices)
        rows = model.members.rows[chosen]
        said = left_out.predictions[member, model.k - 1]
        said = model.classes[said] if isinstance(model, Classifier) else said
        number, actual = training.row_numbers[rows[0]], readable(training.y[rows[0]].item())
        verdict = f"actual {actual}, predicted {readable(said.item())}"
        if isinstance(training.X, pl.DataFrame):
            table = _table(training, training.X, rows, distances[0])
            blocks.append(Details(f"Row {number:,}: {verdict}", [table]))
        else:
            color = charts.color(2 if member in good else 5)
            blocks.append(
                Card(
                    f"Series {number:,}",
                    [_chart(training, model.members, chosen, color)],
                    verdict,
                    color,
                )
            )
    near = "its nearest" if model.k == 1 else f"its {min(model.k, _NEIGHBORS)} nearest"
    how = f"drawn in black over {near}" if training.is_series else f"listed above {near}"
    lead = f"Some good predictions, and then the worst. Each example is {how}."
    if isinstance(training.X, pl.DataFrame) and training.X.width > _COLUMNS:
        lead += (
            f" The distance uses all {training.X.width:,} columns, of which {_COLUMNS} are shown."
        )
    return [Section("Behind a prediction", [Grid(blocks)] if training.is_series else blocks, lead)]


def _table(training: Training, frame: pl.DataFrame, rows: Ints, distances: Floats) -> Table:
    head: dict[str, Any] = {
        "Row": training.row_numbers[rows],
        "Distance": np.append(np.nan, distances),
        str(training.target): training.y[rows],
    }
    return Table(pl.DataFrame(head | frame[rows, :_COLUMNS].to_dict()), highlight=[0])


def _chart(training: Training, members: Members, chosen: Ints, color: str) -> Chart:
    """The first variable of each series, as it was compared. The shorter ones end early."""
    series, rows = members.search.members.take(chosen), members.rows[chosen]
    lines = np.full((len(rows), series.lengths.max()), np.nan)
    lines[np.arange(lines.shape[1]) < series.lengths[:, None]] = series.values[:, 0]
    names = [f"Series {training.row_numbers[row]:,}: {training.y[row]}" for row in rows]
    steps = np.arange(1, lines.shape[1] + 1)
    return Chart(
        charts.overlay(
            steps,
            lines[1:],
            names[1:],
            bold={names[0]: lines[0]},
            color=color,
            x=charts.Axis("Step"),
            height=190,
        )
    )
