"""Cleaned prices, and the account of what was done to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from finmine._core.arrays import Flags, Ints
from finmine.prices._panel import Panel

if TYPE_CHECKING:
    import polars as pl


class Change(NamedTuple):
    """A split, spike or suspect jump, by position. A spike's `after` is read from the panel."""

    stock: int
    day: int
    kind: str
    before: float
    after: float
    reason: str
    field: str = "close"


@dataclass(frozen=True, eq=False)
class Cleaned:
    """What `clean` returns. The two listings are built on first use.

    `panel` holds the kept stocks and dates, which are at the positions `stocks` and `days` of
    `source`. `observed` (stocks × days) flags the real prices, and `suspect` the huge jumps that
    were left alone. The stocks flagged `is_core` have no NaN in any field that they have. The
    others have NaN before their first price, after their last, and in long gaps.
    """

    panel: Panel
    observed: Flags = field(repr=False)
    is_core: Flags = field(repr=False)
    suspect: Flags = field(repr=False)
    notes: tuple[str, ...]
    source: Panel = field(repr=False)
    stocks: Ints = field(repr=False)
    days: Ints = field(repr=False)
    _changes: list[Change] = field(repr=False)
    _left_out: Mapping[str, str] = field(repr=False)

    @cached_property
    def excluded(self) -> "pl.DataFrame":
        """The `name` of each stock that was left out, and the `reason`."""
        import polars as pl

        schema = {"name": pl.String, "reason": pl.String}
        return pl.DataFrame(sorted(self._left_out.items()), schema, orient="row")

    @cached_property
    def repairs(self) -> "pl.DataFrame":
        """`ticker`, `date`, `kind`, `before`, `after` and `reason` of each change or suspect jump.

        For a gap or a spike, `before` is the file's close and `after` the cleaned one. For a split
        they are the last close before it, in the old shares and in the new. For a suspect jump
        they are the closes on either side.
        """
        import polars as pl

        types = (pl.Int64, pl.Int64, pl.String, pl.Float64, pl.Float64, pl.String)
        schema = dict(zip(Change._fields[:-1], types, strict=True))
        close = self.panel.close
        is_filled = ~self.observed & ~np.isnan(close)
        changes = []
        for change in self._changes:
            is_filled[change.stock, change.day] = False
            if change.kind == "spike":
                mended = getattr(self.panel, change.field)[change.stock, change.day]
                change = change._replace(after=float(mended))
            changes.append(change[:-1])

        stock, day = np.nonzero(is_filled)
        before = self.source.close[self.stocks[stock], self.days[day]]
        cause = (
            pl.when(pl.col("before") == 0)
            .then(pl.lit("A price of zero"))
            .when(pl.col("before") < 0)
            .then(pl.lit("A negative price"))
            .otherwise(pl.lit("No price"))
        )
        gaps = pl.DataFrame(
            {"stock": stock, "day": day, "before": before, "after": close[stock, day]}
        ).with_columns(kind=pl.lit("gap"), reason=cause + ": filled from the nearest prices.")
        listing = pl.concat([pl.DataFrame(changes, schema, orient="row"), gaps.select(*schema)])
        listing = listing.sort("stock", "day", "kind")

        dates = self.panel.dates
        if dates.dtype != "datetime64[D]":
            dates = dates.astype("datetime64[ms]")  # Polars has no unit of seconds
        return listing.select(
            pl.Series("ticker", self.panel.tickers, pl.String).gather(listing["stock"]),
            pl.Series("date", dates).gather(listing["day"]),
            "kind",
            pl.col("before", "after").fill_nan(None),
            "reason",
        )
