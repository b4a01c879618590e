import csv
from datetime import date

import polars as pl

from finmine import report
from tests.browser import opened, rows_of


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


def page_of(*tables):
    return report.render(report.Page("Title", "", [], [report.Section("Rows", tables)]))


def test_a_table_sorts_by_value_with_blanks_last_and_filters_by_every_word():
    frame = pl.DataFrame(
        {
            "name": ["Group 10", "Group 9", "Odd one", "Group 1"],
            "change": [1200.0, -30.0, None, 4.5],
            "day": [date(2024, 11, 2), date(2024, 2, 3), date(2023, 12, 1), None],
        }
    )
    with opened(page_of(report.Table(frame))) as page:
        for heading, names in [
            ("Change", ["Group 9", "Group 1", "Group 10", "Odd one"]),
            ("Change", ["Group 10", "Group 1", "Group 9", "Odd one"]),
            ("Change", frame["name"].to_list()),
            ("Day", ["Odd one", "Group 9", "Group 10", "Group 1"]),
            ("Name", ["Group 1", "Group 9", "Group 10", "Odd one"]),
        ]:
            page.get_by_role("button", name=heading).press("Enter")
            assert [row[0] for row in rows_of(page)] == names
        page.get_by_placeholder("Filter").fill("2024 GROUP")
        assert [row[0] for row in rows_of(page)] == ["Group 9", "Group 10"]
        assert page.get_by_role("status").inner_text() == "2 of 4 rows match."


def test_every_row_is_reached_up_to_the_limit_and_the_page_says_where_the_rest_is():
    frame = pl.DataFrame({"name": [f"row-{number}" for number in range(1500)]})
    html = page_of(report.Table(frame, max_rows=45, csv="all.csv"))
    assert "row-45" not in html
    with opened(html) as page:
        seen = rows_of(page)
        for _ in range(2):
            page.get_by_role("button", name="Next").click()
            seen += rows_of(page)
        assert seen == [[name] for name in frame["name"][:45]]
        assert page.get_by_role("status").inner_text() == (
            "Rows 41 to 45 of 45. This page holds the first 45 of 1,500 rows. All are in all.csv."
        )
        assert page.get_by_role("link", name="all.csv").get_attribute("href") == "all.csv"


def test_a_table_without_a_file_saves_one_that_holds_no_formula():
    frame = pl.DataFrame({"name": ["=1+1", 'a "b", c', "-1+A1"], "n": [-2, 3, 4]})
    with opened(page_of(report.Table(frame))) as page:
        with page.expect_download() as download:
            page.get_by_role("button", name="Save CSV").click()
        lines = download.value.path().read_text("utf-8-sig").splitlines()
    assert list(csv.reader(lines))[1:] == [["'=1+1", "-2"], ['a "b", c', "3"], ["'-1+A1", "4"]]


def test_long_tables_give_way_to_keep_the_page_under_10_mb():
    frame = pl.DataFrame({"words": [f"{number:0500}" for number in range(5000)]})
    html = page_of(*[report.Table(frame)] * 5)
    assert len(html.encode()) < 10e6
    assert html.count('"count":2000,"total":5000') == 5


def test_a_heading_stays_under_the_pointer_when_sorting_brings_other_rows():
    names = ["A name of a good many words"] * 20 + ["B"] * 40
    table = report.Table(pl.DataFrame({"name": names, "size": range(60, 0, -1), "more": 1}))
    html = report.render(report.Page("Page", "", [], [report.Section("S", [table], folded=False)]))
    with opened(html, draw=False) as page:
        page.get_by_role("button", name="Size").dblclick()
        assert page.locator("th[aria-sort=descending]").all_inner_texts() == ["Size"]
