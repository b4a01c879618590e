"""Which stocks belong together, and whether that lasts."""

from typing import Unpack

from finmine.distance import Window
from finmine.io import Reading, Source
from finmine.studies._market import page
from finmine.studies._market.later_days import check_on_later_days
from finmine.studies._market.views import VIEWS, View, form_groups
from finmine.studies._prices import Day, Sectors, load_market
from finmine.studies._result import Result
from finmine.studies._study import study


@study
def market(
    prices: Source,
    *,
    k: int | None = None,
    start: Day | None = None,
    end: Day | None = None,
    sectors: Sectors | None = None,
    actions: Source | None = None,
    max_missing: float = 0.04,
    repair: bool = True,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> Result:
    """Group stocks in every view, and test each view on days that it has not seen.

    >>> from finmine.datasets import make_market
    >>> market(make_market(n_stocks=30, n_sectors=3).prices).tables["clusters"].columns[:3]
    ['ticker', 'cluster', 'silhouette']
    """
    loaded = load_market(
        prices,
        start=start,
        end=end,
        sectors=sectors,
        actions=actions,
        max_missing=max_missing,
        repair=repair,
        **reading,
    )
    views = [View(by, k, seed=seed) for by in VIEWS]
    groups = [form_groups(loaded.cleaned, view) for view in views]
    return page.result("Market study", loaded, groups, check_on_later_days(loaded, views))


@study
def cluster(
    prices: Source,
    *,
    by: str = "returns",
    k: int | None = None,
    window: Window = 0.1,
    start: Day | None = None,
    end: Day | None = None,
    sectors: Sectors | None = None,
    actions: Source | None = None,
    max_missing: float = 0.04,
    repair: bool = True,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> Result:
    """Group stocks by how their returns move together, or by the shape of their charts."""
    view = View(by, k, window, seed)
    loaded = load_market(
        prices,
        start=start,
        end=end,
        sectors=sectors,
        actions=actions,
        max_missing=max_missing,
        repair=repair,
        **reading,
    )
    groups = form_groups(loaded.cleaned, view)
    return page.result("Groups of stocks", loaded, [groups], check_on_later_days(loaded, [view]))
