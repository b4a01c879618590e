"""Reading files.

The peer is `pandas.read_csv`, with `parse_dates` and `pivot` for prices. It is told the layout and
checks nothing, while finmine also finds the encoding, the layout and the types. Polars keeps its
own pool of threads, so every row may use all cores. Memory is the peak of a fresh process.
"""

import gzip
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl

from benchmarks import ALL_THREADS, Row, best_time, public_data, time_command
from finmine import read_prices, read_table


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        if market := public_data("markets/sp500_2013_2018_ohlcv.csv.gz"):
            yield _prices("S&P 500 2013-18, 619,040 rows, gzipped", market, repeats=5)
            yield _prices("Ten times that file", _tenfold(market, Path(scratch)), repeats=2)
        yield _small_files(Path(scratch, "stocks"), 5000, 250)
    if loans := public_data("credit/give_me_some_credit.csv.gz"):
        ours, peer = (best_time(partial(f, loans), ALL_THREADS) for f in (read_table, pd.read_csv))
        yield Row("Table of 150,000 loans, gzipped", ALL_THREADS, ours, "pandas", peer)


def _prices(work: str, path: Path, repeats: int) -> Row:
    def pivoted() -> pd.DataFrame:
        return pd.read_csv(path, parse_dates=["date"]).pivot(index="date", columns="ticker")

    ours = best_time(partial(read_prices, path), ALL_THREADS, repeats)
    peer = best_time(pivoted, ALL_THREADS, repeats)
    script = "import sys, finmine; finmine.read_prices(sys.argv[1])"
    peak = time_command("python", "-c", script, str(path), repeats=1).megabytes
    return Row(work, ALL_THREADS, ours, "pandas", peer, f"{peak:,.0f} MB")


def _tenfold(path: Path, folder: Path) -> Path:
    """Each stock ten times, under new tickers."""
    table = pl.read_csv(path, infer_schema=False)
    with gzip.open(folder / "tenfold.csv.gz", "wb", compresslevel=1) as stream:
        for copy in range(10):
            renamed = table.with_columns(pl.col("ticker") + f"_{copy}")
            stream.write(renamed.write_csv(include_header=copy == 0).encode())
    return folder / "tenfold.csv.gz"


def _small_files(folder: Path, files: int, days: int) -> Row:
    folder.mkdir()
    rng = np.random.default_rng(0)
    dates = np.busday_offset("2024-01-02", np.arange(days))
    for stock in range(files):
        close = 100 * np.exp(rng.normal(0, 0.01, days).cumsum())
        bars = {"Open": close, "High": close * 1.01, "Low": close * 0.99, "Close": close}
        table = pl.DataFrame({"Date": dates, **bars, "Volume": rng.integers(1, 10**6, days)})
        table.write_csv(folder / f"S{stock}.csv", float_precision=2)

    def joined() -> pd.DataFrame:
        read = partial(pd.read_csv, parse_dates=["Date"], index_col="Date")
        return pd.concat({path.stem: read(path) for path in folder.iterdir()}, axis=1)

    ours = best_time(partial(read_prices, folder), ALL_THREADS, 1)
    work = f"Folder of {files:,} generated files of {days} days"
    return Row(work, ALL_THREADS, ours, "pandas", best_time(joined, ALL_THREADS, 1))
