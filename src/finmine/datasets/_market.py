"""A generated stock market whose groups, odd stocks and faults are known."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from finmine._core.arrays import Dates, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.parallel import spans
from finmine.prices import Panel

_SECTORS = (
    *("Energy", "Banks", "Software", "Health", "Utilities", "Retail"),
    *("Mining", "Transport", "Property", "Media", "Food", "Insurance"),
)
_FEWEST_DAYS_FOR_FAULTS = 20


@dataclass(frozen=True)
class Fault:
    """A fault that was planted in the prices.

    Attributes
    ----------
    kind : {"split", "spike", "gap", "late listing"}
        What is wrong.
    ticker : str
        The stock that has it.
    date : numpy.datetime64
        The first day that shows it.
    """

    kind: str
    ticker: str
    date: np.datetime64


@dataclass(frozen=True, eq=False)
class GeneratedMarket:
    """Prices, and the truth about them.

    Attributes
    ----------
    prices : Panel
        The daily bars.
    sectors : dict
        Each ticker's sector.
    odd : list of str
        The stocks that have a sector, but do not follow it.
    faults : tuple of Fault
        What was spoiled on purpose.
    """

    prices: Panel
    sectors: dict[str, str]
    odd: list[str]
    faults: tuple[Fault, ...]


def make_market(
    n_stocks: int = 120,
    n_days: int = 504,
    n_sectors: int = 6,
    *,
    n_odd: int = 3,
    faults: bool = True,
    seed: int = 0,
) -> GeneratedMarket:
    """Generate daily open, high, low, close and volume, up to the end of 2024.

    A stock's return is its share of the market's move and of its sector's, plus its own. Sectors
    have slow trends and a stock drifts back to its sector, so both returns and charts carry the
    groups. Shocks are fat-tailed and come in calm and wild spells.

    Parameters
    ----------
    n_stocks : int, default=120
        How many stocks.
    n_days : int, default=504
        How many trading days.
    n_sectors : int, default=6
        How many sectors. With 0, the market is the only factor.
    n_odd : int, default=3
        How many stocks follow nothing, up to a quarter of all.
    faults : bool, default=True
        Plant a split, a spike, two gaps and a late listing. Each needs 20 days and an ordinary
        stock of its own. The market is otherwise the same with and without them.
    seed : int, default=0
        Fixes every random choice.

    Returns
    -------
    GeneratedMarket

    Examples
    --------
    >>> market = make_market(30, 250, 3)
    >>> market.prices.close.shape, market.sectors["GEN001"]
    ((30, 250), 'Energy')
    >>> [fault.kind for fault in market.faults]
    ['split', 'spike', 'gap', 'gap', 'late listing']
    """
    if n_stocks < 1 or n_days < 2 or min(n_sectors, n_odd) < 0:
        raise InputError("A market needs at least 1 stock and 2 days, and no count below zero.")
    rng = np.random.default_rng(seed)
    tickers = [f"GEN{number:0{max(3, len(str(n_stocks)))}}" for number in range(1, n_stocks + 1)]
    sector = np.arange(n_stocks) % max(n_sectors, 1)
    odd, ordinary = np.split(rng.permutation(n_stocks), [min(n_odd, n_stocks // 4)])
    is_odd = np.isin(np.arange(n_stocks), odd)[:, None]

    mood = _volatility(rng, 1, n_days)
    market = 0.0003 + 0.008 * mood * _shocks(rng, 1, n_days)
    by_sector = np.zeros((1, n_days))
    if n_sectors:
        by_sector = 0.008 * mood * _shocks(rng, n_sectors, n_days) + _trends(rng, n_sectors, n_days)

    bars: dict[str, Any] = {
        name: np.empty((n_stocks, n_days)) for name in ("open", "high", "low", "close", "volume")
    }
    for block in spans(n_stocks, 256):
        size = block.stop - block.start
        traits = rng.uniform([0.7, 0.8, 0.007], [1.3, 1.2, 0.012], (size, 3))
        beta, loading, own = np.hsplit(traits, 3)
        volatility = own * np.sqrt(mood) * _volatility(rng, size, n_days)
        volatility *= np.where(is_odd[block], 2.5, 1.0)
        moves = np.where(is_odd[block], 0.0, beta * market + loading * by_sector[sector[block]])
        news = volatility * _shocks(rng, size, n_days)
        moves += np.where(is_odd[block] | (n_sectors == 0), news, _fading(news))
        for name, values in _bars(rng, moves, volatility).items():
            bars[name][block] = values

    dates = _trading_days(n_days)
    planted = _plant(bars, ordinary) if faults and n_days >= _FEWEST_DAYS_FOR_FAULTS else []
    names = [*_SECTORS, *(f"Sector {k + 1}" for k in range(len(_SECTORS), n_sectors))]
    return GeneratedMarket(
        prices=Panel(tickers, dates, **bars, notes=("The prices are generated.",), excluded={}),
        sectors={t: names[k] for t, k in zip(tickers, sector, strict=True)} if n_sectors else {},
        odd=sorted(tickers[stock] for stock in odd),
        faults=tuple(Fault(kind, tickers[stock], dates[day]) for kind, stock, day in planted),
    )


def _shocks(rng: Generator, count: int, n_days: int) -> Floats:
    """Student's t with 5 degrees of freedom, at unit variance."""
    return rng.standard_t(5, (count, n_days)) * np.sqrt(3 / 5)


def _volatility(rng: Generator, count: int, n_days: int) -> Floats:
    """A multiplier near 1, whose log wanders and reverts over about a month."""
    memory = 0.97
    level = rng.standard_normal((n_days, count))
    level[1:] *= np.sqrt(1 - memory**2)
    for day in range(1, n_days):
        level[day] += memory * level[day - 1]
    return np.exp(0.25 * level.T)


def _fading(news: Floats) -> Floats:
    """Daily moves whose effect on the price halves in about a month."""
    level = news.T.copy()
    for day in range(1, len(level)):
        level[day] += 0.975 * level[day - 1]
    return np.diff(level.T, prepend=0)


def _trends(rng: Generator, count: int, n_days: int) -> Floats:
    """Daily drifts that turn about every quarter."""
    turns = np.linspace(0, n_days, n_days // 63 + 2)
    drifts = rng.normal(0, 0.0015, (count, len(turns)))
    return np.array([np.interp(np.arange(n_days), turns, drift) for drift in drifts])


def _bars(rng: Generator, moves: Floats, volatility: Floats) -> dict[str, Floats]:
    """Dress log returns as bars. Volume rises with the size of the day's move."""
    per_stock = (len(moves), 1)
    close = rng.lognormal(4, 0.6, per_stock) * np.exp(moves.cumsum(axis=1))
    open_ = close * np.exp(0.4 * volatility * rng.standard_normal(moves.shape) - 0.7 * moves)
    above, below = 1 + 0.4 * volatility * rng.standard_exponential((2, *moves.shape))
    activity = 0.6 + 0.5 * np.abs(moves) / moves.std(axis=1, keepdims=True)
    volume = rng.lognormal(14, 0.8, per_stock) * activity * rng.lognormal(0, 0.2, moves.shape)
    return {
        "open": open_.round(4),
        "high": (np.maximum(open_, close) * above).round(4),
        "low": (np.minimum(open_, close) / below).round(4),
        "close": close.round(4),
        "volume": volume.round(),
    }


def _trading_days(n_days: int) -> Dates:
    years = range(max(1, 2024 - n_days // 250), 2025)
    holidays = [f"{year:04}-{day}" for year in years for day in ("01-01", "07-04", "12-25")]
    last = np.datetime64("2024-12-31")
    return np.busday_offset(last, np.arange(1 - n_days, 1), holidays=holidays)


def _plant(bars: dict[str, Floats], stocks: Ints) -> list[tuple[str, int, int]]:
    """Spoil the bars in place, and return each fault's kind, stock and day."""
    n_days = bars["close"].shape[1]
    plan = [("split", 0.6), ("spike", 0.3), ("gap", 0.2), ("gap", 0.7), ("late listing", 0.4)]
    planted = []
    for (kind, when), stock in zip(plan, stocks, strict=False):
        day = int(when * n_days)
        if kind == "split":
            # A quiet day, as the day of a split usually is.
            moves = np.diff(np.log(bars["close"][stock, day - 1 : day + 5]))
            day += int(np.abs(moves).argmin())
            for name, values in bars.items():
                values[stock, :day] *= 0.5 if name == "volume" else 2.0
            bars["volume"][stock] = bars["volume"][stock].round()
        elif kind == "spike":
            bars["close"][stock, day] *= 100
        else:
            lost = slice(day, day + min(3, 1 + n_days // 100)) if kind == "gap" else slice(day)
            for values in bars.values():
                values[stock, lost] = np.nan
        planted.append((kind, int(stock), day))
    return planted
