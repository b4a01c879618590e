"""Several models, fitted and tested on the same rows, and tested against the best of them."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from sklearn.base import clone

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.parallel import parallel_map
from finmine._tabular.columns import Columns
from finmine._tabular.estimator import TableClassifier
from finmine._tabular.examples import TrainingTable, row_weights
from finmine._tabular.frames import as_column
from finmine.credit._models import MODELS, model_names, named_model
from finmine.credit._splits import (
    TRAINING,
    copied_rows,
    kept_together,
    latest_holdout,
    random_holdout,
    shared_ids,
    stratified_folds,
)
from finmine.metrics import (
    Auc,
    Decisions,
    auc,
    auc_error_by_chance,
    brier,
    checked_labels,
    decisions,
    delong,
    effective_size,
    holm,
    mcnemar,
    roc_curve,
    two_sided,
    wilson,
)

_STEPS = np.arange(-200, 201) / 10
"""The cut-offs to try, in log odds from the break-even point, which is the middle one."""
_LEAST_EVIDENCE = 3.0
_SLICES = 5


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The held-out rows: their outcomes, weights and folds."""

    is_bad: Flags
    weights: Floats
    fold: Ints

    @property
    def slices(self) -> Ints:
        """The parts that choose each other's cut-offs: the folds, or fifths of a single one."""
        if self.fold.any():
            return self.fold
        return np.argsort(np.argsort(self.is_bad, kind="stable")) % _SLICES


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A model's held-out results. Arrays follow the comparison's `tested` rows.

    `cutoff` is the probability of bad from which to refuse new borrowers. The rows in `refused`
    were each judged by a cut-off that was chosen without them. `seconds` is one fit's CPU time.
    """

    probability: Floats
    refused: Flags
    cutoff: float
    auc: Auc
    ks: float
    brier: float
    decisions: Decisions
    accuracy_interval: tuple[float, float]
    seconds: float


def evaluate(probability: Floats, test: HeldOut, cost: float, seconds: float) -> Evaluation:
    """Measure held-out probabilities, where a missed bad costs `cost` refused goods."""
    cutoff, refused = choose_cutoffs(probability, test, cost)
    decided = decisions(test.is_bad, refused, test.weights)
    return Evaluation(
        probability,
        refused,
        cutoff,
        auc(test.is_bad, probability, test.weights, test.fold),
        roc_curve(test.is_bad, probability, test.weights).ks,
        brier(test.is_bad, probability, test.weights),
        decided,
        wilson(decided.accuracy, effective_size(test.weights)),
        seconds,
    )


def choose_cutoffs(probability: Floats, test: HeldOut, cost: float) -> tuple[float, Flags]:
    """The cut-off that all the rows favour, and each row's decision by that of the other slices.

    True probabilities break even at 1 / (1 + cost). That holds unless another cut-off is cheaper
    by three standard errors, as it is for a model that is too sure of itself.
    """
    cutoffs = 1 / (1 + cost * np.exp(-_STEPS))
    band, slices = cutoffs.searchsorted(probability, "right"), test.slices
    # What approving a row costs, less what refusing it does.
    regret = test.weights * np.where(test.is_bad, cost, -1.0)
    shape = (int(slices.max()) + 1, len(cutoffs) + 1)
    cell = np.ravel_multi_index((slices, band), shape)
    sums, squares = (
        np.bincount(cell, values, shape[0] * shape[1]).reshape(shape).cumsum(axis=1)[:, :-1]
        for values in (regret, regret**2)
    )
    others = zip(sums.sum(axis=0) - sums, squares.sum(axis=0) - squares, strict=True)
    chosen = np.array([_cheapest(*pair) for pair in others])
    return float(cutoffs[_cheapest(sums.sum(axis=0), squares.sum(axis=0))]), band > chosen[slices]


def _cheapest(costs: Floats, squares: Floats) -> int:
    even = len(_STEPS) // 2
    best = int(np.lexsort((np.abs(_STEPS), costs.round(9)))[0])
    error = np.sqrt(abs(squares[best] - squares[even]))
    return best if costs[even] - costs[best] > _LEAST_EVIDENCE * error else even


@dataclass(frozen=True, eq=False)
class FoldFit:
    """A fit's probabilities of bad on its fold, the model if it saw every row, or why it failed."""

    probability: Floats | None = None
    model: TableClassifier | None = None
    seconds: float = 0.0
    failure: str | None = None


def run_trial(
    block: tuple[str, int | None],
    models: Mapping[str, TableClassifier],
    examples: TrainingTable,
    fold: Ints,
) -> FoldFit:
    """Fit the named model without one fold and score that fold, or with None fit it on all rows."""
    name, left_out = block
    rows = np.flatnonzero(fold != left_out) if left_out is not None else np.arange(len(fold))
    most = MODELS[name].most_rows if name in MODELS else None
    if most is not None and len(rows) > most:
        rows = rows[np.linspace(0, len(rows) - 1, most).astype(np.int64)]
    table = examples.table if len(rows) == len(fold) else examples.table.take(rows)
    training = TrainingTable(table, examples.y[rows], examples.weights[rows], examples.classes)
    started = time.thread_time()
    try:
        model = clone(models[name]).fit_examples(training)
        seconds = time.thread_time() - started
        if left_out is None:
            return FoldFit(model=model)
        probability = model.predict_proba(examples.table.take(fold == left_out))[:, 1]
    except Exception as error:  # whatever sinks one model must not sink the rest
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        return FoldFit(failure=f"{kind}{error}".splitlines()[0])
    if not np.isfinite(probability).all():
        return FoldFit(failure="Some of its probabilities are not numbers.")
    return FoldFit(probability.astype(np.float64), seconds=seconds)


_CLASSES = np.array(["good", "bad"])
_LATEST_SHARE = 0.3
_LEVEL = 0.05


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
    def beats_chance(self) -> bool:
        """Whether the best AUC is above 0.5 at the 5% level, allowing for its being picked."""
        area = self.evaluations[self.best].auc
        goods, bads = np.bincount(self.held_out.is_bad).tolist()
        # DeLong's error shrinks to nothing on a few lucky rows; that of a useless score does not.
        error = max(area.error, auc_error_by_chance(goods, bads))
        p_value = two_sided(area.value - 0.5, error) * len(self.evaluations)
        return area.value > 0.5 and p_value < _LEVEL

    @property
    def as_good(self) -> list[str]:
        """The other models that DeLong's test cannot tell from the best, at the 5% level."""
        return self.table.filter(pl.col("delong_p") >= _LEVEL)["model"].to_list()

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

    def run(blocks: list[tuple[str, int | None]]) -> dict[tuple[str, int | None], FoldFit]:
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
) -> tuple[TrainingTable, Ints, list[Floats | None]]:
    """The sorted examples, the input row that each came from, and the ranks of their `marks`.

    Only the spelling of the categories is shared between the folds: nothing is learned from `y`.
    """
    table = Columns.learn(X, categorical).encode(X)
    outcome = checked_labels(y, len(table))
    weights = row_weights(sample_weight, len(table))
    if not weights.all():
        raise InputError("A row of weight 0 cannot be tested. Leave such rows out.")
    ranks = [None if cells is None else _ranks(cells, len(table), n) for n, cells in marks.items()]
    keys = [*table.values, outcome.astype(float), weights, *(r for r in ranks if r is not None)]
    sort_keys = pl.DataFrame({str(place): key for place, key in enumerate(keys)})
    order = sort_keys.select(pl.arg_sort_by(sort_keys.columns, maintain_order=True)).to_series()
    rows = order.cast(pl.Int64).to_numpy()
    examples = TrainingTable(
        table.take(rows), outcome[rows].astype(np.int64), weights[rows], _CLASSES
    )
    return examples, rows, [None if rank is None else rank[rows] for rank in ranks]


def _ranks(cells: Any, count: int, noun: str) -> Floats:
    column = as_column(cells)
    if len(column) != count:
        raise InputError(f"Give one {noun} for each of the {count:,} rows, not {len(column):,}.")
    return column.rank("dense").cast(pl.Float64).to_numpy()


def _evaluated(trials: Sequence[FoldFit], held_out: HeldOut, cost: float) -> Evaluation:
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
        "bads_refused": decided.tp,
        "bads_approved": decided.fn,
        "goods_refused": decided.fp,
        "goods_approved": decided.tn,
    }
