"""The result of the study, and of applying its model."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from finmine._core.words import counted
from finmine.report import Block, Bullets, Finding, Headline, Preformatted, Section, Table
from finmine.studies._inputs.page import cleaning_part, extent
from finmine.studies._result import Part, Result, excluded_table
from finmine.studies._rules.intake import BASE, Collection
from finmine.studies._rules.model import Answers, RulesModel
from finmine.studies._rules.page_envelopes import envelopes_part
from finmine.studies._rules.page_rules import rules_part
from finmine.studies._rules.page_scores import confusion_blocks, scores_part
from finmine.studies._rules.training import Training
from finmine.studies._rules.trials import Trials, confusion


def learned(
    training: Training, model: RulesModel, trials: Trials, answers: Answers | None
) -> Result:
    """The rules, how well they hold, the pictures of the method, and what was read."""
    source, shape = training.source, training.shape
    subtitle = f"{training.source.count(len(training.X))} of {counted(shape.length, 'step')}"
    notes, units = list(source.notes), []
    if source.market:
        subtitle = extent(source.market.cleaned.panel)
        start = training.step_names[0]
        units.append(Finding(f"The rules read each stock's closes rebased to {BASE:g} on {start}."))
    if shape.stretches:
        notes.append(f"The series differ in length. Each is stretched to {shape.length:,} steps.")
    parts = [
        rules_part(training, model),
        Part(findings=units),
        scores_part(training, trials),
        envelopes_part(training, model.rules),
        *([] if answers is None else [_predictions_part(answers, is_tested=trials.kind == "test")]),
        *_data_parts(source, training.reasons, notes),
    ]
    if answers is not None:
        parts.append(_intake_part("The test series", answers.source.notes, {}))
    classes = counted(len(training.classes), "class", "classes")
    return Result("Rules for series", f"{subtitle}, in {classes}", parts)


def applied(answers: Answers) -> Result:
    """The predictions of a saved model."""
    source = answers.source
    rules = Section("The rules", [Preformatted(str(answers.rules))])
    parts = [
        _predictions_part(answers, is_tested=False),
        Part(sections=lambda: [rules]),
        *_data_parts(source, source.reasons, list(source.notes)),
    ]
    return Result("Predictions by rule", source.count(len(source.names)), parts)


def _predictions_part(answers: Answers, *, is_tested: bool) -> Part:
    """If the answers are a study's test, their scores are told elsewhere."""
    source, verdicts, table = answers.source, answers.verdicts, answers.table()
    count, uncovered = len(verdicts.labels), int(np.count_nonzero(~verdicts.covered))
    text = f"Classified {source.count(count)}. "
    text += f"{uncovered:,} met no rule, and took the nearest." if uncovered else "Each met a rule."
    findings = (
        [] if is_tested else [Finding(text, "caution" if 2 * uncovered > count else "neutral")]
    )
    if lacking := len(source.names) - count:
        findings.append(Finding(f"There is no prediction for {source.count(lacking)}.", "caution"))
    facts: dict[str, float] = {"rows": count, "uncovered": uncovered}
    blocks: list[Block] = [Table(table, max_rows=20, rest="predictions.csv")]
    headlines, truth = [], answers.truth()
    if not is_tested and (known := truth >= 0).any():
        accuracy = float(np.mean(truth[known] == verdicts.labels[known]))
        findings.append(Finding(f"Of those with a label, {accuracy:.1%} are right."))
        headlines = [Headline("Accuracy", f"{accuracy:.1%}", f"on {source.count(known.sum())}")]
        classes = answers.rules.classes
        counts = confusion(truth[known], verdicts.labels[known], len(classes))
        blocks, facts = (
            [*confusion_blocks(counts, classes), *blocks],
            facts | {"accuracy": accuracy},
        )
    lead = (
        'Where "covered" is no, the series met no rule, and took the one that it missed by least.'
    )
    return Part(
        findings=findings,
        headlines=headlines,
        facts={"predictions": facts},
        tables={"predictions": table},
        sections=lambda: [Section("Predictions", blocks, lead)],
    )


def _data_parts(source: Collection, reasons: dict[str, str], notes: list[str]) -> list[Part]:
    cleaning = [] if source.market is None else [cleaning_part(source.market)]
    return [*cleaning, _intake_part("The series", notes, reasons)]


def _intake_part(title: str, notes: Sequence[str], reasons: dict[str, str]) -> Part:
    findings = []
    if reasons:
        text = f"{len(reasons):,} took no part, for the reasons in excluded.csv."
        findings.append(Finding(text))
    return Part(
        findings=findings,
        tables={"excluded": excluded_table(reasons)},
        preparation=partial(_intake_sections, title, notes, reasons),
    )


def _intake_sections(title: str, notes: Sequence[str], reasons: dict[str, str]) -> list[Section]:
    blocks: list[Block] = [Bullets(notes)] if notes else []
    if reasons:
        labels = {"name": "Series", "reason": "Reason"}
        table = excluded_table(reasons)
        blocks.append(Table(table, "Took no part", labels=labels, max_rows=10, rest="excluded.csv"))
    return [Section(title, blocks)] if blocks else []
