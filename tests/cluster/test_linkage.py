import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import adjusted_rand_score

from finmine import InputError
from finmine.cluster import LINKAGES, cophenetic_correlation, cut, inconsistency, linkage
from tests.cluster.planted import blobs


@pytest.mark.parametrize("method", LINKAGES)
def test_trees_and_their_checks_equal_scipys(method):
    points, _ = blobs(40)
    distances, expected = cdist(points, points), hierarchy.linkage(points, method)
    tree = linkage(distances, method)
    np.testing.assert_allclose(tree, expected)
    np.testing.assert_allclose(inconsistency(tree), hierarchy.inconsistent(expected)[:, 3])
    faithfulness = hierarchy.cophenet(expected, pdist(points))[0]
    assert cophenetic_correlation(tree, distances) == pytest.approx(faithfulness)
    at_height = hierarchy.fcluster(expected, 2.5, "distance")
    assert adjusted_rand_score(at_height, cut(tree, height=2.5)) == 1


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2, max_size=14),
    st.sampled_from(LINKAGES),
)
def test_a_cut_gives_exactly_k_groups_despite_ties_and_inversions(points, method):
    tree, n = linkage(cdist(points, points), method), len(points)
    groups = {item: {item} for item in range(n)}
    for merge, (left, right, _, _) in enumerate(tree):
        groups[n + merge] = groups.pop(int(left)) | groups.pop(int(right))
        labels = cut(tree, len(groups))
        found = {frozenset(np.flatnonzero(labels == group)) for group in range(len(groups))}
        assert found == set(map(frozenset, groups.values()))


@pytest.mark.parametrize("where", [{}, {"k": 2, "height": 1}, {"k": 4}, {"height": -1}])
def test_a_cut_that_cannot_be_made_is_refused(where):
    with pytest.raises(InputError):
        cut(linkage(1 - np.eye(3)), **where)
