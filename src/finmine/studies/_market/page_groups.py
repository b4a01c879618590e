"""One view's part of the result: its findings, its figures and its tables."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import TypeAlias

import numpy as np
import polars as pl

from finmine._core.words import counted, listed
from finmine.report import Details, Finding, Headline, Section
from finmine.studies._items.page_wording import WORDING, how_grouped
from finmine.studies._market import (
    page_approximation,
    page_bars,
    page_known,
    page_outliers,
    page_quality,
)
from finmine.studies._market.page_evidence import evidence
from finmine.studies._market.page_wording import following
from finmine.studies._market.scores import Match, match_known
from finmine.studies._market.views import Groups
from finmine.studies._result import Part

Checks: TypeAlias = Callable[[], Sequence[Section]]
_FEWEST_TO_JUDGE = 4


def groups_parts(groups: Groups, table_name: str, *, folded: bool) -> tuple[Part, Part]:
    """A view's part, and one with the finer checks, unless those are `folded` into the first.

    The facts stand under the view's name. Tables that views share have the column `by`.
    """
    grouping, labels, wording = groups.grouping, groups.labels, WORDING[groups.by]
    match, quality = match_known(groups.items, labels), page_quality.Quality.of(groups)
    count, detail = "None", "beyond what chance gives"
    if grouping.has_groups:
        count, detail = str(grouping.k), f"holding {groups.items.noun.count((labels >= 0).sum())}"
    facts = {
        **{name: getattr(grouping.view, name) for name in ("metric", "method", "outliers")},
        "k": grouping.k,
        "has_groups": grouping.has_groups,
        "why_k": grouping.why_k,
        "approximation": page_approximation.facts(groups),
        "notes": grouping.notes,
        "sizes": np.bincount(labels[labels >= 0]),
        "ungrouped": (labels < 0).sum(),
        "placed": len(groups.late),
        "silhouette": quality.silhouette,
        "cophenetic_correlation": grouping.cophenetic_correlation,
        "adjusted_rand": match and match.agreement.adjusted_rand,
        "agreement": match and asdict(match.agreement),
    }
    shared = {**quality.tables, "outliers": page_outliers.table(groups), **page_known.tables(match)}
    tables = {
        name: table.select(pl.lit(groups.by).alias("by"), "*") for name, table in shared.items()
    }
    bars = page_bars.Components.of(groups)

    def checks() -> list[Section]:
        known = page_known.sections(match, groups.items.noun)
        return [*known, *quality.sections(), *(bars.sections() if bars else ())]

    part = Part(
        findings=_findings(groups, match),
        headlines=[Headline(f"Groups {wording.name.lower()}", count, detail)],
        facts={groups.by: facts | (bars.facts if bars else {})},
        tables={table_name: _table(groups), **tables, **(bars.tables if bars else {})},
        sections=partial(_sections, groups, match, checks if folded else tuple),
    )
    return part, Part() if folded else Part(sections=checks)


def _sections(groups: Groups, match: Match | None, folded: Checks) -> list[Section]:
    blocks = [*evidence(groups, match), *(Details(each.title, each.blocks) for each in folded())]
    return [Section(WORDING[groups.by].question, blocks, how_grouped(groups.grouping.view))]


def _table(groups: Groups) -> pl.DataFrame:
    items, rows = groups.items, np.arange(len(groups.items))
    table = items.keys.with_columns(
        cluster=groups.labels,
        silhouette=pl.Series(groups.silhouettes, nan_to_null=True),
        placed=np.isin(rows, groups.late),
        typical=np.isin(rows, groups.members[groups.grouping.typical]),
    )
    if items.known is None:
        return table
    return table.with_columns(pl.Series(items.noun.known, items.known, pl.String))


def _findings(groups: Groups, match: Match | None) -> list[Finding]:
    grouping, wording, noun = groups.grouping, WORDING[groups.by], groups.items.noun
    if not grouping.has_groups and (count := len(groups.members)) < _FEWEST_TO_JUDGE:
        text = f"{wording.name}, {noun.count(count)} are too few to show groups."
        return [Finding(text, "caution")]
    if not grouping.k:
        return [
            Finding(f"{wording.name}, there are no groups: chance would do as well.", "caution")
        ]
    if grouping.has_groups:
        verb = "is" if grouping.k == 1 else "are"
        text = f"There {verb} {counted(grouping.k, 'group')} of {noun.many} {wording.members}."
    else:
        shown = f"chance would split the {noun.many} as well as the {grouping.k} shown"
        text = f"{wording.name}, there are no clear groups{f': {shown}' if grouping.k > 1 else ''}."
    if alone := groups.items.named(np.flatnonzero(groups.labels < 0)):
        text += f" {noun.prefix}{listed(alone, 3)} {'is' if len(alone) == 1 else 'are'} in none."
    if match:
        text += f" {following(match, noun)}"
    notes = [
        Finding(note, "neutral" if grouping.outliers else "caution") for note in grouping.notes
    ]
    return [Finding(text, "neutral" if grouping.has_groups else "caution"), *notes]
