"""Several models, fitted and tested on the same rows, and tested against the best of them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine._core.parallel import parallel_map
from finmine._tabular.columns import Columns
from finmine._tabular.estimator import TableClassifier
from finmine._tabular.examples import Examples, row_weights
from finmine._tabular.frames import as_column
from finmine.credit._evaluation import Evaluation, HeldOut, evaluate
from finmine.credit._models import model_names, named_model
from finmine.credit._repeats import copied_rows, shared_ids
from finmine.credit._splits import (
    TRAINING,
    kept_together,
    latest_holdout,
    random_holdout,
    stratified_folds,
)
from finmine.credit._trials import Trial, run_trial
from finmine.metrics import Decisions, decisions, delong, holm, mcnemar

_CLASSES = np.array(["good", "bad"])
_LATEST_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Comparison:
    """The `evaluations` from the highest AUC down, and the reason for each of the `failures`.

    `order` lists the input's rows in an order of their own content, and `tested` those that were
    held out, which `held_out` and each evaluation follow. `fitted` has the models that were also
    fitted on every row. Their classes are "good" and "bad". `repeats` counts the rows that followed
    another into its fold, as a copy of it or for having its id.
    """

    evaluations: Mapping[str, Evaluation]
    failures: Mapping[str, str]
    order: Ints
    tested: Ints
    held_out: HeldOut
    cost: float
    fitted: Mapping[str, TableClassifier] = field(default_factory=dict)
    repeats: int = 0

    @property
    def best(self) -> str:
        """The model with the highest AUC."""
        return next(iter(self.evaluations))

    @property
    def best_without_hindsight(self) -> float | None:
        """The mean AUC, over the folds, of whichever model the other folds prefer.

        The best of many is flattered by being picked, and this is not. A single split has none.
        """
        areas = np.array([found.auc.by_fold for found in self.evaluations.values()])
        preferred = (areas.sum(axis=1, keepdims=True) - areas).argmax(axis=0)
        folds = np.arange(areas.shape[1])
        return float(areas[preferred, folds].mean()) if len(folds) > 1 else None

    @property
    def baseline(self) -> Decisions:
        """With no model: approving everyone, or refusing everyone if that is cheaper."""
        is_bad, weights = self.held_out.is_bad, self.held_out.weights
        blanket = [decisions(is_bad, np.full(len(is_bad), no), weights) for no in (False, True)]
        return min(blanket, key=lambda decided: decided.cost(self.cost))

    def probabilities(self, name: str) -> Floats:
        """A model's held-out probability of bad for each input row, or NaN if it was not tested."""
        probability = np.full(len(self.order), np.nan)
        probability[self.tested] = self.evaluations[name].probability
        return probability

    @cached_property
    def table(self) -> pl.DataFrame:
        """A row for each model. The p-values are against the best, with Holm's correction."""
        best, *others = self.evaluations.values()
        is_bad, weights = self.held_out.is_bad, self.held_out.weights
        tests = {
            "delong_p": [delong(best.auc, other.auc) for other in others],
            "mcnemar_p": [
                mcnemar(best.refused == is_bad, other.refused == is_bad, weights)
                for other in others
            ],
        }
        rows = [_row(name, found, self.cost) for name, found in self.evaluations.items()]
        return pl.DataFrame(rows).with_columns(
            pl.Series(name, [None, *holm(raw)], pl.Float64) for name, raw in tests.items()
        )


def compare(
    X: Any,
    y: ArrayLike,
    models: str | Iterable[str] | Mapping[str, TableClassifier] | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    categorical: Sequence[str | int] | None = None,
    folds: int = 5,
    holdout: float | None = None,
    time: Any = None,
    ids: Any = None,
    cost: float = 5.0,
    refit: Collection[str] = (),
    seed: int = 0,
) -> Comparison:
    """Test models on rows that they have not seen. In `y`, 1 is bad.

    `models` are names from `MODELS`, "all", or finmine's estimators by name. They are tested on
    stratified `folds`; or on a `holdout` share of the rows; or, given each row's `time`, on the
    latest such share (30% unless given). Approving a bad borrower costs `cost` times as much as
    refusing a good one. Those named in `refit`, which may hold "best", are also fitted on every
    row. Unless the split is by time, rows with equal `ids` stay in one fold, or without ids, rows
    that are copies. The order of the rows changes nothing.

    >>> from finmine.datasets import make_loans
    >>> loans = make_loans(2000).table
    >>> compare(loans["rate", "worst_bucket"], loans["default"], "hunt,logistic").best
    'logistic'
    """
    if not 0 < cost < np.inf:
        raise InputError(f"--cost cannot be {cost}. Give a number above 0, such as 5.")
    if not isinstance(models, Mapping):
        models = {name: named_model(name, seed) for name in model_names(models)}
    examples, order, (times, owners) = _in_content_order(
        X, y, sample_weight, categorical, time=time, id=ids
    )
    is_bad, repeats = examples.y == 1, 0
    if times is not None:
        fold = latest_holdout(is_bad, _LATEST_SHARE if holdout is None else holdout, times)
    else:
        split = partial(stratified_folds, folds=folds, seed=seed)
        if holdout is not None:
            split = partial(random_holdout, share=holdout, seed=seed)
        unit = copied_rows(examples.table.values, is_bad) if owners is None else shared_ids(owners)
        fold, repeats = kept_together(split, is_bad, unit), len(unit) - int(unit.max()) - 1

    def run(blocks: list[tuple[str, int | None]]) -> dict[tuple[str, int | None], Trial]:
        trials = parallel_map(
            run_trial, blocks, models, examples, fold, description="Fitting models", remote=True
        )
        return dict(zip(blocks, trials, strict=True))

    numbers: list[int | None] = list(range(fold.max() + 1))
    # The slow models come last in `MODELS`, and go first here so that the threads end together.
    trials = run(
        [(name, k) for name in reversed(list(models)) for k in numbers + [None] * (name in refit)]
    )
    failures = {name: trial.failure for (name, _), trial in trials.items() if trial.failure}
    if not (sound := [name for name in models if name not in failures]):
        reasons = " ".join(f"{name}: {reason}" for name, reason in failures.items())
        raise InputError(f"No model could be fitted. {reasons or 'Name at least one.'}")

    tested = np.flatnonzero(fold != TRAINING)
    held_out = HeldOut(is_bad[tested], examples.weights[tested], fold[tested])
    by_model = [[trials[name, k] for k in numbers] for name in sound]
    found = zip(sound, parallel_map(_evaluated, by_model, held_out, cost), strict=True)
    evaluations = dict(sorted(found, key=lambda item: -item[1].auc.value))
    best = next(iter(evaluations))
    if "best" in refit and best not in refit:
        trials |= run([(best, None)])
    fitted = {name: t.model for (name, _), t in trials.items() if t.model and name in sound}
    return Comparison(evaluations, failures, order, order[tested], held_out, cost, fitted, repeats)


def _in_content_order(
    X: Any, y: ArrayLike, sample_weight: ArrayLike | None, categorical: Any, **marks: Any
) -> tuple[Examples, Ints, list[Floats | None]]:
    """The sorted examples, the input row that each came from, and the ranks of their `marks`.

    Only the spelling of the categories is shared between the folds: nothing is learned from `y`.
    """
    table, outcome = Columns.learn(X, categorical).encode(X), np.asarray(y)
    if outcome.shape != (len(table),) or not np.isin(outcome, (0, 1)).all():
        raise InputError("y must hold 1 (bad) or 0 (good) for each row of the table.")
    weights = row_weights(sample_weight, len(table))
    if not weights.all():
        raise InputError("A row of weight 0 cannot be tested. Leave such rows out.")
    ranks = [None if cells is None else _ranks(cells, len(table), n) for n, cells in marks.items()]
    keys = [*table.values, outcome.astype(float), weights, *(r for r in ranks if r is not None)]
    sort_keys = pl.DataFrame({str(place): key for place, key in enumerate(keys)})
    order = sort_keys.select(pl.arg_sort_by(sort_keys.columns, maintain_order=True)).to_series()
    rows = order.cast(pl.Int64).to_numpy()
    examples = Examples(table.take(rows), outcome[rows].astype(np.int64), weights[rows], _CLASSES)
    return examples, rows, [None if rank is None else rank[rows] for rank in ranks]


def _ranks(cells: Any, count: int, noun: str) -> Floats:
    column = as_column(cells)
    if len(column) != count:
        raise InputError(f"Give one {noun} for each of the {count:,} rows, not {len(column):,}.")
    return column.rank("dense").cast(pl.Float64).to_numpy()


def _evaluated(trials: Sequence[Trial], held_out: HeldOut, cost: float) -> Evaluation:
    probability = np.empty(len(held_out.fold))
    for number, trial in enumerate(trials):
        probability[held_out.fold == number] = trial.probability
    return evaluate(probability, held_out, cost, float(np.median([t.seconds for t in trials])))


def _row(name: str, found: Evaluation, cost: float) -> dict[str, object]:
    decided = found.decisions
    return {
        "model": name,
        "auc": found.auc.value,
        "accuracy": decided.accuracy,
        "precision": decided.precision,
        "recall": decided.recall,
        "f1": decided.f1,
        **dict(zip(("auc_low", "auc_high"), found.auc.interval, strict=True)),
        **dict(zip(("accuracy_low", "accuracy_high"), found.accuracy_interval, strict=True)),
        "gini": found.auc.gini,
        "ks": found.ks,
        "brier": found.brier,
        "cutoff": found.cutoff,
        "cost": decided.cost(cost),
        "bads_refused": decided.caught,
        "bads_approved": decided.missed,
        "goods_refused": decided.false_alarms,
        "goods_approved": decided.passed,
    }
