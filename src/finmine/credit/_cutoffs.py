"""What each cut-off would approve, and at what cost."""

import numpy as np
import polars as pl

from finmine.credit._ledger import IS_BAD, IS_GOOD, WEIGHT, Ledger


def cutoff_table(ledger: Ledger, cost: float) -> pl.DataFrame:
    """For each score, the result of approving it and all above.

    `bad_rate` is that of the approved. `cost` is for each borrower, where refusing a good one
    costs 1 and approving a bad one costs `cost`.

    >>> scores = np.array([500, 600, 600, 700])
    >>> ledger = Ledger.of(scores, scores < 0, np.array([1, 1, 0, 0]))
    >>> cutoff_table(ledger, cost=5)["cutoff", "approval_rate", "cost"].rows()
    [(500, 1.0, 2.5), (600, 0.75, 1.25), (700, 0.25, 0.25)]
    """
    goods, bads = pl.col("goods"), pl.col("bads")
    goods_in, bads_in = goods.cum_sum(reverse=True), bads.cum_sum(reverse=True)
    goods_out, total = goods.cum_sum().shift(fill_value=0), goods.sum() + bads.sum()
    return (
        ledger.known.frame.group_by("score")
        .agg(goods=(WEIGHT * IS_GOOD).sum(), bads=(WEIGHT * IS_BAD).sum())
        .sort("score")
        .select(
            cutoff="score",
            approval_rate=(goods_in + bads_in) / total,
            bad_rate=bads_in / (goods_in + bads_in),
            goods_refused=goods_out / goods.sum(),
            bads_refused=bads.cum_sum().shift(fill_value=0) / bads.sum(),
            cost=(goods_out + cost * bads_in) / total,
        )
    )


def landmarks(cutoffs: pl.DataFrame, chosen: int) -> pl.DataFrame:
    """The rows nearest to each tenth of approvals, with the first at or above `chosen`."""
    gaps = np.abs(cutoffs["approval_rate"].to_numpy()[:, None] - np.arange(1, 11) / 10)
    at_chosen = np.flatnonzero(cutoffs["cutoff"] >= chosen)[:1]
    return cutoffs[np.union1d(gaps.argmin(axis=0), at_chosen)]
