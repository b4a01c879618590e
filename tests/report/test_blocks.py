from datetime import date

import polars as pl

from finmine import report


def test_cells_read_as_people_write_them():
    frame = pl.DataFrame(
        {
            "code": ["000001", None],
            "day": [date(2024, 1, 2), None],
            "price": [1234.56, 0.012345678],
            "share": [0.256, float("nan")],
        }
    )
    assert report.Table(frame, formats={"share": ".1%"}).rows == [
        ["000001", "2024-01-02", "1,235", "25.6%"],
        ["–", "–", "0.01235", "–"],
    ]


def test_headings_are_words_unless_they_are_spelt_otherwise():
    frame = pl.DataFrame({"bad_rate": [1], "AUC": [1], "k": [1], "n": [1]})
    columns = report.Table(frame, labels={"n": "Rows"}).content()["columns"]
    assert [column["heading"] for column in columns] == ["Bad rate", "AUC", "k", "Rows"]
