"""Each row's outcome: from a column of the table, or from the loans' monthly history."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Unpack

import numpy as np
import polars as pl

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine._core.words import counted
from finmine._tabular.names import find_column, quoted
from finmine.credit import Target, label_from_history, loan_keys, read_target
from finmine.io import Reading, Source, load_table

OUTCOME = "the outcome"


@dataclass(frozen=True, eq=False)
class Outcomes:
    """1 for bad, 0 for good and NaN for a row that is `set_aside`, which counts them by reason.

    `meaning` says in a sentence what bad is. `used` gives the role of each column that it took.
    """

    values: Floats
    meaning: str
    set_aside: Mapping[str, int]
    used: Mapping[str, str]
    target: Target | None = None
    id_column: str | None = None
    notes: Sequence[str] = ()


def from_column(
    frame: pl.DataFrame,
    name: str,
    bad: Sequence[object],
    good: Sequence[object],
    indeterminate: Sequence[object],
) -> Outcomes:
    """The outcomes that the column `name` holds."""
    cells = frame[find_column(name, frame.columns, "--target")]
    target = read_target(cells, bad=bad, good=good, indeterminate=indeterminate)
    values = target.outcomes(cells)
    undecided = int(np.nansum(Target(name, target.indeterminate, ()).outcomes(cells)))
    set_aside = {
        f"with an indeterminate outcome ({quoted(target.indeterminate)})": undecided,
        "with no outcome": int(np.isnan(values).sum()) - undecided,
    }
    why = "" if target.why == "given" else f" ({target.why})"
    meaning = (
        f'In "{cells.name}", bad is {quoted(target.bad)}{why} and good is {quoted(target.good)}.'
    )
    return Outcomes(values, meaning, set_aside, {cells.name: OUTCOME}, target)


def from_history(
    frame: pl.DataFrame,
    history: Source,
    as_of: date | str,
    months_on_book: tuple[int, int],
    window: int,
    threshold: int,
    **reading: Unpack[Reading],
) -> Outcomes:
    """The outcomes that followed `as_of`, for the loans that were young and performing then."""
    roles = reading.pop("columns", None)
    reading.pop("sheet", None)
    table = load_table(history, **reading)
    cohort = label_from_history(
        table.frame,
        as_of,
        months_on_book=months_on_book,
        window=window,
        threshold=threshold,
        columns=roles,
    )
    id_column = find_column(cohort.id_column, frame.columns, "--history needs the same id in both")
    keys = loan_keys(frame[id_column])
    if len(twice := keys.drop_nulls().filter(keys.drop_nulls().is_duplicated())):
        raise InputError(
            f'Loan "{twice.min()!s}" has several rows in the table. With --history, give one row '
            "for each loan, as it stood on the reference date."
        )
    labels = cohort.loans["bad"].cast(pl.Float64)
    values = keys.replace_strict(cohort.loans[cohort.id_column], labels, default=None).to_numpy()
    left_out = [f"{count:,} {reason}" for reason, count in cohort.left_out.items()]
    if np.isnan(values).all():
        raise InputError(
            f"No loan of the table is among the {counted(len(cohort.loans), 'loan')} of the "
            f"history's sample. Left out of that: {'; '.join(left_out) or 'none'}. Check the ids "
            f'in "{id_column}", --as-of and --months-on-book.'
        )
    notes = [f"History: {note}" for note in table.notes]
    notes += [f'History: {n:,} unreadable cells in "{name}".' for name, n in table.blanked.items()]
    if left_out:
        notes.append(f"Loans of the history outside the sample: {'; '.join(left_out)}.")
    if cohort.closed:
        notes.append(
            f"The history of {counted(cohort.closed, 'loan')} ends inside the outcome window "
            "without trouble. They count as repaid, and so good."
        )
    return Outcomes(
        values,
        f"A loan is bad if it is {cohort.definition}.",
        {"outside the history's sample": int(np.isnan(values).sum())},
        {id_column: "an id: it joins the table to its history"},
        id_column=id_column,
        notes=notes,
    )
