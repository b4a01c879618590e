"""How the rules do on series that they were not learnt from, beside 1-NN DTW and a plain guess."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.parallel import parallel_map
from finmine._tabular.folds import Split, fold_splits, random_splits, stratified_folds
from finmine.distance import Window
from finmine.envelopes import RuleParams, SeriesRules, content_order
from finmine.neighbors import Search
from finmine.studies._rules.model import Answers
from finmine.studies._rules.training import Training

FOLDS = 5
_MOST_SPLITS = 1_000
_YARDSTICK_CELLS, _FEWEST_YARDSTICK_ROWS = 1e11, 20


@dataclass(frozen=True, eq=False)
class Trial:
    """For each held-out series: its class (one past the last if unknown), and the answers.

    `dtw_right` is for 1-NN DTW, which answers for a sample if all would take too long.
    """

    truth: Ints
    said: Ints
    covered: Flags
    n_rules: int
    commonest: int
    dtw_right: Flags

    @classmethod
    def of(
        cls,
        rules: SeriesRules,
        known: tuple[Floats, Ints],
        X: Floats,
        truth: Ints,
        dtw: "Yardstick",
    ) -> Self:
        """`rules` were learnt from the series and classes in `known`."""
        verdicts, present = rules.decide(X), np.unique(known[1])
        commonest = present[rules.nearest.rule_set.default.label]
        right = dtw.right(*known, X, truth)
        said = present[verdicts.labels]
        return cls(truth, said, verdicts.covered, len(rules.rules), int(commonest), right)


@dataclass(frozen=True)
class Yardstick:
    """1-NN DTW with a band of `window`, and an equal share of its work for each of `trials`."""

    window: Window
    trials: int = 1

    def right(self, members: Floats, labels: Ints, X: Floats, truth: Ints) -> Flags:
        cells = self.trials * members.size * members.shape[1]
        count = max(int(_YARDSTICK_CELLS / cells), _FEWEST_YARDSTICK_ROWS)
        rows = content_order(X, truth)[np.random.default_rng(0).permutation(len(X))[:count]]
        nearest = Search(members, metric="dtw", window=self.window).nearest(X[rows]).indices[:, 0]
        return labels[nearest] == truth[rows]


@dataclass(frozen=True, eq=False)
class Trials:
    """Trials of one `kind`: "test", "cross_validation" or "splits"."""

    kind: str
    each: Sequence[Trial]

    @property
    def size(self) -> int:
        return sum(len(trial.truth) for trial in self.each)

    @property
    def dtw_size(self) -> int:
        return sum(len(trial.dtw_right) for trial in self.each)

    @property
    def shares(self) -> dict[str, float]:
        """Of all answers: the shares that are right, and the share that no rule covered."""
        truth, said, covered, dtw = (
            np.concatenate([getattr(trial, name) for trial in self.each])
            for name in ("truth", "said", "covered", "dtw_right")
        )
        guessed = np.concatenate([trial.truth == trial.commonest for trial in self.each])
        return {
            "accuracy": float(np.mean(truth == said)),
            "accuracy_without_nearest": float(np.mean((truth == said) & covered)),
            "uncovered": float(np.mean(~covered)),
            "dtw_accuracy": float(dtw.mean()),
            "baseline_accuracy": float(guessed.mean()),
        }

    def confusion(self, n_classes: int) -> Ints:
        return np.sum([confusion(each.truth, each.said, n_classes) for each in self.each], axis=0)


def confusion(truth: Ints, said: Ints, n_classes: int) -> Ints:
    """Actual × predicted, with a last row for classes that the rules do not know."""
    counts = np.bincount(truth * n_classes + said, minlength=(n_classes + 1) * n_classes)
    return counts.reshape(-1, n_classes)


@dataclass(frozen=True)
class Plan:
    """Cross-validation, unless any of these is given. Sizes are for each class."""

    splits: int | None = None
    train_size: float | None = None
    test_size: int | None = None

    def __bool__(self) -> bool:
        return self != Plan()

    def draw(self, training: Training, seed: int) -> list[Split]:
        if not self:
            return fold_splits(stratified_folds(training.y, FOLDS, seed))
        count = 10 if self.splits is None else self.splits
        size = 0.5 if self.train_size is None else self.train_size
        if not 1 <= count <= _MOST_SPLITS:
            raise InputError(f"--splits cannot be {count}. Give 1 to {_MOST_SPLITS:,}.")
        if not (0 < size < 1 or (size >= 1 and size % 1 == 0)) or (
            self.test_size is not None and self.test_size < 1
        ):
            raise InputError(
                "--train-size is a share such as 0.5 or a whole number, and --test-size a whole "
                "number. Each is above 0."
            )
        sizes = np.bincount(training.y)
        learnt = size if size >= 1 else max(round(size * sizes.min()), 1)
        if (needed := int(learnt) + (self.test_size or 1)) > sizes.min():
            raise InputError(
                f'The class "{training.classes[sizes.argmin()]}" has '
                f"{training.source.count(sizes.min())}, and each split needs {needed:,}. "
                "Lower --train-size or --test-size."
            )
        return random_splits(training.y, count, size, self.test_size, seed)


def held_out(training: Training, recipe: RuleParams, plan: Plan, window: Window) -> Trials:
    """Learn afresh for each split, and score on the series that it holds out."""
    splits = plan.draw(training, recipe.seed)
    shared = training.X, training.y, recipe, Yardstick(window, len(splits))
    trials = parallel_map(_trial, splits, *shared, description="Testing the rules", remote=True)
    return Trials("splits" if plan else "cross_validation", list(trials))


def _trial(split: Split, X: Floats, y: Ints, recipe: RuleParams, dtw: Yardstick) -> Trial:
    known = X[split.train], y[split.train]
    trial = Trial.of(recipe.learn(*known), known, X[split.test], y[split.test], dtw)
    # Among near-equal classes, the commonest of a training part is the rarest of what it leaves.
    return replace(trial, commonest=int(np.bincount(y).argmax()))


def tested(
    training: Training, answers: Answers, dtw: Yardstick, *, only_known: bool
) -> Trials | None:
    """The trial on the new series that have labels, or on those of known classes, if any do."""
    truth = answers.truth()
    scored = (truth >= 0) & (truth < len(training.classes) + (not only_known))
    if not scored.any():
        return None
    known = training.X, training.y
    return Trials("test", [Trial.of(answers.rules, known, answers.X[scored], truth[scored], dtw)])
