import numpy as np
import polars as pl
import pytest

from finmine import InputError
from finmine.io._dates import read_dates


def days(cells, order=None):
    return read_dates(pl.Series(cells), order, "a.csv").astype("datetime64[D]").astype(str).tolist()


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31", "2024/1/31", "2024.01.31", "20240131", "2024年1月31日", "45322", "45322,5"),
        *("2024-01-31T23:30:00-05:00", "2024-01-31 00:00:00+08:00", "2024-01-31T10:00:00.123Z"),
        *("31/01/2024", "1/31/2024", "31.01.24", "1/31/24 4:00 PM", "20240131 16:00:00"),
        *("31-Jan-24", "31JAN2024", "Jan 31, 2024", "Wednesday, January 31st, 2024"),
        *("31. Januar 2024", "1706659200", "1706659200000", " 2024-01-31 ", "20240131160000"),
    ],
)
def test_reads_dates_as_people_write_them(cell):
    assert days([cell]) == ["2024-01-31"]


def test_one_date_settles_the_order_for_the_column():
    assert days(["03/04/2021", "13/04/2021"]) == ["2021-04-03", "2021-04-13"]
    assert days(["03/04/2021", "03/14/2021"]) == ["2021-03-04", "2021-03-14"]
    assert days(["03/04/99", "13/04/99"]) == ["1999-04-03", "1999-04-13"]
    assert days(["99/03/04", "99/03/05"]) == ["1999-03-04", "1999-03-05"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["03/04/2021", "04/04/2021"], "such as 03/04/2021.*--date-order dmy or --date-order mdy"),
        (["21/03/25", "21/03/26"], "first or last.*--date-order ymd"),
        (["13/04/2021", "04/14/2021"], "day first .13/04/2021.*month .04/14/2021"),
        (["2021-11-04", "2021-12-04", "13/04/2021"], "spreadsheet seems to have swapped"),
    ],
)
def test_doubt_is_an_error_that_names_the_cause(cells, message):
    with pytest.raises(InputError, match=message):
        days(cells)


def test_monthly_dates_with_short_years():
    cells = [f"01-{month}-{year}" for year in range(15, 24) for month in ("Jan", "Dec")]
    assert days(cells)[:2] == ["2015-01-01", "2015-12-01"]


def test_the_flag_settles_a_doubt():
    assert [days(["03/04/21"], order)[0] for order in ("dmy", "mdy", "ymd")] == [
        "2021-04-03",
        "2021-03-04",
        "2003-04-21",
    ]


def test_a_day_that_does_not_exist_is_not_a_date():
    assert days(["2023-02-29", "2024-02-29", "soon"]) == ["NaT", "2024-02-29", "NaT"]


def test_twelve_hour_times():
    read = read_dates(pl.Series(["1/31/2024 12:05 AM", "1/31/2024 12:05 PM"]), None, "")
    assert (read == np.array(["2024-01-31T00:05", "2024-01-31T12:05"], "datetime64[s]")).all()
