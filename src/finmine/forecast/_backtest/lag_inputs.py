"""Two questions about regressions on lags: whose lags to use, and whether to scale them."""

from collections.abc import Sequence

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.parallel import parallel_map
from finmine.forecast._backtest.config import CLUSTER_LAGS, BacktestConfig
from finmine.forecast._backtest.data import Observed, Source
from finmine.forecast._backtest.walk import clusters_of
from finmine.forecast._models.base import LastValue
from finmine.forecast._models.lags import LinearLags, SVRLags
from finmine.metrics import percentage_error

VARIANTS = ("last", "svr_cluster", "svr_unrelated", "svr_raw", "linear_cluster", "linear_unrelated")
SIDE = 6  # clusters, and stocks from each
_ORIGINS = 20


def compare_inputs(
    source: Source, truth: Observed, days: Sequence[int], plan: BacktestConfig
) -> Floats:
    """The MAPE of each of `VARIANTS` at some of the origins `days`: variants × origins.

    At each origin a square of stocks is drawn, with a cluster in each row. Its columns then hold
    the same stocks in groups of the same size, of which no two are from one cluster.
    """
    days = days[:: -(-len(days) // _ORIGINS) or 1]
    answers = parallel_map(
        _forecasts, days, source, plan, description="Comparing inputs", remote=True
    )
    losses = []
    for day, answer in zip(days, answers, strict=True):
        if answer is not None:
            rows, last, points = answer
            actual = truth.after(day, rows, last, plan.horizon)
            if actual is not None and not np.isnan(actual).all():
                losses.append(np.nanmean(percentage_error(actual, points), axis=(1, 2)))
    return np.reshape(losses, (-1, len(VARIANTS))).T


def _forecasts(
    day: int, source: Source, plan: BacktestConfig
) -> tuple[Ints, Floats, Floats] | None:
    if (past := source.past(day, plan.length)) is None:
        return None
    square = _square(clusters_of(past.logs, plan.seed), np.random.default_rng([plan.seed, day]))
    if len(square) < 2:
        return None
    rows, (cluster, unrelated) = square.ravel(), np.indices(square.shape).reshape(2, -1)
    models = [
        (LastValue(), None),
        (SVRLags(CLUSTER_LAGS), cluster),
        (SVRLags(CLUSTER_LAGS), unrelated),
        (SVRLags(CLUSTER_LAGS, normalize=False), cluster),
        (LinearLags(CLUSTER_LAGS), cluster),
        (LinearLags(CLUSTER_LAGS), unrelated),
    ]
    history = past.history[rows]
    points = [model.fit(history, groups=groups).predict(plan.horizon) for model, groups in models]
    return past.record.rows[rows], past.last[rows], np.array(points)


def _square(labels: Ints, rng: np.random.Generator) -> Ints:
    sizes = np.bincount(labels[labels >= 0])
    side = max(n for n in range(SIDE + 1) if (sizes >= n).sum() >= n)
    clusters = rng.permutation(np.flatnonzero(sizes >= side))[:side]
    return np.array([rng.permutation(np.flatnonzero(labels == c))[:side] for c in clusters])
