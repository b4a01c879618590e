"""What the numbers in a file of prices are: returns, signed quotes, repeats, or any measure."""

from dataclasses import fields

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from finmine import InputError
from finmine._settings.reading import ReadingSettings
from finmine.io import Reading, load_series, read_any, read_history, read_prices

DAYS = np.busday_offset("2023-01-02", np.arange(120))
RETURNS = np.random.default_rng(0).normal(0, 0.02, (2, 120))
INDEX = 100 * np.cumprod(1 + RETURNS, axis=1)


def wide(values):
    return pl.DataFrame({"date": DAYS, "A": values[0], "B": values[1]})


def test_a_reader_and_a_command_take_the_same_settings():
    assert list(Reading.__annotations__) == [each.name for each in fields(ReadingSettings)]


@pytest.mark.parametrize(
    ("values", "written"),
    [("returns", RETURNS), ("percent", 100 * RETURNS), ("gross", 1 + RETURNS)],
)
def test_returns_are_compounded_with_or_without_the_setting(values, written):
    for reading in ({}, {"values": values}):
        assert_allclose(read_prices(wide(written), **reading).close, INDEX)
    assert_array_equal(read_prices(wide(written), values="prices").close, written)


@pytest.mark.parametrize(("values", "scale"), [("log", 1), ("log-percent", 100)])
def test_log_returns_are_known_by_a_name_or_the_setting(saved, values, scale):
    logs = scale * np.log1p(RETURNS)
    assert_allclose(read_prices(wide(logs), values=values).close, INDEX)
    assert_allclose(read_prices(saved(wide(logs).write_csv(), "log_returns.csv")).close, INDEX)
    assert_allclose(read_history(pl.DataFrame({"date": DAYS, "LogRet": logs[0]})).close, INDEX[:1])


def test_small_percent_returns_are_never_taken_for_fractions(saved):
    calm = wide(RETURNS / 20 * 100)
    signed = calm.with_columns(pl.format("{}%", name) for name in "AB")
    assert_allclose(read_prices(saved(signed.write_csv())).returns, RETURNS / 20)
    with pytest.raises(InputError, match='`values="percent"`'):
        read_prices(calm)


def test_a_code_for_missing_returns_that_was_divided_by_100_is_missing():
    written = RETURNS.copy()
    written[0, :5] = -99.99 / 100
    assert_allclose(read_prices(wide(written)).close[0, 5:], 100 * np.cumprod(1 + RETURNS[0, 5:]))


def test_prices_near_one_are_not_gross_returns():
    for prices in (INDEX / 100, 1 + RETURNS / 50):
        assert_array_equal(read_prices(wide(prices)).close, prices)


def test_returns_of_a_doubtful_scale_ask_for_it():
    with pytest.raises(InputError, match='`values="percent"`'):
        read_prices(wide(15 * RETURNS))


def test_codes_for_missing_returns_and_a_second_table_are_left_out(saved):
    text = "Returns\n,A,B\n201511,10,-99.99\n201512,-50,5\n\nAnnual\n,A,B\n2015,-45,5\n"
    assert_allclose(read_prices(saved(text)).close, [[110, 55], [np.nan, 105]])


def test_noise_around_zero_stays_as_it_is_for_a_forecast():
    found = read_history(wide(100 * RETURNS))
    assert_array_equal(found.close, 100 * RETURNS)
    assert "`values=" in found.notes[-1]


@pytest.mark.parametrize("columns", [None, {"close": "PRC"}])
def test_crsp_has_signed_prices_and_its_own_record_of_splits(saved, columns):
    path = saved(
        "DATE,PERMNO,SHRCD,SHROUT,PRC,RET,CFACPR\n20010131,10001,11,5,60,C,2\n"
        "20010228,10001,11,10,-33,0.1,1\n20010330,10001,11,10,0,-99,1\n20010131,10002,11,5,7,C,1\n"
    )
    for panel in (read_prices(path, columns=columns), read_any(path, columns=columns)):
        assert panel.tickers == ["10001", "10002"]
        assert_array_equal([panel.close[0], panel.split_factor[0]], [[60, 33], [1, 2]])
        assert_array_equal(panel.returns[0], [np.nan, 0.1])


def test_fields_after_one_name_are_one_series(saved):
    panel = read_prices(saved("Date,VIX Open,VIX High,VIX Close\n2024-01-02,,,13\n2024-01-03,,,14"))
    assert (panel.tickers, panel.close.tolist()) == (["VIX"], [[13, 14]])


def test_dated_rows_without_a_price_are_skipped_however_many(saved):
    panel = read_prices(saved("date,A,B\n" + "".join(f"{d},,\n" for d in DAYS) + "2024-01-02,1,2"))
    assert panel.close.tolist() == [[1], [2]]


@pytest.mark.parametrize(
    ("name", "ticker"),
    [
        ("Download Data - STOCK_US_XNAS_AAA.csv", "AAA"),
        ("BBB.O-Price History_20240131_0900.csv", "BBB.O"),
        ("ccc-usd-max.csv", "CCC"),
        ("NASDAQ_DLY_CCC, 1D.csv", "CCC"),
        ("MacroTrends_Data_Download_CCC.csv", "CCC"),
        ("Coin_1_1_2024-3_1_2024_historical_data_coinmarketcap.csv", "Coin"),
        ("data.csv", "2781"),
    ],
)
def test_a_files_name_beats_a_constant_name_in_it(saved, name, ticker):
    path = saved("date,name,close\n2024-01-02,2781,5\n2024-01-03,2781,6\n", name)
    assert read_prices(path).tickers == [ticker]


def test_a_stock_that_changed_its_symbol_is_the_one_that_names_its_file(saved):
    text = "date,symbol,close\n2024-01-02,OLD,5\n2024-01-03,NEW,6\n"
    assert read_prices(saved(text, "NEW.csv")).close.tolist() == [[5, 6]]
    assert read_prices(saved(text)).tickers == ["NEW", "OLD"]


def test_the_lines_of_a_long_heading_are_not_tickers(saved):
    text = ",Index,Real,Real,Total,Total\nDate,P,Price,Price,Price,Earnings\n2024-01-02,1,2,3,4,5\n"
    with pytest.raises(InputError, match="several closes"):
        read_prices(saved(text))


def test_a_list_of_funds_under_the_names_of_their_houses(saved):
    text = "Scheme Code;ISIN;Scheme Name;Net Asset Value;Date\n\nOne House\n\n" + "".join(
        f"{100 + n};INF{n};Fund {n};{20 + n}.5;16-May-2025\n" for n in range(9)
    )
    assert read_any(saved(text.replace("ISIN", "ISIN Growth"))).tickers[:2] == ["100", "101"]


def test_a_repeated_day_is_one_day_or_needs_a_choice(saved):
    text = "date,high,close\n2024-01-02,7,5\n2024-01-02,8,5\n\n2024-01-03,9,6\n"
    assert read_prices(saved(text)).high.tolist() == [[8, 9]]
    path = saved(text + "2024-01-03,4,4\n")
    with pytest.raises(InputError, match=r"6 in data.csv, line 5; 4 .*line 6.*1 day.*`duplicates"):
        read_prices(path)
    assert read_prices(path, duplicates="first").close.tolist() == [[5, 6]]
    assert read_prices(path, duplicates="last").high.tolist() == [[8, 4]]


def test_a_long_file_reads_alike_in_one_block_or_many(saved, monkeypatch):
    rows = [f"{day},{name},x,{INDEX[0, at]}" for name in "BA" for at, day in enumerate(DAYS)]
    path = saved("\n".join(["date,ticker,note,close", *rows, "", "2024-01-02,A,y,$5"]))
    whole = read_prices(path)
    monkeypatch.setattr("finmine.io._cells.delimited.BLOCK_CHARS", 500)
    assert_array_equal(read_prices(path).close, whole.close)
    assert_array_equal(whole.close[0], [*INDEX[0], 5])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "unique_id,ds,y\nb,3,4\nb,1,0\nb,2,-2\na,1,7\na,2,8\n"),
        ("a.csv", '"V1","V2","V3","V4"\n"b",0,-2,4\n"a",7,8,\n'),
        ("a.csv", "b,0,-2,4\na,7,8\n"),
        ("a.csv", "step,b,a\n1,0,7\n2,-2,8\n3,4,\n"),
        ("a.tsf", "@attribute name string\n@frequency monthly\n@data\nb:0,-2,4\na:7,8\n"),
    ],
)
def test_undated_series_keep_their_ids_lengths_and_signs(saved, name, text):
    found = read_history(saved(text, name))
    assert found.names == ["b", "a"]
    assert [values.tolist() for values in found.X] == [[0, -2, 4], [7, 8]]


def test_a_tsf_with_starts_has_dates(saved):
    text = (
        "@attribute name string\n@attribute start date\n@frequency quarterly\n@data\n"
        "T1:2020-10-01 00-00-00:1,?,3\n"
    )
    panel = read_history(saved(text, "a.tsf"))
    assert panel.dates.astype(str).tolist() == ["2020-10-01", "2021-04-01"]


def test_series_are_numbered_by_their_rows_and_an_id_is_no_step(saved):
    text = "series_id,a,b,c\n7,1.5,2.5,3.5\n\n9,2.5,3.5,4.5\n"
    found = load_series([saved(text, "a.csv"), saved(text, "b.csv")])
    assert (found.row_numbers.tolist(), found.X.shape) == ([1, 3, 4, 6], (4, 3))
