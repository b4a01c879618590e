from functools import cache

import numpy as np
import pytest

from finmine import read_prices
from finmine.prices import Panel, clean
from tests.prices.panels import listed

read = cache(read_prices)


def views(panel, ticker, date):
    """The whole file, the year of `date`, and each of those for one stock alone."""
    year = panel.dates.astype("datetime64[Y]") == np.datetime64(date[:4])
    alone = [panel.tickers.index(ticker)]
    return [panel, panel.select(days=year), panel.select(alone), panel.select(alone, year)]


@pytest.mark.parametrize("split", [("AAPL", "2005-02-28"), ("MSFT", "2003-02-18")])
def test_known_splits_are_mended(data, split):
    whole, year, *alone = views(read(data / "markets/sp500_2003_2007_close.csv.gz"), *split)
    for view in (whole, year):
        assert split in listed(clean(view), "split")
    for view in alone:  # nothing else shows that the file is unadjusted
        assert split in listed(clean(view), "suspect")


@pytest.mark.parametrize(
    "crash", [("BIIB", "2005-02-28"), ("ETFC", "2007-11-12"), ("MRK", "2004-09-30")]
)
def test_crashes_among_splits_are_left(data, crash):
    for view in views(read(data / "markets/sp500_2003_2007_close.csv.gz"), *crash):
        assert crash in listed(clean(view), "suspect")


@pytest.mark.parametrize(
    "crash", [("CHK", "2016-02-08"), ("WMB", "2016-02-08"), ("EVHC", "2017-11-01")]
)
def test_falls_of_a_third_are_left_with_or_without_volume(data, crash):
    for view in views(read(data / "markets/sp500_2013_2018_ohlcv.csv.gz"), *crash):
        assert crash in listed(clean(view), "suspect")
        assert crash in listed(clean(Panel(view.tickers, view.dates, view.close)), "suspect")


def test_a_rise_after_a_long_suspension_is_no_reverse_split(data):
    cleaned = clean(read(data / "markets/ashare_2020_2022_ohlcv.csv.gz"))
    assert set(cleaned.repairs["kind"]) == {"gap", "suspect"}
    assert [ticker for ticker, _ in listed(cleaned, "suspect")] == ["000792"]
