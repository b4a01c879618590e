"""Where to cut a tally: at quantiles, where a Gini tree would, or by description length."""

import math

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.kernel import kernel
from finmine.binning._tally import Tally, roundest

TWENTIETHS = np.arange(1, 20) / 20


def quantile_edges(tally: Tally, shares: Floats) -> Ints:
    """The edge after the value at each quantile."""
    return np.minimum(_quantile_places(tally.below, shares) + 1, len(tally.values))


def round_edges(tally: Tally, least: float) -> Ints:
    """Both ends, and edges at round numbers near every twentieth of the rows.

    Each tail has two more, since a group of little over `least` rows often carries much of the
    risk. A value so common that it spans a quantile's whole leeway is cut off on both sides.
    """
    size = len(tally.values)
    if size < 2:
        return np.array([0, size])
    tail = min(max(least / tally.below[-1].sum(), 0.002), 0.3) * np.array([[1, 1.3], [2.2, 2.8]])
    leeways = np.concatenate([tail, TWENTIETHS[:, None] + [-0.008, 0.008], 1 - tail[:, ::-1]])
    edges = {0, size}
    for low, high in _quantile_places(tally.below, leeways.ravel()).reshape(-1, 2).tolist():
        if low == high:
            edges |= {low, low + 1}
        else:
            cut = roundest(float(tally.values[low]), float(tally.values[high]))
            edges.add(int(tally.values.searchsorted(cut)))
    return np.array(sorted(edges))


def gini_edges(tally: Tally, least: float, most: int) -> Ints:
    """The edges of a Gini tree, grown best first to `most` leaves of at least `least` rows."""
    return np.sort(_grow(tally.below, least, most, False))


def mdlp_edges(tally: Tally, least: float, most: int) -> Ints:
    """Cut where entropy is least, for as long as that shortens the description of the classes.

    The rule is Fayyad and Irani's (1993).
    """
    return np.sort(_grow(tally.below, least, most, True))


@kernel
def _quantile_places(below: Floats, shares: Floats) -> Ints:
    """Which value holds the row at each share."""
    last = len(below) - 1
    places = np.zeros(len(shares), np.int64)
    for index in range(len(shares)):
        rows = shares[index] * (below[last, 0] + below[last, 1])
        low, high = 0, last
        while high - low > 1:
            middle = (low + high) // 2
            if below[middle, 0] + below[middle, 1] < rows:
                low = middle
            else:
                high = middle
        places[index] = low
    return places


@kernel
def _grow(below: Floats, least: float, most: int, by_entropy: bool) -> Ints:
    """Split the leaf that gains most, again and again. Leaf i runs from edges[i] to ends[i]."""
    edges, ends = np.zeros(most + 1, np.int64), np.zeros(most, np.int64)
    splits, gains = np.zeros(most, np.int64), np.zeros(most)
    ends[0] = len(below) - 1
    leaves, chosen = 1, 0
    while leaves < most:
        for leaf in range(leaves):
            if leaf == chosen or leaf == leaves - 1:
                split, gain = _best_split(below, edges[leaf], ends[leaf], least, by_entropy)
                splits[leaf], gains[leaf] = split, gain
        for leaf in range(leaves):
            if gains[leaf] > gains[chosen]:
                chosen = leaf
        if gains[chosen] <= 0:
            break
        edges[leaves], ends[leaves], ends[chosen] = splits[chosen], ends[chosen], splits[chosen]
        leaves += 1
    edges[leaves] = len(below) - 1
    return edges[: leaves + 1]


@kernel
def _best_split(
    below: Floats, start: int, end: int, least: float, by_entropy: bool
) -> tuple[int, float]:
    """The best edge inside a leaf and its gain, which is 0 if no split is allowed."""
    goods, bads = below[end, 0] - below[start, 0], below[end, 1] - below[start, 1]
    rows, whole = goods + bads, _entropy(goods, bads)
    best, most = start, 0.0
    for edge in range(start + 1, end):
        good, bad = below[edge, 0] - below[start, 0], below[edge, 1] - below[start, 1]
        left = good + bad
        if left < least or rows - left < least:
            continue
        if by_entropy:
            gain = whole - _entropy(good, bad) - _entropy(goods - good, bads - bad)
        else:
            gain = (bad * rows - bads * left) ** 2 / (left * (rows - left) * rows)
        if gain > most:
            best, most = edge, gain
    if by_entropy and most > 0:
        good, bad = below[best, 0] - below[start, 0], below[best, 1] - below[start, 1]
        left, right = _entropy(good, bad), _entropy(goods - good, bads - bad)
        # A side with any entropy holds both classes, and the term of a pure side is 0.
        parts = left / (good + bad) + right / (rows - good - bad)
        cost = math.log2(max(rows - 1, 1.0)) + math.log2(7.0) - 2 * (whole / rows - parts)
        most = most if most > cost else 0.0
    return best, most


@kernel
def _entropy(goods: float, bads: float) -> float:
    """The bits that it takes to tell the class of every row."""
    if goods <= 0 or bads <= 0:
        return 0.0
    rows = goods + bads
    return goods * math.log2(rows / goods) + bads * math.log2(rows / bads)
