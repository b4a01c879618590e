"""Generated data as the CSV files that a user would bring."""

from pathlib import Path

import numpy as np
import polars as pl

from finmine.datasets import make_loans, make_market, make_patterns


def prices_file(folder: Path, count: int, days: int) -> Path:
    """Daily bars of a market with 11 sectors, a row for each stock and day. Tickers are S0, S1…"""
    panel, file = make_market(count, days, 11).prices, folder / f"prices{count}.csv"
    table = pl.DataFrame(
        {
            "ticker": "S" + pl.Series(np.arange(count).repeat(days)).cast(pl.String),
            "date": np.tile(panel.dates, count),
            **{name: values.ravel() for name, values in panel.fields.items()},
        }
    )
    table.drop_nans("close").write_csv(file, float_precision=4)
    return file


def series_file(folder: Path, count: int, length: int) -> Path:
    """Charts of five patterns, one in each row, with the column `label`."""
    (charts, names), file = make_patterns(count, length), folder / f"series{count}.csv"
    table = pl.DataFrame(charts, [f"t{step}" for step in range(length)], orient="row")
    table.with_columns(label=names).write_csv(file, float_precision=4)
    return file


def loans_file(folder: Path, count: int) -> Path:
    """Loans, with the outcome in the column `default`."""
    make_loans(count).table.write_csv(file := folder / f"loans{count}.csv")
    return file
