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


def test_a_long_table_is_cut_and_says_where_the_rest_is():
    frame = pl.DataFrame({"name": [f"row-{number}" for number in range(1500)]})
    table = report.Table(frame, max_rows=3, rest="all.csv", highlight=[1], labels={"name": "Who"})
    html = report.render(report.Page("", "", [], [report.Section("", [table])]))
    assert "The first 3 of 1,500 rows. All are in all.csv." in html
    assert '<tr class="highlight"><td>row-1</td>' in html
    assert "<th>Who</th>" in html
    assert "row-3" not in html
