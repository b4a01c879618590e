"""From files to items: dated prices are cleaned, and undated series are checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import polars as pl

from finmine._core.errors import InputError
from finmine._core.progress import stage
from finmine._core.words import counted, listed
from finmine._settings.cleaning import PricesSettings
from finmine.cluster import as_rows
from finmine.io import (
    Reading,
    SeriesSet,
    Source,
    Table,
    load_series,
    read_any,
    read_labels,
    read_prices,
)
from finmine.prices import Panel
from finmine.report import Block, Bullets, Finding, Headline, Section, Table as ShownTable
from finmine.studies._inputs.page import cleaning_part, extent
from finmine.studies._inputs.prices import Day, Market, Sectors, load_market
from finmine.studies._items.items import SERIES, Items, stocks, whole_steps
from finmine.studies._result import Part, excluded_table

FEWEST_STEPS = 3


@dataclass(frozen=True, eq=False)
class Intake:
    """Items with their extent in words, and the part that tells how they were prepared.

    `market` is None for undated series.
    """

    items: Items
    extent: str
    part: Part
    market: Market | None = None

    @property
    def left_out(self) -> dict[str, str]:
        """The reason for each name that is not among the items."""
        return dict(pl.DataFrame(self.part.tables["excluded"]).iter_rows())


def take_in(
    source: Source,
    *,
    target: str | None,
    start: Day | None,
    end: Day | None,
    sectors: Sectors | None,
    actions: Source | None,
    max_missing: float,
    repair: bool,
    **reading: Unpack[Reading],
) -> Intake:
    """Read dated prices or undated series, whichever the source holds."""
    found = prices_or_series(source, target, **reading)
    if isinstance(found, SeriesSet):
        for flag, value in {"start": start, "end": end, "actions": actions}.items():
            if value is not None:
                raise InputError(f"--{flag} needs dated prices, and these series have no dates.")
        return undated(found, sectors)
    market = load_market(
        PricesSettings(
            found,
            start=start,
            end=end,
            sectors=sectors,
            actions=actions,
            max_missing=max_missing,
            repair=repair,
            **reading,
        )
    )
    return dated(market)


def prices_or_series(
    source: Source, target: str | None, **reading: Unpack[Reading]
) -> Panel | SeriesSet:
    """A table that looks like neither is series if it has a `target`, and must else be prices."""
    with stage("Reading"):
        found = read_any(source, target=target, **reading)
        if not isinstance(found, Table):
            return found
        again = found.frame if _is_stream(source) else source
        if target is None:
            return read_prices(again, **reading)
        return load_series(again, target=target, **reading)


def dated(market: Market) -> Intake:
    """The stocks of a market."""
    items = stocks(market.cleaned, market.sectors)
    return Intake(items, extent(market.cleaned.panel), cleaning_part(market), market)


def undated(found: SeriesSet, labels: Sectors | None = None) -> Intake:
    """Series named by their row, from 1. A constant or nearly empty one is left out."""
    left_out = unusable(found)
    rows = [row for row in range(len(found.X)) if str(row + 1) not in left_out]
    if not rows:
        raise InputError(f"No series can be used. The first: {left_out['1']}")
    names, series = [str(row + 1) for row in rows], as_rows([found.X[row] for row in rows])
    known: Sequence[str | None] | None = None
    if labels is not None:
        known = read_labels(labels, names).labels
    elif found.y is not None:
        known = [str(label) for label in found.y[rows]]
    is_whole = np.array([np.isfinite(values).all() for values in series])
    items = Items(pl.DataFrame({"ticker": names}), series, is_whole, SERIES, known=known)
    lengths = sorted({min(map(len, series)), max(map(len, series))})
    steps = " to ".join(f"{length:,}" for length in lengths)
    described = f"{SERIES.count(len(rows))} of {steps} steps"
    return Intake(items, described, _series_part(len(rows), left_out, found.notes))


def unusable(found: SeriesSet) -> dict[str, str]:
    """Why each series that cannot be compared cannot, by its name."""
    reasons = {}
    for row, values in enumerate(found.X, 1):
        present = values[whole_steps(values)] if len(values) else values
        if len(present) < FEWEST_STEPS:
            count = counted(len(present), "value")
            reasons[str(row)] = f"It has {count}, and {FEWEST_STEPS} are needed."
        elif (present == present[0]).all():
            reasons[str(row)] = "It is constant."
    return reasons


def _is_stream(source: Source) -> bool:
    return any(
        str(one) == "-" for one in (source if isinstance(source, list | tuple) else [source])
    )


def _series_part(count: int, left_out: dict[str, str], notes: Sequence[str]) -> Part:
    excluded, findings = excluded_table(left_out), []
    blocks: list[Block] = [Bullets([*notes, "Each series is named by its row, from 1."])]
    if left_out:
        were = counted(len(left_out), "series was", "series were")
        findings.append(Finding(f"{were} left out: {listed(list(left_out), 3)}.", "caution"))
        headings = {"name": "Row", "reason": "Reason"}
        blocks.append(ShownTable(excluded, "Left out", labels=headings, rest="excluded.csv"))
    return Part(
        findings=findings,
        headlines=[Headline("Series", f"{count:,}", f"{len(left_out) or 'none'} left out")],
        facts={"data": {"series": count, "excluded": len(left_out), "notes": notes}},
        tables={"excluded": excluded},
        preparation=lambda: [Section("Reading", blocks, "How the series were read.")],
    )
