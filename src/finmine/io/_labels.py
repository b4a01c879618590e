"""A label for each ticker, from a file of sectors or of groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import polars as pl

from finmine._core.errors import InputError
from finmine._tabular.frames import category_key
from finmine.io._containers import as_grid, open_all
from finmine.io._grid import Grid, read_as, unguarded
from finmine.io._header import EMPTY
from finmine.io._messages import no_such_column
from finmine.io._reading import Reading, Source, checked
from finmine.io._roles import chosen_columns, find_role
from finmine.io._strays import Skipped
from finmine.io._tickers import as_tickers, match_tickers


@dataclass(frozen=True)
class Labels:
    """A label or None for each ticker, and the names in the file that matched no ticker."""

    labels: list[str | None]
    unmatched: list[str]
    notes: tuple[str, ...] = ()


def read_labels(
    source: Source | Mapping[Any, Any], tickers: Sequence[str], **reading: Unpack[Reading]
) -> Labels:
    """Read a table of tickers and labels, however it spells the tickers.

    >>> read_labels({1: "Banks", "brk-b": "Insurers", "X": "Steel"}, ["000001", "BRK.B", "T"])
    Labels(labels=['Banks', 'Insurers', None], unmatched=['X'], notes=())
    """
    reading = checked(reading)
    notes: list[str] = []
    if isinstance(source, Mapping):
        pairs = [
            (str(name), None if label is None else str(label)) for name, label in source.items()
        ]
    else:
        grids = [as_grid(opened) for _, opened in open_all(source, reading, role="label")]
        pairs = [pair for grid in grids for pair in _pairs(grid, tickers, reading, notes)]
    table = pl.DataFrame(pairs, {"name": pl.String, "label": pl.String}, orient="row")
    table = pl.DataFrame([as_tickers(table["name"]), as_labels(table["label"])]).drop_nulls("name")
    matched = match_tickers(table["name"], tickers)
    found: dict[str, str] = {}
    for name, label in table.drop_nulls().sort("label").iter_rows():
        if name in matched and found.setdefault(matched[name], label) != label:
            raise InputError(
                f'The labels give {matched[name]} both "{found[matched[name]]}" and "{label}". '
                "Keep one of them."
            )
    unmatched = sorted(set(table["name"]) - matched.keys())
    return Labels([found.get(ticker) for ticker in tickers], unmatched, tuple(notes))


def as_labels(cells: pl.Series) -> pl.Series:
    """Text in which each category has its most common spelling, and a missing one is null."""
    text = unguarded(pl.first().str.strip_chars()).str.replace(r"^(-?[0-9]+)\.0+$", "$1")
    spelt = cells.to_frame().select(text=text, key=category_key(pl.first()))
    usual = pl.col("text").mode().min().over("key")
    return spelt.select(
        pl.when(pl.col("key").is_not_null()).then(usual).alias(cells.name)
    ).to_series()


def _pairs(
    grid: Grid, tickers: Sequence[str], reading: Reading, notes: list[str]
) -> list[tuple[str, str | None]]:
    header, skipped = grid.header, Skipped()
    cells = grid.cells(skipped)
    chosen = chosen_columns(reading.get("columns"), header.names)
    if (wanted := (reading.get("columns") or {}).get("label")) and "label" not in chosen:
        raise no_such_column(grid.name, wanted, header.names)
    filled = [at for at, kind in enumerate(header.kinds) if kind != EMPTY]
    ticker = chosen.get("ticker", find_role("ticker", header.names))
    if ticker is None:  # the column in which most of the tickers are
        hits = {
            at: len(match_tickers(as_tickers(cells[:, at]).drop_nulls(), tickers))
            for at in filled[:50]
        }
        ticker = max(hits, key=hits.__getitem__, default=0)
    label = chosen.get("label", find_role("label", header.names))
    if label is None or label == ticker:
        others = [at for at in filled if at != ticker]
        if len(others) != 1:
            raise InputError(
                f"{grid.name} needs a column of tickers and one of labels, such as ticker and "
                "sector. Name the labels with --column label=NAME."
            )
        label = others[0]
    pairs = list(zip(as_tickers(cells[:, ticker]), cells[:, label].cast(pl.String), strict=True))
    # In a table of text alone, nothing but the tickers can tell a first row from a header.
    top = header.written
    if (
        max(ticker, label) < len(top)
        and match_tickers([top[ticker]], tickers)
        and find_role("label", top) is None
    ):
        pairs.append((top[ticker], top[label]))
    notes += [*read_as([grid]), *skipped.notes(grid.name)]
    return pairs
