from dataclasses import replace

import holidays
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

from finmine import InputError, studies
from finmine.cli import main
from finmine.datasets import make_market
from tests.browser import opened
from tests.prices.panels import blank, scale, sound


def forecasts(panel, **settings):
    return studies.forecast(panel, **{"origins": 4} | settings).tables["forecast"]


def width(table, ticker):
    row = table.filter(ticker=ticker).row(0, named=True)
    return np.log(row["hi_80"] / row["lo_80"])


def test_forecasts_start_from_the_last_real_unadjusted_close():
    panel = sound(4)
    scale(panel, 0, slice(240), price=2, volume=0.5)
    blank(panel, 1, slice(-2, None))
    adjusted = np.full_like(panel.close, np.nan)
    adjusted[2] = panel.close[2] * np.linspace(0.5, 0.6, 250)
    table = forecasts(replace(panel, adjusted=adjusted), models="last")
    expected = panel.close[range(4), [-1, -3, -1, -1]]
    np.testing.assert_allclose(table.filter(step=1)["forecast"], expected)


def test_a_range_grows_with_the_days_since_the_last_close():
    panel = sound(4)
    fresh = width(forecasts(panel), "GEN002")
    blank(panel, 1, slice(-3, None))
    assert width(forecasts(panel), "GEN002") / fresh == pytest.approx(2, rel=0.2)


def test_a_split_costs_the_backtest_nothing():
    panel = sound(6)
    before = studies.forecast(panel, models="last").tables["backtest"]["mape"][0]
    scale(panel, 0, slice(200), price=4, volume=0.25)
    after = studies.forecast(panel, models="last").tables["backtest"]["mape"][0]
    assert after == pytest.approx(before, rel=0.005)


def test_a_suspect_jump_does_not_inflate_the_range():
    panel, without_that_day = sound(6), sound(6)
    blank(without_that_day, 0, slice(-2, -1))
    usual = width(forecasts(without_that_day), "GEN001")
    scale(panel, 0, slice(-2, None), price=0.41)
    result = studies.forecast(panel, origins=4)
    assert result.tables["repairs"]["kind"].to_list() == ["suspect"]
    assert width(result.tables["forecast"], "GEN001") == pytest.approx(usual, rel=0.1)


def test_a_delisted_stock_is_listed_and_the_rest_go_on():
    panel = sound(5)
    blank(panel, 2, slice(-8, None))
    blank(panel, 3, slice(170))
    result = studies.forecast(panel)
    assert result.tables["excluded"].rows() == [
        ("GEN003", "Not forecast: it ends before the others.")
    ]
    assert set(result.tables["forecast"]["ticker"]) == set(panel.tickers) - {"GEN003"}
    assert "GEN003" in result.tables["backtest_stocks"]["ticker"]


@pytest.mark.parametrize("extra", [1, 5])
def test_a_stock_with_later_prices_is_forecast_from_its_own_last_day(extra):
    panel = sound(14)
    blank(panel, slice(1, None), slice(-extra, None))
    result = studies.forecast(panel, models="last", origins=4)
    first = result.tables["forecast"].filter(step=1)
    assert first["ticker"].to_list() == panel.tickers
    assert first["forecast"][:2].to_list() == [panel.close[0, -1], panel.close[1, -extra - 1]]
    assert first["date"][0] > panel.dates[-1].item()
    assert first["date"][1] == panel.dates[-extra].item()
    assert "and so other dates: GEN001" in result.to_html()


def test_stocks_that_are_later_by_different_amounts_each_start_from_their_own_last_price():
    panel = sound(14)
    blank(panel, slice(2, None), slice(-5, None))
    blank(panel, 1, slice(-2, None))
    first = studies.forecast(panel, models="last", origins=4).tables["forecast"].filter(step=1)
    assert first["forecast"][:3].to_list() == panel.close[[0, 1, 2], [-1, -3, -6]].tolist()


def test_only_live_stocks_are_forecast_however_many_have_died():
    panel = sound(14)
    blank(panel, slice(2, None), slice(-40, None))
    first = studies.forecast(panel, models="last", origins=4).tables["forecast"].filter(step=1)
    assert first["ticker"].to_list() == panel.tickers[:2]
    assert first["date"].min() > panel.dates[-1].item()


@pytest.mark.parametrize("n_american", [1, 2, 30])
@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("2023-09-28", ["2023-09-29", "2023-10-09", "2023-09-29"]),
        ("2023-10-06", ["2023-10-09", "2023-10-09", "2023-10-07"]),
    ],
)
def test_each_stock_is_forecast_for_its_own_exchanges_days(n_american, last, expected):
    days = np.arange("2023-01-03", np.datetime64(last) + 1, dtype="datetime64[D]")
    panel = replace(sound(n_american + 3, len(days), close_only=True), dates=days)
    for stocks, code in ((slice(n_american), "NYSE"), (-2, "SSE"), (-3, "SSE")):
        closed = list(holidays.financial_holidays(code, years=2023))
        blank(panel, stocks, ~np.is_busday(days, holidays=closed))
    first = forecasts(panel).filter(step=1)
    assert first["ticker"].to_list() == panel.tickers
    assert first["date"].cast(str).gather([0, -2, -1]).to_list() == expected


@pytest.mark.parametrize("other", ["mondays", "every day"])
def test_a_stock_on_another_calendar_does_not_shorten_the_steps_of_the_rest(other):
    panel = sound(5, close_only=True)
    dates = panel.dates
    if other == "mondays":
        dates = np.datetime64("2020-01-03") + 7 * np.arange(250)
    most = pl.DataFrame({"date": dates, **dict(zip(panel.tickers, panel.close, strict=True))})
    own = dates - 4 if other == "mondays" else np.arange(dates[0], dates[-1] + 1)
    odd = pl.DataFrame({"date": own, "X": sound(1, len(own), seed=1).close[0]})
    mixed = forecasts(most.join(odd, "date", "full", coalesce=True), origins=20)
    assert mixed.filter(ticker="X")["date"].diff()[1:].dt.total_days().n_unique() == 1
    on_their_days = forecasts(most.join(odd, "date", "left"), origins=20)
    assert_frame_equal(*(table.filter(pl.col("ticker") != "X") for table in (mixed, on_their_days)))


def test_says_that_prices_cannot_be_beaten_and_that_volume_can():
    panel = sound(20, 400)
    prices, volume = (studies.forecast(panel, field=field).summary for field in ("close", "volume"))
    assert prices["forecast"]["point_verdict"] in ("no_better", "within_chance")
    assert prices["findings"][0].startswith("No model beat the last price")
    assert volume["forecast"]["point_verdict"] == "better"
    assert volume["findings"][0].startswith("The forecast beat the last volume")
    assert prices["forecast"]["range_verdict"] == "held"


class Zero:
    def fit(self, Y):
        self.count = len(Y)

    def predict(self, horizon):
        return np.zeros((self.count, horizon))


def test_a_users_own_forecaster_gets_its_verdict_and_its_place_on_the_page():
    result = studies.forecast(sound(3), models={"Ruin": Zero()}, origins=8)
    facts = result.summary["forecast"]
    assert (facts["point_verdict"], facts["range_verdict"]) == ("worse", "few_trials")
    assert "Ruin" in result.to_html()


def test_drawing_the_report_fits_nothing(monkeypatch):
    result = studies.forecast(sound(30), origins=3)
    monkeypatch.setattr("finmine.cluster.group", None)
    monkeypatch.setattr("finmine.forecast._models.base.Forecaster.fit", None)
    assert "some stocks" in result.to_html()


def test_the_output_does_not_depend_on_the_threads():
    one, two = (studies.forecast(sound(), field="volume", jobs=jobs) for jobs in (1, 2))
    for name, table in one.tables.items():
        assert_frame_equal(table, two.tables[name], check_exact=True)


def test_one_stock_with_a_short_history_is_forecast_and_called_untested():
    result = studies.forecast(sound(2, 12).select([0]))
    assert result.summary["forecast"]["point_verdict"] == "untested"
    assert "untested" in result.summary["findings"][0]
    assert result.tables["forecast"].null_count().sum_horizontal()[0] == 0
    assert "Forecast and ranges" in result.to_html()


def test_intraday_bars_keep_their_times():
    panel = sound(3, 120)
    hours = np.datetime64("2024-03-04T00:00:00") + np.arange(120) * np.timedelta64(1, "h")
    assert str(forecasts(replace(panel, dates=hours))["date"][1]) == "2024-03-11 01:00:00"


def test_every_model_runs_and_the_questions_about_inputs_are_answered():
    panel = make_market(16, 90, 2, n_odd=0, faults=False).prices
    result = studies.forecast(panel, models="all", origins=2, every=8, horizon=2)
    table = result.tables["backtest"]
    assert {"holt_winters", "cluster_svr", "neighbors", "fixed_combination"} < set(table["model"])
    assert table["mape"].is_between(0.1, 20).all()
    assert result.tables["lag_inputs"]["other_inputs"].to_list()[1:] == [
        "unrelated lags",
        "raw prices",
    ]
    assert "Which inputs suit a regression?" in result.to_html()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": "ets,prophet"}, "A model cannot be 'prophet'"),
        ({"levels": "80,100"}, "percentages from 1 to 99.9"),
        ({"levels": "wide"}, "Give numbers"),
        ({"horizon": 0}, "`horizon` cannot be 0"),
        ({"order": "1,1"}, "Give three"),
        ({"order": "1,1,1", "models": "ets"}, "for the model arima"),
        ({"field": "amount"}, "have no amount"),
        ({"stock": "XYZ"}, "not among those"),
        ({"exchange": "Moon"}, "No calendar"),
    ],
)
def test_bad_settings_name_their_cause(settings, message):
    with pytest.raises(InputError, match=message):
        studies.forecast(sound(3), **settings)


def test_the_command_writes_its_tables_and_a_report_that_draws_any_stock(tmp_path):
    panel = sound(30)
    names = ["</script>", *panel.tickers[1:]]
    closes = dict(zip(names, panel.close, strict=True))
    pl.DataFrame({"date": panel.dates, **closes}).write_csv(tmp_path / "prices.csv")
    flags = "--horizon 3 --levels 90,50 --exchange nyse --origins 8 --stock gen007 --out"
    arguments = ["forecast", str(tmp_path / "prices.csv"), *flags.split(), str(tmp_path / "out")]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    table = pl.read_csv(tmp_path / "out" / "forecast.csv")
    assert table.columns[3:] == ["forecast", "lo_50", "hi_50", "lo_90", "hi_90"]
    assert table["date"][:3].to_list() == ["2025-01-02", "2025-01-03", "2025-01-06"]

    with opened(tmp_path / "out" / "report.html") as page:
        assert page.get_by_text("Forecast and ranges: GEN007").count() == 1
        page.evaluate("location.hash = '#stock=GEN012'")
        expected = table.filter(ticker="GEN012")["forecast"][-1]
        page.wait_for_function(
            "expected => [...document.querySelectorAll('.js-plotly-plot')]"
            ".some(plot => Math.abs(plot.data.at(-1).y.at(-1) / expected - 1) < 1e-4)",
            arg=expected,
        )


@pytest.mark.parametrize(
    "market", ["sp500_2003_2007_close", "sp500_2013_2018_ohlcv", "ashare_2020_2022_ohlcv"]
)
def test_ranges_hold_on_real_markets(data, market):
    result = studies.forecast(data / "markets" / f"{market}.csv.gz", models="last")
    found = result.tables["backtest"].row(0, named=True)
    assert found["coverage_80"] == pytest.approx(0.8, abs=0.015)
    assert found["coverage_95"] == pytest.approx(0.95, abs=0.015)


def test_a_sentence_in_a_table_keeps_its_width_on_a_phone():
    panel = sound(3)
    blank(panel, 0, 100)
    with opened(studies.forecast(panel, origins=2).to_html()) as page:
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.get_by_role("cell", name="No price: filled").bounding_box()["width"] > 180
