"""Estimates of how a leaf will do on new rows, and the pruning that they guide."""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import TypeAlias

from finmine.tree._grow import Node, TreeGrower

Estimate: TypeAlias = Callable[[list[float]], float]
"""From a leaf's class counts, its expected cost on as many new rows."""


def pessimistic(penalty: float) -> Estimate:
    """The training errors, plus a penalty for the leaf.

    >>> pessimistic(0.5)([6, 3])
    3.5
    """
    return lambda counts: sum(counts) - max(counts) + penalty


def upper_bound(confidence: float) -> Estimate:
    """The errors at the top of Wilson's two-sided interval for their rate.

    >>> round(upper_bound(0.95)([6, 3]), 2)
    5.81
    """
    z = NormalDist().inv_cdf((1 + confidence) / 2)

    def errors(counts: list[float]) -> float:
        n = sum(counts)
        e = 1 - max(counts) / n
        reach = z * math.sqrt(e * (1 - e) / n + z * z / (4 * n * n))
        return n * (e + z * z / (2 * n) + reach) / (1 + z * z / n)

    return errors


def likelihood(n_rows: float) -> Estimate:
    """The log loss, plus Schwarz's price for each probability that the leaf states.

    Unlike a count of errors, it rewards a split that only tells low risk from lower.
    """
    price = math.log(n_rows) / 2

    def loss(counts: list[float]) -> float:
        n = sum(counts)
        return price * (len(counts) - 1) + sum(c * math.log(n / c) for c in counts if c > 0)

    return loss


def cost(node: Node, estimate: Estimate) -> float:
    """The sum of the estimates of the leaves under a node."""
    if not node.children:
        return estimate(node.counts.tolist())
    return sum(cost(child, estimate) for child in node.children)


def pruned(node: Node, estimate: Estimate, grower: TreeGrower, raising: bool) -> Node:
    """From the bottom up, put a leaf, or the most used branch, for a subtree that is no better."""
    if not node.children:
        return node
    node.children = [pruned(child, estimate, grower, raising) for child in node.children]
    rivals = [node.as_leaf(), node]
    busiest = max(node.children, key=lambda child: sum(child.counts.tolist()))
    if raising and busiest.children:
        rivals.insert(1, _raised(busiest, node.as_leaf(), grower))
    best = min(rivals, key=lambda rival: round(cost(rival, estimate), 9))
    return best if best is node else pruned(best, estimate, grower, raising)


def _raised(subtree: Node, leaf: Node, grower: TreeGrower) -> Node:
    """The splits of `subtree`, applied to the rows of `leaf`."""
    if not subtree.children:
        return leaf
    node = grower.divide(leaf, subtree.column, subtree.branches)
    pairs = zip(subtree.children, node.children, strict=True)
    node.children = [_raised(old, new, grower) for old, new in pairs]
    return node
