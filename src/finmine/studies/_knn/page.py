"""The results of the study and of `predict`, put together from their parts."""

from functools import partial
from typing import Any

import polars as pl

from finmine._core.words import counted, listed
from finmine.report import Block, Bullets, Finding, Section, Table
from finmine.studies._knn.answers import Answers
from finmine.studies._knn.model import KNNModel
from finmine.studies._knn.page_choice import choice_part, distance_name
from finmine.studies._knn.page_examples import examples_sections
from finmine.studies._knn.page_scores import scores_part
from finmine.studies._knn.training import Training
from finmine.studies._knn.trials import Choice
from finmine.studies._result import Part, Result, excluded_table

_SHOWN_ROWS = 10
_MANY_COPIES = 0.05
_SCALED = {
    "standard": "Numbers are standardised",
    "range": "Numbers are scaled from 0 to 1",
    "rank": "Numbers are replaced by their normal scores",
    "none": "Numbers are not scaled",
}


def learned(training: Training, choice: Choice, model: KNNModel, answers: Answers | None) -> Result:
    """The result of `knn`. A test file's score leads, as the stronger evidence."""
    tested = [] if answers is None else _test_parts(model, answers)
    parts = [
        Part(findings=_doubts(training, choice)),
        *tested,
        scores_part(model, choice.tally, "left_out", leads=not tested),
        choice_part(choice),
        Part(sections=partial(examples_sections, training, choice)),
        *([_predictions_part(model, answers)] if answers else []),
        _training_part(training, model),
    ]
    return Result("Nearest neighbours", _subtitle(model), parts)


def applied(model: KNNModel, answers: Answers) -> Result:
    """The result of `predict`."""
    parts = [*_test_parts(model, answers), _predictions_part(model, answers)]
    return Result("Predictions by nearest neighbours", _subtitle(model), parts)


def _subtitle(model: KNNModel) -> str:
    fitted = model.fitted
    what = f'"{model.target}"' if model.target else "The label"
    nearest = "nearest" if fitted.k == 1 else f"{fitted.k} nearest"
    return (
        f"{what}, from the {nearest} of {counted(len(fitted.members), *model.noun)} "
        f"by {distance_name(fitted.members)}"
    )


def _doubts(training: Training, choice: Choice) -> list[Finding]:
    """What may make the scores too good to be true."""
    texts = [
        f'"{name}" alone settles the outcome. If it is not known beforehand, --exclude it.'
        for name in training.suspects
    ]
    left_out, tally = choice.best.left_out, choice.tally
    is_copy = left_out.found.distances[: tally.rows, 0] == 0
    loss = left_out.losses[: tally.rows, 0][is_copy].sum()
    # Rows of a few coarse columns are alike by chance, but then their outcomes often differ.
    if is_copy.mean() > _MANY_COPIES and loss <= tally.baseline_loss * is_copy.mean() / 20:
        texts.append(
            f"{is_copy.mean():.0%} of the training examples have an exact copy, which predicts "
            "them when they are left out. If those are one case entered twice, the score "
            "flatters: remove them, or score new data with --test."
        )
    return [Finding(text, "caution") for text in texts]


def _test_parts(model: KNNModel, answers: Answers) -> list[Part]:
    """The score on new data that has outcomes, after a caution if it is not new after all."""
    if not answers.tally.rows:
        return []
    scores = scores_part(model, answers.tally, "test", leads=True)
    if answers.copies < answers.rows / 20 or not _surprises(
        answers.copies, answers.rows * model.copies
    ):
        return [scores]
    text = (
        f"{answers.copies:,} of the {counted(answers.rows, *model.noun)} to predict are exact "
        "copies of training data, so the score on them flatters the model."
    )
    return [Part(findings=[Finding(text, "caution")]), scores]


def _surprises(count: int, expected: float) -> bool:
    """Whether a count is over twice what is expected, by more than chance."""
    return count > 2 * expected + 3 * expected**0.5


def _predictions_part(model: KNNModel, answers: Answers) -> Part:
    answered = answers.rows - answers.empty
    findings = [Finding(f"Predicted {counted(answered, *model.noun)}, in predictions.csv.")]
    if answers.empty:
        text = f"{counted(answers.empty, *model.noun)} had no values, and got no prediction."
        findings.append(Finding(text, "caution"))
    if _surprises(answers.far, answered * max(0.01, 1 / (len(model.fitted.members) + 1))):
        text = (
            f"{answers.far:,} of them ({answers.far / answered:.0%}) lay unusually far from all "
            "the training data, so the model may not suit them. See the column unlike_training."
        )
        findings.append(Finding(text, "caution"))
    if answers.unknown:
        cells = [f'{count:,} in "{name}"' for name, count in answers.unknown.most_common()]
        text = f"Some cells were unreadable or of a category that training lacked: {listed(cells)}."
        findings.append(Finding(text, "caution"))
    facts = {"rows": answers.rows, "unlike_training": answers.far, "unknown": answers.unknown}
    return Part(
        findings=findings,
        facts={"predictions": facts},
        tables={"predictions": answers.table},
        sections=partial(_predictions_sections, answers),
        preparation=lambda: [Section("The new data", [Bullets(answers.notes)])][
            : len(answers.notes)
        ],
    )


def _predictions_sections(answers: Answers) -> list[Section]:
    first = next(iter(answers.table)).head(_SHOWN_ROWS).select(pl.exclude("^share_.*$"))
    table = Table(
        first,
        caption="Neighbours are rows of the training data, counted from 1, and the distance is to "
        "the first of them.",
        labels={name: name.replace("_", " ").capitalize() for name in first.columns},
        formats={"vote_share": ".0%"},
    )
    lead = f"The first {len(first):,} of the {answers.rows:,} in predictions.csv."
    return [Section("Predictions", [table], lead)]


def _training_part(training: Training, model: KNNModel) -> Part:
    findings = []
    if training.excluded:
        reasons = [f'"{name}" ({why.split(":")[0]})' for name, why in training.excluded.items()]
        findings.append(Finding(f"Left out {listed(reasons)}."))
    facts: dict[str, Any] = {"rows": len(training.y), "target": training.target, "task": model.task}
    facts["form"] = "series" if training.is_series else "table"
    return Part(
        findings=findings,
        facts={"data": facts},
        tables={"excluded": excluded_table(training.excluded)},
        preparation=partial(_training_sections, training, model),
        model=model,
    )


def _training_sections(training: Training, model: KNNModel) -> list[Section]:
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
        tables.append(Table(left_out, "Left out", labels=labels, rest="excluded.csv"))
    notes.append("model.finmine holds the training data itself. Guard it as you would the data.")
    return [Section("The training data", [Bullets(notes), *tables])]
