"""Which model of a loan book to trust, and a scorecard to deploy."""

import re
from bisect import bisect
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from finmine._core.arrays import Flags
from finmine._core.errors import InputError
from finmine._core.progress import stage
from finmine._settings.credit import CreditSettings
from finmine.binning import WOEBinner, categorical_among
from finmine.credit import (
    MODELS,
    Comparison,
    GroupComparison,
    HeldOutScores,
    Monitor,
    Scale,
    Scorecard,
    compare,
    cutoff_table,
    model_names,
    named_model,
)
from finmine.studies._credit import page
from finmine.studies._credit.bins import bin_settings
from finmine.studies._credit.loans import LoanTable, load_loans
from finmine.studies._credit.model import CreditModel
from finmine.studies._credit.result import (
    CreditResult,
    CreditVerdict,
    FittedCard,
    KeptModel,
    ReadableModel,
)
from finmine.studies._result import Result
from finmine.studies._study import study_of

_TREES = ("hunt", "chaid")
_READABLE = (*_TREES, "ripper", "rule_induction")
_FEW_OF_A_CLASS = 100
_MANY_REPEATS = 0.05
# The usual rule of thumb for information value.
_STRENGTH_FROM = (0.02, 0.1, 0.3)
_STRENGTHS = ("none", "weak", "medium", "strong")


@study_of(CreditSettings)
def credit(settings: CreditSettings) -> Result:
    """Compare models on a table of loans, and build a scorecard. The model to `keep` is saved.

    The outcome is the column `target`, or is worked out from a monthly `history` after `as_of`.
    The scorecard is always among the `models`.

    Returns
    -------
    Result
        Its tables are "comparison", "scorecard", "bins", "cutoffs" and "excluded", and with `group`
        also "groups". Its `model` scores new borrowers.

    Examples
    --------
    >>> from finmine.datasets import make_loans
    >>> result = credit(make_loans(2000).table, "default", models="hunt")
    >>> result.tables["comparison"]["model"].to_list(), result.tables["excluded"]["name"].to_list()
    (['scorecard', 'hunt'], ['loan_id', 'product', 'marital_status'])
    """
    return page.credit_report(_studied(settings))


def _studied(settings: CreditSettings) -> CreditResult:
    keep = _model_to_keep(settings.keep)
    names = ["scorecard", *model_names(settings.models)]
    if keep != "best":
        names.append(keep)
    scale = Scale(settings.base_score, settings.base_odds, settings.pdo)

    loans = load_loans(settings)
    bins = bin_settings(
        loans.predictors, special=settings.special, bins=settings.bins, missing=settings.missing
    )
    grouped = categorical_among(None, bins["constraints"])
    loans = loans.with_categories([str(name) for name in grouped])
    comparison = _compared(loans, model_names(names), keep, bins, settings)
    if keep == "best":
        keep = comparison.best

    loans = loans.take(comparison.order)
    with stage("Binning the variables"):
        binner = WOEBinner(settings.binning, **bins)
        binner.fit(loans.predictors, loans.is_bad, loans.weights)

    saving = _saving(comparison)
    return CreditResult(
        loans=loans,
        comparison=comparison,
        descriptions={name: MODELS[name].about for name in comparison.evaluations},
        tested_from=None if loans.time is None else loans.time.filter(_is_tested(comparison)).min(),
        verdict=_verdict(comparison, saving),
        saving=saving,
        has_few_of_a_class=min(loans.bads, len(loans) - loans.bads) < _FEW_OF_A_CLASS,
        has_many_repeats=comparison.repeats >= _MANY_REPEATS * len(loans),
        keep=keep,
        kept=_kept_model(keep, comparison, loans, scale),
        scorecard=_fitted_card(comparison, loans),
        variables=sorted(binner.variables_, key=lambda variable: -variable.iv),
        strengths={
            variable.name: _STRENGTHS[bisect(_STRENGTH_FROM, variable.iv)]
            for variable in binner.variables_
        },
        readable=[
            _readable(name, comparison.fitted[name], len(loans))
            for name in _READABLE
            if name in comparison.fitted
        ],
    )


def _model_to_keep(keep: str) -> str:
    if keep.strip().lower() == "best":
        return "best"
    names = model_names(keep, "keep")
    if len(names) != 1:
        raise InputError(f"`keep` cannot be {keep!r}. Name one model, or say best.")
    return names[0]


def _compared(
    loans: LoanTable, names: list[str], keep: str, bins: Mapping[str, Any], settings: CreditSettings
) -> Comparison:
    models = {name: named_model(name, settings.seed) for name in names}
    models["scorecard"].set_params(
        method=settings.scorecard,
        binning=settings.binning,
        base_score=settings.base_score,
        base_odds=settings.base_odds,
        pdo=settings.pdo,
        **bins,
    )
    return compare(
        loans.predictors,
        loans.is_bad,
        models,
        sample_weight=loans.weights,
        folds=settings.folds,
        holdout=settings.holdout,
        time=loans.time,
        ids=loans.group_ids,
        cost=settings.cost,
        refit={"scorecard", keep, *_READABLE},
        seed=settings.seed,
    )


def _saving(comparison: Comparison) -> float:
    best = comparison.evaluations[comparison.best].decisions
    return 1 - best.cost(comparison.cost) / comparison.baseline.cost(comparison.cost)


def _verdict(comparison: Comparison, saving: float) -> CreditVerdict:
    if not comparison.beats_chance:
        return CreditVerdict.DO_NOT_LEND
    return CreditVerdict.USEFUL if saving > 0 else CreditVerdict.NO_SAVING


def _kept_model(
    name: str, comparison: Comparison, loans: LoanTable, scale: Scale
) -> KeptModel | None:
    """The model to save, unless it failed. The loans are in the comparison's order."""
    if name not in comparison.fitted:
        return None
    held_out = HeldOutScores.of(comparison, name)
    estimator = comparison.fitted[name]
    monitor = Monitor.from_held_out(estimator, loans.predictors, loans.weights, held_out, scale)
    groups = None
    if loans.groups is not None:
        counts = held_out.counts(scale, loans.groups.filter(_is_tested(comparison)))
        groups = GroupComparison.of(counts, loans.groups.name, monitor.scorer_.names)
    model = CreditModel(
        name=name,
        monitor=monitor,
        target=loans.outcomes.target,
        id_column=loans.id_column,
        weight_column=loans.weight_column,
    )
    cutoffs = cutoff_table(monitor.baseline_.held_out, comparison.cost)
    return KeptModel(model=model, cutoffs=cutoffs, groups=groups)


def _is_tested(comparison: Comparison) -> Flags:
    """Which rows were held out, in the comparison's order."""
    return np.isin(comparison.order, comparison.tested)


def _fitted_card(comparison: Comparison, loans: LoanTable) -> FittedCard | None:
    if "scorecard" not in comparison.fitted:
        return None
    scorecard = cast(Scorecard, comparison.fitted["scorecard"])
    carry = []
    # A column without a heading has a name of the reader's making, which no database knows.
    if loans.id_column and not re.fullmatch(r"column_\d+", loans.id_column):
        carry.append(loans.id_column)
    sql = scorecard.to_sql(carry=carry, decimal=loans.decimal)
    return FittedCard(card=scorecard.card_, dropped=scorecard.dropped_, sql=sql)


def _readable(name: str, model: Any, rows: int) -> ReadableModel:
    most_rows = MODELS[name].most_rows
    return ReadableModel(
        name=name,
        structure=model.outline() if name in _TREES else model.rules_,
        is_tree=name in _TREES,
        text=f"{model}\n",
        sampled=most_rows if most_rows is not None and rows > most_rows else None,
    )
