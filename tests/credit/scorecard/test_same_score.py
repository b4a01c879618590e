"""The table summed by hand, the estimator, predict, the reloaded model and the SQL all agree."""

import csv
import math
import re
import sqlite3
from contextlib import closing
from functools import cache

import duckdb
import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings, strategies as st

import finmine
from finmine.credit import Scorecard
from finmine.io._model_file import write_model
from tests.credit.borrowers import borrowers, saved_model

RATE, LATE, JOB, CODE, OWNS = 'rate "APR"', "late's", "job; --", "order", "owns"
JOBS = ["O'Brien", 'the "boss"', "Ärztin", "Рабочий день", "x'); DROP TABLE applicants; --", "50%"]
CODES = ["007", "12", "1.50", "-3"]
MISSING = ["", "NA", " n/a ", "?", "-", "."]


@cache
def model(method="joint", missing="bin"):
    rng, rows = np.random.default_rng(0), 4000
    rate, late = rng.normal(0.1, 0.3, rows), rng.choice([0, 1, 2, 1500, -1, 98], rows)
    job, code, owns = (rng.integers(size, size=rows) for size in (len(JOBS), len(CODES), 2))
    log_odds = 3 * rate + 0.5 * np.searchsorted([-1, 0, 1, 2, 98], late) + 0.4 * (job + code) + owns
    frame = pl.DataFrame(
        {
            RATE: rate,
            LATE: late,
            JOB: np.array(JOBS)[job],
            CODE: np.array(CODES)[code],
            OWNS: np.array(["Yes", "No"])[owns],
        }
    )
    gaps = {name: rng.random(rows) < 0.08 for name in frame.columns}
    frame = frame.select(pl.when(pl.Series(~gaps[name])).then(pl.col(name)) for name in gaps)
    y = (rng.random(rows) < 1 / (1 + np.exp(5 - log_odds - sum(gaps.values())))).astype(int)
    scorecard = Scorecard(method, missing=missing, special={LATE: [-1, 98, 77]})
    saved = saved_model(frame, y, scorecard)
    assert len(scorecard.card_.characteristics) == frame.width
    return scorecard, saved


def by_hand(table, row):
    """What a clerk does with scorecard.csv, who knows the value that each cell stands for."""
    total = table["points"][0]
    for name, value in row.items():
        bins = dict(table.filter(variable=name)["bin", "points"].rows())
        total += bins[next(label for label in own_bins_first(bins) if holds(label, value))]
    return total


def own_bins_first(labels):
    return sorted(labels, key=lambda label: "special" not in label)


def holds(label, value):
    if value is None:
        return label.endswith("(missing)")
    label = label.removesuffix(" or (missing)")
    if isinstance(value, str):
        return label == "(any other)" or value in label.split(" | ")
    if special := re.fullmatch(r"(\S+) \(special\)", label):
        return value == float(special[1])
    ends = re.fullmatch(r"(?:>= )?([-\d.e]+)?(?: to )?(?:< (\S+))?", label)
    return bool(ends) and float(ends[1] or "-inf") <= value < float(ends[2] or "inf")


def numbers(cuts):
    """Pairs of a cell and the number that it stands for."""
    on_cuts = st.sampled_from(cuts)
    beside = st.builds(math.nextafter, on_cuts, st.sampled_from([-math.inf, math.inf]))
    values = on_cuts | beside | st.floats(-3000, 3000, allow_subnormal=False)
    written = [
        ("$1,500", 1500),
        ("0.2%", 0.2),
        (" 2 ", 2),
        ("(1)", -1),
        ("1.5K", 1500),
        ("9.8E1", 98),
    ]
    unreadable = ["high", "1.2.3", "2020-01-01", "1e", "e5", "--1", "1-2", "+"]
    return (
        values.filter(lambda value: value == 0 or abs(value) > 1e-300).map(lambda v: (repr(v), v))
        | st.sampled_from(written)
        | st.sampled_from([(cell, None) for cell in MISSING + unreadable])
    )


def categories(known):
    spellings = [str, str.upper, str.lower, lambda name: f" {name.replace(' ', '  ')}\t"]
    respelled = st.builds(
        lambda f, name: (f(name), name), *map(st.sampled_from, (spellings, known))
    )
    whole = [("12.0", "12"), ("-3.00", "-3"), ("120", "120")] if known is CODES else []
    odd = [("unseen'", "unseen'"), *whole, *((cell, None) for cell in MISSING)]
    return respelled | st.sampled_from(odd)


def applicants(scorecard):
    bins = {one.binned.name: one.binned.bins for one in scorecard.card_.characteristics}
    cells = {name: numbers(bins[name].cuts + bins[name].special) for name in (RATE, LATE)}
    cells |= {JOB: categories(JOBS), CODE: categories(CODES), OWNS: categories(["Yes", "No"])}
    row = st.tuples(*cells.values()).map(lambda drawn: dict(zip(cells, drawn, strict=True)))
    return st.lists(row, min_size=5, max_size=25)


def write(path, rows):
    rows = [{"id": number} | row for number, row in enumerate(rows)]
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([rows[0].keys(), *(row.values() for row in rows)])
    return path


def in_sqlite(sql, rows):
    quoted = ['"' + name.replace('"', '""') + '"' for name in rows[0]]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE applicants ({', '.join(quoted)})")
        insert = f"INSERT INTO applicants VALUES ({', '.join('?' * len(quoted))})"
        database.executemany(insert, [list(row.values()) for row in rows])
        return [row[0] for row in database.execute(sql)]


@cache
def duck():
    return duckdb.connect(config={"threads": 2})


def in_duckdb(sql, path, options=""):
    source = f"read_csv('{path}', header = true, quote = '\"', escape = '\"'{options})"
    duck().execute(f"CREATE OR REPLACE TABLE applicants AS FROM {source}")
    return [row[0] for row in duck().execute(sql).fetchall()]


@pytest.mark.parametrize("kind", [("joint", "bin"), ("woe", "mode")], ids=" ".join)
@settings(max_examples=12, phases=[Phase.generate])
@given(data=st.data())
def test_every_way_of_scoring_agrees(tmp_path_factory, kind, data):
    scorecard, saved = model(*kind)
    pairs = data.draw(applicants(scorecard))
    cells, values = ([{k: pair[i] for k, pair in row.items()} for row in pairs] for i in (0, 1))
    expected = [by_hand(scorecard.table(), row) for row in values]
    folder, sql = tmp_path_factory.mktemp("scores"), scorecard.to_sql()
    as_written, clean = write(folder / "written.csv", cells), write(folder / "clean.csv", values)
    with (folder / "model.finmine").open("wb") as stream:
        write_model(saved.kind, saved.to_state(), stream)

    assert scorecard.scores(pl.DataFrame(cells)).tolist() == expected
    assert (
        Scorecard.from_state(scorecard.to_state()).scores(pl.DataFrame(cells)).tolist() == expected
    )
    assert saved.predict(clean)["score"].to_list() == expected
    assert finmine.load(folder).predict(as_written, decimal=".")["score"].to_list() == expected
    assert in_sqlite(sql, values) == expected
    from_text = in_duckdb(sql, as_written, ", all_varchar = true")
    assert all(score in (right, None) for score, right in zip(from_text, expected, strict=True))
    assert in_duckdb(sql, clean) == expected


def test_flags_that_a_database_has_typed_keep_their_points(tmp_path):
    scorecard, _ = model()
    rows = [{RATE: 0, LATE: 0, JOB: "50%", CODE: "12", OWNS: owns} for owns in ("Yes", "No")]
    expected = [by_hand(scorecard.table(), row) for row in rows]
    typed = [row | {OWNS: row[OWNS] == "Yes"} for row in rows]
    assert expected[0] != expected[1]
    assert in_sqlite(scorecard.to_sql(), typed) == expected
    assert in_duckdb(scorecard.to_sql(), write(tmp_path / "typed.csv", typed)) == expected


def test_codes_and_flags_that_a_spreadsheet_has_rewritten_keep_their_points():
    scorecard, _ = model()
    plain = {RATE: "0", LATE: "0", JOB: "50%"}
    cells = [("007", "Yes"), ("1.50", "No"), ("7", "TRUE"), ("1.5", "0")]
    rows = [plain | {CODE: code, OWNS: owns} for code, owns in cells]
    scores = scorecard.scores(pl.DataFrame(rows)).tolist()
    assert scores[2:] == scores[:2]
    assert in_sqlite(scorecard.to_sql(), rows) == scores


def test_many_rows_keep_their_order(tmp_path):
    frame, y, _ = borrowers(7000)
    frame = frame.with_columns(job=pl.when(pl.col("age") > 20).then("job"))
    scorecard = Scorecard().fit(frame, y)
    frame.write_csv(tmp_path / "many.csv")
    assert in_duckdb(scorecard.to_sql(), tmp_path / "many.csv") == scorecard.scores(frame).tolist()
