"""The columns that a credit model should not learn from, each with its reason.

Constants, ids, dates and protected traits show in a column's name or values. A leak shows only
against the outcome: it gives the outcome away, where an honest column merely predicts it well.
"""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine._core.parallel import parallel_map
from finmine._tabular.frames import as_frame, category_key
from finmine._tabular.ids import sign_of_an_id
from finmine._tabular.names import words_of
from finmine.metrics import auc, auc_error_by_chance, checked_labels

Kind: TypeAlias = Literal["constant", "id", "protected", "date", "leak"]

_TRAITS = {
    "sex": r"sex|gender|male|female",
    "race": r"race|ethnic\w*",
    "religion": r"religio\w*",
    "marital status": r"marital\w*|marriage|married|(civil|family) ?status",
}


# The rules for a leak.
_LEAKING_AUC = 0.98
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


@dataclass(frozen=True)
class Exclusion:
    """Why a column is left out.

    Attributes
    ----------
    kind : {"constant", "id", "protected", "date", "leak"}
        The rule that it fell under.
    reason : str
        The evidence, in words.
    """

    kind: Kind
    reason: str


def screen(
    X: Any, y: ArrayLike, *, include: Collection[str] = (), n_jobs: int | None = None
) -> dict[str, Exclusion]:
    """Find the constants, ids, protected traits, dates and leaks among the columns.

    The order of the rows makes no difference.

    Parameters
    ----------
    X : table of shape (n_rows, n_columns)
        A frame, a dict of columns or an array.
    y : array-like of shape (n_rows,)
        1 for bad and 0 for good. Leave out the rows whose outcome is unknown.
    include : collection of str, default=()
        Columns to keep without looking at them.
    n_jobs : int, optional
        The number of threads. The default is every core.

    Returns
    -------
    dict of str to Exclusion
        The columns to leave out, in the table's order.

    Examples
    --------
    >>> table = {"Gender": list("fmfm"), "branch": ["A"] * 4, "age": [30, 41, 41, 30]}
    >>> {name: found.kind for name, found in screen(table, [0, 1, 0, 1]).items()}
    {'Gender': 'protected', 'branch': 'constant'}
    """
    frame = as_frame(X)
    is_bad = pl.Series(checked_labels(y, len(frame)))
    if is_bad.all() or not is_bad.any():
        raise InputError("`y` holds one class only. Screening needs both goods (0) and bads (1).")
    kept = {include} if isinstance(include, str) else set(include)
    columns = [column for column in frame if column.name not in kept]
    exclusions = parallel_map(_exclusion, columns, is_bad, n_jobs=n_jobs)
    return {column.name: why for column, why in zip(columns, exclusions, strict=True) if why}


def _exclusion(column: pl.Series, is_bad: pl.Series) -> Exclusion | None:
    counts = _counts(column, is_bad)
    values = counts["value"].drop_nulls()
    if len(counts) == 1:
        return Exclusion("constant", "constant" if len(values) else "empty: every value is missing")
    if trait := _trait(" ".join(words_of(column.name)), values):
        return Exclusion("protected", f"a protected trait: {trait}")
    if sign := sign_of_an_id(column):
        return Exclusion("id", f"an id: {sign}")
    if leak := _leak(counts):
        return Exclusion("leak", f"a leak, which gives the outcome away: {leak}")
    if column.dtype.is_temporal():
        return Exclusion("date", "a date: later loans will fall outside its range")
    return None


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


def _trait(name: str, values: pl.Series) -> str | None:
    for trait, pattern in _TRAITS.items():
        if re.search(rf"\b({pattern})\b", name):
            return trait
    is_text = values.dtype == pl.String
    return "sex" if is_text and values.str.contains(r"(?i)\b(fe)?male\b").all() else None


def _leak(counts: pl.DataFrame) -> str | None:
    """How a column gives the outcome away, if it does.

    `counts` has each distinct `value` in order, null among them, with its `goods` and `bads`.

    >>> _leak(pl.DataFrame({"value": ["car", "rescue"], "goods": [900, 0], "bads": [70, 30]}))
    '30 of the 30 rows where it is "rescue" are bad'
    """
    area = _lone_auc(counts)
    goods, bads = float(counts["goods"].sum()), float(counts["bads"].sum())
    if area >= max(_LEAKING_AUC, 0.5 + _LEAST_Z * auc_error_by_chance(goods, bads)):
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
