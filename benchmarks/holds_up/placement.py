"""How well the saved model places stocks that it has not seen."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.holds_up.years import Year
from finmine import Panel, studies

_SETUPS: dict[str, dict[str, Any]] = {
    "`returns`, 8 groups": {"k": 8},
    "`returns`, 8 groups, outliers kept in": {"k": 8, "outliers": "none"},
    "`returns`, k from the data": {},
    "Euclidean, Ward, 8 groups": {"by": "shape", "metric": "euclidean", "k": 8, "outliers": "none"},
    "DTW, Ward, 8 groups": {"by": "shape", "k": 8, "outliers": "none"},
}
_ERRORS = {
    "Groups formed again": "error",
    "Groups kept": "error_with_fixed_groups",
    "Always the largest group": "baseline_error",
}


def errors(years: list[Year]) -> Iterator[dict[str, str]]:
    """The 10-fold errors that `finmine cluster` reports."""
    for name, settings in _SETUPS.items():
        found = [studies.cluster(year.prices, **settings).summary["placement"] for year in years]
        means = {title: np.mean([each[key] for each in found]) for title, key in _ERRORS.items()}
        yield {"Groups": name} | {title: f"{mean:.1%}" for title, mean in means.items()}


def strangers(years: list[Year]) -> Iterator[dict[str, str]]:
    """How often a newcomer is called like no group: every tenth stock, and its days shuffled."""
    for by in ("returns", "shape"):
        shares = []
        for year in years:
            is_new = np.arange(len(year.sectors)) % 10 == 0
            model = studies.cluster(year.prices.select(stocks=~is_new), by=by).model
            assert model is not None
            real = Panel(year.prices.tickers, year.prices.dates, year.prices.close).select(is_new)
            given = (real, real.select(days=slice(-80, None)), _shuffled(real))
            shares.append([model.predict(each)["like_none"].mean() for each in given])
        titles = ("Real stocks", "Real stocks, last 80 days", "Shuffled stocks")
        means = np.array(shares, dtype=np.float64).mean(axis=0)
        yield {"View": f"`{by}`"} | {t: f"{m:.1%}" for t, m in zip(titles, means, strict=True)}


def _shuffled(prices: Panel) -> Panel:
    moves = np.diff(np.log(prices.close), prepend=np.log(prices.close[:, :1]))
    moves = np.random.default_rng(0).permuted(moves, axis=1)
    return replace(prices, close=100 * np.exp(moves.cumsum(axis=1)))


TABLES = {"placement": errors, "strangers": strangers}
