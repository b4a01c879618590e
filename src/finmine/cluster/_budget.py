"""How many series a view's memory budget lets it compare in full, and how many it samples if not.

Every size follows from the budget and the shape of the data, and none from the machine.
"""

from math import isqrt

import numpy as np

from finmine._core.arrays import Ints
from finmine._core.errors import InputError
from finmine._core.memory import memory_bytes, memory_text
from finmine._core.parallel import thread_count
from finmine.cluster._linkage import LINKAGES
from finmine.cluster._rows import Rows
from finmine.cluster._view import VIEWS, View
from finmine.distance import WARPS, band_radii

_BYTES_A_PAIR = 64  # the matrix, and the copies that trees, scores and folds work on
_AFFINITY_BYTES_A_PAIR = 256  # and the messages, for several preferences at once
_CELLS_A_BYTE = 300  # of DTW's tables, in each step on a sample: some 20 s of a core a gigabyte
_FEWEST_WARPED = 300


def most_in_full(view: View) -> int:
    """The most series that a view groups from the distance of every pair.

    >>> most_in_full(View("shape")), most_in_full(View("bars")), most_in_full(View(memory="4GB"))
    (3952, 1976, 7905)
    """
    return isqrt(memory_bytes(view.memory) // _bytes_a_pair(view))


def memory_in_full(view: View, count: int) -> str:
    """The budget at which a view groups `count` series so.

    >>> memory_in_full(View("shape"), 100_000)
    '640GB'
    """
    return memory_text(_bytes_a_pair(view) * count**2)


def sample_size(series: Rows, view: View) -> int:
    """Half of what would fit, or fewer where the series are long and slow to warp."""
    affordable = isqrt(2 * affordable_pairs(series, view))
    return min(most_in_full(view) // 2, max(affordable, _FEWEST_WARPED), len(series))


def drawn(series: Rows, view: View) -> Ints:
    """The rising positions of a random sample of that size."""
    shuffled = np.random.default_rng(view.seed).permutation(len(series))
    return np.sort(shuffled[: sample_size(series, view)])


def affordable_pairs(series: Rows, view: View) -> int:
    """How many distances one step of an approximation may measure."""
    cells = 1
    if (view.metric or VIEWS[view.by].metric) in WARPS:
        lengths = np.array([len(row) for row in series])
        band = np.minimum(2 * band_radii(view.window, lengths) + 1, lengths)
        cells = int((lengths * band).sum()) // len(series) * series[0][0].size
    return _CELLS_A_BYTE * memory_bytes(view.memory) // cells


def threads_within(view: View, count: int) -> int:
    """How many threads may each split `count` series of their own at once."""
    fitting = 2 * memory_bytes(view.memory) // (_BYTES_A_PAIR * count**2)  # half as many copies
    return min(thread_count(), max(fitting, 1))


def require_room(view: View, count: int) -> None:
    """Refuse an exact method that was asked for by name, and does not fit."""
    if count <= most_in_full(view):
        return
    if view.method in (*LINKAGES, "affinity"):
        asked = f"--method {view.method}"
    elif view.height is not None or view.k_rule == "significance":
        asked = "--height" if view.k_rule is None else "--k-rule significance"
    else:
        return
    needed = memory_in_full(view, count)
    raise InputError(
        f"{asked} compares every pair, which for {count:,} series needs {needed} of memory, and "
        f"the budget is {memory_text(memory_bytes(view.memory))}. Leave it out or use --method "
        f"kmedoids, which go on past the budget, or give --memory {needed} if the machine has it."
    )


def _bytes_a_pair(view: View) -> int:
    is_affinity = (view.method or VIEWS[view.by].method) == "affinity"
    return _AFFINITY_BYTES_A_PAIR if is_affinity else _BYTES_A_PAIR
