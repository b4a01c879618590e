import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.spatial.distance import cdist
from sklearn import cluster as peer
from sklearn.exceptions import ConvergenceWarning

from finmine import InputError
from finmine.cluster import AffinityPropagation, DampingSchedule, affinity_propagation
from tests.cluster.planted import blobs


def similarities_of(points):
    return -cdist(points, points, "sqeuclidean")


@pytest.mark.parametrize("damping", [0.6, 0.9])
@pytest.mark.parametrize("preference", [None, -60, np.linspace(-200, -50, 151)])
@pytest.mark.parametrize("skew", [0, 3])
def test_labels_exemplars_and_rounds_equal_scikit_learns(damping, preference, skew):
    similarities = similarities_of(blobs(151, spread=2)[0])
    similarities -= skew * np.random.default_rng(0).random(similarities.shape)
    settings = {"damping": damping, "preference": preference}
    expected = peer.AffinityPropagation(affinity="precomputed", **settings).fit(similarities)
    found = AffinityPropagation(metric="precomputed", **settings).fit(similarities)
    assert found.labels_.tolist() == expected.labels_.tolist()
    assert found.cluster_centers_indices_.tolist() == expected.cluster_centers_indices_.tolist()
    assert found.n_iter_ == expected.n_iter_


@pytest.mark.parametrize("seed", [0, 2, 10])
def test_slow_first_rounds_are_not_taken_for_convergence(seed):
    walks = np.random.default_rng(seed).normal(size=(60, 40)).cumsum(axis=1)
    expected = peer.AffinityPropagation(damping=0.5, random_state=0).fit(walks).labels_.max()
    assert AffinityPropagation().fit(walks).labels_.max() == pytest.approx(expected, abs=2)


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 2)), min_size=1, max_size=12), st.data()
)
def test_the_search_gives_exactly_k_groups_despite_ties(points, data):
    k = data.draw(st.integers(1, len(points)))
    found = affinity_propagation(similarities_of(points), k=k)
    assert found.labels[found.exemplars].tolist() == list(range(k))


@pytest.mark.parametrize("k", [2, 5, 8])
def test_the_preference_that_was_found_gives_k_groups_in_scikit_learn(k):
    similarities = similarities_of(blobs(120)[0])
    found = affinity_propagation(similarities, k=k)
    exemplars, _ = peer.affinity_propagation(
        similarities, preference=found.preference, damping=found.damping
    )
    assert found.converged
    assert exemplars.tolist() == found.exemplars.tolist()


def test_oscillation_is_cured_by_more_damping():
    points, groups = blobs(150, centres=3, spread=8)
    similarities = similarities_of(points)
    with pytest.warns(ConvergenceWarning):
        peer.affinity_propagation(similarities, preference=-3000, damping=0.5, random_state=0)
    found = affinity_propagation(similarities, preference=-3000, schedule=DampingSchedule(0.5))
    assert found.converged
    assert found.damping > 0.5
    assert len({*zip(groups, found.labels, strict=True)}) == len(found.exemplars) == 3


def test_messages_that_never_settle_still_give_sound_groups():
    points, groups = blobs(60, centres=3, spread=8)
    found = affinity_propagation(similarities_of(points), schedule=DampingSchedule(max_iter=1))
    assert not found.converged
    assert len({*zip(groups, found.labels, strict=True)}) == len(found.exemplars) == 3


@pytest.mark.parametrize(
    "settings",
    [{"damping": 1}, {"max_iter": 0}, {"preference": [1, 2]}, {"n_clusters": 0}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError):
        AffinityPropagation(**settings).fit(np.eye(4))
