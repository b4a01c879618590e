"""Approvals and errors for each value of a column, such as sex."""

import polars as pl

from finmine._core.errors import InputError
from finmine._tabular.frames import category_key
from finmine.binning import MISSING
from finmine.credit._ledger import (
    IS_BAD,
    IS_GOOD,
    IS_KNOWN,
    IS_REFUSED,
    Ledger,
    effective_rows,
    share_of,
    with_interval,
)

MOST_GROUPS = 100
FEWEST_ROWS = 30


def require_few_groups(ledger: Ledger, column: str) -> None:
    """Refuse a column that has too many values to compare, before more rows are read."""
    spellings = ledger.frame["group"].unique()
    if pl.select(category_key(pl.lit(spellings)).n_unique()).item() > MOST_GROUPS:
        raise InputError(
            f'--group: column "{column}" has more than {MOST_GROUPS} values. '
            "Put them in bands in a column of their own, and name that."
        )


def group_table(ledger: Ledger) -> pl.DataFrame:
    """A row for each group, largest first.

    `low` and `high` bound the approval rate at 95%. `approval_ratio` is to the best rate of any
    group of 30 rows or more. The errors are shares of the group's goods and of its bads.

    >>> import numpy as np
    >>> scores, sex = np.array([500, 600, 600, 600]), pl.Series(["F", " f", "M", "F"])
    >>> table = group_table(Ledger.of(scores, scores < 550, np.zeros(4), group=sex))
    >>> table["group", "rows", "goods_refused"].rows()
    [('F', 3, 0.333...), ('M', 1, 0.0)]
    """
    spelling, rate = pl.col("group"), pl.col("approval_rate")
    commonest = spelling.sort_by(-pl.col("spelled"), spelling).first().str.strip_chars()
    best = pl.coalesce(rate.filter(pl.col("rows") >= FEWEST_ROWS).max(), rate.max())
    found = (
        ledger.frame.with_columns(key=category_key(spelling), spelled=pl.sum("rows").over("group"))
        .group_by("key")
        .agg(
            group=commonest,
            rows=pl.sum("rows"),
            mean_score=share_of(pl.col("score")),
            approval_rate=share_of(~IS_REFUSED),
            bad_rate=share_of(IS_BAD, IS_KNOWN),
            goods_refused=share_of(IS_REFUSED, IS_GOOD),
            bads_approved=share_of(~IS_REFUSED, IS_BAD),
            effective=effective_rows(),
        )
        .with_columns(
            group=pl.when(pl.col("key").is_null()).then(pl.lit(MISSING)).otherwise(spelling),
            approval_ratio=(rate / best).fill_nan(None),
        )
        .sort(-pl.col("rows"), "group")
    )
    first = ("group", "rows", "mean_score", "approval_rate", "low", "high", "approval_ratio")
    return with_interval(found, "approval_rate").select(*first, pl.exclude(*first, "key"))
