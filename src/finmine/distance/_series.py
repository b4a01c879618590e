"""A set of series of any lengths, checked and packed end to end."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError

_LARGEST = 1e140  # sums of squares stay finite below this


@dataclass(frozen=True, eq=False)
class SeriesSet:
    """Series i is `values[starts[i]:starts[i + 1]]`, steps × variables. `name` is for errors."""

    name: str
    values: Floats
    starts: Ints

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @property
    def variables(self) -> int:
        return self.values.shape[1]


def as_series_set(data: Any, name: str) -> SeriesSet:
    """Pack series × time, series × time × variables, or a list of unequal series.

    >>> as_series_set([[1, 2, 3], [4, 5]], "X").lengths.tolist()
    [3, 2]
    """
    if not isinstance(data, list | tuple):
        data = np.asarray(data)
        if data.ndim > 1:
            return _checked(_from_table(_as_floats(data, name), name))
        if data.ndim == 0:
            raise InputError(f"{name} must be an array, a frame or a list, with a series a row.")
    return _checked(_from_list(data, name))


def require_same_variables(a: SeriesSet, b: SeriesSet) -> None:
    """Refuse to compare series that measure different numbers of things."""
    if a.variables != b.variables:
        raise InputError(
            f"{a.name} and {b.name} differ in their number of variables: {a.variables} and "
            f"{b.variables}. Give both the same ones, as time × variables."
        )


def _as_floats(data: Any, place: str) -> Floats:
    try:
        array = np.asarray(data)
        if array.dtype.kind in "cmM":  # NumPy would cast these without a word
            raise TypeError(f"its type is {array.dtype}")
        return np.require(array, np.float64, ["C", "W", "A"])
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{place} holds something other than real numbers ({error}). "
            "Leave out names and dates, and give one series a row."
        ) from None


def _from_table(table: Floats, name: str) -> SeriesSet:
    if table.ndim > 3:
        raise InputError(f"{name} has {table.ndim} axes. Give series × time (× variables).")
    count, length, variables = np.atleast_3d(table).shape
    starts = np.arange(count + 1, dtype=np.int64) * length
    return SeriesSet(name, table.reshape(count * length, variables), starts)


def _from_list(items: Any, name: str) -> SeriesSet:
    series = []
    for index, item in enumerate(items):
        place = f"{name}, series {index}"
        steps = _as_floats(item, place)
        if steps.ndim not in (1, 2):
            raise InputError(
                f"{place} has the shape {steps.shape}, not time or time × variables. "
                "To give a single series, put it in a list."
            )
        series.append(steps[:, None] if steps.ndim == 1 else steps)
        if series[-1].shape[1] != series[0].shape[1]:
            raise InputError(
                f"{place} differs from series 0 in its number of variables. "
                "Give each the same ones, as time × variables."
            )
    starts = np.cumsum([0, *map(len, series)], dtype=np.int64)
    return SeriesSet(name, np.concatenate(series) if series else np.empty((0, 1)), starts)


def _checked(series: SeriesSet) -> SeriesSet:
    name, values = series.name, series.values
    if len(series) == 0:
        raise InputError(f"{name} has no series. Give at least one.")
    if not series.lengths.all() or not series.variables:
        raise InputError(f"{name}, series {series.lengths.argmin()} is empty. Leave it out.")
    if not (values.min() > -_LARGEST and values.max() < _LARGEST):  # NaN fails this too
        row, variable = np.argwhere(~(np.abs(values) < _LARGEST))[0]
        index = np.searchsorted(series.starts, row, side="right") - 1
        value = values[row, variable]
        cause = (
            "is missing (NaN). Fill the gap, or pass a list of unequal series without it."
            if np.isnan(value)
            else "is infinite. Replace it, or leave the series out."
            if np.isinf(value)
            else f"is {value:g}, too large to square. Scale the series down."
        )
        raise InputError(f"{name}, series {index}, step {row - series.starts[index]} {cause}")
    return series
