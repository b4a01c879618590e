"""What to search for: some of the items themselves, or newcomers from a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeAlias, Unpack

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine._core.words import listed
from finmine.io import Reading, SeriesSet, Source
from finmine.studies._items.intake import Intake, prices_or_series, undated
from finmine.studies._items.items import Items
from finmine.studies._items.newcomers import Form

Like: TypeAlias = int | Source | Sequence[int | Source]
"""A ticker, a series' row or a source of prices, or several of those."""


@dataclass(frozen=True, eq=False)
class Query:
    """`data` as the view reads it, a `line` to draw, and its `row` if it is one of the items."""

    name: str
    data: Floats
    line: Floats
    row: int | None = None


def read_queries(
    like: Like, intake: Intake, by: str, **reading: Unpack[Reading]
) -> tuple[list[Query], list[Intake]]:
    """The queries, and how those from files were prepared. A ticker wins over a file's name."""
    given: Sequence[Any] = like if isinstance(like, list | tuple) else [like]
    if not given:
        raise InputError("Say what to search for with --like: a ticker, or a file of prices.")
    items, data = intake.items, intake.items.data(by)
    queries: list[Query] = []
    sources = []
    for one in given:
        row = _row_of(str(one), intake) if isinstance(one, str | int) else None
        if row is None:
            sources.append(_newcomers(one, intake, by, **reading))
            queries += _each(sources[-1].items, by)
        else:
            queries.append(Query(items.names[row], data[row], items.lines[row], row))
    return list({(query.name, query.row): query for query in queries}.values()), sources


def _each(items: Items, by: str) -> Iterator[Query]:
    return map(Query, items.names, items.data(by), items.lines)


def _row_of(name: str, intake: Intake) -> int | None:
    """None for the name of a file."""
    names = intake.items.names
    folded = [each.casefold() for each in names]
    if name in names:
        return names.index(name)
    if folded.count(name.strip().casefold()) == 1:
        return folded.index(name.strip().casefold())
    if name == "-" or (name.strip() and Path(name).expanduser().exists()):
        return None
    for ticker, reason in intake.left_out.items():
        if ticker.casefold() == name.casefold():
            raise InputError(f"{ticker} was left out, so nothing can be compared with it. {reason}")
    close = get_close_matches(name.upper(), names, 3)
    raise InputError(
        f"--like {name} is neither a file nor one of the {intake.items.noun.count(len(names))}. "
        + (f"The closest names are {listed(close)}." if close else f"They are {listed(names, 3)}.")
    )


def _newcomers(source: Source, intake: Intake, by: str, **reading: Unpack[Reading]) -> Intake:
    found, items = prices_or_series(source, None, **reading), intake.items
    if not isinstance(found, SeriesSet):
        if intake.market is None:
            raise InputError("--like has dated prices, and the series to search have no dates.")
        form = replace(Form.of(items, by, intake.market), cleaning=intake.market.clean)
        return form.read(found).intake
    if items.dates is not None:
        if by != "shape":
            raise InputError(
                f"--like has no dates, so it cannot be compared by {by}. Add dates to it, or use "
                "--by shape, which stretches it over the whole period."
            )
        found = replace(found, X=[_stretched(values, len(items.dates)) for values in found.X])
    queries = undated(found)
    keys = queries.items.keys.select(ticker="query " + queries.items.keys["ticker"])
    return replace(queries, items=replace(queries.items, keys=keys))


def _stretched(values: Floats, length: int) -> Floats:
    if values.ndim > 1:
        raise InputError("--like has several variables, and a chart of prices has one.")
    known = np.flatnonzero(np.isfinite(values))
    if len(known) < 2:
        return values
    return np.interp(np.linspace(known[0], known[-1], length), known, values[known])
