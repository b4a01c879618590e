"""Rules for series.

Each learner has its default settings. The UCR rows add up the fits on the training parts of seven
sets, and their notes give the mean accuracy on the test parts and the most rules or leaves in any.
The peers get the raw values. wittgenstein's RIPPER takes two classes, so it runs on the four sets
that have two. The large collections are generated, and scored on 2,000 more series.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier
from wittgenstein import RIPPER

from benchmarks import ALL_THREADS, Row, best_time, time_command
from benchmarks.ucr import ucr_sets
from finmine.datasets import make_patterns
from finmine.envelopes import EnvelopeClassifier

_Parts = tuple[tuple[Any, Any], tuple[Any, Any]]
_Learner = Callable[[Any, Any], tuple[Callable[[Any], Any], int]]


def rows() -> Iterator[Row]:
    _ours(*make_patterns(20, 20))  # compiles
    if sets := [(data.train, data.test) for data in ucr_sets("series")]:
        yield _compared("Seven UCR sets", sets, "scikit-learn's tree", _tree)
        pairs = [parts for parts in sets if len(np.unique(parts[0][1])) == 2]
        yield _compared("The four with two classes", pairs, "wittgenstein", _ripper)
    X, y = make_patterns(12_000, 256)
    rng = np.random.default_rng(0)
    noisy = np.where(rng.random(len(y)) < 0.25, rng.permutation(y), y)
    for remark, labels in (("", y), (", a quarter of the labels random", noisy)):
        parts = (X[:10_000], labels[:10_000]), (X[10_000:], y[10_000:])
        yield _compared(f"10,000 series of 256{remark}", [parts], "scikit-learn's tree", _tree)
    with tempfile.TemporaryDirectory() as out:
        cost = time_command("finmine", "demo", "rules", "--out", out)
    yield Row("finmine demo rules", ALL_THREADS, cost.seconds, note=f"{cost.megabytes:.0f} MB")


def _compared(work: str, sets: list[_Parts], peer_name: str, peer: _Learner) -> Row:
    (seconds, ours), (peer_seconds, theirs) = (_measured(each, sets) for each in (_ours, peer))
    return Row(work, 1, seconds, peer_name, peer_seconds, f"{ours}, against {theirs}")


def _measured(learner: _Learner, sets: list[_Parts]) -> tuple[float, str]:
    fitted: list[tuple[Callable[[Any], Any], int]] = []
    seconds = best_time(lambda: fitted.extend(learner(*train) for train, _ in sets), repeats=1)
    pairs = zip(fitted, sets, strict=True)
    accuracy = np.mean([np.mean(predict(X) == y) for (predict, _), (_, (X, y)) in pairs])
    return seconds, f"{accuracy:.1%} with {max(size for _, size in fitted):,} rules"


def _ours(X: Any, y: Any) -> tuple[Callable[[Any], Any], int]:
    model = EnvelopeClassifier().fit(X, y)
    return model.predict, len(model.rules_)


def _tree(X: Any, y: Any) -> tuple[Callable[[Any], Any], int]:
    model = DecisionTreeClassifier(random_state=0).fit(X, y)
    return model.predict, int(model.get_n_leaves())


def _ripper(X: Any, y: Any) -> tuple[Callable[[Any], Any], int]:
    frame, model = (
        partial(pd.DataFrame, columns=[f"t{at}" for at in range(X.shape[1])]),
        RIPPER(random_state=0),
    )
    model.fit(frame(X), y == y.max())
    return lambda new: np.where(model.predict(frame(new)), y.max(), y.min()), len(model.ruleset_)
