"""Forecasting.

The first rows fit 500 series of 252 points and forecast 10 steps. Each peer is timed on a few, as
the note says, and scaled. The series are generated, but for the S&P 500's volumes.
A competition's row is the whole study of each of its files, with the backtest and the ranges,
beside one fit of the peer's AutoETS, AutoARIMA and Theta. The ranges' row is the backtest of a
market, 21 days ahead, beside a fit of GJR-GARCH for each stock every 63 days. The command's row is
for the S&P 500 from 2013 to 2018, with 201 origins, reading and the report.
[Forecasting methods](methods-forecasting.md#what-we-measured) has the accuracy.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from arch import arch_model
from statsforecast import models

from benchmarks import ALL_THREADS, Row, best_time, public_data, time_command
from benchmarks._competitions import contests
from benchmarks._forecast_cases import HORIZON, LENGTH, cases
from finmine import forecast, read_prices, studies
from finmine._core.arrays import Floats
from finmine.prices import clean

_EVERY, _GARCH_STOCKS, _REFIT = 100, 10, 63


def rows() -> Iterator[Row]:
    found = cases(500)
    for model, plain, seasonal in (("AutoETS", 40, 8), ("AutoARIMA", 16, 3)):
        for name in ("random walk", "trend", "real volumes", "season of 5", "season of 12"):
            if name in found:
                series, season = found[name]
                yield _row(
                    model, name, series[:, :LENGTH], season, plain if season == 1 else seasonal
                )
    yield from map(_competition_row, ("M3", "Tourism"))
    if path := public_data("markets/sp500_2013_2018_ohlcv.csv.gz"):
        yield _ranges_row(path)
        with TemporaryDirectory() as folder:
            cost = time_command("finmine", "forecast", path, "--out", f"{folder}/out")
        yield Row(
            "finmine forecast, 505 × 1,259",
            ALL_THREADS,
            cost.seconds,
            note=f"{cost.megabytes:,.0f} MB",
        )


def _row(model: str, name: str, series: Floats, season: int, sample: int) -> Row:
    ours, theirs = getattr(forecast, model)(season), getattr(models, model)(season_length=season)
    seconds = best_time(lambda: ours.fit(series).predict(HORIZON), repeats=2)
    with warnings.catch_warnings(action="ignore"):
        theirs.forecast(series[0, :40], HORIZON)
        peer = best_time(lambda: [theirs.forecast(y, HORIZON) for y in series[:sample]], repeats=1)
    peer *= len(series) / sample
    return Row(f"{model}, {name}", 1, seconds, "statsforecast", peer, f"peer on {sample} series")


def _competition_row(name: str) -> Row:
    files = contests(name)
    frames = [(contest.frame(), contest.horizon) for contest in files]
    seconds = best_time(lambda: [studies.forecast(y, horizon=h) for y, h in frames], repeats=2)
    sample = [(contest, y) for contest in files for y in contest.past[::_EVERY]]

    def fit_sample() -> None:
        for contest, y in sample:
            for model in (models.AutoETS, models.AutoARIMA, models.Theta):
                model(season_length=contest.season).forecast(y, contest.horizon)

    with warnings.catch_warnings(action="ignore"):
        peer = best_time(fit_sample, repeats=1)
    count = sum(len(contest.past) for contest in files)
    work, note = f"{name}, {count:,} series", f"peer on {len(sample)} series"
    return Row(work, 1, seconds, "statsforecast", peer * count / len(sample), note)


def _ranges_row(path: Path) -> Row:
    cleaned = clean(read_prices(path))
    seconds = best_time(lambda: forecast.backtest(cleaned, 21, models="last"), repeats=2)
    returns = 100 * np.diff(np.log(cleaned.panel.close[cleaned.is_core][:_GARCH_STOCKS]))

    def fit_sample() -> None:
        for stock in returns:
            for day in range(LENGTH, len(stock), _REFIT):
                arch_model(stock[:day], o=1, dist="t").fit(disp="off").forecast(horizon=21)

    with warnings.catch_warnings(action="ignore"):
        peer = best_time(fit_sample, repeats=1) * len(cleaned.panel.tickers) / _GARCH_STOCKS
    note = f"peer on {_GARCH_STOCKS} stocks"
    return Row("Ranges of prices, 505 × 1,259", 1, seconds, "arch", peer, note)
