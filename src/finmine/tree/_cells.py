"""The occupied bins of one column, in an order in which neighbours are alike."""

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.kernel import kernel
from finmine._tabular.histogram import MISSING_BIN, N_BINS, OTHER_BIN
from finmine.tree._grow import EMPTY


@kernel
def gather_cells(counts: Floats, categorical: bool, least: float, cells: Floats, home: Ints) -> int:
    """Copy the occupied bins of `counts` (bins × classes) to `cells`, and return their number.

    `home` receives each bin's cell, or `EMPTY`. Numbers keep their order, and their missing bin
    is left out. Categories lighter than `least` pool, and all go by their share of one class.
    """
    n_classes, n_cells, pool = counts.shape[1], 0, EMPTY
    for bin_ in range(N_BINS):
        home[bin_] = EMPTY
    for bin_ in range(0 if categorical else MISSING_BIN + 1, len(counts)):
        size = total(counts, bin_)
        if size == 0:
            continue
        pooled = categorical and (size < least or bin_ == OTHER_BIN)
        if pooled and pool != EMPTY:
            home[bin_] = pool
            add_to(cells, pool, counts, bin_)
            continue
        home[bin_] = n_cells
        for label in range(n_classes):
            cells[n_cells, label] = counts[bin_, label]
        pool = n_cells if pooled else pool
        n_cells += 1
    if categorical:
        _sort_by_share(cells[:n_cells], home)
    return n_cells


@kernel
def _sort_by_share(cells: Floats, home: Ints) -> None:
    """Sort by the share of the commonest class. With two classes, a best grouping is in runs."""
    sums, commonest = np.zeros((1, cells.shape[1])), 0
    for cell in range(len(cells)):
        add_to(sums, 0, cells, cell)
    for label in range(cells.shape[1]):
        commonest = label if sums[0, label] > sums[0, commonest] else commonest
    shares, ranks, copy = np.empty(len(cells)), np.zeros(len(cells), np.int64), cells.copy()
    for cell in range(len(cells)):
        shares[cell] = cells[cell, commonest] / total(cells, cell)
    for cell in range(len(cells)):
        for other in range(len(cells)):
            ahead = shares[other] >= shares[cell] if other < cell else shares[other] > shares[cell]
            ranks[cell] += ahead
        for label in range(cells.shape[1]):
            cells[ranks[cell], label] = copy[cell, label]
    for bin_ in range(N_BINS):
        if home[bin_] != EMPTY:
            home[bin_] = ranks[home[bin_]]


@kernel(inline="always")
def total(counts: Floats, row: int) -> float:
    """The sum of one row."""
    size = 0.0
    for label in range(counts.shape[1]):
        size += counts[row, label]
    return size


@kernel(inline="always")
def add_to(sums: Floats, into: int, counts: Floats, row: int) -> None:
    """Add one row of `counts` to one row of `sums`."""
    for label in range(counts.shape[1]):
        sums[into, label] += counts[row, label]
