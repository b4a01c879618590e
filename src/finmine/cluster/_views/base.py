"""Whether groups are real, or what data with no groups would show as well.

Each test scores the data beside look-alikes. Those of returns and shapes flip the sign of every
series' own surprises at random, which keeps the market, the fat tails and the calm and wild spells,
and breaks any group.
"""

from collections.abc import Callable

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine.cluster._hierarchical import cut, linkage
from finmine.cluster._labels import Rows
from finmine.cluster._spectral import principal_coordinates
from finmine.distance import pairwise
from finmine.metrics import silhouettes
from finmine.prices import z_normalize

_FEWEST_TO_TEST = 4  # one factor fits any three stocks exactly
_MOST_DRAWS = 80
_TRIED = np.array([2, 3, 4, 6, 8, 12, 20])  # numbers of groups
_MOST_SERIES, _MOST_STEPS = 150, 128


def returns_have_groups(log_returns: Floats, rng: np.random.Generator) -> bool:
    """Whether a second common factor stands out, once each stock's tie to the first is fitted.

    The look-alikes are built from returns and not their ranks: ranking bends each stock by an
    amount that depends on its beta, which a long history would show as a factor.
    """
    returns = log_returns[np.ptp(log_returns, axis=1) > 0]
    if min(returns.shape) < _FEWEST_TO_TEST:
        return False
    returns = _with_wild_days_tamed(returns)
    loadings, own_share = _one_factor(returns)
    market = z_normalize(((loadings / own_share) @ returns)[None])[0]
    own = z_normalize(returns - np.outer(returns @ market / len(market), market))
    common, own = np.outer(loadings, market), own * np.sqrt(own_share)[:, None]
    return _beats_chance(
        _second_factor(returns), lambda: _second_factor(z_normalize(common + _flipped(own, rng)))
    )


def shapes_have_groups(shapes: Rows, rng: np.random.Generator) -> bool:
    """Whether series split more cleanly than ones that wander independently, in any variable.

    A sample of the series, at a coarse step, stands for them all, so the cost is bounded.
    """
    sample = shapes[rng.permutation(len(shapes))[:_MOST_SERIES]]
    steps = min(_MOST_STEPS, *map(len, sample))
    if min(len(sample), steps) < _FEWEST_TO_TEST:
        return False
    coarse = np.atleast_3d([series[np.arange(steps) * len(series) // steps] for series in sample])
    return any(_beats_wandering(z_normalize(one), rng) for one in np.moveaxis(coarse, 2, 0))


def points_have_groups(distances: Floats, rng: np.random.Generator) -> bool:
    """Whether items split more cleanly than points that fill a box of the same spread evenly.

    Of all clouds with one centre, an even one splits best, which makes it a strict standard.
    """
    if len(distances) < _FEWEST_TO_TEST:
        return False
    sample = rng.permutation(len(distances))[:_MOST_SERIES]
    points = principal_coordinates(distances[np.ix_(sample, sample)])
    # A curved but unbroken line would beat a box that is as thick as the line's bend.
    spreads = points.var(axis=0).cumsum()
    points = points[:, : 1 + np.searchsorted(spreads, 0.9 * spreads[-1])]
    return _beats_chance(
        _tightness_by_k(points),
        lambda: _tightness_by_k(rng.random(points.shape) * points.std(axis=0)),
    )


def _beats_wandering(sample: Floats, rng: np.random.Generator) -> bool:
    memory = _memory(sample)
    surprises = z_normalize(sample[:, 1:] - memory * sample[:, :-1])
    common = np.median(surprises, axis=0) * (len(sample) > 20)
    lags = np.subtract.outer(*[np.arange(surprises.shape[1])] * 2).T
    carried = np.triu(memory ** np.abs(lags))
    return _beats_chance(
        _silhouette_by_k(sample[:, 1:]),
        lambda: _silhouette_by_k((common + _flipped(surprises - common, rng)) @ carried),
    )


def _beats_chance(observed: Floats | float, draw: Callable[[], Floats | float]) -> bool:
    """Whether any observed score lies far above its draws. A clear case stops early."""
    draws = [draw() for _ in range(5)]
    while len(draws) < _MOST_DRAWS:
        draws.append(draw())
        scores = np.array(draws)
        deviations = np.max((observed - scores.mean(axis=0)) / (scores.std(axis=0, ddof=1) + 1e-9))
        if deviations > 3.5 + 40 / len(draws):
            return True
        if deviations < 3 - 12 / len(draws):
            return False
    return False


def _flipped(values: Floats, rng: np.random.Generator) -> Floats:
    return np.where(rng.integers(2, size=values.shape, dtype=np.bool_), values, -values)


def _with_wild_days_tamed(returns: Floats) -> Floats:
    """Standardise, and shrink whole days so that no jump rules. One factor stays one factor."""
    centred = returns - returns.mean(axis=1, keepdims=True)
    wildest = (np.abs(centred) / np.abs(centred).mean(axis=1, keepdims=True)).max(axis=0)
    return z_normalize(centred / np.maximum(wildest, 6))


def _one_factor(returns: Floats) -> tuple[Floats, Floats]:
    """Each standardised stock's loading on one factor, and the share of variance left over."""
    loadings = np.full(len(returns), 0.5)
    for _ in range(30):
        # Regress each stock's correlations with the others on their loadings. The step is
        # halved, since a full one overshoots by as much as it corrects.
        weights = loadings / (1 - loadings**2)
        explained = returns @ (weights @ returns) / returns.shape[1] - weights
        fitted = explained / (weights @ loadings - weights * loadings + 1e-12)
        loadings = np.clip((loadings + fitted) / 2, -0.99, 0.99)
    return loadings, 1 - loadings**2


def _second_factor(returns: Floats) -> float:
    """The second eigenvalue of the correlations, each stock counted by its own noise.

    Clipping keeps a few days of company news from hiding it, and bends the look-alikes equally.
    """
    returns = z_normalize(returns.clip(-2, 2))
    scaled = returns / np.sqrt(_one_factor(returns)[1] * returns.shape[1])[:, None]
    return float(gram_eigenvalues(scaled)[-2])


def gram_eigenvalues(rows: Floats) -> Floats:
    """The eigenvalues of `rows @ rows.T`, rising, without the zeros that a short side forces."""
    gram = rows @ rows.T if len(rows) < rows.shape[1] else rows.T @ rows
    return np.asarray(np.linalg.eigvalsh(gram), dtype=np.float64)


def _memory(series: Floats) -> float:
    """The share of a step that the next one keeps: 1 for a random walk, 0 for noise."""
    kept = np.median(1 - np.square(np.diff(series)).mean(axis=1) / 2)
    # A random walk's estimate falls short of 1 by about 4 / length.
    return 1.0 if (1 - kept) * series.shape[1] < 8 else float(kept)


def _silhouette_by_k(series: Floats) -> Floats:
    distances = pairwise(z_normalize(series), metric="dtw", window=0.1, n_jobs=1)
    tree = linkage(distances, "ward")
    return np.array([silhouettes(distances, cut(tree, k)).mean() for k in _tried(len(series))])


def _tightness_by_k(points: Floats) -> Floats:
    """The log of how many times Ward's k groups cut the sum of squares."""
    tree = linkage(pairwise(points, metric="euclidean", n_jobs=1), "ward")
    within = np.square(tree[:, 2]).cumsum()[::-1] + 1e-12
    return np.log(within[0] / within[_tried(len(points)) - 1])


def _tried(n: int) -> Ints:
    return _TRIED[n // 2 >= _TRIED]
