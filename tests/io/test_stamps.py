"""The day, or the time, that a bar's stamp stands for."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from finmine import InputError
from finmine.io import read_prices, read_table

WEEKDAYS = pd.bdate_range("2023-01-02", "2023-06-30")


def dates_of(stamps, name="date", **reading):
    frame = pl.DataFrame({name: list(map(str, stamps)), "close": np.arange(len(stamps)) + 50.0})
    return read_prices(frame, **reading).dates.astype(str).tolist()


def written(days):
    return days.strftime("%Y-%m-%d").tolist()


@pytest.mark.parametrize(
    "zone",
    ["Europe/London", "Europe/Berlin", "Asia/Kolkata", "Pacific/Auckland", "America/Chicago"],
)
def test_local_midnight_in_utc_keeps_its_own_day(zone):
    utc = WEEKDAYS.tz_localize(zone).tz_convert("UTC")
    for stamps in (utc, utc.as_unit("ms").asi8):
        assert dates_of(stamps) == dates_of(stamps, timezone=zone) == written(WEEKDAYS)
    in_pandas = read_prices(pd.DataFrame({"close": 5.0}, utc))
    assert in_pandas.dates.astype(str).tolist() == written(WEEKDAYS)


@pytest.mark.parametrize(
    ("week", "time"),
    [("1111100", "21:00+00:00"), ("1111001", "15:00"), ("1111111", "16:00+00:00")],
    ids=["New York's close", "Riyadh's close", "a coin"],
)
def test_a_late_close_stays_on_its_day(week, time):
    days = np.arange("2023-01-02", "2023-04-01", dtype="M8[D]")
    days = days[np.is_busday(days, week)].astype(str).tolist()
    assert dates_of([f"{day} {time}" for day in days]) == days


def test_a_live_quote_replaces_the_last_daily_bar(saved):
    text = "date,close\n2024-01-02,5\n2024-01-03,6\n2024-01-04,7\n2024-01-04 15:32:10,8\n"
    panel = read_prices(saved(text))
    assert (panel.dates.dtype, panel.close.tolist()) == ("M8[D]", [[5, 6, 8]])


def test_hourly_bars_pass_the_change_of_clocks():
    hours = pd.date_range("2023-11-04 22:00", periods=8, freq="h", tz="America/New_York")
    assert set(np.diff(np.array(dates_of(hours), "M8[s]"))) == {np.timedelta64(1, "h")}


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("start", ["1927-12-30", "1969-10-01", "1971-02-05", "2024-01-02"])
def test_unix_time_of_any_era(start, unit):
    days = pd.bdate_range(start, periods=900)
    assert dates_of(days.as_unit(unit).asi8, "timestamp") == written(days)


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [
        (["2020.09", "2020.1", "2020.11"], ["2020-09-01", "2020-10-01", "2020-11-01"]),
        (["2020.9", "2020.10", "2021.1"], ["2020-09-01", "2020-10-01", "2021-01-01"]),
        (["2020.3", "2020.4", "2021.1"], ["2020-07-01", "2020-10-01", "2021-01-01"]),
        (["Nov-2015", "Dec-2015"], ["2015-11-01", "2015-12-01"]),
        (["Nov-15", "Dec-15", "Jan-16"], ["2015-11-01", "2015-12-01", "2016-01-01"]),
        (["2015Q4", "Q1 2016"], ["2015-10-01", "2016-01-01"]),
        (["1999", "2000"], ["1999-01-01", "2000-01-01"]),
        (["99/12/31", "100/01/03"], ["2010-12-31", "2011-01-03"]),
        (["1120420", "1120421"], ["2023-04-20", "2023-04-21"]),
        (["2020-03-01 12-AM", "2020-03-01 01-PM"], ["2020-03-01T00:00:00", "2020-03-01T13:00:00"]),
    ],
)
def test_forms_that_a_whole_column_tells(stamps, expected):
    assert dates_of(stamps, "period") == expected


def test_short_years_are_taiwans_only_under_its_names(saved):
    rows = "\n98/01/05,5\n98/01/20,6\n"
    assert str(read_prices(saved(f"日期,收盤價{rows}")).dates[0]) == "2009-01-05"
    assert str(read_prices(saved(f"日期,收盘价{rows}")).dates[0]) == "1998-01-05"


def test_a_format_settles_any_other_form(saved):
    path = saved("date,close\n2024d031,5\n2024d032,6\n")
    with pytest.raises(InputError, match="`date_format`"):
        read_prices(path)
    assert str(read_prices(path, date_format="%Yd%j").dates[1]) == "2024-02-01"
    assert str(read_table(path, date_format="%Yd%j")["date"][1]) == "2024-02-01"


@pytest.mark.parametrize("reading", [{"timezone": "Berlin"}, {"date_format": "dd/mm/yyyy"}])
def test_a_wrong_zone_or_format_is_refused(reading):
    with pytest.raises(InputError, match="cannot be"):
        dates_of(["2024-01-02"], **reading)
