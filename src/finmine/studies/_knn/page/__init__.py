"""The results of the study and of `predict`, put together from their parts."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from finmine._core.words import counted, listed
from finmine.report import Block, Bullets, Finding, Section, Table
from finmine.studies._knn.page.cards import cards_part, predictions_table
from finmine.studies._knn.page.evidence import examples_sections, scores_part, selection_part
from finmine.studies._result import Part, Result, excluded_table

if TYPE_CHECKING:
    from finmine.studies._knn.model import KNNModel, KNNPredictions
    from finmine.studies._knn.study import KNNResult
    from finmine.studies._knn.training import KNNTraining

_SCALED = {
    "standard": "Numbers are standardised",
    "range": "Numbers are scaled from 0 to 1",
    "rank": "Numbers are replaced by their normal scores",
    "none": "Numbers are not scaled",
}


def learned(result: KNNResult) -> Result:
    """The result of `knn`. A test file's score leads, as the stronger evidence."""
    model, predictions = result.model, result.predictions
    tested = [] if predictions is None else _test_parts(predictions)
    parts = [
        _doubts_part(result),
        *tested,
        scores_part(model, result.selection.score, result.missed, "left_out", leads=not tested),
        cards_part(model, predictions),
        selection_part(result),
        Part(sections=partial(examples_sections, result)),
    ]
    if predictions is not None:
        parts.append(_predictions_part(predictions))
    parts.append(_training_part(result.training, model))
    return Result("Nearest neighbours", _subtitle(model), parts)


def applied(predictions: KNNPredictions) -> Result:
    """The result of `predict`."""
    parts = [
        *_test_parts(predictions),
        cards_part(predictions.model, predictions),
        _predictions_part(predictions),
    ]
    return Result("Predictions by nearest neighbours", _subtitle(predictions.model), parts)


def _subtitle(model: KNNModel) -> str:
    fitted = model.fitted
    what = f'"{model.target}"' if model.target else "The label"
    nearest = "nearest" if fitted.k == 1 else f"{fitted.k} nearest"
    return (
        f"{what}, from the {nearest} of {counted(len(fitted.members), *model.noun)} "
        f"by {fitted.members.title}"
    )


def _doubts_part(result: KNNResult) -> Part:
    """What may make the scores too good to be true."""
    suspects = result.training.suspects
    texts = [
        f'"{name}" alone all but settles the outcome. If it is not known beforehand, --exclude it.'
        for name in suspects
    ]
    if result.copies_flatter:
        texts.append(
            f"{result.model.copies:.0%} of the training examples have an exact copy, which "
            "predicts them when they are left out. If those are one case entered twice, the score "
            "flatters: remove them, or score new data with --test."
        )
    return Part(
        findings=[Finding(text, "caution", priority=2) for text in texts],
        facts={"doubts": {"leaks": suspects, "copies_flatter": result.copies_flatter}},
    )


def _test_parts(predictions: KNNPredictions) -> list[Part]:
    """The score on new data that has outcomes, after a caution if it is not new after all."""
    if not predictions.tally.rows:
        return []
    scores = scores_part(
        predictions.model, predictions.tally, predictions.missed, "test", leads=True
    )
    if not predictions.copies_flatter:
        return [scores]
    text = (
        f"{predictions.copies:,} of the {counted(predictions.rows, *predictions.model.noun)} "
        "to predict are exact copies of training data, so the score on them flatters the model."
    )
    return [Part(findings=[Finding(text, "caution", priority=2)]), scores]


def _predictions_part(predictions: KNNPredictions) -> Part:
    model, answered = predictions.model, predictions.rows - predictions.empty
    findings = [Finding(f"Predicted {counted(answered, *model.noun)}, in predictions.csv.")]
    if predictions.empty:
        text = f"{counted(predictions.empty, *model.noun)} had no values, and got no prediction."
        findings.append(Finding(text, "caution"))
    if predictions.many_are_far:
        text = (
            f"{predictions.far:,} of them ({predictions.far / answered:.0%}) lay unusually far "
            "from all the training data, so the model may not suit them. "
            "See the column unlike_training."
        )
        findings.append(Finding(text, "caution"))
    if predictions.unknown:
        cells = [f'{count:,} in "{name}"' for name, count in predictions.unknown.most_common()]
        text = f"Some cells were unreadable or of a category that training lacked: {listed(cells)}."
        findings.append(Finding(text, "caution"))
    facts = {
        "rows": predictions.rows,
        "unlike_training": predictions.far,
        "unknown": predictions.unknown,
        "many_are_far": predictions.many_are_far,
        "copies_flatter": predictions.copies_flatter,
    }
    return Part(
        findings=findings,
        facts={"predictions": facts},
        tables={"predictions": predictions.table},
        sections=partial(_table_sections, predictions),
        preparation=partial(_notes_sections, predictions.notes),
    )


def _notes_sections(notes: list[str]) -> list[Section]:
    return [Section("The new data", [Bullets(notes)])] if notes else []


def _table_sections(predictions: KNNPredictions) -> list[Section]:
    first = predictions.first
    table, lead = predictions_table(predictions.model, first), "Each with its neighbours."
    if len(first) < predictions.rows:
        lead = f"The first {len(first):,} of the {predictions.rows:,} in predictions.csv."
    return [Section("Predictions", [table], lead)]


def _training_part(training: KNNTraining, model: KNNModel) -> Part:
    findings = []
    if training.excluded:
        reasons = [f'"{name}" ({why.split(":")[0]})' for name, why in training.excluded.items()]
        findings.append(Finding(f"Left out {listed(reasons)}."))
    facts: dict[str, Any] = {
        "rows": len(training.y),
        "target": training.target,
        "task": model.fitted.task,
    }
    facts["form"] = "series" if training.is_series else "table"
    return Part(
        findings=findings,
        facts={"data": facts},
        tables={"excluded": excluded_table(training.excluded)},
        preparation=partial(_training_sections, training, model),
        model=model,
    )


def _training_sections(training: KNNTraining, model: KNNModel) -> list[Section]:
    notes, tables = list(training.notes), list[Block]()
    if (space := model.fitted.members.space) is None or not isinstance(training.X, pl.DataFrame):
        how = "each z-normalised" if model.fitted.members.normalizes else "as they are, unscaled"
        notes.append(f"The series are compared {how}.")
    else:
        notes.append(
            f"{_SCALED[space.scale]}. A gap takes the column's median and sets a flag of its own. "
            "Each of a column's 32 commonest categories is a flag."
        )
        rows = [(c.name, c.kind, training.X[c.name].null_count()) for c in space.columns]
        used = pl.DataFrame(rows, ["Column", "Read as", "Missing"], orient="row")
        tables.append(Table(used, "Columns used"))
    if training.excluded:
        labels = {"name": "Name", "reason": "Reason"}
        left_out = excluded_table(training.excluded)
        tables.append(Table(left_out, "Left out", labels=labels, csv="excluded.csv"))
    notes.append(
        "model.finmine holds the numbers of the training data. Guard it as you would the data."
    )
    return [Section("The training data", [Bullets(notes), *tables])]
