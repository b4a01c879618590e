"""Clustering.

Affinity propagation runs on the same precomputed similarities of generated points, and the note
says whether the labels are scikit-learn's. DTW k-means is the mean of five single starts of at most
five iterations, on generated random walks, with our time scaled to the peer's iterations. Its note
gives our inertia over the peer's, both measured by the same DTW. aeon gets fewer series, as it is
slower. The views run from arrays to groups, with their test against chance.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from aeon.clustering import TimeSeriesKMeans as AeonKMeans
from sklearn import cluster as sklearn_cluster
from tslearn.clustering import TimeSeriesKMeans as TslearnKMeans

from benchmarks import ALL_THREADS, Row, best_time
from finmine._core.arrays import Floats
from finmine.cluster import AffinityPropagation, View, group, kmeans
from finmine.datasets import make_market
from finmine.distance import pairwise
from finmine.prices import log_returns, z_normalize

_K, _ITERATIONS, _STARTS = 5, 5, 5


def rows() -> Iterator[Row]:
    for count in (500, 2000):
        for damping in (0.9, 0.5):
            yield _affinity(count, damping)
    yield _dtw_kmeans("tslearn", _tslearn, 200, 128, 12)
    yield _dtw_kmeans("tslearn", _tslearn, 100, 128, None)
    yield _dtw_kmeans("aeon", _aeon, 60, 96, 9)
    yield from _views()


def _affinity(count: int, damping: float) -> Row:
    rng = np.random.default_rng(0)
    points = 3 * rng.normal(size=(10, 8))[np.arange(count) % 10] + rng.normal(size=(count, 8))
    similarities = -pairwise(points, metric="sqeuclidean")
    ours = AffinityPropagation(metric="precomputed", damping=damping)
    peer = sklearn_cluster.AffinityPropagation(
        affinity="precomputed", damping=damping, random_state=0
    )
    seconds = best_time(partial(ours.fit, similarities))
    peer_seconds = best_time(partial(peer.fit, similarities), repeats=2)
    note = "same labels" if np.array_equal(ours.labels_, peer.labels_) else "other labels"
    work = f"Affinity propagation, n = {count:,}, damping {damping}"
    return Row(work, 1, seconds, "scikit-learn", peer_seconds, note)


def _dtw_kmeans(
    name: str,
    make_peer: Callable[[int | None, int], Any],
    count: int,
    length: int,
    radius: int | None,
) -> Row:
    walks = z_normalize(np.random.default_rng(0).normal(size=(count, length)).cumsum(axis=1))
    ours = partial(kmeans, walks, _K, metric="dtw", window=radius, restarts=1, max_iter=_ITERATIONS)
    make_peer(radius, length).fit(walks[:12, :16].copy())  # compiles
    runs = []
    for seed in range(_STARTS):
        found, peer = ours(seed=seed), make_peer(radius, length).set_params(random_state=seed)
        peer_seconds = best_time(partial(peer.fit, walks), repeats=1)
        seconds = best_time(partial(ours, seed=seed)) * peer.n_iter_ / found.iterations
        peer_inertia = _inertia(walks, peer.cluster_centers_.reshape(_K, -1), radius)
        runs.append((seconds, peer_seconds, found.inertia, peer_inertia))
    seconds, peer_seconds, inertia, peer_inertia = np.mean(runs, axis=0).tolist()
    note = f"inertia × {inertia / peer_inertia:.2f}"
    band = "no band" if radius is None else f"radius {radius}"
    work = f"DTW k-means, {count} × {length}, {band}"
    return Row(work, 1, seconds, name, peer_seconds, note)


def _tslearn(radius: int | None, length: int) -> Any:
    band = radius and {"global_constraint": "sakoe_chiba", "sakoe_chiba_radius": radius}
    return TslearnKMeans(_K, metric="dtw", metric_params=band, max_iter=_ITERATIONS, random_state=0)


def _aeon(radius: int | None, length: int) -> Any:
    band = radius and {"window": radius / length}
    return AeonKMeans(
        _K, distance="dtw", distance_params=band, n_init=1, max_iter=_ITERATIONS, random_state=0
    )


def _inertia(series: Floats, centres: Floats, radius: int | None) -> float:
    return float(
        np.square(pairwise(series, centres, metric="dtw", window=radius).min(axis=1)).sum()
    )


def _views() -> Iterator[Row]:
    prices = make_market(500, 420, 10, faults=False).prices
    bars = [prices.open, prices.high, prices.low, prices.close, prices.volume]
    inputs = {
        "returns": log_returns(prices.close),
        "shape": prices.close,
        "bars": np.stack([*bars, prices.close * prices.volume], axis=-1),
    }
    for by, data in inputs.items():
        seconds = best_time(partial(group, data, View(by)), ALL_THREADS)
        yield Row(f"The {by} view, 500 stocks × 420 days", ALL_THREADS, seconds)
