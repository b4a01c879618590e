"""Readers of clean files."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from finmine._core.arrays import Floats
from finmine._core.frames import as_frame
from finmine._core.numbers import is_missing, parse_numbers
from finmine.io._reading import Reading, Source
from finmine.prices import FIELDS, Panel


@dataclass(frozen=True, eq=False)
class Table:
    frame: pl.DataFrame
    notes: tuple[str, ...] = ()
    blanked: Mapping[str, int] = field(default_factory=dict)
    skipped_lines: int = 0
    decimal: str = "."


@dataclass(frozen=True, eq=False)
class SeriesSet:
    X: Floats | list[Floats]
    y: Any
    notes: tuple[str, ...] = ()


def _one(source: Any) -> Any:
    return source[0] if isinstance(source, list | tuple) else source


def _cells(source: Any) -> pl.DataFrame:
    source = _one(source)
    if hasattr(source, "columns"):
        return as_frame(source)
    return pl.read_csv(source, infer_schema=False)


def read_prices(
    source: Source, *, start: Any = None, end: Any = None, **reading: Unpack[Reading]
) -> Panel:
    if isinstance(source, Panel):
        panel = source
    else:
        cells = _cells(source).with_columns(
            pl.col("date").cast(pl.String).str.head(10).str.to_date()
        )
        if "ticker" not in cells.columns:
            cells = cells.unpivot(index="date", variable_name="ticker", value_name="close")
        tickers = cells["ticker"].unique().sort()
        rows = cells["ticker"].cast(pl.Enum(tickers)).to_physical().to_numpy()
        dates, days = np.unique(cells["date"].to_numpy(), return_inverse=True)
        fields: dict[str, Any] = {}
        for name in set(FIELDS) & set(cells.columns):
            fields[name] = np.full((len(tickers), len(dates)), np.nan)
            fields[name][rows, days] = parse_numbers(cells[name], ".").to_numpy()
        panel = Panel(tickers.to_list(), dates, **fields)
    keep = (panel.dates >= np.datetime64(start or "1000")) & (
        panel.dates <= np.datetime64(end or "3000")
    )
    return panel if keep.all() else panel.select(days=keep)


def load_table(source: Source, *, text: Collection[str] = (), **reading: Unpack[Reading]) -> Table:
    columns = []
    for column in _cells(source):
        if column.dtype == pl.String and column.name not in text:
            column = pl.select(pl.when(~is_missing(pl.lit(column))).then(column)).to_series()
            for typed in (column.cast(pl.Int64, strict=False), parse_numbers(column, ".")):
                if typed.null_count() == column.null_count():
                    column = typed
                    break
        columns.append(column.alias(column.name or "column_1"))
    return Table(pl.DataFrame(columns))


def table_batches(
    source: Source, *, text: Collection[str] = (), **reading: Unpack[Reading]
) -> Iterator[Table]:
    yield load_table(source, text=text, **reading)


def read_table(source: Source, **reading: Unpack[Reading]) -> pl.DataFrame:
    return load_table(source, **reading).frame


def load_series(
    source: Source, *, target: str | None = None, **reading: Unpack[Reading]
) -> SeriesSet:
    path = Path(_one(source))
    if path.suffix == ".ts":
        rows = [line.split(":") for line in path.read_text().split("@data")[-1].split()]
        return SeriesSet(
            np.array([row[0].split(",") for row in rows], float),
            np.array([row[-1] for row in rows], int),
        )
    values = np.loadtxt(path)
    if path.suffix == ".tsv":
        return SeriesSet(np.ascontiguousarray(values[:, 1:]), values[:, 0].astype(int))
    return SeriesSet(values, None)


def read_series(
    source: Source, *, target: str | None = None, **reading: Unpack[Reading]
) -> tuple[Floats | list[Floats], Any]:
    found = load_series(source, target=target, **reading)
    return found.X, found.y


def read_any(
    source: Source,
    *,
    target: str | None = None,
    start: Any = None,
    end: Any = None,
    text: Collection[str] = (),
    **reading: Unpack[Reading],
) -> Panel | SeriesSet | Table:
    if isinstance(source, Panel):
        return read_prices(source, start=start, end=end)
    if not hasattr(source, "columns") and Path(_one(source)).suffix in (".ts", ".tsv", ".data"):
        return load_series(source, target=target)
    cells = _cells(source)
    if "date" in cells.columns and target is None:
        return read_prices(cells, start=start, end=end)
    return load_table(cells, text=text)


@dataclass(frozen=True)
class Labels:
    labels: list[str | None]
    unmatched: list[str]
    notes: tuple[str, ...] = ()


def read_labels(
    source: Source | Mapping[Any, Any], tickers: Sequence[str], **reading: Unpack[Reading]
) -> Labels:
    pairs = (
        source.items()
        if isinstance(source, Mapping)
        else (row[:2] for row in _cells(source).rows())
    )
    known = {str(name): str(label) for name, label in pairs}
    return Labels([known.get(ticker) for ticker in tickers], sorted(set(known) - set(tickers)))


def read_actions(source: Source, **reading: Unpack[Reading]) -> pl.DataFrame:
    return _cells(source).select(
        "ticker", pl.col("date").cast(pl.String).str.to_date(), pl.col("ratio").cast(pl.Float64)
    )
