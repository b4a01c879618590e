"""A distance in two steps: each series becomes a row, and blocks of rows are compared."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.parallel import parallel_map, spans
from finmine.distance._band import Window
from finmine.distance._series import Packed

Measure: TypeAlias = Callable[[Floats, Floats], Floats]

_BLOCK_ROWS = 256


@dataclass(frozen=True, eq=False)
class Settings:
    """What some metrics need beside the series. `pairwise` explains each."""

    window: Window = None
    p: float = 2
    weights: Any = "mean"
    covariance: Any = None


class Term(IntEnum):
    """What is summed over the columns of two rows."""

    SQUARE = 0
    ABSOLUTE = 1
    NEGATIVE_PRODUCT = 2


@dataclass(frozen=True, eq=False)
class Ruler:
    """One metric, set up for one reference set. Its functions can be pickled, for Dask.

    Where the distance is a rising function `finish` of a sum of `term`s, a search may skip rows.
    """

    rows: Callable[[Packed], Floats]
    measure: Measure
    term: Term | None = None
    finish: Callable[[Floats], Floats] = np.asarray


def fill_by_blocks(
    distances: Floats, ruler: Ruler, x: Packed, y: Packed | None, n_jobs: int | None
) -> None:
    """Fill the matrix from x to y. Within x, it is exactly symmetric."""
    a = ruler.rows(x)
    b = a if y is None else ruler.rows(y)
    blocks = [
        (rows, columns)
        for rows in spans(len(a), _BLOCK_ROWS)
        for columns in spans(len(b), _BLOCK_ROWS * max(1, _BLOCK_ROWS // len(a)))
        if y is not None or rows.start <= columns.start
    ]
    answers = parallel_map(
        _measure_block,
        blocks,
        ruler.measure,
        a,
        b,
        n_jobs=n_jobs,
        description="Measuring distances",
        remote=True,
    )
    for answer, (rows, columns) in zip(answers, blocks, strict=True):
        if y is None and rows == columns:
            answer = np.minimum(answer, answer.T)
        distances[rows, columns] = answer
        if y is None:
            distances[columns, rows] = answer.T


def _measure_block(block: tuple[slice, slice], measure: Measure, a: Floats, b: Floats) -> Floats:
    return measure(a[block[0]], b[block[1]])
