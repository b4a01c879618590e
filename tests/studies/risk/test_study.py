"""The study of holdings, from the file to the page."""

import json
import pickle
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

from finmine import InputError, Panel, studies
from finmine.cli import main
from finmine.datasets import make_market
from finmine.prices import returns
from tests.browser import opened
from tests.risk.markets import panel_of, sector_returns

HELD = {"GEN002": 3000, "GEN005": 2000, "GEN001": 2000, "GEN003": -1000, "CASH": 2000}


@pytest.fixture(scope="module")
def market():
    return make_market(30, 600, 3, n_odd=0, faults=False)


@pytest.fixture(scope="module")
def result(market):
    return studies.risk(market.prices, holdings=HELD, sectors=market.sectors)


@pytest.fixture(scope="module")
def folder(market, tmp_path_factory):
    folder, prices = tmp_path_factory.mktemp("risk"), market.prices
    closes = dict(zip(prices.tickers, prices.close, strict=True))
    pl.DataFrame({"date": prices.dates, **closes}).write_csv(folder / "prices.csv")
    lines = [f'{ticker},"${value:,}"' for ticker, value in HELD.items()]
    (folder / "held.csv").write_text("\n".join(["My account", "Symbol,Market Value", *lines]))
    return folder


def text_of(result):
    return " ".join(result.summary["findings"])


def test_the_first_finding_says_what_can_be_lost_and_where(result):
    at_risk = result.tables["risk"].filter(step=5, level=95)["value_at_risk"].item()
    banks = result.tables["holdings"].filter(pl.col("ticker").is_in(["GEN002", "GEN005"]))
    assert re.fullmatch(
        rf"1 week in 20 you lose over {at_risk:.1%} \({10_000 * at_risk:.0f}\)\. GEN002 and GEN005 "
        rf"\(.*Banks.*\) are 50% of the money and {banks['risk_share'].sum():.0%} of the risk\.",
        result.summary["findings"][0],
    )


def test_the_tables_have_their_fixed_columns_and_add_up(result):
    losses, held, groups = (result.tables[name] for name in ("risk", "holdings", "risk_groups"))
    assert losses.columns[:4] == ["step", "level", "value_at_risk", "expected_shortfall"]
    assert held.columns[:4] == ["ticker", "weight", "cluster", "risk_share"]
    assert dict(held["ticker", "value"].rows()) == HELD
    sums = held["weight"].abs().sum(), held["risk_share"].sum(), groups["risk_share"].sum()
    assert sums == pytest.approx((1, 1, 1))


def test_the_backtests_tables_agree(result):
    rates = result.tables["risk_history"].group_by("step", "level", maintain_order=True)
    rates = rates.agg(rate=(pl.col("loss") > pl.col("historical")).mean())["rate"]
    tests = result.tables["risk_tests"].filter(method="historical")
    assert rates.to_list() == pytest.approx(tests["breach_rate"].to_list())


def test_values_shares_and_weights_give_the_same_risk(market, result):
    last = dict(zip(market.prices.tickers, market.prices.close[:, -1], strict=True))
    shares = [value / last.get(ticker, 1) for ticker, value in HELD.items()]
    by_shares = studies.risk(
        market.prices, holdings=pl.DataFrame({"ticker": list(HELD), "shares": shares})
    )
    assert_frame_equal(by_shares.tables["risk"], result.tables["risk"])
    weights = {ticker: value / 10_000 for ticker, value in HELD.items()}
    by_weight = studies.risk(market.prices, holdings=weights).tables["risk"]
    assert_frame_equal(by_weight[:, :6], result.tables["risk"][:, :6])
    assert by_weight["value_at_risk_money"].count() == 0


def test_the_command_agrees_with_the_library_and_loads_no_scikit_learn(folder, result):
    words = "-X importtime -m finmine risk prices.csv --holdings held.csv --out out --jobs 1"
    run = subprocess.run(
        [sys.executable, *words.split()],
        cwd=folder,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "sklearn" not in run.stderr
    assert_frame_equal(pl.read_csv(folder / "out" / "risk.csv"), result.tables["risk"])
    assert json.loads((folder / "out" / "summary.json").read_text())["risk"]["currency"] == "$"


def test_a_holding_without_prices_is_named_and_nothing_is_written(folder):
    (folder / "odd.csv").write_text("ticker,weight\nGEN001,0.5\nNOPE,0.5\n")
    words = [
        "risk",
        folder / "prices.csv",
        "--holdings",
        folder / "odd.csv",
        "--out",
        folder / "no",
    ]
    run = CliRunner().invoke(main, list(map(str, words)))
    assert run.exit_code
    assert '"NOPE"' in run.output
    assert not (folder / "no").exists()


def test_young_and_stopped_holdings_are_told(market):
    close = market.prices.close.copy()
    close[0, :-30] = close[1, -100:] = np.nan
    prices = replace(market.prices, close=close, open=None, high=None, low=None)
    found = studies.risk(prices, holdings=HELD, sectors=market.sectors)
    assert (found.summary["risk"]["young"], found.summary["risk"]["stopped"]) == (
        ["GEN001"],
        ["GEN002"],
    )
    assert "GEN001 (20.0% of the money) has a short history, and borrows" in text_of(found)
    assert "The prices of GEN002 (30.0% of the money) stop" in text_of(found)
    assert "Energy" in found.tables["holdings"].filter(ticker="GEN001")["group"].item()


@pytest.mark.parametrize(("spacing", "noun"), [(5, "week"), (21, "month")])
def test_longer_bars_are_called_what_they_are(spacing, noun):
    prices = panel_of(sector_returns(steps=80)[0], spacing=spacing)
    found = studies.risk(prices, holdings={"S0": 1, "S1": 1}, horizon=1, levels="97.5")
    assert text_of(found).startswith(f"1 {noun} in 40 you lose")
    assert found.summary["risk"]["verdict"] == "untested"
    assert "too short a history" in text_of(found)
    volatility = 0.01 * np.sqrt(3 * 261 / spacing)
    assert found.tables["holdings"]["volatility"].mean() == pytest.approx(volatility, rel=0.15)


@pytest.mark.parametrize("days", [21, 600])
def test_one_holding_in_a_file_of_one_stock(market, days):
    found = studies.risk(market.prices.select([0], slice(days)), holdings={"GEN001": 1})
    assert "All of the risk is in GEN001" in text_of(found)
    assert "GEN001" in found.to_html()


def test_a_neutral_book_is_told_its_beta():
    found = studies.risk(panel_of(sector_returns()[0]), holdings={"S0": 1, "S3": -1})
    assert "The beta to the market is" in text_of(found)
    assert found.summary["risk"]["beta"] == pytest.approx(0, abs=0.1)


def test_a_file_of_returns_cannot_value_shares(market):
    moves = dict(zip(market.prices.tickers, returns(market.prices.close), strict=True))
    frame = pl.DataFrame({"date": market.prices.dates[1:], **moves})
    with pytest.raises(InputError, match="No price of one share is known for GEN001"):
        studies.risk(frame, holdings=pl.DataFrame({"ticker": ["GEN001"], "shares": [10]}))


def test_a_horizon_too_long_to_test_gets_no_green_tick(market):
    found = studies.risk(market.prices, holdings=HELD, horizon=21)
    assert "too short to test the figures for 21 days" in text_of(found)
    assert "good" not in [finding.tone for part in found.parts for finding in part.findings]


def test_a_market_study_opens_with_the_same_risk(market, result):
    closes = Panel(market.prices.tickers, market.prices.dates, market.prices.close)
    found = studies.market(closes, holdings=HELD, sectors=market.sectors, forecast=False)
    assert found.summary["findings"][0] == result.summary["findings"][0]
    for name in ("risk", "holdings"):
        assert_frame_equal(found.tables[name], result.tables[name])
    joined = found.tables["holdings"].join(found.tables["clusters"], on="ticker")
    assert joined["cluster"].to_list() == joined["cluster_right"].to_list()
    assert "Your money and your risk" in found.to_html()


def test_a_bad_level_is_refused_before_anything_is_read():
    with pytest.raises(InputError, match=r"`levels` cannot be 0\.95"):
        studies.risk("absent.csv", holdings=HELD, levels=0.95)


def test_the_report_opens_on_the_risk_and_has_a_card_for_each_holding(result):
    with opened(pickle.loads(pickle.dumps(result)).to_html()) as page:
        assert "1 week in 20" in page.locator("#overview").inner_text()
        assert page.locator("#backtest-of-the-risk .plot").count() == 4
        page.evaluate("location.hash = 'stock=GEN003'")
        page.get_by_text("Your holdings that move most with it").wait_for()
        assert "-10.0%" in page.locator("#card").inner_text()


@pytest.mark.parametrize(
    ("held", "net"), [({"S0": 200, "CASH": -100}, 0.5), ({"S0": 1.3, "S1": -0.3}, 1 / 1.6)]
)
def test_a_levered_book_is_told_its_loss_as_a_share_of_its_own_capital(held, net):
    found = studies.risk(panel_of(sector_returns()[0]), holdings=held)
    at_risk = found.summary["risk"]["value_at_risk"][0]
    assert f"of that, so 1 week in 20 you lose over {at_risk / net:.1%} of it" in text_of(found)


def test_a_short_among_the_riskiest_is_called_one():
    found = studies.risk(panel_of(sector_returns()[0]), holdings={"S0": 1, "S1": -5})
    assert "S1 (short) is 83% of the money" in text_of(found)


def test_a_jump_that_makes_the_worst_day_is_told_with_its_date():
    moves = sector_returns()[0]
    moves[0, 400] = -0.58
    prices = panel_of(moves)
    found = text_of(studies.risk(prices, holdings={"S0": 1, "S1": 1}))
    assert f"as real: S0 -58% on {prices.dates[401]}. Your worst loss" in found
    assert "Your worst loss" not in text_of(studies.risk(prices, holdings={"S0": 1, "S1": 99}))


def test_a_jump_across_a_long_gap_is_no_loss_of_one_day():
    moves = sector_returns()[0]
    moves[0, 380:400], moves[0, 400] = np.nan, -0.58
    found = text_of(studies.risk(panel_of(moves), holdings={"S0": 1, "S1": 1}))
    assert "1 huge jump was left alone" in found
    assert "The risk counts" not in found
