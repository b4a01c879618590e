"""Grouping past the memory budget, beside the exact path and the planted groups."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_samples

from finmine import InputError
from finmine._core.parallel import workers
from finmine.cluster import View, group, max_exact_size, nearest_group, regroup
from finmine.cluster._spectral import graph_of_matrix, spectrum_of
from finmine.distance import pairwise
from finmine.prices import z_normalize
from tests.cluster.planted import one_factor_returns, sector_returns, shaped_series, traded_bars

SMALL = "10MB"
CASES = {
    "returns": lambda: sector_returns([200, 150, 150, 100, 6], days=150),
    "shape": lambda: shaped_series([200, 150, 150, 100], days=40, noise=0.3),
    "bars": lambda: traded_bars([120, 100, 80]),
}


def wandering(count, seed):
    """Random walks around eight others, which overlap a little."""
    rng = np.random.default_rng(seed)
    centres, groups = rng.normal(size=(8, 64)).cumsum(axis=1), rng.integers(8, size=count)
    return centres[groups] + 0.25 * rng.normal(size=(count, 64)).cumsum(axis=1), groups


def test_on_5000_series_the_sample_recovers_planted_groups_as_well_as_every_pair():
    series, planted = wandering(5000, seed=0)
    sampled, exact = (group(series, View("shape", memory=size)) for size in ("1GB", "2GB"))
    assert (sampled.approximation, exact.approximation) == ("sample", None)
    ours, best = (adjusted_rand_score(planted, found.labels) for found in (sampled, exact))
    assert ours >= best - 0.05 > 0.7


@pytest.mark.parametrize("by", CASES)
def test_every_view_finds_the_planted_groups_and_places_newcomers(by):
    data, planted = CASES[by]()
    found = group(data, View(by, memory=SMALL))
    assert found.approximation == ("sparse graph" if by == "returns" else "sample")
    assert found.has_groups
    assert adjusted_rand_score(planted, found.labels) > 0.95
    assert found.distances.shape == (len(found.sampled),) * 2
    assert len(found.sampled) <= max_exact_size(found.view)
    assert found.labels[found.typical].tolist() == list(range(found.k))
    assert np.array_equal(nearest_group(data[:600:40], found), found.labels[:600:40])


@pytest.mark.parametrize("by", CASES)
def test_neither_row_order_nor_threads_change_anything(by):
    data, view = CASES[by]()[0], View(by, memory=SMALL)
    order = np.random.default_rng(1).permutation(len(data))
    with workers(1):
        one = group(data, view)
    with workers(3):
        other = group(data[order], view)
    assert np.array_equal(one.labels[order], other.labels)
    assert np.array_equal(one.silhouettes[order], other.silhouettes)
    assert np.array_equal(one.sampled, np.sort(order[other.sampled]))


def test_the_sparse_graph_gives_the_groups_of_the_full_matrix():
    returns, _ = sector_returns([300, 200, 150, 100], days=120, seed=3)
    returns[:3] = one_factor_returns(3, 120)
    sparse, exact = group(returns, View(memory=SMALL)), group(returns, View())
    assert np.array_equal(sparse.labels, exact.labels)
    assert sparse.outliers == exact.outliers != {}


@pytest.mark.parametrize("method", [None, "kmeans"])
def test_a_market_of_one_factor_still_has_no_groups(method):
    found = group(one_factor_returns(500, 200), View(method=method, memory=SMALL))
    assert (found.k, found.has_groups, found.labels.max()) == (0, False, -1)


@pytest.mark.parametrize("parts", [1, 3])
def test_the_sparse_eigenvectors_span_what_the_dense_ones_do(parts):
    points = np.random.default_rng(0).normal(size=(700 + 50 * parts, 2))
    points[700:] += 50 * np.repeat(np.arange(parts), 50)[:, None]
    graph = graph_of_matrix(1 / (1 + pairwise(points, metric="euclidean")))
    weights = (graph + graph.T).toarray()
    expected = np.linalg.eigh(weights / np.sqrt(np.outer(*[weights.sum(axis=1)] * 2)))[1][:, -6:]
    ours = spectrum_of(graph, 6)
    assert np.allclose(ours @ ours.T, expected @ expected.T, atol=1e-8)


@pytest.mark.parametrize("metric", ["dtw", "euclidean"])
def test_estimated_silhouettes_are_close_to_the_true_ones(metric):
    series, _ = wandering(900, seed=1)
    found = group(series, View("shape", metric, k=8, outliers="none", memory="30MB"))
    distances = pairwise(z_normalize(series), metric=metric, window=0.1)
    true = silhouette_samples(distances, found.labels, metric="precomputed")
    assert np.abs(found.silhouettes - true).mean() < 0.03


def test_a_group_that_the_draw_misses_is_found_and_a_loner_is_an_outlier():
    series, planted = shaped_series([1500, 1500, 1500, 14], days=40, noise=0.2)
    series[0] = np.random.default_rng(0).normal(size=40)
    found = group(series, View("shape", k=4, memory=SMALL))
    assert adjusted_rand_score(planted[1:], found.labels[1:]) > 0.99
    assert np.array_equal(found.labels == 3, planted == 3)
    assert found.labels[0] == -1
    assert "times as far" in found.outliers[0]


@pytest.mark.parametrize("method", ["kmeans", "kmedians", "kmedoids", "spectral"])
@pytest.mark.parametrize("by", ["returns", "shape"])
def test_the_methods_that_the_refusal_leaves_go_on(by, method):
    data, planted = CASES[by]()
    found = group(data[:600], View(by, "euclidean", method, k=4, memory=SMALL))
    assert adjusted_rand_score(planted[:600], found.labels) > 0.95


def test_unequal_lengths_and_copies_of_a_few_series_are_grouped():
    series, planted = shaped_series([250, 200], days=40)
    ragged = [row[: 36 + number % 5] for number, row in enumerate(series)]
    for data in (ragged, np.repeat(series[[0, -1]], [250, 200], axis=0)):
        found = group(data, View("shape", k=2, memory=SMALL))
        assert adjusted_rand_score(planted, found.labels) > 0.98


@pytest.mark.parametrize(
    ("settings", "needed"),
    [({"method": "ward"}, "24MB"), ({"height": 3}, "24MB"), ({"method": "affinity"}, "93MB")],
)
def test_an_exact_method_by_name_is_refused_with_the_memory_that_lets_it_run(settings, needed):
    series, view = CASES["shape"]()[0], View("shape", memory=SMALL, max_k=4, **settings)
    with pytest.raises(InputError, match=rf"600 series needs {needed}.*kmedoids.*memory=.{needed}"):
        group(series, view)
    assert group(series, replace(view, memory=needed)).approximation is None


def test_what_a_sample_cannot_give_is_refused():
    series, view = CASES["shape"]()[0], View("shape", memory=SMALL)
    with pytest.raises(InputError, match="too few for 150 groups"):
        group(series, replace(view, k=150))
    with pytest.raises(InputError, match="only a sample"):
        regroup(group(series, view), view)


@pytest.mark.parametrize("by", ["returns", "shape"])
def test_memory_stays_far_below_one_full_matrix(by):
    data = (sector_returns if by == "returns" else shaped_series)([1500] * 4, days=40)[0]
    group(data[::12], View(by, memory=SMALL))  # imports and compiling do not count
    tracemalloc.start()
    try:
        with workers(2):
            group(data, View(by, memory=SMALL))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < len(data) ** 2  # a byte a pair, where a matrix takes eight
