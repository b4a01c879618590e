"""What a section is made of. Each block is drawn by its namesake in templates/blocks.html."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from finmine.report._packing import Coarse, spaced
from finmine.report.charts import PALETTE, Figure

Tone: TypeAlias = Literal["good", "caution", "neutral"]

_SPARKLINE_POINTS = 48


@dataclass(frozen=True)
class Paragraph:
    """Running text."""

    text: str


@dataclass(frozen=True)
class Bullets:
    """A list of short remarks."""

    items: Sequence[str]
    title: str = ""


@dataclass(frozen=True)
class Note:
    """A remark that stands out from the text."""

    text: str
    tone: Tone = "neutral"


@dataclass(frozen=True)
class Preformatted:
    """Text whose spaces and lines matter, such as rules or SQL."""

    text: str
    title: str = ""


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


@dataclass(frozen=True, eq=False)
class Chart:
    """A figure from `charts`, with a caption that says how to read it."""

    figure: Figure
    title: str = ""
    caption: str = ""


@dataclass(frozen=True, eq=False)
class ChartPicker:
    """One chart for any of thousands of names, chosen by typing.

    The figure is built once, with `Each(names × points)` in place of every series that differs.
    """

    names: Sequence[str]
    figure: Figure
    title: str = ""
    caption: str = ""


@dataclass(frozen=True)
class Picker:
    """One of many sets of blocks, chosen by typing its name. All of them are printed."""

    options: Mapping[str, Sequence["Block"]]
    title: str = ""


@dataclass(frozen=True)
class Details:
    """Blocks that are folded away under a line of text."""

    summary: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Tile:
    """Blocks in a box, with a dot in a colour of `charts.color` if one is given."""

    title: str
    blocks: Sequence["Block"]
    subtitle: str = ""
    color: str | None = None


@dataclass(frozen=True)
class Grid:
    """Tiles or charts side by side, as far as the page is wide enough."""

    blocks: Sequence["Block"]


@dataclass(frozen=True, eq=False)
class Sparklines:
    """A small line for each name, from names × time, which the page's search can find.

    `marks` tags some names with a word or two. Those after the first `shown` are folded away.
    """

    names: Sequence[str]
    series: ArrayLike
    _: KW_ONLY
    marks: Mapping[str, str] = field(default_factory=dict)
    color: str = PALETTE[0]
    shown: int = 12

    @property
    def points(self) -> Coarse:
        """As much of the series as so small a line can show."""
        series = np.asarray(self.series)
        return Coarse(series[:, spaced(series.shape[1], _SPARKLINE_POINTS)])


@dataclass(frozen=True)
class Tree:
    """A decision tree, or any node of one, drawn from left to right.

    `branch` is the condition that leads here, and `share` (0 to 1) fills a bar in the node.
    """

    label: str
    children: Sequence["Tree"] = ()
    _: KW_ONLY
    branch: str = ""
    detail: str = ""
    share: float | None = None
    tone: Tone = "neutral"


Block: TypeAlias = (
    Paragraph
    | Bullets
    | Note
    | Preformatted
    | Table
    | Chart
    | ChartPicker
    | Picker
    | Details
    | Tile
    | Grid
    | Sparklines
    | Tree
)
