"""DTW's cost divided by the length of its path, so that long and short series compare fairly."""

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.kernel import kernel
from finmine._core.simd import (
    LANES,
    broadcast,
    cheapest,
    empty_vectors,
    if_equal,
    load,
    splat,
    store,
)
from finmine.distance._lanes import Banded, Scratch, build_fence, gather, scratch_for


def per_step_distances(x: Banded, queries: Ints, y: Banded, candidates: Ints) -> Floats:
    """The root mean square difference along the cheapest path: queries × candidates.

    Of paths that cost the same, the shortest counts, whichever series comes first.
    """
    scratch = scratch_for(x, queries, y, candidates)
    means = np.empty((len(queries), len(candidates)))
    _warp_and_count(x, queries, y, candidates, scratch, empty_vectors(len(scratch.row)), means)
    return np.sqrt(means, out=means)


@kernel(_nrt=False)
def _warp_and_count(
    x: Banded,
    queries: Ints,
    y: Banded,
    candidates: Ints,
    scratch: Scratch,
    steps: Floats,
    means: Floats,
) -> None:
    """Sweep a row at a time. Vector j of `steps` is the length of the path into column j."""
    row, width, endless = scratch.row, x.variables, splat(np.inf)
    for first in range(0, len(candidates), LANES):
        lanes = candidates[first : first + LANES]
        m = gather(y, lanes, scratch.tile)
        for q in range(len(queries)):
            n, start = x.lengths[queries[q]], x.starts[queries[q]]
            band = build_fence(n, x.radii[queries[q]], y, lanes, scratch)
            for j in range(m):
                store(row, j, endless)
                store(steps, j, endless)
            for i in range(n):
                begin, left, left_steps = max(i + band.low, 0), endless, endless
                corner = corner_steps = splat(0.0 if i == 0 else np.inf)
                if begin > 0:
                    corner, corner_steps = load(row, begin - 1), load(steps, begin - 1)
                for j in range(begin, min(i + band.high + 1, m)):
                    cost = load(scratch.fence, scratch.diagonal + j - i)
                    for v in range(width):
                        step = broadcast(x.values, (start + i) * width + v)
                        gap = step - load(scratch.tile, j * width + v)
                        cost = cost + gap * gap
                    above, above_steps = load(row, j), load(steps, j)
                    least = cheapest(corner, above, left)
                    left_steps = splat(1.0) + cheapest(
                        if_equal(corner, least, corner_steps, endless),
                        if_equal(above, least, above_steps, endless),
                        if_equal(left, least, left_steps, endless),
                    )
                    left, corner, corner_steps = cost + least, above, above_steps
                    store(row, j, left)
                    store(steps, j, left_steps)
            for lane in range(len(lanes)):
                last = y.lengths[lanes[lane]] - 1
                means[q, first + lane] = row[last, lane] / steps[last, lane]
