"""Distances that compare step i with step i. Such a match lies inside every band."""

from collections.abc import Callable

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine._core.parallel import parallel_map, spans
from finmine.distance._band import Window
from finmine.distance._series import Packed

_BLOCK_ROWS = 256


def euclidean_matrix(x: Packed, y: Packed | None, window: Window, n_jobs: int | None) -> Floats:
    """The root of the summed squared differences."""
    # Summed directly: the quicker |x|² + |y|² - 2xy loses the distance between near twins.
    from scipy.spatial.distance import cdist

    return _by_blocks(cdist, _tables(x, y), n_jobs)


def correlation_matrix(x: Packed, y: Packed | None, window: Window, n_jobs: int | None) -> Floats:
    """One minus Pearson's correlation. A constant series correlates with nothing."""
    if x.variables > 1:
        raise InputError(
            f"{x.name} has {x.variables} variables, and correlation compares one. "
            "Choose a variable, or use the metric dtw or euclidean."
        )
    return _by_blocks(_one_minus_products, [_unit_rows(table) for table in _tables(x, y)], n_jobs)


def _tables(x: Packed, y: Packed | None) -> list[Floats]:
    """Each set that is given, with a series a row."""
    sides, length = [x] if y is None else [x, y], x.lengths[0]
    for side in sides:
        if len(odd := np.flatnonzero(side.lengths != length)):
            raise InputError(
                f"{side.name}, series {odd[0]} has length {side.lengths[odd[0]]}, but {x.name}, "
                f"series 0 has length {length}. Cut them to one length, or use the metric dtw."
            )
    return [side.values.reshape(len(side), -1) for side in sides]


def _unit_rows(table: Floats) -> Floats:
    centred = table - table[:, :1]  # makes a constant row exactly 0, which its mean may not
    centred -= centred.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(centred, axis=1, keepdims=True)
    return np.divide(centred, norms, out=centred, where=norms > 0)


def _one_minus_products(a: Floats, b: Floats) -> Floats:
    return np.clip(1 - a @ b.T, 0, 2)


def _by_blocks(
    measure: Callable[[Floats, Floats], Floats], tables: list[Floats], n_jobs: int | None
) -> Floats:
    """The matrix between two tables. Within one, it is exactly symmetric with a zero diagonal."""
    a, b, triangle = tables[0], tables[-1], len(tables) == 1
    blocks = [
        (rows, columns)
        for rows in spans(len(a), _BLOCK_ROWS)
        for columns in spans(len(b), _BLOCK_ROWS)
        if not triangle or rows.start <= columns.start
    ]
    answers = parallel_map(
        _measure_block, blocks, measure, a, b, n_jobs=n_jobs, description="Measuring distances"
    )
    distances = np.empty((len(a), len(b)))
    for answer, (rows, columns) in zip(answers, blocks, strict=True):
        if triangle and rows == columns:
            upper = np.triu(answer, 1)
            answer = upper + upper.T
        distances[rows, columns] = answer
        if triangle:
            distances[columns, rows] = answer.T
    return distances


def _measure_block(
    block: tuple[slice, slice], measure: Callable[[Floats, Floats], Floats], a: Floats, b: Floats
) -> Floats:
    return measure(a[block[0]], b[block[1]])
