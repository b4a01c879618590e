import numpy as np
import polars as pl
import pytest

from finmine import studies
from finmine.credit import compare
from finmine.tree import HuntTree

rng = np.random.default_rng(0)
NOISE = pl.DataFrame(rng.normal(size=(300, 4)), schema=list("abcd"))
BAD = rng.random(300) < 0.3
MEMORY = {"tree": HuntTree(max_depth=None, min_leaf=1)}


@pytest.mark.parametrize("split", [{}, {"holdout": 0.3}])
def test_copies_of_a_loan_are_not_tested_on_each_other(split):
    rows = np.repeat(np.arange(300), np.where(BAD, 8, 1))
    found = compare(NOISE[rows], BAD[rows], MEMORY, **split)
    assert found.evaluations["tree"].auc.value < 0.62
    assert found.repeats == 7 * BAD.sum()


def test_loans_that_are_alike_by_chance_are_spread_over_the_folds():
    assert compare(NOISE.select(pl.all() > 0), BAD, "hunt").repeats == 0


def test_the_months_of_one_borrower_share_a_fold_in_any_row_order():
    rows = np.repeat(np.arange(300), 8)
    months = NOISE[rows].with_columns(
        e=rng.normal(size=len(rows)), customer_id=rows, default=BAD[rows]
    )
    first, second = (studies.credit(t, "default", models="hunt") for t in (months, months[::-1]))
    assert first.tables["comparison"]["auc"].max() < 0.62
    assert first.tables["comparison"].equals(second.tables["comparison"])
    assert any('2,100 rows repeat another\'s "customer_id"' in f for f in first.summary["findings"])
