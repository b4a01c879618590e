"""The ensemble for series.

Each classifier has its default settings and one thread, and the time is for fitting and predicting.
The UCR rows add up several sets, and their notes give the mean accuracy on the test parts.
MultiRocket-Hydra needs PyTorch. It does all that MultiRocket does and more, so the ratio to it is
higher than the one here. The large collection is generated, and 2,000 more series are predicted.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier, MultiRocketClassifier
from threadpoolctl import threadpool_limits

from benchmarks import ALL_THREADS, Row, best_time, time_command
from benchmarks.ucr import UCRSet, ucr_sets
from finmine.datasets import make_patterns
from finmine.envelopes import ShapeEnsemble

_OURS = partial(ShapeEnsemble, n_jobs=1)
_LARGE = """
from finmine.datasets import make_patterns
from finmine.envelopes import ShapeEnsemble
X, y = make_patterns(12_000, 256)
ShapeEnsemble().fit(X[:10_000], y[:10_000]).predict(X[10_000:])
"""


def rows() -> Iterator[Row]:
    if sets := sorted(ucr_sets("ucr"), key=lambda data: data.train[0].size + data.test[0].size):
        yield _compared("Sixteen UCR sets", sets, "MiniRocket", MiniRocketClassifier)
        yield _compared("The six smallest", sets[:6], "MultiRocket", MultiRocketClassifier)
    cost = time_command("python", "-c", _LARGE, repeats=1)
    yield Row("10,000 series of 256", ALL_THREADS, cost.seconds, note=f"{cost.megabytes:.0f} MB")


def _compared(work: str, sets: list[UCRSet], peer_name: str, peer: Callable[..., Any]) -> Row:
    learners = _OURS, partial(peer, n_jobs=1, random_state=0)
    (seconds, ours), (peer_seconds, theirs) = (_measured(each, sets) for each in learners)
    note = f"{ours:.1%} right, against {theirs:.1%}"
    return Row(work, 1, seconds, f"aeon's {peer_name}", peer_seconds, note)


def _measured(learner: Callable[[], Any], sets: list[UCRSet]) -> tuple[float, float]:
    X, y = make_patterns(20, 40)
    learner().fit(X, y).predict(X)  # compiles
    scores: list[float] = []

    def run() -> None:
        scores.extend(learner().fit(*data.train).score(*data.test) for data in sets)

    with threadpool_limits(1):
        return best_time(run, repeats=1), float(np.mean(scores))
