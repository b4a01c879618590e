"""Where prices will be in the next days, and how far to trust that."""

from collections.abc import Mapping, Sequence
from typing import Unpack

from finmine.io import Reading, Source
from finmine.prices import MAX_MISSING
from finmine.studies._forecast.options import ForecastOptions, Numbers
from finmine.studies._forecast.outlook import look_ahead
from finmine.studies._forecast.page import outlook_parts
from finmine.studies._inputs.page import cleaning_part, extent
from finmine.studies._inputs.prices import Day, Sectors, load_market
from finmine.studies._result import Result
from finmine.studies._study import study


@study
def forecast(
    prices: Source,
    *,
    horizon: int = 5,
    models: str | Sequence[str] | None = None,
    weights: str | Mapping[str, float] = "learned",
    levels: Numbers = (80, 95),
    field: str = "close",
    season: int = 1,
    exchange: str | None = None,
    origins: int | None = None,
    order: Numbers | None = None,
    history: int | None = None,
    every: int | None = None,
    stock: str | None = None,
    start: Day | None = None,
    end: Day | None = None,
    sectors: Sectors | None = None,
    actions: Source | None = None,
    max_missing: float = MAX_MISSING,
    repair: bool = True,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> Result:
    """Forecast every stock with intervals, and backtest that against the last value.

    >>> from finmine.datasets import make_market
    >>> forecast(make_market(n_stocks=6, n_sectors=2).prices).tables["forecast"].columns
    ['ticker', 'step', 'date', 'forecast', 'lo_80', 'hi_80', 'lo_95', 'hi_95']
    """
    request = ForecastOptions.of(
        horizon=horizon,
        models=models,
        weights=weights,
        levels=levels,
        field=field,
        season=season,
        exchange=exchange,
        origins=origins,
        seed=seed,
        order=order,
        history=history,
        every=every,
        stock=stock,
    )
    market = load_market(
        prices,
        start=start,
        end=end,
        sectors=sectors,
        actions=actions,
        max_missing=max_missing,
        repair=repair,
        **reading,
    )
    parts = [*outlook_parts(look_ahead(market, request)), cleaning_part(market)]
    return Result("Forecasts", extent(market.cleaned.panel), parts, find="Find a ticker")
