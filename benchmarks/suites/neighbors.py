"""Nearest neighbours.

For DTW the series are generated random walks, z-normalised. The peer is the fastest of
dtaidistance's search with lower bounds, its plain matrix, aeon and tslearn. It is timed on a few
queries, as the note says, and scaled. Tables are standardised, with gaps filled by the median, and
scikit-learn picks its own algorithm. Its prediction is timed on some of the queries, and scaled.
"""

from collections.abc import Callable, Iterator
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
from aeon.classification.distance_based import KNeighborsTimeSeriesClassifier
from dtaidistance import dtw
from dtaidistance.subsequence.dtw import subsequence_search
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import scale
from tslearn.metrics import cdist_dtw

from benchmarks import ALL_THREADS, Row, best_time, public_data, time_command
from finmine import read_table
from finmine._core.arrays import Floats, Ints
from finmine.distance import pairwise
from finmine.neighbors import KNNClassifier, Search
from finmine.prices import z_normalize

_TABLES = {
    "credit/taiwan_default.csv.gz": "default.payment.next.month",
    "credit/give_me_some_credit.csv.gz": "SeriousDlqin2yrs",
}
_PEER_SERIES, _PEER_ROWS = 4, 3000


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for length in (128, 256):
        walks = z_normalize(rng.normal(size=(6000, length)).cumsum(axis=1))
        yield _dtw_search(walks[:1000], walks[1000:])
    for count, columns in ((30_000, 50), (150_000, 10), (150_000, 3)):
        X = rng.normal(size=(count, columns))
        yield _prediction("generated", X, (X[:, 0] > rng.normal(size=count)).astype(int))
    X = rng.normal(size=(10_000, 20))
    yield _choice_of_k(X, (X[:, 0] > rng.normal(size=len(X))).astype(int))
    for name, target in _TABLES.items():
        if (path := public_data(name)) is not None:
            table = read_table(path)[:, 1:]  # the first column numbers the rows
            X = scale(SimpleImputer(strategy="median").fit_transform(table.drop(target).to_numpy()))
            yield _prediction(path.name, X, table[target].to_numpy())
            with TemporaryDirectory() as out:
                cost = time_command("finmine", "knn", path, "--target", target, "--out", out)
            note = f"{cost.megabytes:,.0f} MB"
            yield Row(f"finmine knn {path.name}", ALL_THREADS, cost.seconds, note=note)


def _dtw_search(queries: Floats, members: Floats) -> Row:
    def ours() -> Ints:
        return Search(members, metric="dtw", window=0.1).nearest(queries).indices[:, 0]

    peers = _dtw_peers(members, members.shape[1] // 10)
    trials = {
        name: best_time(partial(peer, queries[:1]), repeats=2) for name, peer in peers.items()
    }
    fastest = min(trials, key=trials.__getitem__)
    theirs = best_time(partial(peers[fastest], queries[:_PEER_SERIES]), repeats=2)
    same = (ours() == pairwise(queries, members, metric="dtw", window=0.1).argmin(axis=1)).sum()
    work = f"1-NN DTW, {len(queries):,} × {len(members):,} of length {members.shape[1]}, 10% band"
    note = f"from {_PEER_SERIES} queries; {same:,} neighbours equal brute force's"
    return Row(work, 1, best_time(ours), fastest, theirs * len(queries) / _PEER_SERIES, note)


def _dtw_peers(members: Floats, radius: int) -> dict[str, Callable[[Floats], object]]:
    def search(queries: Floats) -> object:
        options = {"dists_options": {"window": radius + 1}, "use_c": True, "use_lb": True}
        return [subsequence_search(query, members, **options).kbest_matches(1) for query in queries]

    def matrix(queries: Floats) -> object:
        both = np.vstack([queries, members])
        block = ((0, len(queries)), (len(queries), len(both)))
        options = {"compact": True, "parallel": False, "use_pruning": False}
        return dtw.distance_matrix_fast(both, window=radius + 1, block=block, **options)

    aeon = KNeighborsTimeSeriesClassifier(distance="dtw", distance_params={"window": 0.1})
    return {
        "dtaidistance, lower bounds": search,
        "dtaidistance": matrix,
        "aeon": aeon.fit(members, np.arange(len(members)) % 2).predict,
        "tslearn": partial(cdist_dtw, dataset2=members, sakoe_chiba_radius=radius),
    }


def _prediction(name: str, X: Floats, y: Ints) -> Row:
    queries, train = X[::5], np.arange(len(X)) % 5 > 0
    ours, theirs = (
        model.fit(X[train], y[train])
        for model in (KNNClassifier(5, scale="none"), KNeighborsClassifier(5))
    )
    sample = queries[:_PEER_ROWS]
    agree = (ours.predict(sample) == theirs.predict(sample)).mean()
    peer = best_time(partial(theirs.predict, sample), repeats=2) * len(queries) / len(sample)
    work = f"5-NN Euclidean, a fifth of {len(X):,} × {X.shape[1]} from the rest, {name}"
    note = f"from {len(sample):,} queries; {agree:.1%} agree"
    return Row(work, 1, best_time(partial(ours.predict, queries)), "scikit-learn", peer, note)


def _choice_of_k(X: Floats, y: Ints) -> Row:
    choice = best_time(partial(KNNClassifier(scale="none").fit, X, y))
    work = f"Choice of k from 1 to 50, {len(X):,} × {X.shape[1]}"
    search = best_time(lambda: Search(X).nearest_others(50))
    theirs = best_time(lambda: NearestNeighbors(n_neighbors=50).fit(X).kneighbors())
    note = f"{choice / search:.2f} times our own search for 50; the peer does one search only"
    return Row(work, 1, choice, "scikit-learn", theirs, note)
