"""Hunt's algorithm: split by impurity, then prune."""

from collections.abc import Sequence
from typing import Literal

from finmine._core.errors import InputError, require_choice
from finmine._tabular.examples import TrainingTable
from finmine.tree._grow import Grower, Node
from finmine.tree._impurity import CRITERIA, best_split
from finmine.tree._prune import Estimate, cost, likelihood, pessimistic, pruned, upper_bound
from finmine.tree._single import SingleTree


class HuntTree(SingleTree):
    """A decision tree whose nodes have up to `max_branches` branches.

    A split has the greatest gain (or `gain_ratio`) in the impurity `criterion`, and at least
    `min_gain`. A node of under `min_split` rows is not split, and a leaf has at least `min_leaf`.

    `pruning` estimates how a leaf will do on new rows: by its penalised "likelihood", by its errors
    plus `penalty` ("pessimistic"), or by their upper "bound" at `confidence`. The grown tree is cut
    back by it, with `subtree_raising` if wanted. With `prune_early` it also stops the growth.

    >>> loans = {"days late": [0] * 30 + [10] * 30 + [None] * 30}
    >>> print(HuntTree().fit(loans, ["good"] * 40 + ["bad"] * 50))
    all rows  (bad: 50, good: 40)
    ├─ days late <= 5 → good  (bad: 0, good: 30)
    ├─ days late > 5 → bad  (bad: 20, good: 10)
    └─ days late is missing → bad  (bad: 30, good: 0)
    """

    def __init__(
        self,
        criterion: Literal["entropy", "gini", "error"] = "entropy",
        *,
        gain_ratio: bool = False,
        max_depth: int | None = 5,
        max_branches: int = 4,
        min_split: float = 5,
        min_leaf: float = 5,
        min_gain: float = 0.0,
        pruning: Literal["likelihood", "pessimistic", "bound"] | None = "likelihood",
        penalty: float = 0.5,
        confidence: float = 0.95,
        prune_early: bool = False,
        subtree_raising: bool = True,
        categorical: Sequence[str | int] | None = None,
    ) -> None:
        self.criterion = criterion
        self.gain_ratio = gain_ratio
        self.max_depth = max_depth
        self.max_branches = max_branches
        self.min_split = min_split
        self.min_leaf = min_leaf
        self.min_gain = min_gain
        self.pruning = pruning
        self.penalty = penalty
        self.confidence = confidence
        self.prune_early = prune_early
        self.subtree_raising = subtree_raising
        self.categorical = categorical

    def _fit(self, examples: TrainingTable) -> None:
        require_choice("criterion", self.criterion, CRITERIA)
        self._require_at_least(max_branches=2, min_split=0, min_leaf=0, min_gain=0)
        grower, estimate = Grower(examples), self._estimate(examples.weights.sum())
        settings = (
            grower.bins.used,
            grower.categorical,
            CRITERIA.index(self.criterion),
            bool(self.gain_ratio),
            int(self.max_branches),
            float(self.min_leaf),
            float(self.min_gain),
        )

        def worthwhile(split: Node) -> bool:
            return estimate is None or cost(split, estimate) < cost(split.as_leaf(), estimate)

        root = grower.grow(
            lambda histogram, branches: best_split(histogram, branches, *settings),
            self._depth_limit(),
            max(self.min_split, 2 * self.min_leaf),
            worthwhile if self.prune_early else None,
        )
        if estimate is not None:
            root = pruned(root, estimate, grower, self.subtree_raising)
        self.forest_, self._counts = grower.flatten(root)

    def _estimate(self, n_rows: float) -> Estimate | None:
        if self.pruning is None:
            return None
        require_choice("pruning", self.pruning, ("likelihood", "pessimistic", "bound"))
        self._require_at_least(penalty=0, confidence=0)
        if self.confidence >= 1:
            raise InputError(f"confidence cannot be {self.confidence}. Give a share, such as 0.95.")
        if self.pruning == "bound":
            return upper_bound(self.confidence)
        return pessimistic(self.penalty) if self.pruning == "pessimistic" else likelihood(n_rows)
