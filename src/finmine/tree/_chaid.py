"""Chi-square automatic interaction detection (Kass 1980)."""

from collections.abc import Sequence

from finmine._tabular.examples import TrainingTable
from finmine.tree._chi_square import most_significant_split
from finmine.tree._grow import Grower
from finmine.tree._single import SingleTree


class CHAID(SingleTree):
    """A multiway tree that splits only where the classes differ significantly.

    At each node, a column of numbers is cut into at most `max_bins` bins of about equal size. Its
    neighbouring bins, or any two categories, merge while their χ² test has a p-value of at least
    `alpha_merge`, or one has under `min_leaf` rows. Missing values may merge with any. The column
    with the smallest p-value, times `bonferroni`'s factor, is split if that is under `alpha_split`.

    >>> loans = {"product": ["car", "card", "home"] * 30}
    >>> print(CHAID().fit(loans, ["good", "bad", "good"] * 30))
    all rows  (bad: 30, good: 60)
    ├─ product in {car, home} or missing or any other → good  (bad: 0, good: 60)
    └─ product = card → bad  (bad: 30, good: 0)
    """

    def __init__(
        self,
        *,
        max_depth: int | None = 5,
        min_split: float = 5,
        min_leaf: float = 5,
        alpha_merge: float = 0.05,
        alpha_split: float = 0.05,
        bonferroni: bool = True,
        max_bins: int = 10,
        categorical: Sequence[str | int] | None = None,
    ) -> None:
        self.max_depth = max_depth
        self.min_split = min_split
        self.min_leaf = min_leaf
        self.alpha_merge = alpha_merge
        self.alpha_split = alpha_split
        self.bonferroni = bonferroni
        self.max_bins = max_bins
        self.categorical = categorical

    def _fit(self, examples: TrainingTable) -> None:
        self._require_at_least(min_split=0, min_leaf=0, alpha_merge=0, alpha_split=0, max_bins=2)
        grower = Grower(examples)
        settings = (
            grower.bins.used,
            grower.categorical,
            float(self.alpha_merge),
            float(self.alpha_split),
            bool(self.bonferroni),
            int(self.max_bins),
            float(self.min_leaf),
        )
        root = grower.grow(
            lambda histogram, branches: most_significant_split(histogram, branches, *settings),
            self._depth_limit(),
            max(self.min_split, 2 * self.min_leaf),
        )
        self.forest_, self._counts = grower.flatten(root)
