"""Tests on one column, of which rules and the branches of trees are made."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from finmine._core.arrays import Flags, Floats
from finmine._core.stored import State
from finmine._tabular.columns import Column, Columns


@dataclass(frozen=True)
class Interval:
    """Holds where `low < value <= high`, and for a missing value if `missing` says so.

    >>> Interval(0, 25, 40).words(Column("age")), Interval(0, low=40).words(Column("age"))
    ('25 < age <= 40', 'age > 40')
    """

    column: int
    low: float = -math.inf
    high: float = math.inf
    missing: bool = False

    def holds(self, values: Floats) -> Flags:
        inside = (values > self.low) & (values <= self.high)
        return inside | np.isnan(values) if self.missing else inside

    def words(self, column: Column) -> str:
        has_low, has_high = math.isfinite(self.low), math.isfinite(self.high)
        if has_high:
            start = f"{column.show(self.low)} < " if has_low else ""
            text = f"{start}{column.name} <= {column.show(self.high)}"
        elif has_low:
            text = f"{column.name} > {column.show(self.low)}"
        else:
            text = f"{column.name} is known"
        return f"{text} or missing" if self.missing else text

    def to_state(self) -> State:
        low, high = (float(end) if math.isfinite(end) else None for end in (self.low, self.high))
        return {"column": int(self.column), "low": low, "high": high, "missing": self.missing}


@dataclass(frozen=True)
class OneOf:
    """Holds where the value, a number or a category's code, is among `values`.

    >>> job = Column("job", "category", ("a", "b"), ("Clerk", "Nurse"))
    >>> OneOf(0, (1,)).words(job), OneOf(0, (0, 1), missing=True).words(job)
    ('job = Nurse', 'job in {Clerk, Nurse} or missing')
    """

    column: int
    values: tuple[float, ...]
    missing: bool = False

    def holds(self, values: Floats) -> Flags:
        inside = np.isin(values, self.values)
        return inside | np.isnan(values) if self.missing else inside

    def words(self, column: Column) -> str:
        shown = [column.show(value) for value in self.values]
        if not shown:
            return f"{column.name} is missing"
        if len(shown) == 1:
            text = f"{column.name} = {shown[0]}"
        else:
            quoted = (f'"{label}"' if "," in label else label for label in shown)
            text = f"{column.name} in {{{', '.join(quoted)}}}"
        return f"{text} or missing" if self.missing else text

    def to_state(self) -> State:
        values = [float(value) for value in self.values]
        return {"column": int(self.column), "values": values, "missing": self.missing}


Condition: TypeAlias = Interval | OneOf


def stored_condition(state: State, columns: Columns) -> Condition:
    """The condition that `to_state` gave, checked against the columns that it may test."""
    index, missing = int(state["column"]), bool(state["missing"])
    if index not in range(len(columns)):
        raise ValueError("a condition tests a column outside the model")
    if "values" not in state:
        low = -math.inf if state["low"] is None else float(state["low"])
        high = math.inf if state["high"] is None else float(state["high"])
        return Interval(index, low, high, missing)
    column, values = columns[index], tuple(map(float, state["values"]))
    if column.is_categorical and not all(0 <= code < len(column.keys) for code in values):
        raise ValueError("a condition tests a category outside the model")
    return OneOf(index, values, missing)


def plain_cut(below: float, above: float) -> float:
    """A short decimal that parts two neighbouring values: `below <= cut < above`.

    A model that tests this very number agrees with a reader who applies its printed form.

    >>> plain_cut(41.2371, 42.9113), plain_cut(1180, 1390), plain_cut(2, 3)
    (42.0, 1300.0, 2.0)
    """
    below, above = float(below), float(above)
    quarter = above / 4 - below / 4
    if quarter > 0 and not (below.is_integer() and above - below <= 1):
        coarsest = -math.floor(math.log10(quarter)) - 1
        for digits in range(max(coarsest, -307), coarsest + 3):
            cut = round(below / 2 + above / 2, digits)
            if below + quarter <= cut <= above - quarter and cut < above:
                return cut + 0.0
    return below
