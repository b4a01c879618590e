"""The figures of docs/methods-risk.md. It takes some minutes, most of them arch's.

Run `python -m benchmarks.risk [losses] [coarse] [covariance] [baskets] [FILE...]` where arch is
installed. Given files of prices, it measures on those instead of the four public markets.
"""

import sys
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.covariance import LedoitWolf

from benchmarks import public_data
from finmine import read_prices, risk, workers
from finmine._core.arrays import Floats, Ints
from finmine.prices import Cleaned, Panel, clean, returns

MARKETS = (
    *("sp500_2003_2007_close", "sp500_2013_2018_ohlcv"),
    *("ashare_2020_2022_ohlcv", "us20_1990_2022_close"),
)
PORTFOLIOS, LONGEST, SEED = 60, 2000, 2027
REFIT_EVERY, PATHS = 126, 2000
WINDOW, HELD_FOR, CLIPPED = 252, 63, 0.2
BASKETS = 100


def losses(markets: dict[str, Panel]) -> None:
    """Breaches in percent, and the quantile loss against each peer's in percent."""
    print("| Market | Days | Breaches at 95% | at 99% | Against GJR-GARCH | Against historical |")
    by_side: dict[tuple[bool, int], list[list[float]]] = {}
    for name, panel in markets.items():
        rows = []
        for book in portfolios(panel):
            record = risk.backtest_losses(book, 21)
            origins = book.dates.searchsorted(record.dates)
            peer = garch_value_at_risk(book.weights @ book.returns, origins, record.steps)
            rows.append([_scores(record, place, peer[place]) for place in range(3)])
            for step, scores in zip(record.steps, rows[-1], strict=True):
                by_side.setdefault((bool(book.weights.min() < 0), step), []).append(scores)
        for step, scores in zip((1, 5, 21), np.mean(rows, axis=0), strict=True):
            _print_row(name, step, scores)
    for (has_shorts, step), scores in sorted(by_side.items()):
        _print_row("long-short" if has_shorts else "long-only", step, np.mean(scores, axis=0))
    for step in (1, 5, 21):
        _print_row("all", step, np.mean(by_side[False, step] + by_side[True, step], axis=0))


def coarse(markets: dict[str, Panel]) -> None:
    """One step ahead on every 5th and 21st price, and on a file of one stock."""
    print("| Prices | Breaches at 95% | at 99% | Against historical |")
    cases = {
        name: [
            book
            for panel in markets.values()
            for book in portfolios(panel.select(days=slice(None, None, every)))
        ]
        for name, every in (("weekly", 5), ("monthly", 21))
    }
    cases["one stock alone, daily"] = [
        risk.Portfolio.of(panel.select(stocks=[row]), {panel.tickers[row]: 1})
        for panel in markets.values()
        for row in np.linspace(0, len(panel.tickers) - 1, 20).astype(int)
    ]
    for name, books in cases.items():
        records = [risk.backtest_losses(book, 1) for book in books]
        rates = np.mean([[test.breach_rate for test in each.tests] for each in records], axis=0)
        against = np.mean([each.relative_loss for each in records]) - 1
        print(f"| {name} | {rates[0]:.1%} | {rates[1]:.1%} | {against:+.1%} |")


def covariance(markets: dict[str, Panel]) -> None:
    """The yearly volatility of the portfolio of least variance, on the days after each fit."""
    print("| Market | Ledoit-Wolf | GroupCovariance | Change | With recency=1 |")
    for name, panel in markets.items():
        moves = returns(panel.close).T.clip(-CLIPPED, CLIPPED)
        estimators = (LedoitWolf(), risk.GroupCovariance(), risk.GroupCovariance(recency=1))
        later: list[list[Floats]] = [[] for _ in estimators]
        for end in range(WINDOW, len(moves), HELD_FOR):
            for estimator, held in zip(estimators, later, strict=True):
                weights = estimator.fit(moves[end - WINDOW : end]).precision_.sum(axis=1)
                held.append(moves[end : end + HELD_FOR] @ weights / weights.sum())
        peer, ours, even = (np.concatenate(held).std() * np.sqrt(252) for held in later)
        print(f"| {name} | {peer:.2%} | {ours:.2%} | {ours / peer - 1:+.1%} | {even:.2%} |")


def baskets(markets: dict[str, Panel]) -> None:
    """The mean yearly volatility that is left on the last quarter of the days."""
    print("| Market | Unhedged | The best single stock | The basket |")
    for name, panel in markets.items():
        moves = returns(panel.close)
        rows = np.random.default_rng(SEED).permutation(len(moves))[:BASKETS]
        found = [risk.tracking_basket(moves[row], np.delete(moves, row, axis=0)) for row in rows]
        errors = [(b.unhedged_error, b.single_error, b.tracking_error) for b in found if b]
        print(f"| {name} |", *(f"{error:.1%} |" for error in np.mean(errors, axis=0)))


def portfolios(panel: Panel) -> Iterator[risk.Portfolio]:
    """Of 5 to 50 stocks, long-only and long-short in turn, on up to eight years of a market."""
    rng, count = np.random.default_rng(SEED), len(panel.tickers)
    whole = _as_it_is(panel)
    for number in range(PORTFOLIOS):
        rows = rng.choice(count, rng.integers(5, min(count, 50) + 1), replace=False)
        weights = rng.uniform(0.2, 1, len(rows))
        if number % 2:
            weights *= np.append([1, -1], rng.choice([1, -1], len(rows) - 2))
        prices = whole
        if len(panel.dates) > LONGEST:
            first = rng.integers(len(panel.dates) - LONGEST)
            prices = _as_it_is(panel.select(days=slice(first, first + LONGEST)))
        amounts = {panel.tickers[row]: weight for row, weight in zip(rows, weights, strict=True)}
        yield risk.Portfolio.of(prices, amounts)


def garch_value_at_risk(moves: Floats, origins: Ints, steps: tuple[int, ...]) -> Floats:
    """arch's GJR-GARCH-t with filtered simulation, at 95% and 99%: steps × origins × levels.

    arch fits the model and gives the first day's variance. Its own bootstrap loops over the
    origins in Python, so the same recursion runs here for all of them at once.
    """
    from arch import arch_model

    rng, blocks = np.random.default_rng(0), []
    for first in range(origins[0], origins[-1] + 1, REFIT_EVERY):
        stop = min(first + REFIT_EVERY, origins[-1] + 1)
        with warnings.catch_warnings(action="ignore"):
            model = arch_model(100 * moves[:stop], p=1, o=1, q=1, dist="t")
            fit = model.fit(last_obs=first, disp="off", show_warning=False)
        mean, omega, alpha, gamma, beta = fit.params.to_numpy()[:5]
        variance = fit.forecast(horizon=1, start=first - 1).variance.to_numpy()[: stop - first]
        past, growth, block = fit.std_resid[:first], 1.0, []
        for step in range(1, max(steps) + 1):
            # The first day takes every past shock equally often, so it has no sampling error.
            draws = rng.choice(past, PATHS)
            if step == 1:
                draws = np.quantile(past, (np.arange(PATHS) + 0.5) / PATHS)
            growth = growth * (1 + (mean + np.sqrt(variance) * draws) / 100)
            variance = omega + variance * (beta + (alpha + gamma * (draws < 0)) * draws**2)
            if step in steps:
                block.append(1 - np.quantile(growth, [0.05, 0.01], axis=1).T)
        blocks.append(block)
    return np.concatenate(blocks, axis=1)


def _scores(record: risk.RiskBacktest, place: int, peer: Floats) -> list[float]:
    """At one step: the two rates of breaches, and the two ratios of quantile losses."""
    ours, plain = (
        each[2 * place : 2 * place + 2] for each in (record.tests, record.baseline_tests)
    )
    known = ~np.isnan(record.losses[place])
    garch = [
        risk.breach_test(record.losses[place, known], peer[known, column], level)
        for column, level in enumerate(record.levels)
    ]
    ratios = [
        np.mean([a.quantile_loss / b.quantile_loss for a, b in zip(ours, rival, strict=True)])
        for rival in (garch, plain)
    ]
    return [ours[0].breach_rate, ours[1].breach_rate, *ratios]


def _print_row(name: str, step: int, scores: Floats) -> None:
    at_95, at_99, garch, plain = scores
    print(f"| {name} | {step} | {at_95:.1%} | {at_99:.2%} | {garch - 1:+.1%} | {plain - 1:+.1%} |")


def _as_it_is(panel: Panel) -> Cleaned:
    return clean(panel, repair=False, min_days=2)


def _complete_stocks(path: Path) -> Panel:
    cleaned = clean(read_prices(path))
    panel = cleaned.panel.select(stocks=~np.isnan(cleaned.panel.close).any(axis=1))
    return replace(panel, open=None, high=None, low=None, volume=None, amount=None)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (losses, coarse, covariance, baskets)}
    files = [Path(word) for word in sys.argv[1:] if word not in parts]
    paths = files or filter(None, (public_data(f"markets/{name}.csv.gz") for name in MARKETS))
    loaded = {path.name.partition(".")[0]: _complete_stocks(path) for path in paths}
    with workers(1):
        for part in [parts[word] for word in sys.argv[1:] if word in parts] or parts.values():
            part(loaded)
