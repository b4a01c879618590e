import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, strategies as st

from finmine.rules import cheapest_cover


def cost(sets, costs, miss, chosen):
    missed = np.count_nonzero(sets.any(axis=0) & ~sets[list(chosen)].any(axis=0))
    return costs[list(chosen)].sum() + (miss * missed if missed else 0)


@given(st.integers(0, 10**6), st.integers(1, 9), st.sampled_from([math.inf, 1.0, 0.3]))
def test_the_exact_cover_equals_brute_force(seed, count, miss):
    rng = np.random.default_rng(seed)
    sets, costs = rng.random((count, 14)) < 0.3, rng.integers(1, 4, count) / 2
    choices = (c for size in range(1, count + 1) for c in combinations(range(count), size))
    cover = cheapest_cover(sets, costs, miss)
    assert cover.exact
    least = min(cost(sets, costs, miss, choice) for choice in choices)
    assert cost(sets, costs, miss, cover.chosen) == pytest.approx(least)


def test_a_large_cover_is_greedy_complete_and_has_no_spare_set():
    sets = np.random.default_rng(0).random((300, 500)) < 0.08
    cover = cheapest_cover(sets, np.ones(300))
    times_covered = sets[cover.chosen].sum(axis=0)
    assert not cover.exact
    assert times_covered.min() == 1
    assert (sets[cover.chosen] & (times_covered == 1)).any(axis=1).all()
