import numpy as np
import pytest

from finmine.credit import SwapSets

rng = np.random.default_rng(0)
TRUTH = rng.normal(size=4000)
BAD = rng.random(4000) < 1 / (1 + np.exp(1 + 2 * TRUTH))
OLD = TRUTH + rng.normal(size=4000)


@pytest.mark.parametrize("sign", [1, -1])
def test_swap_sets_are_those_of_approving_as_many_by_each_score(sign):
    new = TRUTH >= -0.5
    old = np.isin(np.arange(4000), np.argsort(-OLD)[: new.sum()])
    swaps = SwapSets.of(TRUTH, sign * OLD, BAD, -0.5)
    sets = [new & old, new & ~old, ~new & old, ~new & ~old]
    assert swaps.table["loans", "bads"].rows() == [(one.sum(), BAD[one].sum()) for one in sets]
    assert swaps.bads_saved == BAD[old].sum() - BAD[new].sum()
    assert (swaps.higher_is_safer, swaps.verdict) == (sign > 0, "better")


def test_ties_and_gaps_of_the_incumbent_leave_the_approvals_equal():
    swaps = SwapSets.of(TRUTH, np.where(np.arange(4000) < 99, np.nan, OLD.round()), BAD, -0.5)
    assert swaps.table["loans"][1] == pytest.approx(swaps.table["loans"][2])
    assert (swaps.rows, swaps.unscored_rows) == (3901, 99)
