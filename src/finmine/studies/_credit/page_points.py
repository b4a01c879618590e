"""The part of the result that holds the scorecard: its table of points, and its SQL."""

import re
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from finmine._core.words import counted, listed
from finmine.credit import Card as Points, Characteristic
from finmine.report import Block, Card, Details, Finding, Grid, Note, Section, Table
from finmine.studies._credit.page_bins import BIN_FORMATS, BIN_LABELS, with_short_bins
from finmine.studies._result import Part

if TYPE_CHECKING:
    from finmine.credit import Scorecard


def points_part(scorecard: "Scorecard", id_column: str | None = None, decimal: str = ".") -> Part:
    """The table `scorecard`, and scorecard.sql, which carries the id column."""
    card = scorecard.card_
    # A column without a heading has a name of the reader's making, which no database knows.
    carry = [id_column] if id_column and not re.fullmatch(r"column_\d+", id_column) else []
    facts = {
        "base": card.base,
        "variables": card.columns.names,
        "dropped": scorecard.dropped_,
        **card.scale.to_state(),
    }
    return Part(
        findings=[_finding(card, len(scorecard.columns_))],
        facts={"scorecard": facts},
        tables={"scorecard": card.table()},
        texts={"scorecard.sql": scorecard.to_sql(carry=carry, decimal=decimal)},
        sections=partial(_sections, card, scorecard.dropped_),
    )


def _finding(card: Points, offered: int) -> Finding:
    if not card.characteristics:
        text = f"No variable earns points, so the scorecard gives every borrower {card.base}."
        return Finding(text, "caution")
    most = listed([f'"{name}"' for name in card.columns.names[:3]])
    return Finding(
        f"The scorecard uses {len(card.characteristics)} of {counted(offered, 'variable')}, "
        f"led by {most}."
    )


def _sections(card: Points, dropped: dict[str, str]) -> list[Section]:
    scale = card.scale
    lead = (
        f"Start from {card.base}, and add the points of one bin of each variable. Higher is safer: "
        f"{scale.base_score:g} means {scale.base_odds:g} goods to one bad, and every "
        f"{scale.pdo:g} points double those odds."
    )
    rule = Note(
        "The points allow for the other variables, so they need not follow the bad rates that "
        "scorecard.csv gives beside them. "
        'An unreadable value is scored as missing, and a rare or unseen category as "(any other)". '
        "A bin that is not shown was empty in training and has 0 points, which is the average."
    )
    blocks: list[Block] = [rule, Grid([_characteristic(one) for one in card.characteristics])]
    if dropped:
        table = pl.DataFrame({"Variable": list(dropped), "Reason": list(dropped.values())})
        summary = f"{counted(len(dropped), 'variable')} without points"
        blocks.append(Details(summary, [Table(table, rest="summary.json")]))
    return [Section("Scorecard", blocks, lead)]


def _characteristic(one: Characteristic) -> Card:
    table = one.binned.table().with_columns(points=one.points)
    table = table.filter((pl.col("count") > 0) | (pl.col("points") != 0))["bin", "points", "share"]
    shown = Table(with_short_bins(table), labels=BIN_LABELS, formats=BIN_FORMATS)
    return Card(one.binned.name, [shown], f"{one.points.min()} to {one.points.max()} points")
