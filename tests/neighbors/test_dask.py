import numpy as np
import pytest
from numpy.testing import assert_array_equal

from finmine._core.parallel import workers
from finmine.distance import pairwise
from finmine.neighbors import Search

distributed = pytest.importorskip("distributed")


def test_a_cluster_does_the_work_and_gives_the_same_bits():
    X = np.random.default_rng(0).normal(size=(600, 20))

    def answers():
        for metric in ("dtw", "mahalanobis", "jaccard"):
            yield pairwise(X, metric=metric)
            yield Search(X, metric=metric).nearest_others(3)

    expected = list(answers())
    options = {"n_workers": 1, "processes": False, "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, workers(1, cluster.scheduler_address):
        for found, local in zip(answers(), expected, strict=True):
            assert_array_equal(found, local)
        assert cluster.scheduler.n_tasks > 6 * 2
