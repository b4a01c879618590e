import csv
import datetime as dt
import pickle
from io import BytesIO, StringIO

import fastexcel
import polars as pl

from finmine.io import read_table
from finmine.io._table_output import Spool, write_csv, write_workbook

AWKWARD = ["=1+1", "+SUM(A1)", "-A1", "@x", "{=A1}", "'quoted", "000001", "-1.5", "O'Brien", "a,b"]


def written(writer, content):
    stream = BytesIO()
    writer(content, stream)
    return stream.getvalue()


def test_text_that_a_spreadsheet_would_run_gets_an_apostrophe():
    text = written(write_csv, pl.DataFrame({"=name": AWKWARD, "x": -1.5}).iter_slices(4)).decode()
    header, *rows = csv.reader(StringIO(text))
    assert header == ["'=name", "x"]
    assert [row[0] for row in rows] == [
        *["'=1+1", "'+SUM(A1)", "'-A1", "'@x", "{=A1}", "''quoted"],
        *["000001", "-1.5", "O'Brien", "a,b"],
    ]
    assert {row[1] for row in rows} == {"-1.5"}


def test_nan_is_written_as_an_empty_cell():
    assert written(write_csv, [pl.DataFrame({"a": [1], "b": [float("nan")]})]) == b"a,b\n1,\n"


def test_a_workbook_keeps_text_numbers_and_dates_as_they_are():
    table = pl.DataFrame({"ticker": AWKWARD, "close": 1.25, "date": dt.date(2024, 1, 2)})
    sheet = fastexcel.read_excel(written(write_workbook, {"prices": table})).load_sheet("prices")
    read = sheet.to_polars()
    assert read["ticker"].to_list() == AWKWARD
    assert set(read["close"]) == {1.25}
    assert set(read["date"].cast(pl.Date)) == {dt.date(2024, 1, 2)}


def test_a_spool_pickles_with_its_batches():
    spool = Spool([pl.DataFrame({"score": [600]}), pl.DataFrame({"score": [640, 700]})])
    assert [batch["score"].to_list() for batch in pickle.loads(pickle.dumps(spool))] == [
        [600],
        [640, 700],
    ]


def test_an_overlong_text_is_cut_and_its_column_goes_on(tmp_path):
    with (tmp_path / "tables.xlsx").open("wb") as stream:
        write_workbook({"notes": pl.DataFrame({"note": ["x" * 40_000, "next"], "n": 1})}, stream)
    assert read_table(tmp_path / "tables.xlsx")["note"].str.len_chars().to_list() == [32_767, 4]
