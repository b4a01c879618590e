import subprocess
import sys

import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn.metrics import silhouette_samples

from finmine import InputError
from finmine.cluster import group_by_returns, group_by_shape
from tests.cluster.planted import one_factor_returns, sector_returns

both_views = pytest.mark.parametrize("group", [group_by_returns, group_by_shape])


@both_views
@pytest.mark.parametrize(("size", "k"), [(3, None), (15, None), (15, 7)])
def test_the_order_of_the_rows_changes_nothing(group, size, k):
    data, _ = sector_returns([size] * 4, days=100)
    order = np.random.default_rng(0).permutation(len(data))
    first, second = group(data, k=k), group(data[order], k=k)
    np.testing.assert_array_equal(first.labels[order], second.labels)
    np.testing.assert_array_equal(first.silhouettes[order], second.silhouettes)
    np.testing.assert_array_equal(first.distances[np.ix_(order, order)], second.distances)
    np.testing.assert_array_equal(first.typical, order[second.typical])


@both_views
def test_silhouettes_typical_members_and_tree_fit_the_labels(group):
    grouping = group(one_factor_returns(30, 90), k=3)
    labels, distances = grouping.labels, grouping.distances
    expected = silhouette_samples(distances, labels, metric="precomputed")
    np.testing.assert_allclose(grouping.silhouettes, expected, atol=1e-12)
    for label, typical in enumerate(grouping.typical):
        totals = distances[:, labels == label].sum(axis=1)
        assert labels[typical] == label
        assert totals[typical] == pytest.approx(totals[labels == label].min())
    assert hierarchy.is_valid_linkage(grouping.tree)
    assert np.count_nonzero(np.diff(labels[hierarchy.leaves_list(grouping.tree)])) == 2


@both_views
@pytest.mark.parametrize(
    ("data", "k", "message"),
    [
        ([[1, 2, 3]], None, "at least two"),
        ([], None, "no series"),
        ([1, 2, 3], None, "put it in a list"),
        ([["a", "b"], ["c", "d"]], None, "other than real numbers"),
        ([[1, 2, 3], [1, np.inf, 3]], None, "infinite"),
        ([[1, 2, 3], [3, 2, 1]], 3, "from 1 to 2"),
        ([[1, 2, 3], [3, 2, 1]], 0, "from 1 to 2"),
    ],
)
def test_bad_input_is_refused_with_its_cause(group, data, k, message):
    with pytest.raises(InputError, match=message):
        group(data, k=k)


@both_views
@pytest.mark.parametrize("row", [np.ones(30), np.arange(30.0) % 7, np.ones(1)])
@pytest.mark.parametrize("count", [6, 50])
@pytest.mark.filterwarnings("error")
def test_identical_series_have_no_groups(group, row, count):
    grouping = group(np.tile(row, (count, 1)))
    assert not grouping.has_groups
    assert np.isfinite(grouping.silhouettes).all()


def test_the_default_views_do_not_import_scikit_learn():
    script = (
        "import sys, numpy as np; from finmine import cluster;"
        "x = np.random.default_rng(0).normal(size=(50, 40));"
        "cluster.group_by_returns(x, k=3); cluster.group_by_shape(x);"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
