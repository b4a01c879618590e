"""Distances between series of one length, which compare step i with step i."""

from collections.abc import Callable, Mapping
from functools import partial
from numbers import Real

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine.distance import _measures as measures
from finmine.distance._band import band_radii
from finmine.distance._ruler import Measure, Ruler, Settings, Term
from finmine.distance._series import Packed, as_floats

_NO_VARIANCE = 1e-12  # an eigenvalue below this share of the greatest is rounding error


def _table(series: Packed, reference: tuple[str, int]) -> Floats:
    """A series a row. Each must have the length of the first in the reference set."""
    name, length = reference
    if len(odd := np.flatnonzero(series.lengths != length)):
        raise InputError(
            f"{series.name}, series {odd[0]} has length {series.lengths[odd[0]]}, but {name}, "
            f"series 0 has length {length}. Cut them to one length, or use the metric dtw."
        )
    return series.values.reshape(len(series), -1)


def _rows(
    reference: Packed, transform: Callable[[Floats], Floats] = np.asarray
) -> Callable[[Packed], Floats]:
    return partial(_transformed, (reference.name, int(reference.lengths[0])), transform)


def _transformed(
    reference: tuple[str, int], transform: Callable[[Floats], Floats], series: Packed
) -> Floats:
    return transform(_table(series, reference))


def _unit(table: Floats) -> Floats:
    """Rows of length 1. Rows of zeros point along an added column, square to all the others."""
    norms = np.linalg.norm(table, axis=1, keepdims=True)
    return np.hstack([table / np.where(norms > 0, norms, 1), norms == 0])


def _centred_unit(table: Floats) -> Floats:
    shifted = table - table[:, :1]  # makes a constant row exactly 0, which its mean may not
    return _unit(shifted - shifted.mean(axis=1, keepdims=True))


def _ranked_unit(table: Floats) -> Floats:
    from scipy.stats import rankdata

    return _centred_unit(rankdata(table, axis=1))


def _half(sums: Floats) -> Floats:
    return np.minimum(sums / 2, 2)


def _whitened(centre: Floats, basis: Floats, table: Floats) -> Floats:
    return (table - centre) @ basis


def _on_squares(
    finish: Callable[[Floats], Floats],
    transform: Callable[[Floats], Floats],
    reference: Packed,
    settings: Settings,
) -> Ruler:
    measure = partial(measures.from_squares, finish=finish)
    return Ruler(_rows(reference, transform), measure, Term.SQUARE, finish)


def _on_values(measure: Measure, term: Term | None, reference: Packed, settings: Settings) -> Ruler:
    return Ruler(_rows(reference), measure, term)


def _correlation(
    transform: Callable[[Floats], Floats], reference: Packed, settings: Settings
) -> Ruler:
    if reference.variables > 1:
        raise InputError(
            f"{reference.name} has {reference.variables} variables, and correlation compares one. "
            "Choose a variable, or use the metric dtw, eros or euclidean."
        )
    return _on_squares(_half, transform, reference, settings)


def _cross_correlation(reference: Packed, settings: Settings) -> Ruler:
    radius = int(band_radii(settings.window, reference.lengths)[0])
    rows = _correlation(_centred_unit, reference, settings).rows
    return Ruler(rows, partial(measures.best_lag, radius=radius))


def _minkowski(reference: Packed, settings: Settings) -> Ruler:
    p = settings.p
    if not (isinstance(p, Real) and float(p) > 0):
        raise InputError(f"p cannot be {p!r}. Give a power above 0, such as 3.")
    if name := {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}.get(p):
        return LOCKSTEP[name](reference, settings)
    return Ruler(_rows(reference), partial(measures.by_scipy, metric="minkowski", p=p))


def _mahalanobis(reference: Packed, settings: Settings) -> Ruler:
    """Euclidean distance once whitened. Directions with no variance are left out."""
    table = _rows(reference)(reference)
    shifted, columns = table - table[0], table.shape[1]
    if settings.covariance is None:
        centred = shifted - shifted.mean(axis=0)
        covariance = centred.T @ centred / max(len(table) - 1, 1)
    else:
        covariance = as_floats(settings.covariance, "covariance")
        if covariance.shape != (columns, columns) or not np.isfinite(covariance).all():
            raise InputError(f"covariance must be {columns} × {columns}, and finite.")
    # On the correlation matrix, so that a column in small units does not pass for constant.
    scales = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), np.inf))
    variances, axes = np.linalg.eigh(covariance / scales / scales[:, None])
    kept = variances > _NO_VARIANCE * variances[-1]
    basis = axes[:, kept] / np.sqrt(variances[kept]) / scales[:, None]
    whiten = partial(_whitened, table[0], basis if kept.any() else np.zeros((columns, 1)))
    return _on_squares(np.sqrt, whiten, reference, settings)


def _scipy(metric: str) -> Measure:
    return partial(measures.by_scipy, metric=metric)


LOCKSTEP: Mapping[str, Callable[[Packed, Settings], Ruler]] = {
    "euclidean": partial(_on_squares, np.sqrt, np.asarray),
    "sqeuclidean": partial(_on_squares, np.asarray, np.asarray),
    "manhattan": partial(_on_values, _scipy("cityblock"), Term.ABSOLUTE),
    "chebyshev": partial(_on_values, _scipy("chebyshev"), None),
    "minkowski": _minkowski,
    "mahalanobis": _mahalanobis,
    "cosine": partial(_on_squares, _half, _unit),
    "correlation": partial(_correlation, _centred_unit),
    "spearman": partial(_correlation, _ranked_unit),
    "cross_correlation": _cross_correlation,
    "dice": partial(_on_values, measures.dice, None),
    "jaccard": partial(_on_values, measures.jaccard, None),
    "matching": partial(_on_values, _scipy("hamming"), None),
    "inner_product": partial(_on_values, measures.negative_products, Term.NEGATIVE_PRODUCT),
}
