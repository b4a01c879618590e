"""Rules that choose the number of groups, each of which says why in a sentence."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np

from finmine._core.arrays import Ints
from finmine._core.words import counted
from finmine.cluster._methods import Sample, Splitter
from finmine.cluster._returns import factors_above_noise, portfolio_groups

_MOST_GROUPS = 20
Choice: TypeAlias = tuple[Ints, str]


def most_groups(n: int, *, real: bool = True) -> int:
    """The largest k to try for n items. Without real groups, a fine split would be noise."""
    most = min(_MOST_GROUPS, n // 2)
    return max(most if real else min(most, round(n**0.5), _MOST_GROUPS // 2), 2)


def _by_eigenvalues(sample: Sample, splitter: Splitter, most: int) -> Choice:
    factors = min(max(factors_above_noise(sample.features), 1), len(sample) - 1)
    return splitter.into(factors + 1), (
        f"Beyond the market, the returns show {counted(factors, 'pattern')} too strong for "
        f"noise, enough to tell {factors + 1} groups apart."
    )


def _by_significance(sample: Sample, splitter: Splitter, most: int) -> Choice:
    return portfolio_groups(sample.data, sample.features, np.random.default_rng(sample.seed)), (
        "With so few stocks, only those that move together by more than the market and chance "
        "explain were joined."
    )


def _by_merge_gap(sample: Sample, splitter: Splitter, most: int) -> Choice:
    """The widest gap between one merge and the next, relative to its height, times k.

    Even without groups the gaps narrow about as 1 / k, so unweighted they favour k = 2.
    """
    assert splitter.tree is not None
    heights = np.append(splitter.tree[::-1, 2], 0)
    tried = np.arange(2, most + 1)
    gaps = (heights[tried - 2] - heights[tried - 1]) / (heights[tried - 1] + 1e-9)
    k = int(tried[(gaps * tried).argmax()])
    return splitter.into(k), (
        f"The tree was cut at its clearest gap: going from {k} groups to {k - 1} joins series "
        "that are much less alike than those joined before."
    )


K_RULES: Mapping[str, Callable[[Sample, Splitter, int], Choice]] = {
    "eigenvalues": _by_eigenvalues,
    "significance": _by_significance,
    "merge_gap": _by_merge_gap,
}
