"""One view's part of the result: its findings, its figures and its table."""

from functools import partial

import numpy as np
import polars as pl

from finmine._core.words import counted, listed
from finmine.report import Finding, Headline
from finmine.studies._market.page_evidence import evidence
from finmine.studies._market.page_sectors import match_sectors
from finmine.studies._market.page_wording import WORDING
from finmine.studies._market.views import Groups
from finmine.studies._prices import Market
from finmine.studies._result import Part


def groups_part(market: Market, groups: Groups, table_name: str) -> Part:
    """The part for one view, whose facts stand under the view's name."""
    grouping, wording = groups.grouping, WORDING[groups.view.by]
    table, sectors = _table(market, groups), match_sectors(market, groups)
    finding = _finding(groups, table)
    count, detail = "None", "beyond what chance gives"
    if grouping.has_groups:
        count = str(grouping.k)
        detail = f"holding {counted(int((groups.labels >= 0).sum()), 'stock')}"
    if sectors and grouping.has_groups:
        finding = Finding(f"{finding.text} {sectors.verdict}", finding.tone)
    facts = {
        "k": grouping.k,
        "has_groups": grouping.has_groups,
        "why_k": grouping.why_k,
        "sizes": np.bincount(groups.labels[groups.labels >= 0]),
        "ungrouped": (groups.labels < 0).sum(),
        "placed": table["placed"].sum(),
        "adjusted_rand": sectors and sectors.adjusted_rand,
    }
    return Part(
        findings=[finding],
        headlines=[Headline(f"Groups {wording.name.lower()}", count, detail)],
        facts={groups.view.by: facts},
        tables={table_name: table},
        sections=partial(evidence, market, groups, sectors),
    )


def _table(market: Market, groups: Groups) -> pl.DataFrame:
    is_core = market.cleaned.is_core
    typical = np.flatnonzero(is_core)[groups.grouping.typical]
    table = pl.DataFrame(
        {
            "ticker": market.cleaned.panel.tickers,
            "cluster": groups.labels,
            "silhouette": pl.Series(groups.silhouettes, nan_to_null=True),
            "placed": ~is_core,
            "typical": np.isin(np.arange(len(is_core)), typical),
        }
    )
    if market.sectors is None:
        return table
    return table.with_columns(pl.Series("sector", market.sectors.labels, pl.String))


def _finding(groups: Groups, table: pl.DataFrame) -> Finding:
    grouping, wording = groups.grouping, WORDING[groups.view.by]
    if not grouping.k:
        return Finding(f"{wording.name}, there are no groups: chance would do as well.", "caution")
    if grouping.has_groups:
        verb = "is" if grouping.k == 1 else "are"
        text = f"There {verb} {counted(grouping.k, 'group')} of stocks {wording.members}."
    else:
        text = (
            f"{wording.name}, there are no clear groups: chance would split the stocks as well as "
            f"the {grouping.k} shown."
        )
    if alone := table.filter(cluster=-1)["ticker"].to_list():
        text += f" {listed(alone, 3)} {'is' if len(alone) == 1 else 'are'} in none."
    return Finding(text, "neutral" if grouping.has_groups else "caution")
