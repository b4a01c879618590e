"""The result of a credit study: the comparison, the saved model, and what each model learned."""

from typing import cast

import numpy as np

from finmine._core.words import counted
from finmine.binning import WOEBinner
from finmine.credit import Comparison, Scale, Scorecard
from finmine.io import Table
from finmine.report import Finding
from finmine.studies._credit.book import Book
from finmine.studies._credit.model import CreditModel
from finmine.studies._credit.page_bins import bins_part
from finmine.studies._credit.page_comparison import comparison_part
from finmine.studies._credit.page_groups import groups_part
from finmine.studies._credit.page_learned import learned_part
from finmine.studies._credit.page_points import points_part
from finmine.studies._credit.page_preparation import columns_part, outcome_part, repeats_part
from finmine.studies._credit.page_scores import scores_part
from finmine.studies._result import Part, Result


def result(
    read: Table, book: Book, comparison: Comparison, binner: WOEBinner, keep: str, scale: Scale
) -> Result:
    """Put the parts together. The book's rows are in the comparison's `order`."""
    parts = [
        comparison_part(comparison, book.time),
        outcome_part(read, book),
        repeats_part(book, comparison.repeats),
        columns_part(book),
        *_kept_parts(book, comparison, comparison.best if keep == "best" else keep, scale),
    ]
    if scorecard := comparison.fitted.get("scorecard"):
        parts.append(points_part(cast(Scorecard, scorecard), book.id_column, read.decimal))
    parts += [bins_part(binner), learned_part(comparison)]
    rows, width = book.predictors.shape
    return Result("Credit study", f"{counted(rows, 'loan')}, {counted(width, 'variable')}", parts)


def _kept_parts(book: Book, comparison: Comparison, name: str, scale: Scale) -> list[Part]:
    if name not in comparison.fitted:
        return [Part(findings=[Finding(f"No model is saved, since {name} failed.", "caution")])]
    evaluation = comparison.evaluations[name]
    held_out = comparison.probabilities(name)[comparison.order]
    refused = np.zeros(len(held_out), dtype=bool)
    refused[~np.isnan(held_out)] = evaluation.refused
    rows = (book.is_bad, book.weights, held_out)
    model = CreditModel.fitted(
        name,
        comparison.fitted[name],
        book.predictors,
        *rows,
        refused=refused,
        cutoff=evaluation.cutoff,
        scale=scale,
        target=book.outcomes.target,
        id_column=book.id_column,
        weight_column=book.weight_column,
    )
    parts = [scores_part(model, comparison.cost)]
    if name != "scorecard":
        text = (
            f"finmine predict will score by {name}. scorecard.csv and scorecard.sql hold the "
            "scorecard, whose scores differ."
        )
        parts.append(Part(findings=[Finding(text, "caution")]))
    if book.groups is not None:
        parts.append(groups_part(book.groups, model, *rows, refused=refused))
    return parts
