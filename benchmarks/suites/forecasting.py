"""Forecasting.

Each row fits 500 series of 252 points and forecasts 10 steps. statsforecast is timed on the first
few, as the note says, and scaled. The series are generated, but for the S&P 500's volumes.
`python -m benchmarks.forecasting` compares the accuracy. The command's row is for the S&P 500 from
2013 to 2018, with 201 origins, reading and the report.
"""

import warnings
from collections.abc import Iterator
from tempfile import TemporaryDirectory

from statsforecast import models

from benchmarks import ALL_THREADS, Row, best_time, public_data, time_command
from benchmarks._forecast_cases import HORIZON, LENGTH, cases
from finmine import forecast
from finmine._core.arrays import Floats


def rows() -> Iterator[Row]:
    found = cases(500)
    for model, plain, seasonal in (("AutoETS", 40, 8), ("AutoARIMA", 16, 3)):
        for name in ("random walk", "trend", "real volumes", "season of 5", "season of 12"):
            if name in found:
                series, season = found[name]
                yield _row(
                    model, name, series[:, :LENGTH], season, plain if season == 1 else seasonal
                )
    if path := public_data("markets/sp500_2013_2018_ohlcv.csv.gz"):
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
