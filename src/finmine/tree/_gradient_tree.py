"""One tree of gradient boosting, grown leaf by leaf from histograms of the gradients.

The sums are kept as scaled integers. A node's histogram is then exactly its parent's less its
sibling's, so only the smaller child's rows are ever read, and a cell takes one vector addition.
"""

from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from finmine._core.arrays import Flags, Floats, Ints, Singles
from finmine._core.kernel import kernel
from finmine._tabular.histogram import MISSING_BIN, N_BINS, OTHER_BIN, BinnedTable, Bytes
from finmine.tree._forest import LEAF

Sums: TypeAlias = NDArray[np.int32]
"""Bins or rows × 4: the gradient, the hessian, the count, and a spare that fills the vector."""
Rows: TypeAlias = NDArray[np.uint32]

_GRADIENT, _HESSIAN, _COUNT = range(3)
_FULL_SCALE = 2.0**30  # what all rows add up to, which leaves room for their rounding
_LEAST_HESSIAN = 1e-3  # below this a leaf's Newton step is noise
_LARGEST_STEP = 10.0  # in log odds
# A category with fewer rows goes with the gaps. The others are ranked by a step that is shrunk
# as if by this much more hessian, or the smallest would always stand at the ends.
_CATEGORY_ROWS, _CATEGORY_SHRINKAGE = 10, 10.0


class Limits(NamedTuple):
    """What bounds a tree. `signs` is 1 or -1 for a column in which it may only rise or fall."""

    max_leaves: int
    max_depth: int
    min_leaf: int
    l2: float
    signs: Ints


class Workspace(NamedTuple):
    """A binned table by rows and by columns, and the memory that all its trees share.

    Column j has the bins `starts[j]` to `starts[j + 1]` of a histogram, as running totals.
    """

    codes: Bytes
    by_column: Bytes
    starts: Rows
    is_categorical: Flags
    histograms: Sums
    row_sums: Sums
    rows: Rows
    spare_rows: Rows
    ranked_sums: Sums
    ranked_bins: Ints
    ranked_steps: Floats
    gains: Singles

    @classmethod
    def of(cls, bins: BinnedTable, rows: Ints, is_categorical: Flags, max_leaves: int) -> Self:
        codes, starts = bins.codes[rows], np.r_[0, bins.used.cumsum()].astype(np.uint32)
        return cls(
            codes=codes,
            by_column=np.ascontiguousarray(codes.T),
            starts=starts,
            is_categorical=is_categorical,
            histograms=np.empty((max_leaves, starts[-1], 4), np.int32),
            row_sums=np.zeros((len(rows), 4), np.int32),
            rows=np.empty(len(rows), np.uint32),
            spare_rows=np.empty(len(rows), np.uint32),
            ranked_sums=np.zeros((N_BINS, 4), np.int32),
            ranked_bins=np.zeros(N_BINS, np.int64),
            ranked_steps=np.zeros(N_BINS),
            gains=np.empty(N_BINS, np.float32),
        )


NODE = np.dtype(
    [
        ("column", np.int64),  # or LEAF
        ("left", np.int64),  # the right child is the next node
        ("last_bin", np.int64),  # of the numbers that go left
        ("step", np.float64),  # of a leaf, in log odds
        # The rest serves only while the tree grows.
        ("start", np.int64),
        ("stop", np.int64),
        ("depth", np.int64),
        ("histogram", np.int64),
        ("low", np.float64),
        ("high", np.float64),
        ("best_column", np.int64),
        ("gain", np.float64),
        ("middle", np.float64),
    ],
    align=True,
)
Nodes: TypeAlias = NDArray[np.void]


class _StepRule(NamedTuple):
    """What turns integer sums into a step: their units, the penalty, and the node's bounds."""

    per_gradient: np.float32
    per_hessian: np.float32
    l2: np.float32
    low: np.float32
    high: np.float32


def _vector_addition(_: Any, totals: Any, place: Any, sums: Any, row: Any) -> Any:
    """`totals[place] += sums[row]`, as one instruction. Both arrays are C-contiguous `Sums`."""

    def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
        def pointer(operand: int) -> Any:
            array = context.make_array(call.args[operand])(context, builder, values[operand])
            index = context.cast(builder, values[operand + 1], call.args[operand + 1], types.intp)
            vectors = builder.bitcast(array.data, ir.VectorType(ir.IntType(32), 4).as_pointer())
            return builder.gep(vectors, [index])

        target, added = pointer(0), builder.load(pointer(2), align=4)
        builder.store(builder.add(builder.load(target, align=4), added), target, align=4)
        return context.get_dummy_value()

    return types.void(totals, place, sums, row), generate


_add_sums = intrinsic(_vector_addition)
_part = kernel(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


@kernel(_nrt=False, fastmath={"reassoc"})
def grow(
    space: Workspace,
    limits: Limits,
    gradients: Floats,
    hessians: Floats,
    allowed: Flags,
    nodes: Nodes,
    goes_left: Flags,
) -> int:
    """Fill in `nodes` and `goes_left` (nodes × bins), and return the count of nodes.

    A node may split on its `allowed` columns. A leaf's rows are left in `space.rows`, from its
    start to its stop.
    """
    size = weight = 1e-30
    for row in range(len(gradients)):
        size += abs(gradients[row])
        weight += hessians[row]
    gradient_scale, hessian_scale = _FULL_SCALE / size, _FULL_SCALE / weight
    for row in range(len(gradients)):
        space.row_sums[row, _GRADIENT] = np.rint(gradients[row] * gradient_scale)
        space.row_sums[row, _HESSIAN] = np.rint(hessians[row] * hessian_scale)
        space.row_sums[row, _COUNT] = 1
        space.rows[row] = row
    root = nodes[0]
    root["column"], root["start"], root["stop"] = LEAF, 0, len(gradients)
    root["depth"], root["histogram"] = 0, 0
    root["low"], root["high"] = -_LARGEST_STEP, _LARGEST_STEP
    _count(space, root)
    count, searched = 1, 0
    while count < 2 * limits.max_leaves - 1:
        for index in range(searched, count):
            node = nodes[index]
            rule = _StepRule(
                np.float32(1 / gradient_scale),
                np.float32(1 / hessian_scale),
                np.float32(limits.l2),
                np.float32(node["low"]),
                np.float32(node["high"]),
            )
            _find_split(space, limits, rule, allowed[index], node, goes_left[index])
        best, gain = 0, 0.0
        for index in range(count):
            if nodes[index]["column"] == LEAF and nodes[index]["gain"] > gain:
                best, gain = index, nodes[index]["gain"]
        if gain == 0:
            break
        _split(space, limits, nodes, best, goes_left[best], count)
        searched, count = count, count + 2
    for index in range(count):
        node = nodes[index]
        if node["column"] == LEAF:
            gradient, hessian = 0.0, limits.l2
            for row in space.rows[node["start"] : node["stop"]]:
                gradient += gradients[row]
                hessian += hessians[row]
            step = -gradient / max(hessian, _LEAST_HESSIAN)
            node["step"] = min(max(step, node["low"]), node["high"])
    return count


@_part
def _count(space: Workspace, node: Any) -> None:
    """Make a node's histogram from its rows."""
    totals, starts, sums = space.histograms[node["histogram"]], space.starts, space.row_sums
    for place in range(len(totals)):
        for field in range(4):
            totals[place, field] = 0
    codes, width = space.codes, len(space.is_categorical)
    for row in space.rows[node["start"] : node["stop"]]:
        for column in range(width):
            _add_sums(totals, starts[column] + codes[row, column], sums, row)
    for column in range(width):
        for place in range(starts[column] + 1, starts[column + 1]):
            _add_sums(totals, place, totals, place - 1)


@_part
def _split(
    space: Workspace, limits: Limits, nodes: Nodes, index: int, goes_left: Flags, first: int
) -> None:
    """Give a leaf its two children, at `first` and after it."""
    node, left, right = nodes[index], nodes[first], nodes[first + 1]
    node["column"], node["left"] = node["best_column"], first
    codes, rows = space.by_column[node["column"]], space.rows[node["start"] : node["stop"]]
    spare, n_left, n_right = space.spare_rows, np.uint64(0), np.uint64(0)
    for row in rows:  # written to both sides, as a branch would be mispredicted half the time
        is_left = goes_left[codes[row]]
        rows[n_left] = spare[n_right] = row
        n_left += np.uint64(is_left)
        n_right += np.uint64(not is_left)
    for i in range(n_right):
        rows[n_left + np.uint64(i)] = spare[i]
    for child in (left, right):
        child["column"], child["depth"] = LEAF, node["depth"] + 1
        child["start"], child["stop"] = node["start"], node["stop"]
        child["low"], child["high"] = node["low"], node["high"]
    left["stop"] = right["start"] = node["start"] + np.int64(n_left)
    if limits.signs[node["column"]] > 0:
        left["high"] = right["low"] = node["middle"]
    elif limits.signs[node["column"]] < 0:
        left["low"] = right["high"] = node["middle"]
    smaller, larger = (left, right) if n_left < n_right else (right, left)
    smaller["histogram"], larger["histogram"] = (first + 1) // 2, node["histogram"]
    _count(space, smaller)
    whole, part = space.histograms[larger["histogram"]], space.histograms[smaller["histogram"]]
    for place in range(len(whole)):
        for field in range(4):
            whole[place, field] -= part[place, field]


@_part
def _find_split(
    space: Workspace, limits: Limits, rule: _StepRule, allowed: Flags, node: Any, goes_left: Flags
) -> None:
    """Record a leaf's best split. Its gain is 0 if there is none."""
    node["gain"], size = 0.0, node["stop"] - node["start"]
    if node["depth"] >= limits.max_depth or size < 2 * limits.min_leaf:
        return
    histogram, gains = space.histograms[node["histogram"]], space.gains
    whole = histogram[space.starts[1] - 1]
    unsplit = _step_and_gain(whole[_GRADIENT], whole[_HESSIAN], rule)[1]
    best = unsplit * np.float32(1 + 1e-5)  # beyond the rounding of single precision
    for column in range(len(allowed)):
        if not allowed[column]:
            continue
        totals = histogram[space.starts[column] : space.starts[column + 1]]
        if space.is_categorical[column]:
            totals = space.ranked_sums[: _rank_categories(space, totals, rule)]
        has_gaps = totals[MISSING_BIN, _COUNT] > 0
        for gaps_right in range(1 + has_gaps):
            sign = limits.signs[column]
            gain = _score_cuts(totals, gaps_right, sign, limits.min_leaf, rule, gains)
            if gain <= best:
                continue
            best, cut = gain, 0
            while gains[cut] < gain:
                cut += 1
            node["best_column"], node["last_bin"], node["gain"] = column, cut, gain - unsplit
            below, above, _, n_left = _sides(totals, cut, gaps_right, rule)
            node["middle"] = min(max((below + above) / 2, node["low"]), node["high"])
            gaps_left = not gaps_right if has_gaps else 2 * n_left > size
            for place in range(N_BINS):
                goes_left[place] = gaps_left
            for place in range(1, len(totals)):
                bin_ = space.ranked_bins[place] if space.is_categorical[column] else place
                goes_left[bin_] = place <= cut


@_part
def _rank_categories(space: Workspace, totals: Sums, rule: _StepRule) -> int:
    """Order categories by their steps, so that they can be cut like numbers. Returns their count.

    The best split into two sets is among those cuts (Fisher 1958).
    """
    ranked, bins, steps, count = space.ranked_sums, space.ranked_bins, space.ranked_steps, 1
    for bin_ in range(OTHER_BIN + 1, len(totals)):
        if totals[bin_, _COUNT] - totals[bin_ - 1, _COUNT] >= _CATEGORY_ROWS:
            gradient = (totals[bin_, _GRADIENT] - totals[bin_ - 1, _GRADIENT]) * rule.per_gradient
            hessian = (totals[bin_, _HESSIAN] - totals[bin_ - 1, _HESSIAN]) * rule.per_hessian
            step, place = -gradient / (hessian + _CATEGORY_SHRINKAGE), count
            while place > 1 and steps[place - 1] > step:
                steps[place], bins[place] = steps[place - 1], bins[place - 1]
                place -= 1
            steps[place], bins[place], count = step, bin_, count + 1
    for field in range(3):
        left = totals[len(totals) - 1, field]
        for place in range(count - 1, 0, -1):
            ranked[place, field] = left
            left -= totals[bins[place], field] - totals[bins[place] - 1, field]
        ranked[MISSING_BIN, field] = left
    return count


@_part
def _score_cuts(
    totals: Sums, gaps_right: int, sign: int, min_leaf: int, rule: _StepRule, gains: Singles
) -> np.float32:
    """Fill in the gain of a cut after each bin, or 0 where it is barred. Returns the greatest."""
    least, most = np.int32(min_leaf), np.int32(totals[len(totals) - 1, _COUNT] - min_leaf)
    top = np.int32(0)
    for cut in range(len(totals) - 1):
        below, above, gain, n_left = _sides(totals, cut, gaps_right, rule)
        is_open = (n_left >= least) & (n_left <= most) & (np.float32(sign) * (above - below) >= 0)
        gain = gain if is_open else np.float32(0)
        gains[cut] = gain
        # Positive floats sort as their bits do, and a maximum of integers vectorises.
        top = max(top, np.float32(gain).view(np.int32))
    return np.int32(top).view(np.float32)


@kernel(inline="always")
def _sides(totals: Sums, cut: int, gaps_right: int, rule: _StepRule) -> tuple[Any, Any, Any, Any]:
    """The steps of a cut's two sides, its gain, and its count on the left."""
    last = np.uint64(len(totals) - 1)
    gradient = np.int32(totals[cut, _GRADIENT] - gaps_right * totals[MISSING_BIN, _GRADIENT])
    hessian = np.int32(totals[cut, _HESSIAN] - gaps_right * totals[MISSING_BIN, _HESSIAN])
    count = np.int32(totals[cut, _COUNT] - gaps_right * totals[MISSING_BIN, _COUNT])
    below, left_gain = _step_and_gain(gradient, hessian, rule)
    above, right_gain = _step_and_gain(
        np.int32(totals[last, _GRADIENT] - gradient),
        np.int32(totals[last, _HESSIAN] - hessian),
        rule,
    )
    return below, above, left_gain + right_gain, count


@kernel(forceinline=True)
def _step_and_gain(gradient_sum: Any, hessian_sum: Any, rule: _StepRule) -> tuple[Any, Any]:
    """A leaf's Newton step within its bounds, and twice the fall in the loss that it brings."""
    gradient = np.float32(gradient_sum) * rule.per_gradient
    hessian = max(np.float32(hessian_sum) * rule.per_hessian + rule.l2, np.float32(_LEAST_HESSIAN))
    step = min(max(-gradient / hessian, rule.low), rule.high)
    return step, -step * (gradient + gradient + hessian * step)


@kernel(_nrt=False)
def scale_odds(nodes: Nodes, rows: Rows, rate: float, odds: Floats) -> None:
    """Take the steps of the tree that was grown last, for its own rows."""
    for node in nodes:
        if node["column"] == LEAF:
            factor = np.exp(rate * node["step"])
            for row in rows[node["start"] : node["stop"]]:
                odds[row] *= factor


@kernel(_nrt=False)
def add_steps(nodes: Nodes, goes_left: Flags, codes: Bytes, rate: float, scores: Floats) -> None:
    """Take a tree's steps for rows that it did not grow on."""
    for row in range(len(codes)):
        index = 0
        while nodes[index]["column"] != LEAF:
            is_left = goes_left[index, codes[row, nodes[index]["column"]]]
            index = nodes[index]["left"] + 1 - is_left
        scores[row] += rate * nodes[index]["step"]
