"""What the report and the tables of the market study say."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from finmine import InputError, Panel, studies
from finmine.datasets import make_market
from tests.browser import opened


@pytest.fixture(scope="module")
def market():
    return make_market(60, 300, 4)


@pytest.fixture(scope="module")
def result(market):
    return studies.market(market.prices, sectors=market.sectors, forecast=False)


def planted(market, kind):
    return next(fault.ticker for fault in market.faults if fault.kind == kind)


@pytest.mark.parametrize(
    ("by", "name"),
    [("returns", "clusters"), ("shape", "clusters_shape"), ("bars", "clusters_bars")],
)
def test_the_summary_agrees_with_the_table_of_each_view(market, result, by, name):
    table, facts = result.tables[name], result.summary["views"][by]
    grouped = table.filter(table["cluster"] >= 0)
    assert facts["sizes"] == grouped.group_by("cluster").len().sort("cluster")["len"].to_list()
    assert sorted(table.filter("typical")["cluster"]) == list(range(facts["k"]))
    placed = [] if by == "returns" else [planted(market, "late listing")]
    assert table.filter("placed")["ticker"].to_list() == placed
    expected = adjusted_rand_score(table["sector"], table["cluster"])
    assert facts["adjusted_rand"] == pytest.approx(expected)


def test_the_findings_tell_what_was_planted(result):
    findings = " ".join(result.summary["findings"])
    assert "There are 4 groups of stocks that move together" in findings
    assert "largely follow the sectors" in findings
    assert "The groups by returns hold up" in findings
    assert "Cleaning mended 1 split, 1 bad price" in findings


def test_every_stock_is_drawn_in_its_group_and_can_be_found(market, result):
    late = planted(market, "late listing")
    with opened(result.to_html()) as page:
        cards = page.locator("#who-moves-together .tile:has(.sparks)").all()
        drawn = {
            name: card.locator("h3").first.inner_text().split(":")[0]
            for card in cards
            for name in card.locator(".sparks li:has(svg) b").all_text_contents()
        }
        assert planted(market, "split") in page.locator("[data-place^=Splits]").inner_text()
        page.fill("#find", late.lower())
        page.press("#find", "Enter")
        assert "starts late" in page.locator("#card .lead:visible").inner_text()
    assert drawn == {
        ticker: f"Group {label}" if label >= 0 else "No group"
        for ticker, label in result.tables["clusters"].select("ticker", "cluster").rows()
    }


def test_a_market_without_groups_says_so():
    result = studies.market(make_market(60, 300, 0, n_odd=0, faults=False).prices, forecast=False)
    assert result.summary["findings"][0].startswith("By returns, there are no groups")
    with opened(result.to_html()) as page:
        assert "nan" not in page.inner_text("main").lower().split()


def test_odd_names_stay_text_in_a_small_portfolio():
    names = sorted(["<b>x</b>", "</script>", "%{x}", "O'Brien", "000001", "1e5"])
    prices = replace(make_market(6, 120, 2, n_odd=0, faults=False).prices, tickers=names)
    sectors = dict(zip(names, ["<i>", "007"] * 2, strict=False))
    with opened(studies.market(prices, sectors=sectors, k=2, forecast=False).to_html()) as page:
        assert sorted(page.locator("#who-moves-together .sparks b").all_text_contents()) == names
        ticks = page.locator("#whose-chart-looks-alike .ytick").all_text_contents()
    assert {*names, "<i>", "007"} <= set(ticks)


@pytest.mark.parametrize(("stocks", "days", "k"), [(2, 70, None), (3, 70, 3), (5, 300, 1)])
def test_the_smallest_markets_have_a_report(stocks, days, k):
    market = make_market(stocks, days, 2, n_odd=0, faults=False)
    result = studies.market(market.prices, sectors=market.sectors, k=k, models="last")
    assert " nan" not in json.dumps(result.summary, allow_nan=False)
    assert result.to_html().count("<b data-find>") == 3 * stocks


def test_weekly_bars_are_not_called_days(market):
    close = market.prices.close[:, :100]
    weeks = np.datetime64("2020-01-03") + 7 * np.arange(100)
    assert "100 bars" in studies.cluster(Panel(market.prices.tickers, weeks, close)).subtitle


def test_each_outlier_is_drawn_with_its_reason(market, result):
    outliers = result.tables["outliers"].filter(by="returns")
    assert sorted(outliers["ticker"]) == sorted(market.odd)
    with opened(result.to_html()) as page:
        for ticker, reason in outliers.select("ticker", "reason").rows():
            card = page.locator(
                "#who-moves-together .tile", has=page.locator(f"h3 :text-is('{ticker}')")
            )
            assert reason in card.inner_text()
            assert card.locator(".plot").count() == 1


def test_the_bars_view_needs_the_bars(market):
    closes = Panel(market.prices.tickers, market.prices.dates, market.prices.close)
    assert list(studies.market(closes, forecast=False).summary["views"]) == ["returns", "shape"]


def test_a_stock_without_volume_is_in_no_group_by_bars_alone(market):
    volume = market.prices.volume.copy()
    volume[0] = np.nan
    tables = studies.market(replace(market.prices, volume=volume), forecast=False).tables
    assert tables["clusters"]["cluster"][0] >= 0
    assert tables["clusters_bars"]["cluster"][0] == -1
    assert "lacks" in tables["outliers"].filter(by="bars")["reason"].item()


def test_the_market_study_also_forecasts():
    prices = make_market(8, 120, 2, n_odd=0, faults=False).prices
    assert studies.market(prices, horizon=3, models="last").tables["forecast"].height == 8 * 3


def test_a_lone_stock_is_forecast_and_listed_as_not_grouped():
    prices = make_market(1, 60, 0, faults=False).prices
    result = studies.market(prices, models="last")
    assert result.tables["forecast"].height == 5
    assert result.tables["clusters"].rows() == [("GEN001", -1, None, -1)]
    assert result.tables["excluded"]["name"].to_list() == ["GEN001"]
    assert "Nothing was grouped" in result.to_html()
    with pytest.raises(InputError, match="at least 2 stocks"):
        studies.market(prices, forecast=False)


def test_two_stocks_are_called_too_few_and_not_blamed_on_chance():
    prices = make_market(2, 60, 0, faults=False).prices
    findings = studies.market(prices, forecast=False).summary["findings"]
    assert sum("2 stocks are too few" in text for text in findings) == 3
    assert not any("later days" in text for text in findings)


def test_pairs_are_too_small_to_measure_an_error_of_placement():
    result = studies.cluster(make_market(10, 250, 5, n_odd=0, faults=False).prices, k=5)
    assert result.summary["placement"] is None
    assert result.model is not None


def test_a_test_on_later_days_that_fails_gives_its_true_reason():
    prices = make_market(6, 600, 2, n_odd=0, faults=False).prices
    close = prices.close.copy()
    close[0, :380] = np.nan  # enough of all the days, and too few of the earlier ones
    summary = studies.cluster(Panel(prices.tickers, prices.dates, close), k=6).summary
    assert summary["later_days"]["verdict"] == {"returns": "untested"}
    assert "6 for 5 series" in summary["later_days"]["why_untested"]["returns"]
    assert not [text for text in summary["findings"] if "prices are too few" in text]


def test_the_verdicts_are_values_in_the_summary(result):
    summary = result.summary
    assert summary["later_days"]["verdict"]["returns"] == "holds"
    assert summary["views"]["returns"]["follows_known"] == "high"
    assert summary["placement"]["is_reliable"] is True
