"""Scoring a table of borrowers a batch at a time, and summing up what monitoring needs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Self, Unpack

import numpy as np
import polars as pl

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.progress import stage
from finmine._tabular.columns import Columns
from finmine._tabular.names import find_column
from finmine._tabular.numbers import parse_numbers
from finmine.credit import ScoreCounts, Target, require_few_groups
from finmine.io import Reading, Source, Spool, Table, table_batches
from finmine.studies._credit.model import CreditModel

_MOST_NOTES = 20


@dataclass(frozen=True, eq=False)
class Totals:
    """What some scored rows come to. The totals of two batches add up.

    By variable, `counts` holds the weight in each bin of its profile, and `unknown` the cells that
    were an unseen category or unreadable. `first_reasons` counts refused borrowers.
    """

    ledger: ScoreCounts
    counts: dict[str, Floats]
    unknown: Counter[str]
    first_reasons: Counter[str]
    notes: tuple[str, ...]
    group: str | None

    def __post_init__(self) -> None:
        if self.group:
            require_few_groups(self.ledger, self.group)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.ledger + other.ledger,
            {name: counts + other.counts[name] for name, counts in self.counts.items()},
            self.unknown + other.unknown,
            self.first_reasons + other.first_reasons,
            (self.notes + other.notes)[:_MOST_NOTES],
            self.group,
        )


def score_borrowers(
    model: CreditModel, data: Source, group: str | None, **reading: Unpack[Reading]
) -> tuple[Spool, Totals]:
    """The predictions for every row, in order, and their totals."""
    categories = [column.name for column in model.baseline.columns if column.is_categorical]
    outcome = model.target.column if model.target else None
    text = [name for name in (model.id_column, outcome, group, *categories) if name]
    predictions, batches = Spool(), table_batches(data, text=text, **reading)
    with stage("Scoring the borrowers"):
        totals = reduce(add, (_score(model, batch, group, predictions) for batch in batches))
    return predictions, totals


def _score(model: CreditModel, batch: Table, group: str | None, predictions: Spool) -> Totals:
    outcome = model.target.column if model.target else None
    names = (*model.baseline.columns.names, model.id_column, model.weight_column, outcome)
    written = _as_written(filter(None, names), batch.frame.columns)
    frame = batch.frame.with_columns(batch.frame[own].alias(name) for name, own in written.items())
    # A variable that the model dropped is watched if it is there, and not missed if it is not.
    needed = {*written, *model.scorer.names}
    profiles = [one for one in model.baseline.variables if one.bins.column.name in needed]
    columns = Columns(tuple(profile.bins.column for profile in profiles))
    table = columns.encode(frame, batch.decimal)

    probability, scores = model.scorer.assess(table)
    reasons, refused = model.scorer.reasons(table, scores), probability >= model.cutoff
    ids = frame[model.id_column] if model.id_column in written else None
    predictions.append(_predictions(model, probability, scores, refused, reasons, ids))

    weight = outcomes = None
    if model.weight_column in written:
        weight = parse_numbers(frame[model.weight_column], batch.decimal).to_numpy()
        weight = np.where(weight > 0, weight, 1.0)  # a row without one still counts once
    if model.target and outcome in written:
        outcomes = model.target.outcomes(frame[outcome])
    group = find_column(group, batch.frame.columns, "--group") if group else None
    blanked = {name: batch.blanked.get(written[name], 0) for name in columns.names}
    counts = (one.count(values, weight) for one, values in zip(profiles, table.values, strict=True))
    return Totals(
        ScoreCounts.of(scores, refused, outcomes, weight, batch.frame[group] if group else None),
        dict(zip(columns.names, counts, strict=True)),
        Counter(table.unknown_counts()) + Counter(blanked),
        Counter(dict(reasons["reason_1"].filter(refused).drop_nulls().value_counts().iter_rows())),
        batch.notes,
        group,
    )


def _as_written(names: Iterable[str], columns: Sequence[str]) -> dict[str, str]:
    """The table's own spelling of each name that it has, whatever its letter case."""
    by_spelling = {column.strip().casefold(): column for column in columns}
    found = {
        name: name if name in columns else by_spelling.get(name.strip().casefold())
        for name in names
    }
    return {name: column for name, column in found.items() if column is not None}


def _predictions(
    model: CreditModel,
    probability: Floats,
    scores: Ints,
    refused: Flags,
    reasons: pl.DataFrame,
    ids: pl.Series | None,
) -> pl.DataFrame:
    choice = refused.astype(np.uint32)
    columns = {
        "prediction": _class_labels(model.target).gather(choice),
        "probability": probability,
        "score": scores,
        "decision": pl.Series(["approve", "refuse"]).gather(choice),
        **reasons.to_dict(),
    }
    first = {} if ids is None else {f"{ids.name} (id)" if ids.name in columns else ids.name: ids}
    return pl.DataFrame(first | columns)


def _class_labels(target: Target | None) -> pl.Series:
    """Good and then bad, as the training table spelled them if it had one word for each."""
    if target is None or len(target.good) > 1 or len(target.bad) > 1:
        return pl.Series(["good", "bad"])
    labels = pl.Series([*target.good, *target.bad])
    whole = labels.cast(pl.Int64, strict=False)
    return whole if whole.cast(pl.String).equals(labels) else labels
