"""Weight of evidence and information value."""

import numpy as np

from finmine._core.arrays import Floats


def weight_of_evidence(counts: Floats, totals: Floats) -> Floats:
    """ln(share of all goods / share of all bads), for counts whose last axis is (goods, bads).

    A bin that lacks one class borrows a row, divided between the classes as all rows are. Its
    weight is then finite, and an empty bin weighs 0.

    >>> counts = np.array([[1344, 957], [0, 0], [4, 0]])
    >>> weight_of_evidence(counts, np.array([10_000, 10_000])).round(2).tolist()
    [0.34, 0.0, 2.2]
    """
    goods, bads = counts[..., 0], counts[..., 1]
    borrowed = (np.minimum(goods, bads) <= 0) / totals.sum()
    good_share = np.maximum(goods, 0) / totals[0] + borrowed
    return np.log(good_share / (np.maximum(bads, 0) / totals[1] + borrowed))


def information(counts: Floats, totals: Floats, evidence: Floats) -> Floats:
    """Each bin's part of the information value: (good share - bad share) × weight of evidence."""
    return (counts[..., 0] / totals[0] - counts[..., 1] / totals[1]) * evidence
