"""Columns that give the outcome away, as against those that merely predict it well."""

import math

import numpy as np
import polars as pl

from finmine._core.arrays import Floats
from finmine.metrics import auc

_LEAKING_AUC = 0.98
_PURITY = 0.995
_VALUE_SHARE = 0.1
_TAIL_SHARE = 0.2
_BELOW_A_CLIFF = 0.6
_BANDS = 64
_GOOD_SHARE = 0.5
_BADS_TO_MISS = 100
# In a small table an honest column can look perfect by luck, so each rule also asks for evidence.
_LEAST_Z = 3.3
_LUCK = 1e-6


def leak_in(counts: pl.DataFrame) -> str | None:
    """How a column gives the outcome away, if it does.

    `counts` has each distinct `value` in order, null among them, with its `goods` and `bads`.

    >>> leak_in(pl.DataFrame({"value": ["car", "rescue"], "goods": [900, 0], "bads": [70, 30]}))
    '30 of the 30 rows where it is "rescue" are bad'
    """
    area = _lone_auc(counts)
    goods, bads = float(counts["goods"].sum()), float(counts["bads"].sum())
    error_by_chance = math.sqrt((goods + bads + 1) / (12 * goods * bads))
    if area >= max(_LEAKING_AUC, 0.5 + _LEAST_Z * error_by_chance):
        return f"alone it has an AUC of {area:.3f}"
    least = math.log(_LUCK) / math.log(bads / (goods + bads))
    found = _bad_value(counts, max(least, _VALUE_SHARE * bads))
    if counts["value"].dtype.is_numeric():
        known = counts.drop_nulls("value")
        for ordered, side in ((known.reverse(), "at least"), (known, "at most")):
            found = found or _bad_tail(ordered, side, max(least, _TAIL_SHARE * bads))
    return found or _bad_when_filled(counts, max(least, _VALUE_SHARE * bads)) or _never_bad(counts)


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
