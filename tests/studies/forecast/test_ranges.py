"""Ranges of prices around events, nights and crises."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from finmine import InputError, forecast, studies
from finmine.prices import Panel
from tests.forecast.simulated import arma, walks
from tests.prices.panels import sound


def widths(result, ticker):
    rows = result.tables["forecast"].filter(ticker=ticker)
    return np.log(rows["hi_95"] / rows["lo_95"]).to_numpy()


def test_a_range_that_spans_an_event_is_wider_by_what_such_days_did():
    panel, moves = sound(12, 500, close_only=True), 0.01 * arma(count=12, length=500)
    days = np.arange(20, 500, 25)
    moves[:, days] *= 4
    panel = replace(panel, close=50 * np.exp(moves.cumsum(axis=1)))
    plain = studies.forecast(panel, models="last")
    past = pl.DataFrame({"ticker": panel.tickers}).join(
        pl.DataFrame({"date": panel.dates[days]}), how="cross"
    )
    third = plain.tables["forecast"].filter(ticker="GEN001", step=3).select("ticker", "date")
    result = studies.forecast(panel, models="last", events=pl.concat([past, third]))
    spanning, other = (widths(result, ticker) for ticker in ("GEN001", "GEN002"))
    assert spanning[2] / spanning[1] == pytest.approx(np.sqrt((2 + 4**2) / 2), rel=0.25)
    assert other[2] / other[1] == pytest.approx(np.sqrt(3 / 2), rel=0.1)
    scores = [each.tables["backtest"]["winkler_95"][0] for each in (plain, result)]
    assert scores[1] < 0.93 * scores[0]


def test_events_that_name_no_stock_are_refused():
    with pytest.raises(InputError, match="names no stock"):
        studies.forecast(sound(3), events=pl.DataFrame({"ticker": ["X"], "date": ["2024-05-01"]}))


def test_a_step_across_the_night_has_the_range_of_a_night():
    days, bars = (
        sound(1, 40).dates,
        np.timedelta64(9, "h") + np.arange(20) * np.timedelta64(15, "m"),
    )
    moves = 0.001 * arma(count=1, length=800)
    moves[:, ::20] *= 8
    panel = Panel(
        ["A"], (days[:, None] + bars).ravel().astype("M8[s]"), 50 * np.exp(moves.cumsum(1))
    )
    night, noon = (
        widths(studies.forecast(panel.select(days=slice(end)), horizon=1, models="last"), "A")[0]
        for end in (800, 790)
    )
    assert night == pytest.approx(2 * 1.96 * 0.008, rel=0.35)
    assert noon == pytest.approx(2 * 1.96 * 0.001, rel=0.35)


def test_ranges_that_have_just_broken_open_the_report_without_a_tick():
    panel = sound(20, 400, close_only=True)
    crash = np.exp(-0.06 * (np.arange(400) - 391).clip(0))
    result = studies.forecast(replace(panel, close=panel.close * crash), models="last")
    assert result.summary["forecast"]["range_verdict"] == "broke"
    assert result.summary["findings"][0].startswith("The ranges broke in the latest trial")
    assert all(each.tone != "good" for part in result.parts for each in part.findings)
    assert result.tables["backtest_origins"]["coverage_95"][-1] < 0.7
    assert "Coverage through time" in result.to_html()


def test_models_that_earn_no_weight_rest_and_meet_the_last_value_on_their_own_days():
    scores = forecast.backtest(walks(250, 600), history=40).scores
    by_origin = scores.by_origin["mape"]
    is_fitted = ~np.isnan(by_origin[1])
    assert 0 < is_fitted.sum() < len(scores.days) / 2
    assert not np.isnan(by_origin[-1]).any()
    expected = by_origin[1, is_fitted].mean() / by_origin[0, is_fitted].mean() - 1
    assert scores.relative()[1] == pytest.approx(expected)


@pytest.mark.parametrize("month", ["2008-10", "2020-03"])
def test_the_range_for_one_day_holds_in_a_crisis(data, month):
    end = (np.datetime64(month) + 1).astype("datetime64[D]") - 1
    path = data / "markets" / "us20_1990_2022_close.csv.gz"
    result = studies.forecast(path, models="last", horizon=1, every=1, origins=22, end=str(end))
    assert result.tables["backtest"]["coverage_95"][0] >= 0.85
