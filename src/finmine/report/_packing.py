"""Arrays as compact JSON, which `unpack` in templates/charts.js reads back."""

import json
from base64 import b64encode
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from finmine._core.arrays import Ints

_DIGITS = 7


@dataclass(frozen=True, eq=False)
class Coarse:
    """A matrix that is only looked at: a byte a value, 255 levels over the range of each row."""

    rows: ArrayLike


@dataclass(frozen=True, eq=False)
class Each:
    """A row of numbers for each name of a `ChartPicker`, in the place of one series.

    A value takes two bytes: 65,535 levels over the range of its row.
    """

    rows: ArrayLike


def spaced(length: int, most: int) -> Ints:
    """At most `most` evenly spaced positions, the first and the last among them.

    >>> spaced(9, 3).tolist(), spaced(2, 3).tolist()
    ([0, 4, 8], [0, 1])
    """
    return np.linspace(0, length - 1, min(length, most)).round().astype(np.int64)


def packed(value: object) -> str:
    """JSON of anything that holds arrays, with null for NaN and infinity.

    >>> packed({"y": np.array([1 / 3, np.nan]), "top": float("inf")})
    '{"y":[0.3333333,null],"top":null}'
    """
    return json.dumps(_plain(value), separators=(",", ":"), allow_nan=False)


def _plain(value: Any) -> Any:
    match value:
        case float() | np.floating():
            return float(f"{value:.{_DIGITS}g}") if np.isfinite(value) else None
        case date():
            return value.isoformat()
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case Coarse():
            return _quantized(value.rows, np.dtype("u1"))
        case Each():
            return _quantized(value.rows, np.dtype("<u2")) | {"each": True}
        case np.ndarray() | np.generic():
            return _plain((value.astype(str) if value.dtype.kind == "M" else value).tolist())
    return value


def _quantized(rows: ArrayLike, code: np.dtype[Any]) -> dict[str, Any]:
    """Each row as whole steps above its lowest value. The highest code stands for a gap."""
    values = np.atleast_2d(np.asarray(rows, dtype=float))
    values = np.where(np.isfinite(values), values, np.nan)
    gap = np.iinfo(code).max
    low = np.fmin.reduce(values, axis=1, keepdims=True, initial=np.nan)
    step = (np.fmax.reduce(values, axis=1, keepdims=True, initial=np.nan) - low) / (gap - 1)
    codes = np.nan_to_num(np.rint((values - low) / np.where(step > 0, step, 1)), nan=gap)
    return {
        "codes": _base64(codes.astype(code)),
        "scales": _base64(np.hstack([low, step]).astype("<f4")),
        "width": values.shape[1],
        "bytes": code.itemsize,
    }


def _base64(array: NDArray[Any]) -> str:
    return b64encode(array.tobytes()).decode()
