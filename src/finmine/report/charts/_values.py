"""Charts that compare values: bars, points and distributions."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from finmine.report._packing import Each, spaced
from finmine.report.charts._figure import (
    GREY,
    INK,
    PLAIN,
    Axis,
    Figure,
    Trace,
    category_axis,
    color,
    faded,
    figure,
    literal,
    literals,
)

_SCATTER_POINTS = 2000
_LABEL_ROOM = 48  # pixels, for the value beyond the end of the longest bar


def bars(
    categories: Sequence[object],
    series: Mapping[str, ArrayLike | Each],
    *,
    axis: Axis = PLAIN,
    intervals: Mapping[str, tuple[ArrayLike, ArrayLike]] | None = None,
    baselines: Collection[str] = (),
    horizontal: bool = False,
    stacked: bool = False,
    height: int | None = None,
) -> Figure:
    """A bar for each category and series, with whiskers for the (low, high) in `intervals`.

    A series or a category named in `baselines` is grey. Bars show their values if `axis` has a
    format.

    >>> bars(["000001"], {"Size": [3]})["layout"]["xaxis"]["type"]
    'category'
    """
    across, along = ("y", "x") if horizontal else ("x", "y")
    traces = []
    for index, (name, values) in enumerate(series.items()):
        colors = [GREY if str(label) in baselines else color(index) for label in categories]
        trace: Trace = {
            "type": "bar",
            "name": literal(name),
            "orientation": "h" if horizontal else "v",
            across: literals(categories),
            along: values if isinstance(values, Each) else np.asarray(values, dtype=float),
            "marker": {"color": GREY if name in baselines else colors},
        }
        if intervals and name in intervals:
            trace[f"error_{along}"] = _whiskers(trace[along], *intervals[name])
        elif axis.format and not stacked:
            trace["texttemplate"] = f"%{{{along}:{axis.format}}}"
        traces.append(trace)
    mode = "relative" if stacked else "group"
    if not horizontal:
        return figure(traces, category_axis(), axis.layout(), height or 300, barmode=mode)
    fitted = 70 + len(categories) * (16 + 18 * (1 if stacked else len(series)))
    names = category_axis(autorange="reversed")
    margin = {"r": _LABEL_ROOM} if any("texttemplate" in trace for trace in traces) else {}
    return figure(traces, axis.layout(), names, height or fitted, barmode=mode, margin=margin)


def scatter(
    series: Mapping[str, tuple[ArrayLike, ArrayLike]],
    *,
    x: Axis = PLAIN,
    y: Axis = PLAIN,
    intervals: Mapping[str, tuple[ArrayLike, ArrayLike]] | None = None,
    labels: Mapping[str, Sequence[str]] | None = None,
    diagonal: bool = False,
    height: int = 340,
) -> Figure:
    """Points from each name's (x, y), or an even sample of very many.

    By name, `intervals` gives error bars (low, high) on y, and `labels` the text under the pointer.
    `diagonal` adds the line on which y equals x.
    """
    traces = []
    for index, (name, (across, up)) in enumerate(series.items()):
        kept = spaced(len(np.asarray(across)), _SCATTER_POINTS)
        trace: Trace = {
            "name": literal(name),
            "x": np.asarray(across)[kept],
            "y": np.asarray(up, dtype=float)[kept],
            "mode": "markers",
            "marker": {"color": faded(color(index), 0.7), "size": 7 if len(kept) < 200 else 4},
        }
        if intervals and name in intervals:
            low, high = (np.asarray(edge)[kept] for edge in intervals[name])
            trace["error_y"] = _whiskers(trace["y"], low, high) | {"width": 0}
        if labels and name in labels:
            trace["hovertext"] = literals(labels[name][row] for row in kept)
        traces.append(trace)
    if diagonal:
        ends = _span([trace[side] for trace in traces for side in "xy"])
        line = {"color": GREY, "dash": "dash", "width": 1}
        traces.append({"x": ends, "y": ends, "mode": "lines", "line": line, "showlegend": False})
    return figure(traces, x.layout(), y.layout(), height, showlegend=len(series) > 1)


def histogram(
    samples: Mapping[str, ArrayLike], *, x: Axis = PLAIN, bins: int = 40, height: int = 300
) -> Figure:
    """The share of each sample in the same equal bins, counted here so that the page stays small.

    >>> histogram({"Scores": [1, 1, 1, 3]}, bins=2)["data"][0]["y"].tolist()
    [0.75, 0.25]
    """
    span = x.limits or _span(list(samples.values()))
    traces = []
    for index, (name, sample) in enumerate(samples.items()):
        values = np.asarray(sample, dtype=float)
        values = values[np.isfinite(values)]
        counts, edges = np.histogram(values, bins, span)
        traces.append(
            {
                "type": "bar",
                "name": literal(name),
                "x": (edges[:-1] + edges[1:]) / 2,
                "y": counts / max(len(values), 1),
                "marker": {"color": faded(color(index), 0.6 if len(samples) > 1 else 1)},
            }
        )
    share = Axis("Share", ".1~%").layout()
    return figure(traces, x.layout(), share, height, barmode="overlay", bargap=0.04)


def _whiskers(values: ArrayLike, low: ArrayLike, high: ArrayLike) -> dict[str, Any]:
    above, below = np.subtract(high, values), np.subtract(values, low)
    return {"array": above, "arrayminus": below, "thickness": 1, "color": INK}


def _span(samples: Sequence[ArrayLike]) -> tuple[float, float]:
    values = np.concatenate([np.asarray(sample, dtype=float) for sample in samples])
    values = values[np.isfinite(values)]
    return (values.min(), values.max()) if len(values) else (0.0, 1.0)
