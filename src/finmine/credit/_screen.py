"""The columns that a credit model should not learn from, each with its reason."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from finmine._core.errors import InputError
from finmine._core.parallel import parallel_map
from finmine._tabular.frames import as_frame, category_key
from finmine._tabular.ids import sign_of_an_id
from finmine._tabular.names import words_of
from finmine.credit._leaks import leak_in

Kind: TypeAlias = Literal["constant", "id", "protected", "date", "leak"]

_TRAITS = {
    "sex": r"sex|gender|male|female",
    "race": r"race|ethnic\w*",
    "religion": r"religio\w*",
    "marital status": r"marital\w*|marriage|married|(civil|family) ?status",
}


@dataclass(frozen=True)
class Exclusion:
    """Why a column is left out."""

    kind: Kind
    reason: str


def screen(X: Any, y: ArrayLike, *, include: Collection[str] = ()) -> dict[str, Exclusion]:
    """Find the constants, ids, protected traits, dates and leaks among the columns. 1 is bad.

    The columns in `include` are not looked at. Row order makes no difference.

    >>> table = {"Gender": list("fmfm"), "branch": ["A"] * 4, "age": [30, 41, 41, 30]}
    >>> {name: found.kind for name, found in screen(table, [0, 1, 0, 1]).items()}
    {'Gender': 'protected', 'branch': 'constant'}
    """
    frame, is_bad = as_frame(X), pl.Series(np.asarray(y, dtype=bool))
    if len(is_bad) != len(frame) or is_bad.all() or not is_bad.any():
        raise InputError("Screening needs an outcome for each row, with both goods and bads.")
    columns = [column for column in frame if column.name not in include]
    found = zip(columns, parallel_map(_exclusion, columns, is_bad), strict=True)
    return {column.name: exclusion for column, exclusion in found if exclusion}


def _exclusion(column: pl.Series, is_bad: pl.Series) -> Exclusion | None:
    counts = _counts(column, is_bad)
    values = counts["value"].drop_nulls()
    if len(counts) == 1:
        return Exclusion("constant", "constant" if len(values) else "empty: every value is missing")
    if trait := _trait(" ".join(words_of(column.name)), values):
        return Exclusion("protected", f"a protected trait: {trait}")
    if sign := sign_of_an_id(column):
        return Exclusion("id", f"an id: {sign}")
    if leak := leak_in(counts):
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
