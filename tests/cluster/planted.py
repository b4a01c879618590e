"""Generated data whose groups are known, and the calendar years of the real markets."""

import numpy as np
import polars as pl

import finmine
from finmine.prices import clean

MARKETS = ["sp500_2003_2007_close", "sp500_2013_2018_ohlcv", "ashare_2020_2022_ohlcv"]


def sector_returns(sizes, days=250, seed=0):
    """A market, a factor for each sector, and noise. Gives the returns and the sectors."""
    rng = np.random.default_rng(seed)
    sectors = np.repeat(np.arange(len(sizes)), sizes)
    market = rng.uniform(0.7, 1.3, (len(sectors), 1)) * rng.normal(size=days)
    factors = rng.normal(size=(len(sizes), days))
    return 0.01 * (market + factors[sectors] + rng.normal(size=market.shape)), sectors


def one_factor_returns(stocks, days, seed=0):
    """No groups, but fat tails, uneven betas and noise, and wild spells that all share."""
    rng = np.random.default_rng(seed)
    spells = np.exp(0.7 * np.repeat(rng.normal(size=days // 20 + 1), 20)[:days])
    market = rng.uniform(0.2, 2, (stocks, 1)) * rng.standard_t(3, days)
    own = rng.uniform(0.5, 2, (stocks, 1)) * rng.standard_t(3, (stocks, days))
    return 0.01 * spells * (market + own)


def shaped_series(sizes, days=120, noise=0.15, seed=0):
    """A wave for each group, which each member runs early or late, at its own level and scale."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(len(sizes)), sizes)[:, None]
    time = np.linspace(0, 1, days) + rng.uniform(-0.02, 0.02, groups.shape)
    waves = (-1) ** groups * np.sin((1 + groups // 2) * 2 * np.pi * time)
    waves += noise * rng.normal(size=waves.shape)
    return 100 + rng.uniform(1, 20, groups.shape) * waves, groups[:, 0]


def traded_bars(sizes, days=200, seed=0):
    """Open, close and volume. Each group's volume follows the price in its own way."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    close, gap, noise = rng.normal(size=(3, len(groups), days))
    volume = np.linspace(2, -2, len(sizes))[groups, None] * close + noise
    bars = 10 + np.stack([close + 0.1 * gap, close, volume], axis=-1)
    return bars * rng.uniform(1, [9, 9, 1e6], (len(groups), 1, 3)), groups


def blobs(count, centres=5, spread=4, seed=0):
    """Points in four dimensions, with no two distances equal."""
    rng = np.random.default_rng(seed)
    groups = np.arange(count) % centres
    return spread * rng.normal(size=(centres, 4))[groups] + rng.normal(size=(count, 4)), groups


def market_years(data, names=MARKETS):
    """Yield the year, the cleaned panel, which of its stocks are whole, and their sectors."""
    for name in names:
        panel = finmine.read_prices(data / "markets" / f"{name}.csv.gz")
        table = pl.read_csv(
            data / "markets" / f"{name.rsplit('_', 1)[0]}_sectors.csv", infer_schema=False
        )
        sectors = dict(table.select("ticker", "sector").rows())
        years, days = np.unique(panel.dates.astype("datetime64[Y]"), return_counts=True)
        for year in years[days > 200]:
            cleaned = clean(panel.select(days=panel.dates.astype(year.dtype) == year))
            known = np.array([sectors[ticker] for ticker in cleaned.panel.tickers])
            yield str(year), cleaned.panel, cleaned.is_core, known[cleaned.is_core]


def come_and_go(values, seed=0):
    """Cut nine rows in ten to the first or the last 40 to 90% of their days."""
    rng, cut, days = np.random.default_rng(seed), values.copy(), values.shape[1]
    for row in cut:
        if rng.random() < 0.9:
            kept = int(days * rng.uniform(0.4, 0.9))
            row[slice(kept, None) if rng.random() < 0.5 else slice(days - kept)] = np.nan
    return cut


def two_time_zones(days=750, late_share=0.5, noise=0.7, seed=0):
    """Three sectors in each of two markets. One hears a share of each day's news a day late."""
    rng, sectors = np.random.default_rng(seed), np.arange(18) % 3
    news = 2 * rng.normal(size=(2, 1, days + 1)) + rng.normal(size=(2, 3, days + 1))
    early, late = np.sqrt([1 - late_share, late_share])[:, None, None] * news[:, sectors]
    heard = early[:, 1:] + np.vstack([late[:9, :-1], late[9:, 1:]])
    return 0.005 * (heard + noise * rng.normal(size=heard.shape)), sectors
