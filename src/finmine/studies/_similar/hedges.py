"""How to hedge each query: with one of its matches, or with a basket from the whole market."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.parallel import parallel_map
from finmine.prices import returns
from finmine.risk import Basket, Hedge, Spacing, hedge, tracking_basket
from finmine.studies._inputs.items import Items
from finmine.studies._similar.search import Resemblance

MOST_BASKETS = 100  # queries, since each basket searches the whole market


@dataclass(frozen=True, eq=False)
class Hedges:
    """A hedge for each of a query's `matches`, and a `basket` whose rows are the items'."""

    matches: Sequence[Hedge | None]
    basket: Basket | None


def hedges_of(items: Items, found: Sequence[Resemblance]) -> list[Hedges] | None:
    """Those of each query, or None if the items are not dated prices."""
    if items.dates is None:
        return None
    market, per_year = returns(items.lines), Spacing.of(items.dates).per_year
    return list(parallel_map(_hedges, list(enumerate(found)), market, per_year))


def _hedges(numbered: tuple[int, Resemblance], market: Floats, per_year: float) -> Hedges:
    number, found = numbered
    if not found.query.is_dated:
        return Hedges([None] * len(found.rows), None)
    own, basket = returns(found.query.line), None
    if number < MOST_BASKETS:
        others = np.flatnonzero(np.arange(len(market)) != found.query.row)
        if basket := tracking_basket(own, market[others], per_year=per_year):
            basket = replace(basket, rows=others[basket.rows])
    return Hedges([hedge(own, market[row], per_year=per_year) for row in found.rows], basket)
