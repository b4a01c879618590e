"""Whether one column gives the outcome away, where an honest one merely predicts it well."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from finmine._core.arrays import Floats
from finmine._tabular.frames import category_key
from finmine._tabular.privacy import FEWEST_SHARING
from finmine.metrics import auc, auc_error_by_chance

LEAKING_AUC = 0.98
_LEAKING_GAPS_AUC = 0.92
_PURITY = 0.995
"""The bad rate from which a set of rows counts as all bad."""
_VALUE_SHARE, _TAIL_SHARE = 0.1, 0.2
"""The share of all bads that such a value must hold, and that such a tail must."""
_BELOW_A_CLIFF = 0.6
"""The highest bad rate just inside a leaking tail."""
_BANDS = 64
_GOOD_SHARE, _BADS_TO_MISS = 0.5, 100
"""A value without one bad leaks if it holds this share of the goods, and so many bads avoid it."""
# In a small table an honest column can look perfect by luck, so each rule also asks for evidence.
_LEAST_Z = 3.3
_LUCK = 1e-6


@dataclass(frozen=True, eq=False)
class ColumnEvidence:
    """A column against the outcome: its `auc` alone, and how it gives the outcome away, if it does.

    `counts` has each distinct `value` in order, null among them, with its `goods` and `bads`.

    >>> product, is_bad = pl.Series(["car"] * 970 + ["rescue"] * 30), pl.arange(1000, eager=True)
    >>> ColumnEvidence.of(product, is_bad >= 900).leak
    '30 of the 30 rows where it is "rescue" are bad'
    """

    cells: pl.Series
    counts: pl.DataFrame
    auc: float
    leak: str | None

    @classmethod
    def of(cls, cells: pl.Series, is_bad: pl.Series) -> Self:
        counts = _counts(cells, is_bad)
        area = _lone_auc(counts)
        return cls(cells, counts, area, _leak(counts, area) if len(counts) > 1 else None)

    @property
    def name(self) -> str:
        return self.cells.name

    @property
    def is_number(self) -> bool:
        return self.cells.dtype.is_numeric()

    def is_as_strong_as(self, area: float) -> bool:
        """Whether its AUC reaches this one, and is more than luck."""
        return self.auc >= max(area, _lucky_auc(self.counts))

    def bad_pocket(self) -> str | None:
        """Rows that are all bad and too many for luck, however small a share of the bads."""
        return _all_bad(self.counts, 0.0, 0.0)


def _counts(column: pl.Series, is_bad: pl.Series) -> pl.DataFrame:
    """The goods and bads of each distinct value, in order."""
    value = column.to_physical() if column.dtype.is_temporal() else column
    counts = (
        pl.DataFrame({"value": value, "bad": is_bad})
        .group_by("value")
        .agg(goods=(~pl.col("bad")).sum(), bads=pl.col("bad").sum())
    )
    if not value.dtype.is_numeric():
        counts = counts.group_by(category_key(pl.col("value")).alias("key")).agg(
            pl.col("value").cast(pl.String).min(), pl.sum("goods", "bads")
        )
        counts = counts.select(pl.when(pl.col("key").is_not_null()).then("value"), "goods", "bads")
    return counts.sort("value")


def _leak(counts: pl.DataFrame, area: float) -> str | None:
    if area >= max(LEAKING_AUC, _lucky_auc(counts)):
        return f"alone it has an AUC of {area:.3f}"
    return _all_bad(counts, _VALUE_SHARE, _TAIL_SHARE) or _never_bad(counts) or _gaps(counts)


def _lucky_auc(counts: pl.DataFrame) -> float:
    """The AUC that a useless column might reach."""
    goods, bads = counts.select("goods", "bads").sum().row(0)
    return 0.5 + _LEAST_Z * auc_error_by_chance(goods, bads)


def _all_bad(counts: pl.DataFrame, value_share: float, tail_share: float) -> str | None:
    """A value or a tail that is all bad and holds its share of the bads, or being filled in."""
    goods, bads = counts.select("goods", "bads").sum().row(0)
    least = max(math.log(_LUCK) / math.log(bads / (goods + bads)), FEWEST_SHARING)
    found = _bad_value(counts, max(least, value_share * bads))
    if counts["value"].dtype.is_numeric():
        known = counts.drop_nulls("value")
        for ordered, side in ((known.reverse(), "at least"), (known, "at most")):
            found = found or _bad_tail(ordered, side, max(least, tail_share * bads))
    return found or _bad_when_filled(counts, least)


def _gaps(counts: pl.DataFrame) -> str | None:
    """Gaps that follow the outcome, but for a few rows, as with loans that were cured."""
    goods, bads = counts.select("goods", "bads").sum().row(0)
    filled_goods, filled_bads = counts.drop_nulls("value").select("goods", "bads").sum().row(0)
    of_goods, of_bads = filled_goods / goods, filled_bads / bads
    if 0.5 + abs(of_bads - of_goods) / 2 < max(_LEAKING_GAPS_AUC, _lucky_auc(counts)):
        return None
    return f"it is filled in for {of_bads:.0%} of the bad loans and {of_goods:.0%} of the good"


def _lone_auc(counts: pl.DataFrame) -> float:
    """The AUC of the column's order, or of its bad rates with each row left out in turn."""
    goods, bads = (counts[side].to_numpy().astype(float) for side in ("goods", "bads"))
    ordered = 0.5
    if counts["value"].dtype.is_numeric():
        rank = np.arange(len(counts), dtype=float)
        ordered = 0.5 + abs(_grouped_auc(goods, bads, rank, rank) - 0.5)
        # Bands follow each class, so that a few bads are not lost among many goods.
        position = goods.cumsum() / goods.sum() + bads.cumsum() / bads.sum()
        position -= (goods / goods.sum() + bads / bads.sum()) / 2
        bands = min(_BANDS, max(2, int(min(goods.sum(), bads.sum())) // 5))
        band = np.where(counts["value"].is_null(), 0, 1 + position * bands / 2).astype(np.int64)
        goods, bads = np.bincount(band, goods), np.bincount(band, bads)
    prior, rows = bads.sum() / (goods + bads).sum(), np.maximum(goods + bads, 1)
    return max(ordered, _grouped_auc(goods, bads, (bads + prior) / rows, (bads - 1 + prior) / rows))


def _grouped_auc(goods: Floats, bads: Floats, good_scores: Floats, bad_scores: Floats) -> float:
    is_bad = np.repeat([False, True], len(goods))
    return auc(is_bad, np.append(good_scores, bad_scores), np.append(goods, bads)).value


def _bad_value(counts: pl.DataFrame, least: float) -> str | None:
    bads = pl.col("bads")
    pure = counts.filter(bads >= least, bads >= _PURITY * (pl.col("goods") + bads))
    if pure.is_empty():
        return None
    value, n_goods, n_bads = pure.select("value", "goods", "bads").row(pure["bads"].arg_max() or 0)
    return _sentence(n_goods, n_bads, _shown(value))


def _bad_when_filled(counts: pl.DataFrame, least: float) -> str | None:
    goods, bads = counts.drop_nulls("value").select("goods", "bads").sum().row(0)
    is_leak = bads >= max(least, _PURITY * (goods + bads))
    return _sentence(goods, bads, "filled in") if is_leak else None


def _never_bad(counts: pl.DataFrame) -> str | None:
    """Most goods and not one bad, as with a date of repayment. Safe honest groups have a few."""
    goods, bads = counts.select("goods", "bads").sum().row(0)
    value, *commonest = counts.select("value", "goods", "bads").row(counts["goods"].arg_max() or 0)
    filled = counts.drop_nulls("value").select("goods", "bads").sum().row(0)
    for condition, (n_goods, n_bads) in ((_shown(value), commonest), ("filled in", filled)):
        if n_bads == 0 and bads >= _BADS_TO_MISS and n_goods >= _GOOD_SHARE * goods:
            return f"none of the {n_goods:,} rows where it is {condition} is bad"
    return None


def _bad_tail(counts: pl.DataFrame, side: str, least: float) -> str | None:
    """Extreme values that are all bad, up to a cliff. Honest risk would fade instead."""
    bads = counts["bads"].to_numpy().cumsum(dtype=np.int64)
    rows = bads + counts["goods"].to_numpy().cumsum(dtype=np.int64)
    pure = np.flatnonzero(bads >= np.maximum(least, _PURITY * rows))
    if len(pure) == 0 or (end := int(pure[-1])) == len(rows) - 1:
        return None
    beyond = min(int(np.searchsorted(rows, 1.25 * rows[end])), len(rows) - 1)
    if bads[beyond] - bads[end] > _BELOW_A_CLIFF * (rows[beyond] - rows[end]):
        return None
    return _sentence(rows[end] - bads[end], bads[end], f"{side} {_shown(counts['value'][end])}")


def _sentence(goods: int, bads: int, condition: str) -> str:
    return f"{bads:,} of the {goods + bads:,} rows where it is {condition} are bad"


def _shown(value: object) -> str:
    if value is None:
        return "missing"
    return f'"{value}"' if isinstance(value, str) else f"{value:,.10g}"
