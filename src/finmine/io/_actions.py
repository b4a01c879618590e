"""A user's own list of splits."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import polars as pl

from finmine._core.errors import InputError
from finmine._tabular.dates import read_dates
from finmine._tabular.numbers import parse_numbers
from finmine.io._containers import as_grid, open_all
from finmine.io._grid import Grid
from finmine.io._messages import quoted
from finmine.io._reading import Reading, Source, checked
from finmine.io._roles import chosen_columns, find_role
from finmine.io._strays import Skipped
from finmine.io._tickers import as_tickers, match_tickers

_EXAMPLES = {"ticker": "AAPL", "date": "2024-06-10", "ratio": "2, 0.1, 2:1 or 3-for-2"}
# A spreadsheet turns 2:1 into the time 02:01:00, which still says the same.
_RATIO = r"(?i)^\s*([0-9.,]+)(?:[-\s]*(?::|/|for)[-\s]*([0-9.,]+)(?::00)?)?\s*$"


def read_actions(
    source: Source, tickers: Sequence[str] = (), **reading: Unpack[Reading]
) -> pl.DataFrame:
    """Read splits as `ticker`, `date` and `ratio`, the new shares for each old one.

    A ratio is written 2, 0.1, 2:1 or 3-for-2. A ticker is respelt as in `tickers`, if it is there.

    >>> splits = pl.DataFrame({"Symbol": ["a"], "Date": ["2024-06-10"], "Split": ["3-for-2"]})
    >>> read_actions(splits, ["A"]).rows()
    [('A', datetime.date(2024, 6, 10), 1.5)]
    """
    reading = checked(reading)
    files = open_all(source, reading, role="ratio")
    splits = pl.concat(_splits(as_grid(opened), reading) for _, opened in files)
    spelt = pl.col("ticker").replace(match_tickers(splits["ticker"], tickers))
    splits = splits.with_columns(spelt).unique().sort(pl.all())
    twice = splits.filter(pl.len().over("ticker", "date") > 1)
    if twice.height:
        ticker, date, _ = twice.row(0)
        raise InputError(f"The actions give {ticker} two ratios on {date}. Keep one of them.")
    return splits


def _splits(grid: Grid, reading: Reading) -> pl.DataFrame:
    names, cells = grid.header.names, grid.cells(Skipped())
    chosen = chosen_columns(reading.get("columns"), names)
    written = {}
    for usual, role in enumerate(_EXAMPLES):
        places = [chosen.get(role), find_role(role, names), find_role(role, names, loose=True)]
        places.append(usual if not grid.header.written and usual < cells.width else None)
        if (place := next((place for place in places if place is not None), None)) is None:
            raise InputError(
                f"{grid.name} needs the columns ticker, date and ratio, and has no {role}. "
                f"Name it with --column {role}=NAME."
            )
        written[role] = cells[:, place]
    dates = read_dates(written["date"], reading.get("date_order"), grid.name)
    new, old = (
        parse_numbers(part.str.replace(",", "."), ".")
        for part in written["ratio"].cast(pl.String).str.extract_groups(_RATIO).struct.unnest()
    )
    ratios = (new / old.fill_null(1)).to_numpy()
    splits = pl.DataFrame(
        {
            "ticker": as_tickers(written["ticker"]),
            "date": dates.astype("datetime64[D]"),
            "ratio": pl.Series(
                np.where((ratios > 0) & (ratios < np.inf), ratios, np.nan), nan_to_null=True
            ),
        }
    )
    for role, example in _EXAMPLES.items():
        if splits[role].has_nulls():
            row = splits[role].is_null().arg_true()[0]
            raise InputError(
                f"{grid.name}, row {row + 1:,}: {quoted(written[role][row] or '')} is not a "
                f"{role}. Write it as {example}."
            )
    return splits
