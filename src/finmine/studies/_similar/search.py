"""The items nearest to each query, on the steps that the query has."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine._core.parallel import spans
from finmine.cluster import FittedView, Rows, View, as_rows
from finmine.distance import WARPS
from finmine.studies._items.items import Items, whole_steps
from finmine.studies._items.newcomers import fewest_in_common
from finmine.studies._similar.queries import Query

DETAILED_QUERIES = 6
_BLOCK_DISTANCES, _FEWEST_IN_A_BLOCK = 2**22, 16
_FIRST_RIVALS = 128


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
        matrix = _rows_of_distances(fitted, own, features)
        for position, values, distances in zip(positions, own, matrix, strict=True):
            query = queries[position]
            others = np.flatnonzero(whole != query.row)
            others = others[np.argsort(distances[others], kind="stable")]
            best = others[:top]
            shorter = []
            if position < DETAILED_QUERIES and data.shape[1:] == values.shape:
                shorter = _shorter(fitted, values, data, features[others], top)
            found[position] = Resemblance(
                query,
                whole[best],
                distances[best],
                len(others),
                float(np.median(distances[others])),
                sorted(shorter, key=lambda each: each.rank),
            )
    return [found[position] for position in range(len(queries))]


def _rows_of_distances(fitted: FittedView, queries: Rows, features: Rows) -> Iterator[Floats]:
    """Each query's distances, from blocks of the matrix that are small beside the data."""
    for block in spans(len(queries), max(_BLOCK_DISTANCES // len(features), _FEWEST_IN_A_BLOCK)):
        yield from fitted.distances(fitted.transform(queries[block]), features)


def _shorter(
    fitted: FittedView, query: Floats, data: Rows, rivals: Rows, top: int
) -> list[Shorter]:
    """The incomplete items that rank in the `top` of the complete `rivals`, on their own steps.

    A bare distance would mislead: it is easier to match a few days than many. The rivals come
    nearest first, so the first few already rule out most items.
    """
    has = np.array([whole_steps(row) for row in data])
    counts = has.sum(axis=1)
    rows = np.flatnonzero((counts < len(query)) & (counts >= fewest_in_common(len(query))))
    if not len(rows):
        return []
    distances = fitted.distances_from(data[rows], fitted.transform([query]))
    cut = np.repeat(query[None], len(rows), axis=0)
    cut[~has[rows]] = np.nan
    ranks = np.ones(len(rows), dtype=np.int64)
    # A metric that learns from the rivals must see them all at once.
    first = _FIRST_RIVALS + top if fitted.settings["metric"] in WARPS else len(rivals)
    for some in filter(len, (rivals[:first], rivals[first:])):
        left = np.flatnonzero(ranks <= top)
        for block in spans(len(left), max(_BLOCK_DISTANCES // len(some), _FEWEST_IN_A_BLOCK)):
            beaten = fitted.distances_from(cut[left[block]], some) < distances[left[block]]
            ranks[left[block]] += beaten.sum(axis=1)
    columns = (rows, ranks, counts[rows], distances[:, 0])
    return list(map(Shorter, *(column[ranks <= top].tolist() for column in columns)))
