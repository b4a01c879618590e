"""What is grouped: stocks, periods of stocks or undated series, all in one form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from finmine._core.arrays import Dates, Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.words import counted, listed
from finmine.cluster import Rows
from finmine.io import Labels
from finmine.prices import Cleaned, log_returns

BAR_FIELDS = ("open", "high", "low", "close", "volume", "amount")
FULL_BARS = set(BAR_FIELDS[:5])
_FEWEST_BAR_FIELDS = 3


@dataclass(frozen=True)
class Noun:
    """What the report calls one item, several, and the known group of one.

    `prefix` opens a sentence about items whose names are only numbers.
    """

    one: str
    many: str
    known: str
    prefix: str = ""

    def count(self, count: int) -> str:
        return counted(int(count), self.one, self.many)


STOCK = Noun("stock", "stocks", "sector")
SERIES = Noun("series", "series", "label", "Series ")


@dataclass(frozen=True, eq=False)
class Items:
    """Things to group, a row each. Only those flagged `is_core` shape the groups.

    keys: the columns that name a row in a table: `ticker`, and `period` if periods are stacked.
    series: closes or values, with NaN where an item that is not core lacks one.
    dates: those of the steps, if all items share them.
    bars: items × steps for each variable of the daily bars.
    known: each item's sector or label, if any were given.
    """

    keys: pl.DataFrame
    series: Rows
    is_core: Flags
    noun: Noun
    dates: Dates | None = None
    bars: Mapping[str, Floats] = field(default_factory=dict)
    known: Sequence[str | None] | None = None

    def __len__(self) -> int:
        return len(self.series)

    @cached_property
    def names(self) -> list[str]:
        """What the report calls each item."""
        return [" ".join(key) for key in self.keys.rows()]

    @cached_property
    def lines(self) -> Floats:
        """Items × steps, to draw: the first variable, with NaN after a shorter series ends."""
        if self.series.ndim == 2:
            return self.series
        width = max(map(len, self.series))
        return np.array([padded(row.reshape(len(row), -1)[:, 0], width) for row in self.series])

    @property
    def along(self) -> NDArray[Any]:
        """The axis of `lines`."""
        return axis_of(self.lines, self.dates)

    def named(self, rows: Ints) -> list[str]:
        """The names of some rows."""
        return [self.names[row] for row in rows]

    def known_of(self, rows: Ints) -> list[str | None] | None:
        """The known groups of some rows, if any were given."""
        return None if self.known is None else [self.known[row] for row in rows]

    def data(self, by: str, rows: Ints | slice = slice(None)) -> Rows:
        """What the view `by` reads of some rows, with NaN in the gaps."""
        series = self.series[rows]
        if by == "returns":
            if series.ndim != 2 or (series <= 0).any():
                raise InputError(
                    "Returns need series of one variable and one length, whose values are all "
                    "above zero. Use --by shape."
                )
            return log_returns(series)
        if by == "shape" or self.series[0].ndim > 1:
            return series
        if len(self.bars) < _FEWEST_BAR_FIELDS:
            raise InputError(
                f"--by bars needs at least {_FEWEST_BAR_FIELDS} of {listed(BAR_FIELDS, 6)}, and "
                f"most of these {self.noun.many} have only {listed(list(self.bars)) or 'one value'}"
                ". Name a column with --column, or use another view."
            )
        bars = np.empty((*series.shape, len(self.bars)))
        for variable, values in enumerate(self.bars.values()):
            bars[..., variable] = values[rows]
        return bars


def stocks(cleaned: Cleaned, sectors: Labels | None = None) -> Items:
    """Cleaned stocks, with those variables of the bars that most of them have."""
    panel, fields = cleaned.panel, cleaned.panel.fields
    bars = {
        name: fields[name]
        for name in BAR_FIELDS
        if name in fields and np.isfinite(fields[name]).any(axis=1).mean() > 0.5
    }
    keys = pl.DataFrame({"ticker": panel.tickers})
    known = None if sectors is None else sectors.labels
    return Items(keys, panel.close, cleaned.is_core, STOCK, panel.dates, bars, known)


def axis_of(lines: Floats, dates: Dates | None) -> NDArray[Any]:
    """The dates of some lines, or else their steps from 1."""
    return np.arange(1, lines.shape[1] + 1) if dates is None else dates


def padded(lines: Floats, width: int) -> Floats:
    """Lines made `width` steps long, with NaN after their end."""
    blanks = np.full((*lines.shape[:-1], width - lines.shape[-1]), np.nan)
    return np.concatenate([lines, blanks], axis=-1)


def whole_steps(row: Floats) -> Flags:
    """Flag the steps at which a series has every one of its variables."""
    return np.asarray(np.isfinite(row).reshape(len(row), -1).all(axis=1))
