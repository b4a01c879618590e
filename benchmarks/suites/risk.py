"""Risk.

The market is generated: 500 stocks over 1,260 days. The backtest is of 1, 5 and 21 days, from each
day after the first year. arch refits its GJR-GARCH every 126 days and simulates 2,000 paths.
`python -m benchmarks.risk` compares the accuracy. The command's row holds all 500 stocks, and
includes reading, grouping and the report.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from sklearn.covariance import LedoitWolf

from benchmarks import ALL_THREADS, Row, best_time, time_command
from benchmarks.risk import garch_value_at_risk
from finmine import Panel, risk
from finmine.datasets import make_market
from finmine.prices import returns


def rows() -> Iterator[Row]:
    prices = make_market(500, 1260, 11, faults=False).prices
    book = risk.Portfolio.of(prices, dict.fromkeys(prices.tickers, 1))
    record = risk.backtest_losses(book, 21)
    moves, origins = book.weights @ book.returns, book.dates.searchsorted(record.dates)
    ours = best_time(lambda: risk.backtest_losses(book, 21))
    peer = best_time(lambda: garch_value_at_risk(moves, origins, record.steps), repeats=2)
    yield Row("Backtest of 500 holdings", 1, ours, "arch", peer)

    year = returns(prices.close).T[-252:]
    ours = best_time(lambda: risk.GroupCovariance().fit(year))
    peer = best_time(lambda: LedoitWolf().fit(year))
    yield Row("GroupCovariance, 500 × 252", 1, ours, "scikit-learn", peer, "its LedoitWolf")
    yield _command(prices)


def _command(prices: Panel) -> Row:
    with TemporaryDirectory() as name:
        closes, held, out = (Path(name, file) for file in ("prices.csv", "held.csv", "out"))
        columns = dict(zip(prices.tickers, prices.close, strict=True))
        pl.DataFrame({"date": prices.dates, **columns}).write_csv(closes, float_precision=4)
        pl.DataFrame({"ticker": prices.tickers, "shares": 100}).write_csv(held)
        cost = time_command("finmine", "risk", closes, "--holdings", held, "--out", out)
    work = "finmine risk, 500 holdings × 1,260"
    return Row(work, ALL_THREADS, cost.seconds, note=f"{cost.megabytes:,.0f} MB")
