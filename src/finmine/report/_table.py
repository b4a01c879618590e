"""Tables, and how a value reads in a cell. templates/tables.js sorts, filters and pages them."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from finmine.report._packing import Per, Positions, Text

MOST_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Table:
    """A frame that the reader can sort and filter. `csv` names the file that holds its rows.

    The page keeps the first `max_rows` and says so, so put those that matter most first. By column,
    `labels` gives headings, `formats` gives format specifications, and `links` gives the kind of
    card that its values open. `highlight` holds row numbers. The columns in `bars` also show their
    values as bars. The page's search finds the values of the column `find`.

    In `Cards` or a `Slider`, each name shows its own rows, and none is cut. They are those that
    hold the name in the column `by`, which is not shown. Where names share rows, `picks` is
    smaller: names × row numbers, with -1 for none. A table without rows is hidden there.

    >>> Table(pl.DataFrame({"n": [1200, None], "auc": [0.75, 1]}), formats={"auc": ".0%"}).rows
    [['1,200', '75%'], ['–', '100%']]
    """

    frame: pl.DataFrame
    title: Text = ""
    caption: Text = ""
    _: KW_ONLY
    labels: Mapping[str, str] = field(default_factory=dict)
    formats: Mapping[str, str] = field(default_factory=dict)
    links: Mapping[str, str] = field(default_factory=dict)
    highlight: Collection[int] = ()
    bars: Collection[str] = ()
    max_rows: int = MOST_ROWS
    csv: str = ""
    find: str | None = None
    by: str | None = None
    picks: ArrayLike | None = None

    @property
    def rows(self) -> list[list[str]]:
        """The text of each cell that the page holds."""
        columns = [column["cells"].texts for column in self.content()["columns"]]
        return [list(row) for row in zip(*columns, strict=True)]

    def content(self, share: float = 1.0) -> dict[str, Any]:
        """What the page needs to draw the table, if it has room for a `share` of `max_rows`."""
        is_whole = self.by is not None or self.picks is not None
        kept = self.frame if is_whole else self.frame.head(math.ceil(share * self.max_rows))
        return {
            "columns": [self._column(values) for values in kept if values.name != self.by],
            "count": kept.height,
            "total": self.frame.height,
            "csv": self.csv,
            "highlight": [int(row) for row in self.highlight],
            "by": None if self.by is None else Per([str(name) for name in kept[self.by]]),
            "picks": None if self.picks is None else Positions(np.asarray(self.picks)),
        }

    def _column(self, values: pl.Series) -> dict[str, Any]:
        name = values.name
        spec = self.formats.get(name, "" if name in self.links else None)  # row 1234, not 1,234
        return {
            "heading": self.labels.get(name, _as_words(name)),
            "cells": Per([readable(value, spec) for value in values.to_list()]),
            "figures": values.dtype.is_numeric() or values.dtype.is_temporal(),
            "link": self.links.get(name),
            "bars": name in self.bars,
            "find": name == self.find,
        }


def _as_words(name: str) -> str:
    """A column's name as a heading: "bad_rate" is "Bad rate". Any other spelling is kept."""
    return name.replace("_", " ").capitalize() if re.fullmatch("[a-z][a-z0-9_]+", name) else name


def readable(value: object, spec: str | None = None) -> str:
    """A value as text, with a dash for none. Large numbers keep their units, small ones 4 digits.

    >>> [readable(value) for value in (0.123456, 123456.7, float("nan"), True, ["a", 2])]
    ['0.1235', '123,457', '–', 'yes', 'a, 2']
    """
    match value:
        case None:
            return "–"
        case float() if math.isnan(value):
            return "–"
        case _ if spec is not None:
            return format(value, spec)
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return format(value, ",.0f" if 1e3 <= abs(value) < 1e15 else ",.4g")
        case list() | tuple():
            return ", ".join(map(readable, value)) or "–"
        case dict():
            return "; ".join(f"{key}: {readable(item)}" for key, item in value.items()) or "–"
    return str(value)
