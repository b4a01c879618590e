"""The test of a view on days that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine.cluster import View
from finmine.metrics import GroupCorrelation, within_group_correlation
from finmine.prices import Cleaned, log_returns
from finmine.studies._inputs.prices import Market
from finmine.studies._items.items import stocks
from finmine.studies._market.views import form_each

EARLIER_SHARE = 2 / 3
MIN_LATER_DAYS = 15
_MOST_MEASURED = 2000  # stocks: more pairs than two million would not move a mean correlation


@dataclass(frozen=True)
class LaterDays:
    """Correlations on the `days` from `first_day` on, of groups formed on the days before.

    `views` follows the order in which they were given. One that found no groups on the earlier
    days has NaN. So have sectors of one stock each. Of very many stocks, `sampled` are measured.
    """

    first_day: np.datetime64
    days: int
    views: list[GroupCorrelation]
    sectors: GroupCorrelation | None
    random: float
    sampled: int | None = None


def check_on_later_days(
    market: Market, views: Sequence[View], among: Sequence[str] | None = None
) -> LaterDays | None:
    """Group on the earlier days, cleaned on their own. None if the prices are too few to cut.

    Only the stocks that shaped those groups are measured, and those come from `among`, if given.
    """
    dates = market.cleaned.panel.dates
    cut = round(len(dates) * EARLIER_SHARE)
    if len(dates) - cut < MIN_LATER_DAYS:
        return None
    try:
        before = slice(market.raw.dates.searchsorted(dates[cut]))  # a slice copies nothing
        earlier = market.clean(market.raw.select(days=before))
        items = stocks(earlier)
        if among is not None:
            items = replace(items, is_core=items.is_core & np.isin(items.names, among))
        labels = np.full((len(views), len(items)), -1)
        for row, groups in zip(labels, form_each(items, views), strict=True):
            row[groups.members] = groups.grouping.labels
    except InputError:
        return None
    _, then, now = np.intersect1d(
        earlier.panel.tickers, market.cleaned.panel.tickers, return_indices=True
    )
    measured = np.flatnonzero(items.is_core[then])
    if is_sampled := len(measured) > _MOST_MEASURED:
        rng = np.random.default_rng(views[0].seed)
        measured = np.sort(rng.choice(measured, _MOST_MEASURED, replace=False))
    then, now = then[measured], now[measured]
    returns = real_returns(market.cleaned)[now, cut - 1 :]

    def correlation(groups: Ints) -> GroupCorrelation:
        return within_group_correlation(returns, groups, min_days=MIN_LATER_DAYS - 1)

    return LaterDays(
        first_day=dates[cut],
        days=len(dates) - cut,
        views=[correlation(groups[then]) for groups in labels],
        sectors=None if market.sector_codes is None else correlation(market.sector_codes[now]),
        random=correlation(np.zeros(len(now), np.int64)).random,
        sampled=len(now) if is_sampled else None,
    )


def real_returns(cleaned: Cleaned) -> Floats:
    """Returns between two real prices, less the suspect jumps, which would own a correlation."""
    returns = log_returns(np.where(cleaned.observed, cleaned.panel.close, np.nan))
    return np.where(cleaned.suspect[:, 1:], np.nan, returns)
