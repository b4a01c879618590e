"""A section for each query: its matches drawn with it, and the warping where there is any."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from finmine._core.arrays import Floats, Ints
from finmine.cluster import View
from finmine.distance import warping_path
from finmine.prices import z_normalize
from finmine.report import Block, Card, Chart, Grid, Paragraph, Section, Table, charts
from finmine.studies._items.items import Items, axis_of, padded, whole_steps
from finmine.studies._items.page_scale import Scale
from finmine.studies._items.page_wording import how_compared
from finmine.studies._similar.search import Resemblance

_MOST_DRAWN = 12
_WARPED = (
    "Below, each match is lifted above the query, and grey lines join the steps that were "
    "matched. Where they lean, one series runs ahead of the other."
)


def sections(
    items: Items,
    view: View,
    found: Sequence[Resemblance],
    nearest: Sequence[pl.DataFrame],
    shorter: Sequence[pl.DataFrame],
) -> list[Section]:
    """`nearest` and `shorter` hold each query's rows of the two tables."""
    lead = f"{how_compared(view.by, view.metric)}."
    return [
        Section(f"Like {each.query.name}", _blocks(items, view, each, table, short), lead)
        for each, table, short in zip(found, nearest, shorter, strict=False)
    ]


def _blocks(
    items: Items, view: View, found: Resemblance, table: pl.DataFrame, shorter: pl.DataFrame
) -> list[Block]:
    query, rows, own, lines = found.query, found.rows[:_MOST_DRAWN], found.query.line, items.lines
    if items.dates is None:
        width = max(len(own), lines.shape[1])
        own, lines, span = padded(own, width), padded(lines[rows], width), slice(None)
        scale = Scale()
    else:
        known = np.flatnonzero(np.isfinite(own))
        span = slice(known[0], known[-1] + 1)
        whole = np.isfinite(lines[:, span]).all(axis=1)
        scale = Scale.of(view.by, lines[whole, span], is_dated=bool(whole.any()))
        lines = lines[rows]
    along, names = axis_of(lines, items.dates)[span], items.named(rows)
    own, lines = scale(own[None, span])[0], scale(lines[:, span])
    is_warped = view.by == "shape" and str(view.metric).startswith("dtw")

    def drawn(place: int) -> charts.Figure:
        if not is_warped:
            one = slice(place, place + 1)
            bold, y = {query.name: own}, scale.axis
            return charts.overlay(along, lines[one], names[one], bold=bold, y=y, height=200)
        steps = _matched_steps(query.data, items.series[rows[place]], view)
        pair = (query.name, names[place])
        return charts.alignment(along, own, lines[place], steps - (span.start or 0), pair)

    figure = charts.overlay(along, lines, names, bold={query.name: own}, y=scale.axis, height=320)
    caption = f"The query is in black. All are drawn {scale.name}."
    cards = [
        Card(
            f"{place + 1}. {name}", [Chart(drawn(place))], f"distance {found.distances[place]:.3g}"
        )
        for place, name in enumerate(names)
    ]
    blocks: list[Block] = [
        Grid([Chart(figure, "The nearest, over the query", caption), _listing(table, "Nearest")]),
        Paragraph(_WARPED if is_warped else "Below is each match alone with the query, unwarped."),
        Grid(cards),
    ]
    if shorter.height:
        note = "Each has only some of the query's steps, and is ranked among the rest on those."
        blocks.append(_listing(shorter, "With a shorter history", note))
    return blocks


def _listing(table: pl.DataFrame, title: str, caption: str = "") -> Table:
    if "correlation" in table.columns:
        caption = "The correlation is of plain returns, with the market left in."
    return Table(
        table.drop("query"),
        title,
        caption,
        labels={name: name.capitalize() for name in table.columns},
        formats={"distance": ".3f", "correlation": "z.2f"},
        rest="similar.csv",
    )


def _matched_steps(query: Floats, match: Floats, view: View) -> Ints:
    """2 × matches: the path that gave the distance, in steps of the whole series."""
    first = np.flatnonzero(whole_steps(query))
    second = first if len(match) == len(query) else np.arange(len(match))
    x, y = (z_normalize(values.T).T for values in (query[first], match[second]))
    path = warping_path(x, y, view.window)
    return np.array([first[path.x_steps], second[path.y_steps]])
