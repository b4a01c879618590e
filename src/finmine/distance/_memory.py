"""Room for a full matrix of distances, or a refusal before any work is done."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import InputError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_USABLE = 0.8  # the program and the system need the rest


def empty_matrix(rows: int, columns: int) -> Floats:
    """Zeros, rows × columns. The system may promise more than it has, and kill the process later.

    >>> empty_matrix(10**7, 10**7)
    Traceback (most recent call last):
    finmine._core.errors.InputError: The 10,000,000 × 10,000,000 distances need 800,000.0 GB ...
    """
    size = 8 * rows * columns
    if size <= _USABLE * _memory_bytes():
        with suppress(MemoryError):
            return np.zeros((rows, columns))
    raise InputError(
        f"The {rows:,} × {columns:,} distances need {size / 1e9:,.1f} GB of memory, more than this "
        "machine can spare. Take a sample, or find only the nearest with finmine.neighbors.Search."
    )


def _memory_bytes() -> float:
    limits = [np.inf]
    with suppress(AttributeError, ValueError):  # Windows has no sysconf, and promises no excess
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, ValueError):  # no container, or "max"
        limits.append(int(_CONTAINER_LIMIT.read_text()))
    return min(limits)
