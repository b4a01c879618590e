"""Files in the manner of many vendors and languages, which all hold the same two closes."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from finmine import InputError
from finmine.io import read_actions, read_any, read_labels, read_prices

DAYS = ["2024-02-13", "2024-02-14"]
BARS = "\n2024-02-13,1010,1030,1000,1020\n2024-02-14,1020,1040,1015,1035\n"
KLINES = (
    "1707782400{0},1010,1030,1000,1020,5,1707868799{1}\n"
    "1707868800{0},1020,1040,1015,1035,5,1707955199{1}\n"
)

ONE_STOCK = {
    "French": ("A.csv", "Date,Ouv., Plus Haut,Plus Bas,Dernier" + BARS),
    "Portuguese": ("A.csv", "Data,Abertura,Máxima,Mínima,Fechamento" + BARS),
    "Japanese": ("A.csv", "日付,始値,高値,安値,終値" + BARS.replace("-13", "-13(火)")),
    "Korean": ("A.csv", "일자,시가,고가,저가,종가" + BARS),
    "Taiwanese": ("A.csv", "日期,開盤價,最高價,最低價,收盤價" + BARS),
    "CRSP": ("A.csv", "date,OPENPRC,ASKHI,BIDLO,PRC" + BARS),
    "Compustat": ("A.csv", "datadate,prcod,prchd,prcld,prccd" + BARS),
    "Alpha Vantage": ("daily_adjusted_A.csv", "timestamp,open,high,low,close" + BARS),
    "Binance, in milliseconds": ("A-1d-2024-02.csv", KLINES.format("000", "999")),
    "Binance, in microseconds": ("A-1d-2024-02.csv", KLINES.format("000000", "999999")),
    "French months": ("A.csv", "Date;Cours\n13 février 2024;1020\n14 février 2024;1035\n"),
    "thousands that only an unused column settles": (
        "A.csv",
        'Datum,Zuletzt,+/- %\n13.02.2024,"1.020","0,3%"\n14.02.2024,"1.035","1,5%"\n',
    ),
    "a note below with commas and a year": (
        "A.csv",
        "date,close\n2024-02-13,1020\n2024-02-14,1035\nSource: Acme, 2024, page 3\n",
    ),
    "a row number that pandas named": (
        "x.csv",
        "Unnamed: 0,date,A\n0,2024-02-13,1020\n1,2024-02-14,1035\n",
    ),
}


@pytest.mark.parametrize(("name", "text"), ONE_STOCK.values(), ids=ONE_STOCK)
def test_one_stock_in_a_vendors_manner(saved, name, text):
    panel = read_prices(saved(text, name))
    assert (panel.tickers, panel.dates.astype(str).tolist()) == (["A"], DAYS)
    assert panel.close.tolist() == [[1020, 1035]]


@pytest.mark.parametrize(
    "top", ["Date,A,,Date,B\n", "Date,A,,Date.1,B\n", "A,,,B,\nDate,PX_LAST,,Date,PX_LAST\n"]
)
def test_stocks_with_a_column_of_dates_each_keep_their_own_dates(saved, top):
    rows = "2024-02-13,1.5,,2024-02-14,7.5\n2024-02-14,2.5,,2024-02-15,8.5\n2024-02-15,3.5,,,\n"
    panel = read_any(saved(top + rows))
    assert panel.tickers == ["A", "B"]
    assert_array_equal(panel.close, [[1.5, 2.5, 3.5], [np.nan, 7.5, 8.5]])


@pytest.mark.parametrize(("corner", "day"), [("", "2024-02-1"), ("Day", "2024021")])
def test_numeric_tickers_name_the_columns_whatever_is_over_the_dates(saved, corner, day):
    panel = read_prices(saved(f"{corner},7203,6758\n{day}3,10,20\n{day}4,11,21\n"))
    assert (panel.tickers, panel.close.tolist()) == (["6758", "7203"], [[20, 21], [10, 11]])


def test_bars_under_unknown_names_are_not_taken_for_stocks(saved):
    rng = np.random.default_rng(0)
    ticks = 100 + rng.normal(0, 0.1, 30 * 50).cumsum().reshape(30, 50)
    days = np.datetime64("2024-01-01") + np.arange(30)
    bars = {"Luk": ticks[:, -1], "Åbning": ticks[:, 0], "Høj": ticks.max(1), "Lav": ticks.min(1)}
    path = saved(pl.DataFrame({"Dag": days, "Antal": range(900, 930), **bars}).write_csv())
    with pytest.raises(InputError, match=r'`columns={"close": "NAME"}`'):
        read_prices(path)
    assert_array_equal(read_prices(path, columns={"close": "luk"}).close[0], ticks[:, -1])

    stocks = 100 + rng.normal(0, 1, (4, 30)).cumsum(axis=1) + [[-30], [0], [0], [30]]
    wide = pl.DataFrame({"Dag": days, **dict(zip("ABCD", stocks, strict=True))})
    assert read_prices(wide).tickers == ["A", "B", "C", "D"]


def test_returns_are_not_taken_for_prices(saved):
    panel = read_prices(saved("date,ticker,return\n2024-02-13,A,0.01\n2024-02-14,A,0.02\n"))
    assert panel.close[0].tolist() == pytest.approx([101, 103.02])


def test_a_column_beside_the_stocks_that_is_left_out_is_named(saved):
    panel = read_prices(saved("date,A,10Y (%),Change %\n2024-02-13,1,4.1,3\n2024-02-14,2,4.2,5\n"))
    assert panel.tickers == ["10Y (%)", "A"]
    assert "without Change %" in " ".join(panel.notes)


def test_other_files_in_a_folder_of_prices_add_no_prices(saved, tmp_path):
    saved("Date,Open,High,Low,Close" + BARS, "A.csv")
    saved("Date,Dividends\n2023-05-15,0.2\n", "A_dividends.csv")
    saved("Symbol,Sector,Date added,CIK\nA,Banks,1999-03-14,66740\n", "companies.csv")
    saved("ticker,date,ratio\nA,2020-01-03,2\n", "splits.csv")
    saved("Prices from Acme, daily.\n", "README.txt")
    panel = read_prices(tmp_path)
    assert (panel.tickers, panel.close.tolist()) == (["A"], [[1020, 1035]])
    assert list(panel.excluded) == ["A_dividends.csv", "companies.csv", "splits.csv"]


@pytest.mark.parametrize(
    "names", ["Ticker;Name;Branche", "Code;Company;Sector Name", "Mnémo;Société;Secteur"]
)
def test_sectors_under_other_names(saved, names):
    path = saved(f"{names}\nA;Alpha;Banks\nB;Beta;Steel\n")
    assert read_labels(path, ["B", "A"]).labels == ["Steel", "Banks"]


def test_one_workbook_can_hold_the_prices_the_sectors_and_the_splits(workbook):
    days = np.datetime64("2024-01-01") + np.arange(30)
    path = workbook(
        Prices=[["date", "A", "B"], *([str(day), 10.5, 20.5] for day in days)],
        Sectors=[["ticker", "sector"], ["A", "Banks"], ["B", "Steel"]],
        Splits=[["ticker", "date", "ratio"], ["A", "2024-01-15", 2]],
    )
    assert read_prices(path).tickers == ["A", "B"]
    assert read_labels(path, ["A", "B"]).labels == ["Banks", "Steel"]
    assert read_actions(path)["ratio"].to_list() == [2]
