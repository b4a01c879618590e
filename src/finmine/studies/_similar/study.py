"""Which stocks are most like this one."""

from typing import Unpack

from finmine._core.errors import InputError
from finmine._core.progress import stage
from finmine.cluster import View
from finmine.distance import Window
from finmine.io import Reading, Source
from finmine.prices import MAX_MISSING
from finmine.studies._inputs.prices import Day, Sectors
from finmine.studies._items.intake import take_in
from finmine.studies._market.settings import default_view, listed_choices, metric_options
from finmine.studies._result import Result
from finmine.studies._similar.page import queries_part, similar_part
from finmine.studies._similar.queries import Like, read_queries
from finmine.studies._similar.search import search
from finmine.studies._study import study


@study
def similar(
    prices: Source,
    *,
    like: Like,
    by: str | None = None,
    top: int = 10,
    metric: str | None = None,
    window: Window = 0.1,
    p: float | None = None,
    eros_weights: str | None = None,
    target: str | None = None,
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
    """Find the `top` stocks nearest to each of `like`: a ticker, a file or frame, or a list.

    A query is compared on the days that it has. Undated series are named by their row, from 1.

    >>> from finmine.datasets import make_market
    >>> market = make_market(n_stocks=30, n_sectors=3, n_odd=0)
    >>> nearest = similar(market.prices, like="GEN001", top=3).tables["similar"]["ticker"]
    >>> {market.sectors[ticker] for ticker in ["GEN001", *nearest]}
    {'Energy'}
    """
    if top < 1:
        raise InputError(f"top cannot be {top}. Give 1 or more.")
    metrics, _ = listed_choices(metric and [metric], None, compare=False)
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
    items = intake.items
    by = default_view(by, metric, items)
    options = metric_options(by, metrics, p, eros_weights)
    view = View(by, next(iter(metrics), None), window=window, options=options).resolved(len(items))
    queries, sources = read_queries(like, intake, by, **reading)
    with stage("Searching"):
        found = search(items, queries, view, top)
    parts = [similar_part(items, view, found), intake.part, *map(queries_part, sources)]
    return Result(f"Similar {items.noun.many}", intake.extent, parts)
