"""Two questions about regressions on lags: whose lags to use, and whether to scale them."""

import math
from dataclasses import replace

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.parallel import parallel_map
from finmine.forecast._backtest.config import CLUSTER_LAGS, BacktestConfig
from finmine.forecast._backtest.members import clusters_of
from finmine.forecast._backtest.prices.origins import Origins
from finmine.forecast._backtest.prices.source import PriceSource, observed_field
from finmine.forecast._backtest.trials import Trials
from finmine.forecast._models.base import LastValue
from finmine.forecast._models.lags import LinearLags, SVRLags
from finmine.metrics import percentage_error

_VARIANTS = (
    "last",
    "svr_cluster",
    "svr_unrelated",
    "svr_raw",
    "linear_cluster",
    "linear_unrelated",
)
SQUARE_SIDE = 6  # clusters, and stocks from each
_ORIGINS = 20


def compare_inputs(tested: Trials) -> dict[str, Floats]:
    """The MAPE of each variant, at some origins from the whole period of a backtest.

    At each origin a square of stocks is drawn, with a cluster in each row. Its columns then hold
    the same stocks in groups of the same size, of which no two are from one cluster.
    """
    cleaned, config = tested.cleaned, replace(tested.config, origins=None)
    assert cleaned is not None
    source = PriceSource.of(cleaned, tested.field)
    truth = observed_field(cleaned, tested.field)
    days = Origins.choose(1, len(cleaned.days), config).scored
    days = days[:: max(math.ceil(len(days) / _ORIGINS), 1)]
    answers = parallel_map(
        _forecasts, days, source, config, description="Comparing inputs", remote=True
    )
    losses = []
    for day, answer in zip(days, answers, strict=True):
        if answer is not None:
            rows, last, points = answer
            actual = truth.after(day, rows, last, config.horizon)
            if actual is not None and not np.isnan(actual).all():
                losses.append(np.nanmean(percentage_error(actual, points), axis=(1, 2)))
    return dict(zip(_VARIANTS, np.reshape(losses, (-1, len(_VARIANTS))).T, strict=True))


def _forecasts(
    day: int, source: PriceSource, config: BacktestConfig
) -> tuple[Ints, Floats, Floats] | None:
    if (past := source.past(day, config.length)) is None:
        return None
    square = _square(clusters_of(past.logs, config.seed), np.random.default_rng([config.seed, day]))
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
    points = [model.fit(history, groups=groups).predict(config.horizon) for model, groups in models]
    return past.observed.rows[rows], past.last[rows], np.array(points)


def _square(labels: Ints, rng: np.random.Generator) -> Ints:
    sizes = np.bincount(labels[labels >= 0])
    side = max(n for n in range(SQUARE_SIDE + 1) if (sizes >= n).sum() >= n)
    clusters = rng.permutation(np.flatnonzero(sizes >= side))[:side]
    return np.array([rng.permutation(np.flatnonzero(labels == c))[:side] for c in clusters])
