"""A frame as a table for people to read."""

import math
from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field

import polars as pl


@dataclass(frozen=True, eq=False)
class Table:
    """The first `max_rows` of a frame; `rest` names the file that holds them all.

    By column, `labels` gives headings (the name itself otherwise) and `formats` gives format
    specifications. `highlight` holds row numbers. The page's search finds the values of the column
    `find`.

    >>> Table(pl.DataFrame({"n": [1200, None], "auc": [0.75, 1]}), formats={"auc": ".0%"}).rows
    [['1,200', '75%'], ['–', '100%']]
    """

    frame: pl.DataFrame
    title: str = ""
    caption: str = ""
    _: KW_ONLY
    labels: Mapping[str, str] = field(default_factory=dict)
    formats: Mapping[str, str] = field(default_factory=dict)
    highlight: Collection[int] = ()
    max_rows: int = 100
    rest: str = ""
    find: str | None = None

    @property
    def rows(self) -> list[list[str]]:
        """The text of each cell that is shown."""
        return [
            [readable(value, self.formats.get(column)) for column, value in row.items()]
            for row in self.frame.head(self.max_rows).iter_rows(named=True)
        ]

    @property
    def figures(self) -> list[bool]:
        """Which columns hold numbers or dates, and so line up on the right, unbroken."""
        return [dtype.is_numeric() or dtype.is_temporal() for dtype in self.frame.dtypes]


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
