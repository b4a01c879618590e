"""Scoring a table of borrowers a batch at a time, and summing up what monitoring needs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from typing import Unpack

import numpy as np
import polars as pl

from finmine._core.arrays import Flags, Floats
from finmine._core.columns import Columns
from finmine._core.numbers import parse_numbers
from finmine._core.progress import stage
from finmine.credit._groups import require_few_groups
from finmine.credit._ledger import Ledger
from finmine.credit._names import find_column
from finmine.credit._target import Target
from finmine.io import Reading, Source, Table, table_batches
from finmine.io._spool import Spool
from finmine.studies._credit.model import CreditModel

_MOST_NOTES = 20


@dataclass(eq=False)
class Scored:
    """The predictions, and totals over all batches.

    By variable, `counts` holds the weight in each bin of its profile, and `unknown` the cells that
    were an unseen category or unreadable. `first_reasons` counts refused borrowers.
    """

    predictions: Spool = field(default_factory=Spool)
    ledgers: list[Ledger] = field(default_factory=list)
    counts: dict[str, Floats] = field(default_factory=dict)
    unknown: Counter[str] = field(default_factory=Counter)
    first_reasons: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    group: str | None = None

    @property
    def ledger(self) -> Ledger:
        """All the batches' ledgers as one."""
        self.ledgers[:] = [reduce(add, self.ledgers)]
        return self.ledgers[0]


def score_borrowers(
    model: CreditModel, data: Source, group: str | None, **reading: Unpack[Reading]
) -> Scored:
    """Apply the model to every row, in order."""
    categories = [column.name for column in model.baseline.columns if column.is_categorical]
    outcome = model.target and model.target.column
    text = [name for name in (model.id_column, outcome, group, *categories) if name]
    scored = Scored()
    with stage("Scoring the borrowers"):
        for batch in table_batches(data, text=text, **reading):
            _score_batch(model, batch, group, scored)
    return scored


def _score_batch(model: CreditModel, batch: Table, group: str | None, scored: Scored) -> None:
    outcome = model.target and model.target.column
    extras = (model.id_column, model.weight_column, outcome)
    written = _as_written(
        [*model.baseline.columns.names, *filter(None, extras)], batch.frame.columns
    )
    frame = pl.DataFrame([batch.frame[found].alias(name) for name, found in written.items()])
    # A variable that the model dropped is watched if it is there, and not missed if it is not.
    needed = {*written, *model.scorer.names}
    profiles = [one for one in model.baseline.variables if one.bins.column.name in needed]
    columns = Columns(tuple(profile.bins.column for profile in profiles))
    table = columns.encode(frame if frame.width else batch.frame, batch.decimal)

    probability, scores = model.scorer.assess(table)
    reasons, refused = model.scorer.reasons(table, scores), probability >= model.cutoff
    decided = pl.DataFrame(
        {
            "prediction": _chosen(refused, _class_labels(model.target)),
            "probability": probability,
            "score": scores,
            "decision": _chosen(refused, pl.Series(["approve", "refuse"])),
        }
    ).hstack(reasons)
    if model.id_column in written:
        name = model.id_column + " (id)" * (model.id_column in decided.columns)
        decided.insert_column(0, frame[model.id_column].alias(name))
    scored.predictions.append(decided)

    weight = _weights(frame[model.weight_column], batch) if model.weight_column in written else None
    outcomes = (
        model.target.outcomes(frame[outcome]) if model.target and outcome in written else None
    )
    scored.group = group and find_column(group, batch.frame.columns, "--group")
    members = batch.frame[scored.group] if scored.group else None
    scored.ledgers.append(Ledger.of(scores, refused, outcomes, weight, members))
    if scored.group:
        require_few_groups(scored.ledger, scored.group)
    for profile, values in zip(profiles, table.values, strict=True):
        name = profile.bins.column.name
        scored.counts[name] = profile.count(values, weight) + scored.counts.get(name, 0)
    scored.unknown += Counter(table.unknown_counts())
    scored.unknown += Counter({name: batch.blanked.get(written[name], 0) for name in columns.names})
    firsts = reasons["reason_1"].filter(refused).drop_nulls().value_counts()
    scored.first_reasons += Counter(dict(firsts.iter_rows()))
    scored.notes = [*scored.notes, *batch.notes][:_MOST_NOTES]


def _as_written(names: Iterable[str], columns: Sequence[str]) -> dict[str, str]:
    """The table's own spelling of each name that it has, whatever its letter case."""
    by_spelling = {column.strip().casefold(): column for column in columns}
    found = {
        name: name if name in columns else by_spelling.get(name.strip().casefold())
        for name in names
    }
    return {name: column for name, column in found.items() if column is not None}


def _class_labels(target: Target | None) -> pl.Series:
    """Good and then bad, as the training table spelled them if it had one word for each."""
    if target is None or len(target.good) > 1 or len(target.bad) > 1:
        return pl.Series(["good", "bad"])
    labels = pl.Series([*target.good, *target.bad])
    whole = labels.cast(pl.Int64, strict=False)
    return whole if whole.cast(pl.String).equals(labels) else labels


def _chosen(refused: Flags, choices: pl.Series) -> pl.Series:
    return choices.gather(refused.astype(np.uint32))


def _weights(cells: pl.Series, batch: Table) -> Floats:
    """A row without a usable weight is scored all the same, and counts once in monitoring."""
    weights = parse_numbers(cells, batch.decimal).to_numpy()
    return np.where(weights > 0, weights, 1.0)
