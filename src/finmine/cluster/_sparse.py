"""Grouping a whole exchange by returns, with each stock's nearest neighbours and no matrix."""

from dataclasses import replace

import numpy as np

from finmine._core.arrays import Ints
from finmine.cluster._budget import drawn, sample_size
from finmine.cluster._chance import returns_have_groups
from finmine.cluster._fitted import FittedView
from finmine.cluster._methods import CORRELATIONS
from finmine.cluster._partition import Partition, partition
from finmine.cluster._rows import Rows
from finmine.cluster._sample import Sample, distances_within
from finmine.cluster._view import View

_FEWEST_FROM_A_GROUP = 5


def suits_sparse_graph(view: View) -> bool:
    """Whether no step of a resolved view needs more than each stock's nearest neighbours."""
    return (
        (view.by, view.method) == ("returns", "spectral")
        and view.metric in CORRELATIONS
        and view.k_rule in {None, "eigenvalues"}
        and view.outliers in {"none", "no-group"}
    )


def from_sparse_graph(series: Rows, order: Ints, view: View) -> tuple[Sample, Partition]:
    """A sample with its distances, and the partition of all the series, taken in `order`."""
    data, rng = series[order], np.random.default_rng(view.seed)
    has_groups = returns_have_groups(data[drawn(data, view)], rng)
    whole = Sample(order, data, *FittedView.fit_transform(view, data), None, has_groups)
    return with_sample(whole, partition(whole, view), view)


def with_sample(whole: Sample, found: Partition, view: View) -> tuple[Sample, Partition]:
    """Draw a sample that holds some of every group, and measure it."""
    shuffled = np.random.default_rng(view.seed).permutation(len(whole))
    items = _from_every_group(shuffled, found.labels, sample_size(whole.data, view))
    sample = whole.take(np.sort(items))
    matrix = distances_within(sample.features, sample.fitted)
    return replace(sample, matrix=matrix), replace(found, kept=np.arange(len(sample)), tree=None)


def _from_every_group(shuffled: Ints, labels: Ints, size: int) -> Ints:
    """The first `size` of the shuffled items, once a few of each group have moved to the front."""
    turns = np.full(len(labels), _FEWEST_FROM_A_GROUP)
    for group in range(labels.max() + 1):
        firsts = np.flatnonzero(labels[shuffled] == group)[:_FEWEST_FROM_A_GROUP]
        turns[firsts] = np.arange(len(firsts))
    return shuffled[turns.argsort(kind="stable")[: max(size, labels.max() + 1)]]
