"""Series of any lengths, checked and packed end to end."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError

_LARGEST = 1e140  # sums of squares stay finite below this


@dataclass(frozen=True, eq=False)
class Packed:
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

    def take(self, rows: Ints) -> "Packed":
        """The chosen series, in that order."""
        lengths = self.lengths[rows]
        starts = np.append(0, np.cumsum(lengths))
        if np.ptp(self.lengths):
            steps = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], lengths)
            return Packed(self.name, self.values[steps], starts)
        table = self.values.reshape(len(self), -1)
        return Packed(self.name, table[rows].reshape(-1, self.variables), starts)


def pack(data: Any, name: str) -> Packed:
    """Pack series × time, series × time × variables, or a list of unequal series.

    >>> pack([[1, 2, 3], [4, 5]], "X").lengths.tolist()
    [3, 2]
    """

    def place(index: int) -> str:
        return f"{name}, series {index}"

    if isinstance(data, Packed):
        return _checked(Packed(name, data.values, data.starts), place)
    if not isinstance(data, list | tuple):
        data = np.asanyarray(data)
        if data.ndim > 1:
            return _checked(_from_table(as_floats(data, name), name), place)
        if data.ndim == 0:
            raise InputError(f"{name} must be an array, a frame or a list, with a series a row.")
    return _checked(_from_list(data, name, place), place)


def pack_one(series: Any, name: str) -> Packed:
    """Pack a single series, time or time × variables."""
    return _checked(_from_list([series], name, lambda _: name), lambda _: name)


def require_same_variables(a: Packed, b: Packed) -> None:
    """Refuse to compare series that measure different numbers of things."""
    if a.variables != b.variables:
        raise InputError(
            f"{a.name} and {b.name} differ in their number of variables: {a.variables} and "
            f"{b.variables}. Give both the same ones, as time × variables."
        )


def as_floats(data: Any, place: str) -> Floats:
    """An array of doubles that a kernel can read."""
    try:
        array = np.asanyarray(data)
        if array.dtype.kind in "cmM":  # NumPy would cast these without a word
            raise TypeError(f"its type is {array.dtype}")
        floats = np.ma.filled(array.astype(np.float64, copy=False), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{place} holds something other than real numbers ({error}). "
            "Leave out names and dates, and fill the gaps."
        ) from None
    return np.require(floats, requirements=["C", "W", "A", "E"])


def _from_table(table: Floats, name: str) -> Packed:
    if table.ndim > 3:
        raise InputError(f"{name} has {table.ndim} axes. Give series × time (× variables).")
    count, length, variables = np.atleast_3d(table).shape
    starts = np.arange(count + 1, dtype=np.int64) * length
    return Packed(name, table.reshape(count * length, variables), starts)


def _from_list(items: Iterable[Any], name: str, place: Callable[[int], str]) -> Packed:
    series = []
    for index, item in enumerate(items):
        steps = as_floats(item, place(index))
        if steps.ndim not in (1, 2):
            raise InputError(
                f"{place(index)} has the shape {steps.shape}, not time or time × variables. "
                "Where a set of series is wanted and you have one, put it in a list."
            )
        series.append(steps[:, None] if steps.ndim == 1 else steps)
        if series[-1].shape[1] != series[0].shape[1]:
            raise InputError(
                f"{place(index)} differs from series 0 in its number of variables. "
                "Give each the same ones, as time × variables."
            )
    starts = np.cumsum([0, *map(len, series)], dtype=np.int64)
    return Packed(name, np.concatenate(series) if series else np.empty((0, 1)), starts)


def _checked(series: Packed, place: Callable[[int], str]) -> Packed:
    values = series.values
    if len(series) == 0:
        raise InputError(f"{series.name} has no series. Give at least one.")
    if not series.lengths.all() or not series.variables:
        empty = int(series.lengths.argmin())
        raise InputError(f"{place(empty)} is empty. Give it a value, or leave it out.")
    if not (values.min() > -_LARGEST and values.max() < _LARGEST):  # NaN fails this too
        row, variable = np.argwhere(~(np.abs(values) < _LARGEST))[0]
        index = int(np.searchsorted(series.starts, row, side="right")) - 1
        step = row - series.starts[index]
        raise InputError(f"{place(index)}, step {step} {_fault(values[row, variable])}")
    return series


def _fault(value: float) -> str:
    if np.isnan(value):
        return "is missing (NaN). Fill the gap, or drop the step: DTW takes unequal lengths."
    if np.isinf(value):
        return "is infinite. Replace it, or leave the series out."
    return f"is {value:g}, too large to square. Scale the series down."
