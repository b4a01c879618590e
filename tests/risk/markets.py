"""Generated markets whose risk is known."""

import numpy as np

from finmine import Panel


def panel_of(returns, *, spacing=1):
    """Prices of S0, S1 … with these simple returns, stocks × steps. NaN leaves a price out."""
    growth = np.cumprod(1 + np.nan_to_num(returns), axis=1)
    close = 100 * np.column_stack([np.ones(len(returns)), growth])
    close[:, 1:][np.isnan(returns)] = np.nan
    close[np.isnan(returns[:, 0]), 0] = np.nan
    dates = np.busday_offset("2010-01-04", spacing * np.arange(close.shape[1]))
    return Panel([f"S{row}" for row in range(len(returns))], dates, close)


def sector_returns(stocks=30, steps=600, sectors=3, seed=0):
    """A market factor, a factor for each sector and own moves, each with a deviation of 1%."""
    draws = np.random.default_rng(seed).normal(0, 0.01, (1 + sectors + stocks, steps))
    groups = np.arange(stocks) % sectors
    return draws[0] + draws[1 + groups] + draws[1 + sectors :], groups


def stormy_returns(stocks=20, steps=3000, seed=0):
    """Stocks that share a GARCH(1,1) volatility, with fat tails."""
    rng, variance, returns = np.random.default_rng(seed), 1.0, np.empty((stocks, steps))
    for step in range(steps):
        market = rng.standard_t(8) * 0.866
        returns[:, step] = 0.01 * variance**0.5 * (market + rng.normal(size=stocks))
        variance = 0.02 + variance * (0.9 + 0.08 * market**2)
    return returns
