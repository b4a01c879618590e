"""Nonlinear shrinkage of a covariance matrix's eigenvalues.

It is the quadratic-inverse shrinkage of Ledoit and Wolf, "Quadratic shrinkage for large covariance
matrices" (Bernoulli, 2022).
"""

import numpy as np

from finmine._core.arrays import Floats

_ROUNDING = 1e-10  # an eigenvalue under this share of the largest is zero


def nonlinear_shrinkage(centred: Floats) -> Floats:
    """The covariance of days × stocks, with the sample's eigenvectors and trace.

    >>> noise = np.random.default_rng(0).normal(size=(50, 100))
    >>> values = np.linalg.eigvalsh(nonlinear_shrinkage(noise - noise.mean(axis=0)))
    >>> bool(0.5 < values.min() and values.max() < 2)
    True
    """
    days, stocks = len(centred) - 1, centred.shape[1]
    values, vectors = _principal_axes(centred)
    rank, ratio = len(values), stocks / days
    if rank < min(stocks, days):  # stocks that copy others span fewer directions than they count
        ratio = rank / days

    inverse = days / values
    bandwidth = (min(ratio, 1 / ratio) ** 2 / stocks) ** 0.35
    each = inverse[:, None]
    distance = each - inverse
    density = each / (distance**2 + (bandwidth * each) ** 2)
    stein = (density * distance).mean(axis=0)  # the smoothed Stein shrinker
    amplitude = stein**2 + (bandwidth * density * each).mean(axis=0) ** 2
    if ratio > 1:
        shrunk, unseen = 1 / (inverse * amplitude), 1 / ((ratio - 1) * inverse.mean())
    else:
        quadratic = (1 - ratio) ** 2 + 2 * ratio * (1 - ratio) * stein + ratio**2 * amplitude
        shrunk, unseen = 1 / (inverse * quadratic), 0.0

    covariance = (vectors * (shrunk - unseen)) @ vectors.T + unseen * np.eye(stocks)
    return covariance * (values.sum() / days / np.trace(covariance))


def _principal_axes(centred: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues above zero of `centred.T @ centred`, and their vectors as columns."""
    is_wide = len(centred) < centred.shape[1]
    values, vectors = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    is_kept = values > _ROUNDING * values[-1]
    values, vectors = values[is_kept], vectors[:, is_kept]
    return values, centred.T @ vectors / np.sqrt(values) if is_wide else vectors
