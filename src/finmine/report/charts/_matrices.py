"""Charts of matrices: heat maps, tables of counts, and the merges of a linkage."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from finmine._core.arrays import Floats, Ints
from finmine._core.words import counted
from finmine.report._packing import Coarse, spaced
from finmine.report.charts._figure import (
    INK,
    PLAIN,
    Axis,
    Figure,
    category_axis,
    color,
    figure,
    literal,
    literals,
)

_CELLS = 520  # along a side, past which they are averaged down to half as many
_NAMED_TICKS = 40
_LEAVES = 520
_SEQUENTIAL = [[0, "#f7fafd"], [0.5, "#62a8d6"], [1, "#083a66"]]
_DIVERGING = [[0, "#a84300"], [0.25, "#f0ac62"], [0.5, "#fff"], [0.75, "#62a8d6"], [1, "#083a66"]]


def heat_map(
    matrix: ArrayLike,
    rows: Sequence[str],
    columns: Sequence[str],
    *,
    scale: Axis = PLAIN,
    diverging: bool = False,
    reverse: bool = False,
    blocks: Mapping[str, int] | None = None,
    height: int = 480,
) -> Figure:
    """A matrix in colour: dark for high values, or for low ones if `reverse`.

    `diverging` puts white at zero. `blocks` outlines squares down the diagonal, by name and size.
    In a very large matrix, neighbouring cells are averaged.
    """
    values = np.asarray(matrix)
    row_edges, column_edges = (
        spaced(length + 1, 1 + (length if length <= _CELLS else _CELLS // 2))
        for length in values.shape
    )
    sums = np.add.reduceat(np.add.reduceat(values, column_edges[:-1], 1), row_edges[:-1], 0)
    means = sums / np.outer(np.diff(row_edges), np.diff(column_edges))
    trace: dict[str, Any] = {
        "type": "heatmap",
        "z": Coarse(means),
        "x": _stretches(columns, column_edges),
        "y": _stretches(rows, row_edges),
        "colorscale": _DIVERGING if diverging else _SEQUENTIAL,
        "reversescale": reverse,
        "colorbar": {"title": {"text": literal(scale.title), "side": "right"}, "xpad": 24},
        "hovertemplate": f"%{{y}}<br>%{{x}}<br>about %{{z:{scale.format or '.2g'}}}<extra></extra>",
    }
    if scale.limits:
        trace["zmin"], trace["zmax"] = scale.limits
    elif diverging:
        trace["zmid"] = 0
    x = category_axis(showticklabels=len(columns) <= _NAMED_TICKS, showline=False, dtick=1)
    if max(values.shape) > _NAMED_TICKS / 2:
        x["tickfont"] = {"size": 9}
    y = x | {"showticklabels": len(rows) <= _NAMED_TICKS, "autorange": "reversed"}
    return figure([trace], x, y, height, **_outlines(blocks or {}, row_edges))


def _stretches(names: Sequence[str], edges: Ints) -> list[str]:
    return literals(
        names[start] if end - start == 1 else f"{names[start]} to {names[end - 1]}"
        for start, end in pairwise(edges)
    )


def _outlines(blocks: Mapping[str, int], edges: Ints) -> dict[str, Any]:
    """The layout of a square round each block, named on the right where it has room."""
    corners = np.interp(np.cumsum([0, *blocks.values()]), edges, np.arange(len(edges))) - 0.5
    square = {"type": "rect", "line": {"color": INK, "width": 1}}
    label = {"xref": "paper", "x": 1, "xanchor": "left", "showarrow": False, "font": {"size": 10}}
    shapes, annotations = [], []
    for name, (start, end) in zip(blocks, pairwise(corners), strict=True):
        shapes.append(square | {"x0": start, "x1": end, "y0": start, "y1": end})
        if end - start > len(edges) / _NAMED_TICKS:
            annotations.append(label | {"y": (start + end) / 2, "text": literal(name)})
    return {"shapes": shapes, "annotations": annotations}


def confusion_matrix(
    counts: ArrayLike,
    rows: Sequence[object],
    columns: Sequence[object],
    *,
    row_title: str = "Actual",
    column_title: str = "Predicted",
    height: int = 240,
) -> Figure:
    """Counts in a grid, each shaded by its share of its row. Many rows add to the `height`.

    >>> confusion_matrix([[3, 1], [0, 2]], "AB", "AB")["data"][0]["z"].tolist()
    [[0.75, 0.25], [0.0, 1.0]]
    """
    table = np.asarray(counts)
    totals = table.sum(axis=1, keepdims=True)
    trace = {
        "type": "heatmap",
        "z": table / np.where(totals > 0, totals, 1),
        "x": literals(columns),
        "y": literals(rows),
        "text": [[f"{count:,.0f}" if count else "" for count in row] for row in table],
        "texttemplate": "%{text}" if len(columns) <= _NAMED_TICKS else "",
        "textfont": {"size": 12},
        "hovertemplate": "%{y} → %{x}: %{z:.0%} of the row<extra></extra>",
        "colorscale": _SEQUENTIAL,
        "showscale": False,
        "zmin": 0,
        "zmax": 1,
        "xgap": 2,
        "ygap": 2,
    }
    x = category_axis(column_title, showline=False)
    y = category_axis(row_title, autorange="reversed")
    return figure([trace], x, y, max(height, min(90 + 28 * len(rows), 900)))


def dendrogram(
    linkage: ArrayLike,
    names: Sequence[str],
    groups: ArrayLike | None = None,
    *,
    y: Axis = PLAIN,
    height: int = 340,
) -> Figure:
    """The merges of a SciPy linkage matrix, in a group's colour where all below are of that group.

    Of a very large tree only the top is drawn.

    >>> dendrogram([[0, 2, 1.0, 2], [1, 3, 4.0, 3]], "ABC")["layout"]["xaxis"]["ticktext"]
    ['B', 'A', 'C']
    """
    merges, count = np.asarray(linkage, dtype=float), len(names)
    children = merges[:, :2].astype(int).tolist()
    group = [0] * count if groups is None else np.asarray(groups).tolist()
    for left, right in children:
        group.append(group[left] if group[left] == group[right] else -1)

    first_drawn = count + max(0, count - _LEAVES)
    leaves = _leaves(children, first_drawn)
    place = {node: (float(position), 0.0) for position, node in enumerate(leaves)}
    strokes: dict[int, list[tuple[float, float]]] = defaultdict(list)
    for node in range(first_drawn, len(group)):
        (x0, y0), (x1, y1) = (place[child] for child in children[node - count])
        top = merges[node - count, 2]
        place[node] = ((x0 + x1) / 2, top)
        strokes[group[node]] += [(x0, y0), (x0, top), (x1, top), (x1, y1), (np.nan, np.nan)]

    labels = literals(
        names[node] if node < count else counted(int(merges[node - count, 3]), "member")
        for node in leaves
    )
    traces = [_strokes(np.array(points), color(label)) for label, points in strokes.items()]
    feet = {"y": [0] * len(leaves), "mode": "none", "hovertext": labels, "hoverinfo": "text"}
    ticks = labels if len(leaves) <= 2 * _NAMED_TICKS else []
    x = {"tickvals": list(range(len(ticks))), "ticktext": ticks, "showline": False}
    x["range"] = [-1, len(leaves)]  # or the outermost stems would lie on the frame
    if len(ticks) > _NAMED_TICKS / 2:  # a slanted name seems to belong to the next leaf
        x["tickangle"] = -90
    return figure([*traces, feet], x, y.layout(), height, showlegend=False, hovermode="x")


def _leaves(children: list[list[int]], first_drawn: int) -> list[int]:
    """From left to right, the nodes numbered below `first_drawn` at which the drawing stops."""
    count = len(children) + 1
    leaves, pending = [], [2 * count - 2]
    while pending:
        node = pending.pop()
        if node < first_drawn:
            leaves.append(node)
        else:
            pending += reversed(children[node - count])
    return leaves


def _strokes(points: Floats, stroke: str) -> dict[str, Any]:
    line = {"color": stroke, "width": 1.2}
    return {
        "x": points[:, 0],
        "y": points[:, 1],
        "mode": "lines",
        "line": line,
        "hoverinfo": "skip",
    }
