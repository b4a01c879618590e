"""The result of a search: the nearest items in a table, and each drawn with its query."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from finmine._core.arrays import Floats
from finmine._core.words import listed
from finmine.report import (
    Block,
    Chart,
    Finding,
    Grid,
    Headline,
    Paragraph,
    Section,
    Table,
    Tile,
    charts,
)
from finmine.studies._inputs.items import Items, StudyData, axis_of, padded
from finmine.studies._inputs.page import data_extent, data_part
from finmine.studies._market.page.wording import (
    WORDING,
    ChartScale,
    how_compared,
)
from finmine.studies._result import Part, Result
from finmine.studies._similar.hedges import Hedges
from finmine.studies._similar.page.baskets import baskets_part
from finmine.studies._similar.search import DETAILED_MATCHES, DETAILED_QUERIES, Resemblance

if TYPE_CHECKING:
    from finmine.cluster import View

_SHORTER = {"row": pl.Int64, "rank": pl.Int64, "steps": pl.Int64, "distance": pl.Float64}

_WARPED = (
    "Below, each match is lifted above the query, and grey lines join the steps that were "
    "matched. Where they lean, one series runs ahead of the other."
)


def result(
    data: StudyData,
    view: View,
    found: Sequence[Resemblance],
    hedges: Sequence[Hedges] | None,
    sources: Sequence[StudyData],
) -> Result:
    """The matches among the `data`, and how it and the `sources` of queries were prepared."""
    parts = [_similar_part(data.items, view, found, hedges)]
    if hedges:
        parts.append(baskets_part(data.items, found, hedges))
    parts += [data_part(data), *map(_queries_part, sources)]
    return Result(f"Similar {data.items.noun.many}", data_extent(data), parts)


def _similar_part(
    items: Items, view: View, found: Sequence[Resemblance], hedges: Sequence[Hedges] | None
) -> Part:
    """The tables `similar`, and `similar_shorter` for items that lack some of a query's steps."""
    nearest = [_nearest(items, each) for each in found]
    if hedges:
        nearest = list(map(_with_hedges, nearest, hedges))
    shorter = [_shorter(items, each) for each in found]
    findings = [_finding(items, view, each) for each in found[:DETAILED_QUERIES]]
    if rest := len(found[DETAILED_QUERIES:]):
        findings.append(Finding(f"similar.csv also has the matches of {rest:,} more."))
    facts = [
        {
            "name": each.query.name,
            "searched": each.searched,
            "median_distance": each.usual,
            "stands_out": each.stands_out,
        }
        for each in found
    ]
    return Part(
        findings=findings,
        headlines=[
            Headline(
                f"Nearest to {each.query.name}",
                items.names[each.rows[0]],
                WORDING[view.by].name.lower(),
            )
            for each in found[:3]
        ],
        facts={"by": view.by, "metric": view.metric, "queries": facts},
        tables={"similar": pl.concat(nearest), "similar_shorter": pl.concat(shorter)},
        picture=partial(_picture, items, view, found[0]),
        sections=partial(_sections, items, view, found[:DETAILED_QUERIES], nearest, shorter),
    )


def _queries_part(source: StudyData) -> Part:
    """What was done to a file of queries. Its repairs and exclusions join those of the rest."""
    part = data_part(source)
    return Part(
        findings=[replace(each, text=f"In the query: {each.text}") for each in part.findings],
        tables=part.tables,
        preparation=partial(_query_preparation, part),
    )


def _query_preparation(part: Part) -> list[Section]:
    return [replace(section, title=f"{section.title} the query") for section in part.preparation()]


def _nearest(items: Items, found: Resemblance) -> pl.DataFrame:
    table = pl.DataFrame({"ticker": items.named(found.rows), "distance": found.distances}).select(
        pl.lit(found.query.name).alias("query"), (1 + pl.int_range(pl.len())).alias("rank"), "*"
    )
    if found.correlations is not None:
        table = table.with_columns(pl.Series("correlation", found.correlations).fill_nan(None))
    if known := items.known_of(found.rows):
        table = table.with_columns(pl.Series(items.noun.known, known, pl.String))
    return table


def _with_hedges(nearest: pl.DataFrame, hedges: Hedges) -> pl.DataFrame:
    pairs = [(each.ratio, each.tracking_error) if each else (None, None) for each in hedges.matches]
    schema = {"hedge_ratio": pl.Float64, "tracking_error": pl.Float64}
    return nearest.hstack(pl.DataFrame(pairs, schema, orient="row"))


def _shorter(items: Items, found: Resemblance) -> pl.DataFrame:
    table = pl.DataFrame(found.shorter, _SHORTER, orient="row")
    tickers = items.keys["ticker"].gather(table["row"])
    return table.select(
        pl.lit(found.query.name).alias("query"), "rank", tickers, "distance", "steps"
    )


def _finding(items: Items, view: View, found: Resemblance) -> Finding:
    names, nearest = items.named(found.rows[:3]), found.distances[0]
    text = (
        f"{WORDING[view.by].name}, the nearest to {found.query.name} "
        f"{'is' if len(names) == 1 else 'are'} {listed(names)}. The first is at a distance of "
        f"{nearest:.3g}, against a median of {found.usual:.3g} over "
        f"{items.noun.count(found.searched)}."
    )
    if found.shorter:
        also = listed([items.names[each.row] for each in found.shorter], 3)
        text += f" On a shorter history, {also} would rank as high."
    if not found.stands_out:
        return Finding(f"{text} None is much nearer than the rest.", "caution", priority=2)
    return Finding(text, priority=2)


def _sections(
    items: Items,
    view: View,
    found: Sequence[Resemblance],
    nearest: Sequence[pl.DataFrame],
    shorter: Sequence[pl.DataFrame],
) -> list[Section]:
    """`nearest` and `shorter` hold each query's rows of the two tables."""
    lead = f"{how_compared(view)}."
    return [
        Section(f"Like {each.query.name}", _blocks(items, view, each, table, short), lead)
        for each, table, short in zip(found, nearest, shorter, strict=False)
    ]


class _Drawn(NamedTuple):
    """A query's line and its matches', on one scale. `start` is the first step that is drawn."""

    along: NDArray[Any]
    own: Floats
    lines: Floats
    names: list[str]
    scale: ChartScale
    start: int


def _drawn(items: Items, view: View, found: Resemblance) -> _Drawn:
    rows, own, lines = found.rows[:DETAILED_MATCHES], found.query.line, items.lines
    if items.dates is None:
        width = max(len(own), lines.shape[1])
        own, lines, span = padded(own, width), padded(lines[rows], width), slice(None)
        scale = ChartScale()
    else:
        known = np.flatnonzero(np.isfinite(own))
        span = slice(known[0], known[-1] + 1)
        whole = np.isfinite(lines[:, span]).all(axis=1)
        scale = ChartScale.of(view.by, lines[whole, span], is_dated=bool(whole.any()))
        lines = lines[rows]
    along, names = axis_of(lines, items.dates)[span], items.named(rows)
    own, lines = scale(own[None, span])[0], scale(lines[:, span])
    return _Drawn(along, own, lines, names, scale, span.start or 0)


def _picture(items: Items, view: View, found: Resemblance) -> list[Block]:
    along, own, lines, names, scale, _ = _drawn(items, view, found)
    name = found.query.name
    figure = charts.overlay(along, lines, names, bold={name: own}, y=scale.axis, height=320)
    caption = f"{name} is in black. All are drawn {scale.name}."
    return [Chart(figure, f"The nearest, over {name}", caption)]


def _blocks(
    items: Items, view: View, found: Resemblance, table: pl.DataFrame, shorter: pl.DataFrame
) -> list[Block]:
    query = found.query
    along, own, lines, names, scale, start = _drawn(items, view, found)
    is_warped = bool(found.paths)

    def drawn(place: int) -> charts.Figure:
        if not is_warped:
            one = slice(place, place + 1)
            bold, y = {query.name: own}, scale.axis
            return charts.overlay(along, lines[one], names[one], bold=bold, y=y, height=200)
        steps = found.paths[place]
        pair = (query.name, names[place])
        return charts.alignment(along, own, lines[place], steps - start, pair)

    tiles = [
        Tile(
            f"{place + 1}. {name}", [Chart(drawn(place))], f"distance {found.distances[place]:.3g}"
        )
        for place, name in enumerate(names)
    ]
    blocks: list[Block] = [
        Grid([*_picture(items, view, found), _listing(table, "Nearest", "similar.csv")]),
        Paragraph(_WARPED if is_warped else "Below is each match alone with the query, unwarped."),
        Grid(tiles),
    ]
    if shorter.height:
        note = "Each has only some of the query's steps, and is ranked among the rest on those."
        blocks.append(_listing(shorter, "With a shorter history", "similar_shorter.csv", note))
    return blocks


def _listing(table: pl.DataFrame, title: str, csv: str, caption: str = "") -> Table:
    if "correlation" in table.columns:
        caption = (
            "The correlation is of plain returns, with the market left in. The hedge ratio is the "
            "value to sell for each unit held. The tracking error is the yearly volatility that "
            "this left, on the same days."
        )
    return Table(
        table.drop("query"),
        title,
        caption,
        formats={
            "distance": ".3f",
            "correlation": "z.2f",
            "hedge_ratio": "z.2f",
            "tracking_error": ".1%",
        },
        csv=csv,
    )
