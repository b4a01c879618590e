"""What a fitted object keeps in a model file.

A storable class has `to_state()` and the class method `from_state(state)`. The keys of a state are
part of the file format, so they are spelled out and outlive any renaming in the code. Kernels do
not check their indices: `from_state` checks every shape and index that one will follow.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

State: TypeAlias = dict[str, Any]
"""Nested dicts and lists of text, numbers, flags, None and numeric arrays."""


def stored_array(
    state: State, key: str, dtype: DTypeLike, *shape: int | None, within: range | None = None
) -> NDArray[Any]:
    """An array from a state, checked for its shape (None is any length) and its range.

    >>> stored_array({"parent": np.array([0, 5])}, "parent", np.int64, None, within=range(2))
    Traceback (most recent call last):
    ValueError: parent points outside the model
    """
    values = np.asarray(state[key]).astype(dtype, order="C", casting="same_kind", copy=False)
    if values.ndim != len(shape) or any(
        wanted not in (None, length) for wanted, length in zip(shape, values.shape, strict=True)
    ):
        raise ValueError(f"{key} has the wrong shape")
    if within is not None and not np.all((values >= within.start) & (values < within.stop)):
        raise ValueError(f"{key} points outside the model")
    return values
