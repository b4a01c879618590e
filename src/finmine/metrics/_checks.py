"""The one check of labels, scores and weights. A cast would count an unknown outcome as bad."""

import numpy as np
from numpy.typing import ArrayLike

from finmine._core.arrays import Flags, Floats
from finmine._core.errors import InputError
from finmine._series import as_floats


def checked_labels(y: ArrayLike, rows: int | None = None, name: str = "y") -> Flags:
    """Labels of 0 and 1, or False and True, as flags. `name` is the parameter that gave them.

    >>> checked_labels([0, 1.0]).tolist()
    [False, True]
    >>> checked_labels([-1, 1])
    Traceback (most recent call last):
    finmine._core.errors.InputError: `y` holds -1. Give only 1 and 0, or True and False.
    """
    labels = checked_scores(y, rows, name)
    others = labels[(labels != 0) & (labels != 1)]
    if len(others):
        raise InputError(f"`{name}` holds {others.min():g}. Give only 1 and 0, or True and False.")
    return labels == 1


def checked_scores(scores: ArrayLike, rows: int | None = None, name: str = "scores") -> Floats:
    """One number for each of the `rows`, with none missing or masked."""
    values = as_floats(scores, f"`{name}`")
    if values.ndim != 1:
        raise InputError(f"`{name}` has the shape {values.shape}. Give one value for each row.")
    if rows is not None and len(values) != rows:
        raise InputError(
            f"`{name}` has a length of {len(values):,}. Give one value for each of {rows:,} rows."
        )
    if gaps := np.count_nonzero(np.isnan(values)):
        raise InputError(f"`{name}` is missing in {gaps:,} of its rows. Leave those rows out.")
    return values


def checked_probabilities(
    probability: ArrayLike, rows: int | None = None, name: str = "probability"
) -> Floats:
    """Scores from 0 to 1."""
    values = checked_scores(probability, rows, name)
    others = values[(values < 0) | (values > 1)]
    if len(others):
        raise InputError(f"`{name}` holds {others.max():g}. Give probabilities, from 0 to 1.")
    return values


def checked_weights(weights: ArrayLike | None, rows: int, name: str = "weights") -> Floats:
    """Finite weights from 0 up, of which some are positive. None is 1 for every row."""
    if weights is None:
        return np.ones(rows)
    values = checked_scores(weights, rows, name)
    if (values < 0).any() or np.isinf(values).any() or (rows and not values.any()):
        raise InputError(f"`{name}` must be finite numbers from 0 up, and not all 0.")
    return values
