"""Each study, run on generated data."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from finmine import datasets, studies
from finmine._settings.running import DemoSettings
from finmine.io import SeriesSet
from finmine.studies._result import Result
from finmine.studies._study import keywords_of


@keywords_of(DemoSettings)
def demo(settings: DemoSettings) -> Result:
    """Run a study on generated data.

    Returns
    -------
    Result
        That study's, labelled as generated.

    Examples
    --------
    >>> demo("knn").summary["generated"]
    True
    """
    run = _DEMOS[settings.name]
    result = run(seed=settings.seed, jobs=settings.jobs, scheduler=settings.scheduler)
    return replace(result, study="demo", generated=True)


def _market(seed: int, **running: Any) -> Result:
    market = datasets.make_market(seed=seed)
    return studies.market(market.prices, sectors=market.sectors, seed=seed, **running)


def _risk(seed: int, **running: Any) -> Result:
    market = datasets.make_market(n_days=1260, seed=seed)
    tickers = market.prices.tickers
    [young] = (fault.ticker for fault in market.faults if fault.kind == "late listing")
    banks = [ticker for ticker in tickers if market.sectors[ticker] == "Banks"]
    holdings = dict.fromkeys([*tickers[:8], young], 8_000) | dict.fromkeys(banks[:4], 12_000)
    holdings |= {tickers[-1]: -10_000, "CASH": 15_000}
    return studies.risk(
        market.prices, holdings=holdings, sectors=market.sectors, seed=seed, **running
    )


def _credit(seed: int, **running: Any) -> Result:
    loans = datasets.make_loans(seed=seed).table
    return studies.credit(loans, "default", group="marital_status", seed=seed, **running)


def _rules(seed: int, **running: Any) -> Result:
    X, y = datasets.make_control_charts(seed=seed)
    train, test = SeriesSet(X[:300], y[:300]), SeriesSet(X[300:], y[300:])
    return studies.rules(train, test=test, seed=seed, **running)


def _knn(seed: int, **running: Any) -> Result:
    X, y = datasets.make_patterns(400, seed=seed)
    train, test = SeriesSet(X[:150], y[:150]), SeriesSet(X[150:], y[150:])
    return studies.knn(train, test=test, seed=seed, **running)


_DEMOS: dict[str, Callable[..., Result]] = {
    "market": _market,
    "risk": _risk,
    "credit": _credit,
    "rules": _rules,
    "knn": _knn,
}
