"""The result of a search: the nearest items in a table, and each drawn with its query."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from finmine._core.arrays import Floats
from finmine._core.words import listed
from finmine.cluster import View
from finmine.metrics import within_group_correlation
from finmine.prices import log_returns
from finmine.report import Finding, Headline
from finmine.studies._items.intake import Intake
from finmine.studies._items.items import Items
from finmine.studies._items.page_wording import WORDING
from finmine.studies._result import Part
from finmine.studies._similar.page_matches import sections
from finmine.studies._similar.search import DETAILED_QUERIES, Resemblance

# A match at over this share of the median distance is hardly nearer than any other.
_HARDLY_NEARER = 0.8
_SHORTER = {"row": pl.Int64, "rank": pl.Int64, "steps": pl.Int64, "distance": pl.Float64}


def similar_part(items: Items, view: View, found: Sequence[Resemblance]) -> Part:
    """The tables `similar`, and `similar_shorter` for items that lack some of a query's steps."""
    nearest = [_nearest(items, each) for each in found]
    shorter = [_shorter(items, each) for each in found]
    findings = [_finding(items, view, each) for each in found[:DETAILED_QUERIES]]
    if rest := len(found[DETAILED_QUERIES:]):
        findings.append(Finding(f"similar.csv also has the matches of {rest:,} more."))
    facts = [
        {"name": each.query.name, "searched": each.searched, "median_distance": each.usual}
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
        sections=partial(sections, items, view, found[:DETAILED_QUERIES], nearest, shorter),
    )


def queries_part(source: Intake) -> Part:
    """What was done to a file of queries. Its repairs and exclusions join those of the rest."""
    part = source.part
    return Part(
        findings=[replace(each, text=f"In the query: {each.text}") for each in part.findings],
        tables=part.tables,
        preparation=lambda: [
            replace(section, title=f"{section.title} the query") for section in part.preparation()
        ],
    )


def _nearest(items: Items, found: Resemblance) -> pl.DataFrame:
    table = pl.DataFrame({"ticker": items.named(found.rows), "distance": found.distances}).select(
        pl.lit(found.query.name).alias("query"), (1 + pl.int_range(pl.len())).alias("rank"), "*"
    )
    if items.dates is not None:
        values = [_correlation(found.query.line, items.lines[row]) for row in found.rows]
        table = table.with_columns(pl.Series("correlation", values).fill_nan(None))
    if known := items.known_of(found.rows):
        table = table.with_columns(pl.Series(items.noun.known, known, pl.String))
    return table


def _shorter(items: Items, found: Resemblance) -> pl.DataFrame:
    table = pl.DataFrame(found.shorter, _SHORTER, orient="row")
    tickers = items.keys["ticker"].gather(table["row"])
    return table.select(
        pl.lit(found.query.name).alias("query"), "rank", tickers, "distance", "steps"
    )


def _correlation(first: Floats, second: Floats) -> float:
    """Of two stocks' plain returns, with the market left in."""
    return within_group_correlation(log_returns(np.array([first, second])), [0, 0]).within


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
    if found.searched > 2 and nearest > _HARDLY_NEARER * found.usual:
        return Finding(f"{text} None is much nearer than the rest.", "caution")
    return Finding(text)
