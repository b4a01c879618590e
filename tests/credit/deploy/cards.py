"""A card with every awkward kind of column, and cells to try on it."""

# ruff: noqa: RUF001

from datetime import date, timedelta
from functools import cache

import numpy as np
import polars as pl

from finmine._tabular.privacy import pooled
from finmine.credit import Deployment, Grades, Scorecard

RATE, LATE, JOB, CITY = 'rate "APR"', "late's", "job; --", "şehir"
CODE, OWNS, OPENED = "order", "owns", "opened"
JOBS = ["O'Brien", 'the "boss"', "back\\slash", "x'); DROP TABLE applicants; --", "50%", "A  b"]
CITIES = ["İzmir", "Iğdır", "ΟΔΟΣ", "Zu\u0308rich", "北京\u3000市", "Рабочий день", "Bern"]
CODES = ["007", "12", "1.50", "-3"]

# What every export must score, and what it may refuse but must not score otherwise.
BLANKS = [None, "", " ", "NA", " n/a ", "?", "-", ".", "NULL"]
NUMBERS = ["0", "1", " 2 ", "-1", "+2", "98", "9.8E1", "1500", ".5", "5.", "-0.25", "007", "5e+05"]
PLAIN = {
    RATE: NUMBERS,
    LATE: NUMBERS,
    JOB: [*JOBS, "o'brien", ' THE "BOSS" ', "unseen", "D'Arcy"],
    CITY: [*CITIES, "BERN", "Zürich", "РАБОЧИЙ ДЕНЬ", "Basel", "izmir", "iğdır"],
    CODE: [*CODES, "7", "1.5", "12.0", "120", "120.0", "x"],
    OWNS: ["Yes", "yes", "TRUE", "1", "maybe"],
    OPENED: ["2020-03-01", "2020-02-29", "2021-06-30 12:00:00", "2022-01-01T00:00:00"],
}
ODD_NUMBERS = [
    *(
        "$1,500",
        "1 500",
        "1\u202f500",
        "12 kr",
        "CHF 2",
        "0.2%",
        "(1)",
        "1.5K",
        "１２",
        "1,5",
        "2\n",
    ),
    *("high", "1.2.3", "1e", "e5", "--1", "1-2", "+", "-.", ".-1", "1e5.0", "1e999", "inf", "0x10"),
]
ODD = {
    RATE: ODD_NUMBERS,
    LATE: ODD_NUMBERS,
    JOB: ["a b", "a\tb", "50%\n", "\u00a050%", "n.a.", "--", "#DIV/0!", "\\N", "'=1", "—"],
    CITY: ["İZMİR", "IĞDIR", "οδοσ", "οδος", "ZÜRICH", "北京 市", "рабочий  день", "Ｂern", "Bérn"],
    CODE: ["12.00", "-3.0", "1.500", "1.2e+1", "+12"],
    OWNS: ["ＹＥＳ", "false", "0", "no"],
    OPENED: ["2021-02-29", "2020-13-01", "2020-04-31", "13/04/2021", "20200301", "2020-03-01 9:30"],
}


@cache
def training():
    rng, rows = np.random.default_rng(0), 20_000
    rate, late = rng.normal(0.1, 0.3, rows), rng.choice([0, 1, 2, 1500, -1, 98], rows)
    job, city, code = (rng.integers(len(kinds), size=rows) for kinds in (JOBS, CITIES, CODES))
    owns, days = rng.random(rows) < 0.5, rng.integers(900, size=rows)
    is_rare = rng.random(rows) < 0.03
    frame = pl.DataFrame(
        {
            RATE: rate,
            LATE: late,
            JOB: pooled(pl.Series(np.where(is_rare, np.arange(rows), np.array(JOBS)[job]))),
            CITY: np.array(CITIES)[city],
            CODE: np.array(CODES)[code],
            OWNS: ["Yes" if one else None for one in owns],
            OPENED: [date(2020, 1, 1) + timedelta(int(day)) for day in days],
        }
    )
    gaps = {name: rng.random(rows) < 0.05 for name in frame.columns}
    frame = frame.select(pl.when(pl.Series(~gaps[name])).then(pl.col(name)) for name in gaps)
    log_odds = 3 * rate + 0.5 * np.searchsorted([-1, 0, 1, 2, 98], late) + owns + days / 500
    log_odds += 0.4 * (job + code + city) + 2 * is_rare + sum(gaps.values())
    return frame, (rng.random(rows) < 1 / (1 + np.exp(8 - log_odds))).astype(int)


@cache
def deployed(missing="bin", decimal="."):
    frame, y = training()
    card = Scorecard(missing=missing, special={LATE: [-1, 98, 77]}).fit(frame, y).card_
    assert set(frame.columns) - set(card.columns.names) <= {OWNS if missing == "mode" else None}
    grades = Grades(("A", "B'", "Ç"), (560, 500))
    return Deployment(card, lowest_approved=520, grades=grades, carry=("id",), decimal=decimal)


def one_cell_at_a_time(cells):
    """Rows of text that each differ in one cell from a plain row, and the column that differs."""
    usual = {name: own[0] for name, own in PLAIN.items()}
    rows = [usual | {name: cell} for name, own in cells.items() for cell in own]
    return with_ids(pl.DataFrame(rows)), [name for name, own in cells.items() for _ in own]


def with_ids(table):
    """Ids in no order, so that a query cannot sort by them."""
    ids = np.random.default_rng(0).permutation(len(table))
    return table.with_columns(id=pl.Series([f"{number:05}" for number in ids]))
