"""Three pictures of the way from series to attributes."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from finmine.envelopes import SIDES, TOP, Essentials, SeriesRules, envelope, extremes
from finmine.report import Block, Bullets, Chart, Grid, Section, charts
from finmine.report.charts import Axis
from finmine.studies._result import Part
from finmine.studies._rules.intake import BASE
from finmine.studies._rules.training import Training

_BLOCKS = 16
_DRAWN_CLASSES, _DRAWN_ATTRIBUTES = 10, 12


def time_of(training: Training) -> NDArray[Any]:
    """The dates, or the steps from 1."""
    dates = training.source.dates
    return np.arange(1, training.shape.length + 1) if dates is None else dates


def axes(training: Training, variable: int = 0) -> dict[str, Any]:
    """The axes for a chart of the series."""
    if training.source.market:
        return {"y": Axis(f"Close, from {BASE:g}")}
    several = training.shape.variables > 1
    return {"x": Axis("Step"), "y": Axis(f"Variable {variable + 1}" if several else "")}


def envelopes_part(training: Training, learnt: SeriesRules) -> Part:
    """A series between its envelopes, the envelopes by class, and the attributes by class."""
    return Part(sections=partial(_sections, training, learnt))


def _sections(training: Training, learnt: SeriesRules) -> list[Section]:
    m = getattr(learnt.attributes, "m", math.ceil(training.shape.length / _BLOCKS))
    largest = np.sort(np.argsort(-np.bincount(training.y), kind="stable")[:_DRAWN_CLASSES])
    rows = {str(training.classes[at]): training.y == at for at in largest}
    along, series, by_class = time_of(training), training.X[..., 0], []
    for side in SIDES:
        blocks = extremes(series, m, side)
        means = {name: (along[::m], blocks[own].mean(axis=0)) for name, own in rows.items()}
        figure = charts.lines(means, **axes(training), height=280)
        by_class.append(Chart(figure, f"The {side} envelope, by class", "The mean for each block."))
    lead = f"The envelopes are the highest and the lowest value in each block, here of {m:,} steps."
    if len(largest) < len(training.classes):
        lead += f" The {len(largest)} largest classes are drawn."
    drawn = [_one_series(training, learnt, m), Grid(by_class), *_attributes(training, learnt, rows)]
    return [Section("From series to attributes", drawn, lead)]


def _one_series(training: Training, learnt: SeriesRules, m: int) -> Chart:
    along, series = time_of(training), training.X[:1, :, 0]
    lines = {f"{side.title()} envelope": (along, envelope(series, m, side)[0]) for side in SIDES}
    lines["Series"] = along, series[0]
    caption = f'{training.names[0]}, of the class "{training.classes[training.y[0]]}".'
    caption = caption if training.source.market else f"Series {caption}"
    if isinstance(net := learnt.attributes, Essentials):
        recalled = net.reconstructed(training.X[:1])[0, :, :, 0]
        for side, blocks in zip(net.sides, recalled, strict=True):
            lines[f"{side.title()}, reconstructed"] = along, blocks[np.arange(len(along)) // m]
        caption += f" The net reconstructs the dashed line from {len(net)} attributes."
    dashed = [name for name in lines if name.endswith("reconstructed")]
    figure = charts.lines(lines, **axes(training), baselines=dashed, height=280)
    return Chart(figure, "A series between its envelopes", caption)


def _attributes(training: Training, learnt: SeriesRules, rows: dict[str, Any]) -> list[Block]:
    names, title = learnt.columns.names[:_DRAWN_ATTRIBUTES], "The attributes, by class"
    if not names:
        return []
    if isinstance(learnt.attributes, Essentials):
        values, axis = learnt.attributes.attributes(training.X), Axis(f"0 to {TOP:,.0f}")
        caption, key = "A line for each series. Each hundred is one level in the rules.", []
    else:
        values = learnt.table(training.X).T
        values = (values - values.mean(axis=0)) / learnt.nearest.spreads
        axis, caption = Axis("Spreads from the mean"), "A line for each series."
        key = [Bullets([f"a{number}: {name}" for number, name in enumerate(names, 1)])]
    short = [f"a{number + 1}" for number in range(len(names))]
    by_class = {name: values[own, : len(names)] for name, own in rows.items()}
    return [Chart(charts.parallel_coordinates(short, by_class, y=axis), title, caption), *key]
