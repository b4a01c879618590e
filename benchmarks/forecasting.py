"""The forecasts of generated series and of prices. It takes some minutes, mostly the peer's.

Run `python -m benchmarks.forecasting [series] [markets] [alone]` where statsforecast is installed.
"""

import sys
import warnings

import numpy as np
from statsforecast import models

from benchmarks import public_data
from benchmarks._forecast_cases import HORIZON, LENGTH, cases
from finmine import forecast, read_prices, studies, workers

MARKETS = ("sp500_2003_2007_close", "sp500_2013_2018_ohlcv", "ashare_2020_2022_ohlcv")
SERIES, SEASONAL_SERIES, ALONE = 100, 20, 20


def series() -> None:
    """Mean absolute errors, each series' in units of its mean change, as ratios."""
    print("| Series | AutoETS ÷ peer | AutoARIMA ÷ peer | Combination ÷ last value |")
    for name, (values, season) in cases(SERIES, seed=7).items():
        past, future = np.split(values[: SERIES if season == 1 else SEASONAL_SERIES], [LENGTH], 1)
        pairs = [
            (
                getattr(forecast, model)(season).fit(past).predict(HORIZON),
                [
                    getattr(models, model)(season_length=season).forecast(y, HORIZON)["mean"]
                    for y in past
                ],
            )
            for model in ("AutoETS", "AutoARIMA")
        ]
        combined = forecast.Combination(season=season).fit(past).predict(HORIZON)
        pairs.append((combined, np.repeat(past[:, -1:], HORIZON, axis=1)))
        unit = np.abs(np.diff(past)).mean(axis=1, keepdims=True)
        errors = (np.abs(np.array(pairs) - future) / unit).mean(axis=(2, 3))
        print(f"| {name} | " + " | ".join(f"{a / b:.3f}" for a, b in errors) + " |", flush=True)


def markets() -> None:
    """The default backtest."""
    print("| Market | Origins | MAPE, last value | MAPE | 80% held | 95% held |")
    for name in MARKETS:
        if path := public_data(f"markets/{name}.csv.gz"):
            scores = forecast.backtest(read_prices(path)).scores
            means = scores.by_model
            print(
                f"| {name} | {len(scores.days)} | {means['mape'][0]:.4f} | {means['mape'][-1]:.4f} "
                f"| {means['coverage_80'][-1]:.1%} | {means['coverage_95'][-1]:.1%} |",
                flush=True,
            )


def alone() -> None:
    """The default backtest of some stocks, each on its own."""
    print("| Market | MAPE ÷ last value | 80% held | 95% held |")
    for name in MARKETS:
        if path := public_data(f"markets/{name}.csv.gz"):
            raw = read_prices(path)
            whole = np.flatnonzero(np.isfinite(raw.close).all(axis=1))
            rows = np.random.default_rng(0).choice(whole, ALONE, replace=False)
            tables = [studies.forecast(raw.select([row])).tables["backtest"] for row in rows]
            measures = ("mape_vs_last", "coverage_80", "coverage_95")
            gap, *held = np.mean([table.select(measures).row(-1) for table in tables], axis=0)
            print(f"| {name} | {1 + gap:.4f} | {held[0]:.1%} | {held[1]:.1%} |", flush=True)


if __name__ == "__main__":
    with workers(1), warnings.catch_warnings(action="ignore"):
        for table in (series, markets, alone):
            if table.__name__ in sys.argv or len(sys.argv) == 1:
                table()
