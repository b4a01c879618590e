"""The items nearest to each query, on the steps that the query has."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine.cluster import FittedView, View
from finmine.cluster._rows import Rows, as_rows
from finmine.studies._market.items import Items, whole_steps
from finmine.studies._market.newcomers import fewest_in_common
from finmine.studies._similar.queries import Query

DETAILED_QUERIES = 6


class Shorter(NamedTuple):
    """An item with only some of the query's `steps`, and the `rank` that it takes on those."""

    row: int
    rank: int
    steps: int
    distance: float


@dataclass(frozen=True, eq=False)
class Resemblance:
    """The `rows` nearest to a query, of `searched` items that have all of its steps.

    `usual` is the median distance of those. `shorter` are the others that would rank as high.
    """

    query: Query
    rows: Ints
    distances: Floats
    searched: int
    usual: float
    shorter: list[Shorter]


def search(items: Items, queries: Sequence[Query], view: View, top: int) -> list[Resemblance]:
    """Queries that have the same steps are searched together. Only the first few get `shorter`."""
    batches: dict[bytes, list[int]] = defaultdict(list)
    for position, query in enumerate(queries):
        batches[whole_steps(query.data).tobytes()].append(position)
    every, found = items.data(view.by), {}
    for positions in batches.values():
        has = whole_steps(queries[positions[0]].data)
        own = as_rows([queries[position].data[has] for position in positions])
        data = every[:, has] if every.shape[1:2] == has.shape and not has.all() else every
        whole = np.flatnonzero([np.isfinite(row).all() for row in data])
        for position in positions:
            if not (whole != queries[position].row).any():
                raise InputError(
                    f"No other {items.noun.one} has all the values that {queries[position].name} "
                    "has. Add some, or choose a period that they share with --start and --end."
                )
        fitted, features = FittedView.fit_transform(view, data[whole])
        matrix = fitted.distances(fitted.transform(own), features)
        for position, values, distances in zip(positions, own, matrix, strict=True):
            query = queries[position]
            others = np.flatnonzero(whole != query.row)
            best = others[np.argsort(distances[others], kind="stable")[:top]]
            shorter = []
            if position < DETAILED_QUERIES and data.shape[1:] == values.shape:
                shorter = _shorter(fitted, values, data, features[others])
            found[position] = Resemblance(
                query,
                whole[best],
                distances[best],
                len(others),
                float(np.median(distances[others])),
                sorted((each for each in shorter if each.rank <= top), key=lambda each: each.rank),
            )
    return [found[position] for position in range(len(queries))]


def _shorter(fitted: FittedView, query: Floats, data: Rows, rivals: Rows) -> list[Shorter]:
    """Rank each incomplete item among the complete `rivals`, all measured on its own steps.

    Its bare distance would mislead: it is easier to match a few days than many.
    """
    has = np.array([whole_steps(row) for row in data])
    counts = has.sum(axis=1)
    rows = np.flatnonzero((counts < len(query)) & (counts >= fewest_in_common(len(query))))
    if not len(rows):
        return []
    distances = fitted.distances_from(data[rows], fitted.transform([query]))
    cut = np.repeat(query[None], len(rows), axis=0)
    cut[~has[rows]] = np.nan
    ranks = 1 + (fitted.distances_from(cut, rivals) < distances).sum(axis=1)
    columns = (rows, ranks, counts[rows], distances[:, 0])
    return list(map(Shorter, *(column.tolist() for column in columns)))
