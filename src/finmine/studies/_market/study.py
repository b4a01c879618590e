"""Which stocks belong together, and whether that lasts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Unpack

from finmine._core.errors import InputError
from finmine._core.memory import DEFAULT_MEMORY, Memory, memory_bytes
from finmine._settings.cleaning import PricesSettings
from finmine._settings.forecasting import ForecastingSettings
from finmine.cluster import View
from finmine.distance import Window
from finmine.io import Reading, Source
from finmine.prices import MAX_MISSING
from finmine.studies._forecast.study import ForecastOptions, forecast_parts
from finmine.studies._inputs.prices import Day, Sectors, load_market
from finmine.studies._items.intake import dated, take_in
from finmine.studies._items.items import FULL_BARS
from finmine.studies._items.newcomers import Form
from finmine.studies._items.periods import several_periods, stacked
from finmine.studies._market.compare import compare as compared
from finmine.studies._market.later_days import check_on_later_days
from finmine.studies._market.page.compare import compare_part
from finmine.studies._market.page.placement import placement_part
from finmine.studies._market.page.stability import later_days_part, periods_part
from finmine.studies._market.page_views import around_views, ungrouped_part
from finmine.studies._market.settings import Choices, default_view, listed_choices, metric_options
from finmine.studies._market.timeline import follow_periods, unstacked
from finmine.studies._market.views import TooFewToGroup, form_groups
from finmine.studies._result import Result
from finmine.studies._study import study


@study
def market(
    prices: Source,
    *,
    k: int | None = None,
    forecast: bool = True,
    horizon: int = 5,
    models: str | Sequence[str] | None = None,
    weights: str | Mapping[str, float] = "learned",
    levels: str | float | Sequence[float] = (80, 95),
    field: str = "close",
    season: int = 1,
    exchange: str | None = None,
    origins: int | None = None,
    start: Day | None = None,
    end: Day | None = None,
    sectors: Sectors | None = None,
    actions: Source | None = None,
    max_missing: float = MAX_MISSING,
    repair: bool = True,
    memory: Memory = DEFAULT_MEMORY,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> Result:
    """Group stocks in every view, test each view on days that it has not seen, and forecast.

    The bars view needs open, high, low, close and volume. The model places newcomers by returns.
    A view whose distances would not fit in `memory` is approximated. A lone stock is only forecast.

    >>> from finmine.datasets import make_market
    >>> result = market(make_market(n_stocks=30, n_sectors=3).prices, forecast=False)
    >>> list(result.summary["views"]), result.tables["clusters"].columns[:3]
    (['returns', 'shape', 'bars'], ['ticker', 'cluster', 'silhouette'])
    """
    memory_bytes(memory)  # a mistake in it shows before a long read
    asked = ForecastingSettings(
        horizon=horizon,
        models=models,
        weights=weights,
        levels=levels,
        field=field,
        season=season,
        exchange=exchange,
        origins=origins,
    )
    request = ForecastOptions.of(asked, seed)
    loaded = load_market(
        PricesSettings(
            prices,
            start=start,
            end=end,
            sectors=sectors,
            actions=actions,
            max_missing=max_missing,
            repair=repair,
            **reading,
        )
    )
    intake = dated(loaded)
    items = intake.items
    names = ["returns", "shape", *(["bars"] if items.bars.keys() >= FULL_BARS else [])]
    views = [View(by, k=k, seed=seed, memory=memory) for by in names]
    later = check_on_later_days(loaded, views)  # first, so that its copies go before these come
    try:
        groups = [form_groups(items, view) for view in views]
    except TooFewToGroup as reason:
        if not forecast:
            raise
        parts = [ungrouped_part(items, reason), *forecast_parts(loaded, request), intake.part]
    else:
        others = [
            later_days_part(loaded, names, later),
            placement_part(groups[0], Form.of(items, names[0], loaded)),
            *(forecast_parts(loaded, request) if forecast else ()),
            intake.part,
        ]
        parts = around_views(groups, others)
    return Result("Market study", intake.extent, parts, find="Find a ticker")


@study
def cluster(
    prices: Source,
    *,
    by: str | None = None,
    metric: Choices = None,
    method: Choices = None,
    k: int | None = None,
    height: float | None = None,
    k_rule: str | None = None,
    max_k: int = 20,
    outliers: str | None = None,
    tiny: int | None = None,
    window: Window = 0.1,
    p: float | None = None,
    eros_weights: str | None = None,
    compare: bool = False,
    period: str | None = None,
    stack: bool = False,
    target: str | None = None,
    start: Day | None = None,
    end: Day | None = None,
    sectors: Sectors | None = None,
    actions: Source | None = None,
    max_missing: float = MAX_MISSING,
    repair: bool = True,
    memory: Memory = DEFAULT_MEMORY,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> Result:
    """Group dated prices or undated series in one view, whose settings `cluster.View` explains.

    `compare` adds other methods and distances, or those that `metric` and `method` list. `period`
    also groups each year, half or quarter, and `stack` groups all stock-periods together instead.
    `target` names the column of the series' labels.

    >>> from finmine.datasets import make_market
    >>> result = cluster(make_market(n_stocks=30, n_sectors=3).prices, method="ward", k=3)
    >>> result.tables["groups"]["cluster"].to_list()
    [0, 1, 2]
    """
    memory_bytes(memory)  # a mistake in it shows before a long read
    intake = take_in(
        prices,
        target=target,
        start=start,
        end=end,
        sectors=sectors,
        actions=actions,
        max_missing=max_missing,
        repair=repair,
        **reading,
    )
    items, loaded, periods = intake.items, intake.market, None
    period = period or ("year" if stack else None)
    if period and loaded is None:
        raise InputError("--period and --stack need dated prices, and these series have no dates.")
    if period and loaded:
        periods = several_periods(loaded, period)
        items = stacked(loaded, period, periods) if stack else items
    asked = View(default_view(by, metric, items), max_k=max_k, tiny=tiny, window=window, seed=seed)
    metrics, methods = listed_choices(metric, method, compare=compare)
    view = replace(
        asked,
        metric=next(iter(metrics), None),
        method=next(iter(methods), None),
        k=k,
        height=height,
        k_rule=k_rule,
        outliers=outliers,
        memory=memory,
        options=metric_options(asked.by, metrics, p, eros_weights),
    )

    groups = form_groups(items, view)
    parts, tested_on = [], None if stack else loaded
    if compare:
        parts.append(compare_part(compared(groups, metrics, methods, tested_on), items.noun))
    if period and periods and loaded:
        timeline = unstacked(groups) if stack else follow_periods(loaded, periods, view)
        parts.append(periods_part(timeline, period, is_stacked=stack))
    if tested_on:
        parts.append(later_days_part(tested_on, [view.by], check_on_later_days(tested_on, [view])))
    form = Form.of(items, view.by, loaded, period if stack else None)
    parts += [placement_part(groups, form), intake.part]
    find = "Find a ticker" if loaded else "Find a row"
    return Result(
        f"Groups of {items.noun.many}", intake.extent, around_views([groups], parts), find=find
    )
