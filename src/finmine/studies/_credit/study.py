"""Which model of a loan book to trust, and a scorecard to deploy."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any, TypeAlias, Unpack

from finmine._core.errors import InputError, require_choice
from finmine._core.progress import stage
from finmine._core.words import items_of
from finmine.binning import METHODS, Constraints, Special, WOEBinner, categorical_among
from finmine.credit import Scale, compare, model_names, named_model
from finmine.io import FilePath, Reading, Source, load_table
from finmine.studies._credit import page
from finmine.studies._credit.bin_settings import bin_settings
from finmine.studies._credit.book import Roles, as_categories, prepare
from finmine.studies._credit.outcomes import from_column, from_history
from finmine.studies._credit.page_learned import READABLE
from finmine.studies._result import Result
from finmine.studies._study import study

Values: TypeAlias = str | float | Sequence[str | float]
Names: TypeAlias = str | Sequence[str]


@study
def credit(
    table: Source,
    target: str | None = None,
    *,
    bad: Values = (),
    good: Values = (),
    indeterminate: Values = (),
    history: Source | None = None,
    as_of: date | str | None = None,
    months_on_book: tuple[int, int] = (6, 12),
    outcome_months: int = 6,
    days_past_due: int = 30,
    weight: str | None = None,
    bad_rate: float | None = None,
    exclude: Names = (),
    include: Names = (),
    categorical: Names = (),
    models: Names | None = None,
    keep: str = "scorecard",
    folds: int = 5,
    holdout: float | None = None,
    time: str | None = None,
    cost: float = 5.0,
    group: str | None = None,
    special: Special | Names = (),
    bins: FilePath | Constraints | None = None,
    missing: str = "bin",
    binning: str = "optimal",
    scorecard: str = "joint",
    base_score: float = 600,
    base_odds: float = 50,
    pdo: float = 20,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> Result:
    """Compare models on a table of loans, and build a scorecard. The model to `keep` is saved.

    The outcome is the column `target`, or is worked out from a monthly `history` after `as_of`.
    The scorecard is always among the `models`.

    >>> from finmine.datasets import make_loans
    >>> result = credit(make_loans(2000).table, "default", models="hunt")
    >>> result.tables["comparison"]["model"].to_list(), result.tables["excluded"]["name"].to_list()
    (['scorecard', 'hunt'], ['loan_id', 'product', 'marital_status'])
    """
    keep = "best" if keep.strip().lower() == "best" else _one_model(keep)
    names = model_names(["scorecard", *model_names(models), *({keep} - {"best"})])
    scale = Scale(base_score, base_odds, pdo)
    require_choice("binning", binning, METHODS)
    require_choice("--scorecard", scorecard, ("joint", "woe"))
    if (target is None) == (history is None) or (history is None) != (as_of is None):
        raise InputError(
            "Name the outcome with --target COLUMN, or give both --history FILE and --as-of DATE."
        )
    if history is not None and any(map(_listed, (bad, good, indeterminate))):
        raise InputError("--bad, --good and --indeterminate go with --target, not with --history.")
    roles = Roles(weight, time, group, _listed(exclude), _listed(include), _listed(categorical))

    with stage("Reading the loans"):
        codes = [name for entry in roles.categorical for name in items_of(entry)]
        text = codes if target is None else [*codes, target]
        read = load_table(table, text=text, **(reading | {"columns": None}))
        if history is not None and as_of is not None:
            window = (months_on_book, outcome_months, days_past_due)
            outcomes = from_history(read.frame, history, as_of, *window, **reading)
        else:
            values = map(_listed, (bad, good, indeterminate))
            outcomes = from_column(read.frame, str(target), *values)
    with stage("Screening the columns"):
        book = prepare(read, outcomes, roles, bad_rate)
    read = replace(read, frame=read.frame.clear())  # only its notes are needed from here on
    settings = bin_settings(book.predictors, special=special, bins=bins, missing=missing)
    grouped = map(str, categorical_among(None, settings["constraints"]))
    book = replace(book, predictors=as_categories(book.predictors, list(grouped)))

    entrants = {name: named_model(name, seed) for name in names}
    entrants["scorecard"].set_params(
        method=scorecard, binning=binning, base_score=base_score, base_odds=base_odds, pdo=pdo
    ).set_params(**settings)
    comparison = compare(
        book.predictors,
        book.is_bad,
        entrants,
        sample_weight=book.weights,
        folds=folds,
        holdout=holdout,
        time=book.time,
        ids=book.owners,
        cost=cost,
        refit={"scorecard", keep, *READABLE},
        seed=seed,
    )
    with stage("Binning the variables"):
        book = book.take(comparison.order)
        binner = WOEBinner(binning, **settings).fit(book.predictors, book.is_bad, book.weights)
    return page.result(read, book, comparison, binner, keep, scale)


def _one_model(name: str) -> str:
    names = model_names(name, "--keep")
    if len(names) != 1:
        raise InputError(f"--keep cannot be {name!r}. Name one model, or say best.")
    return names[0]


def _listed(given: Any) -> list[Any]:
    """One value or several, as a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple | set) else [given]
