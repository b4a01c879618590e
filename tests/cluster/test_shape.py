import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from finmine.cluster import group_by_shape, nearest_group
from tests.cluster.planted import shaped_series


@pytest.mark.parametrize("sizes", [(5, 5), (4, 3, 3), (20, 15, 10, 5), (12,) * 7])
def test_planted_shapes_are_found_with_no_k(sizes):
    series, groups = shaped_series(sizes)
    grouping = group_by_shape(series)
    assert grouping.has_groups
    assert adjusted_rand_score(groups, grouping.labels) == 1


@pytest.mark.parametrize(("count", "days"), [(2, 50), (3, 50), (10, 250), (40, 30), (200, 300)])
@pytest.mark.parametrize("seed", range(3))
def test_independent_walks_are_sorted_but_have_no_real_groups(count, days, seed):
    walks = np.random.default_rng(seed).normal(size=(count, days)).cumsum(axis=1)
    grouping = group_by_shape(walks)
    assert not grouping.has_groups
    assert 2 <= grouping.k <= 10
    assert "no more cleanly" in grouping.why_k


def test_a_newcomer_is_matched_with_the_same_days_of_the_members():
    series, groups = shaped_series([9, 8, 7, 6])
    late = np.array([0, 9, 17, 24])
    newcomers = series[late]
    newcomers[:, :60] = np.nan  # what is left of the third wave is the whole of the first
    grouping = group_by_shape(np.delete(series, late, axis=0))
    assert nearest_group(newcomers, grouping).tolist() == groups[late].tolist()
