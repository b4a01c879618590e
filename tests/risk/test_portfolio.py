import pickle
from dataclasses import replace

import numpy as np
import pytest

from finmine import InputError
from finmine.prices import clean
from finmine.risk import Portfolio, risk_shares, worst_periods
from tests.risk.markets import panel_of, sector_returns


def test_cash_in_hand_is_part_of_the_gross_value_and_a_loan_is_not():
    prices = panel_of(sector_returns()[0])
    assert Portfolio.of(prices, {"S0": 60, "S1": -20}, cash=20).weights.tolist() == [0.6, -0.2]
    assert Portfolio.of(prices, {"S0": 100}, cash=-50).weights.tolist() == [1]


def test_gains_are_those_of_shares_bought_and_left_alone():
    prices = panel_of(sector_returns()[0])
    book = pickle.loads(pickle.dumps(Portfolio.of(prices, {"S0": 3, "S1": -1})))
    change = prices.close[:2, 21:] / prices.close[:2, :-21] - 1
    np.testing.assert_allclose(book.gains(21), [[0.75], [-0.25]] * change, atol=1e-12)


def test_a_price_stands_still_through_a_short_gap_and_then_makes_the_whole_move():
    prices = panel_of(sector_returns()[0])
    move = prices.close[0, 103] / prices.close[0, 99] - 1
    prices.close[0, 100:103] = np.nan
    book = Portfolio.of(prices, {"S0": 1})
    assert book.returns[0, 99:103] == pytest.approx([0, 0, 0, move])
    assert book.is_own.all()


@pytest.mark.parametrize("lacking", [slice(480), slice(560), slice(300, None), slice(200, 400)])
def test_missing_steps_are_borrowed_from_the_group_at_their_full_spread(lacking):
    returns, groups = sector_returns()
    cut = returns.copy()
    cut[0, lacking] = np.nan
    is_kept = np.isfinite(cut).sum(axis=1) >= 60
    book = Portfolio.of(panel_of(cut), {"S0": 1}, groups=groups[is_kept])
    assert book.groups.tolist() == [0]
    assert not book.is_own[0, lacking].any()
    assert np.corrcoef(book.returns[0, lacking], returns[0, lacking])[0, 1] > 0.7
    assert book.full_returns[0, lacking].std() == pytest.approx(0.01 * 3**0.5, rel=0.2)


def test_a_stock_of_three_days_counts_as_an_ordinary_one():
    returns, _ = sector_returns()
    returns[0, :-3] = np.nan
    book = Portfolio.of(panel_of(returns), {"S0": 1})
    assert book.full_returns.std() == pytest.approx(0.01 * 3**0.5, rel=0.25)


@pytest.mark.parametrize(
    ("amounts", "message"),
    [
        ({"XYZ": 1}, "no prices for XYZ"),
        ({"S1": 0}, "not at zero"),
        ({"S1": np.nan}, "finite"),
        ({"S0": 1}, "S0 is held, but .* constant"),
    ],
)
def test_holdings_that_cannot_be_measured_are_refused(amounts, message):
    returns, _ = sector_returns()
    returns[0] = 0
    with pytest.raises(InputError, match=message):
        Portfolio.of(panel_of(returns), amounts)


def test_a_coins_weekends_are_steps_only_for_those_who_hold_little_else():
    prices = panel_of(sector_returns(stocks=4)[0])
    prices = replace(prices, dates=np.datetime64("2021-01-04") + np.arange(len(prices.dates)))
    is_weekday = np.is_busday(prices.dates)
    prices.close[1:, ~is_weekday] = np.nan
    mixed, coin = Portfolio.of(prices, {"S0": 1, "S1": 1}), Portfolio.of(prices, {"S0": 1})
    weekdays = prices.close[:2, is_weekday]
    np.testing.assert_allclose(mixed.returns, weekdays[:, 1:] / weekdays[:, :-1] - 1)
    assert (len(coin.dates), coin.spacing.periods[7]) == (len(prices.dates), "week")


def test_a_few_dates_are_too_few():
    with pytest.raises(InputError, match="16 dates"):
        Portfolio.of(panel_of(sector_returns(steps=15)[0]), {"S0": 1})


def test_shares_are_the_derivatives_of_volatility():
    returns, groups = sector_returns()
    weights = np.array([0.4, 0.3, 0.2, -0.1])
    amounts = {f"S{row}": weight for row, weight in enumerate(weights)}
    found = risk_shares(Portfolio.of(panel_of(returns), amounts, groups=groups))
    covariance = np.cov(returns[:4], aweights=0.5 ** (np.arange(600)[::-1] / 126))

    def log_volatility(scale):
        return np.log((scale * weights) @ covariance @ (scale * weights)) / 2

    slopes = [(log_volatility(1 + 1e-7 * one) - log_volatility(1)) / 1e-7 for one in np.eye(4)]
    np.testing.assert_allclose(found.shares, slopes, atol=1e-5)
    assert found.by_group[0] == pytest.approx(slopes[0] + slopes[3], abs=1e-5)
    assert found.shares[3] < 0


def test_three_unrelated_pairs_of_twins_are_three_bets():
    rng = np.random.default_rng(0)
    returns = np.repeat(rng.normal(0, 0.01, (3, 600)), 2, axis=0) + rng.normal(0, 0.001, (6, 600))
    found = risk_shares(Portfolio.of(panel_of(returns), {f"S{row}": 1 for row in range(6)}))
    assert found.bets == pytest.approx(3, abs=0.3)
    assert sorted(rows.tolist() for rows in found.same_bets) == [[0, 1], [2, 3], [4, 5]]


def test_one_holding_is_one_bet_and_so_are_two_that_cancel():
    returns = np.repeat(sector_returns(stocks=1)[0], 2, axis=0)
    for amounts in ({"S0": 1}, {"S0": 1, "S1": -1}):
        found = risk_shares(Portfolio.of(panel_of(returns), amounts))
        assert (found.bets, found.shares.sum()) == pytest.approx((1, 1))


def test_the_worst_periods_of_a_hedged_book_are_not_the_markets():
    returns, _ = sector_returns()
    returns[:, 100], returns[:2, 300] = -0.15, [-0.1, 0.1]
    prices = panel_of(returns)
    book = Portfolio.of(prices, {"S0": 3, "S1": -2})
    [own], [market] = (worst_periods(book, count=1, of=of) for of in ("holdings", "market"))
    assert (own.first, own.worst_holding, market.first) == (
        prices.dates[301],
        "S0",
        prices.dates[101],
    )
    assert (own.loss, market.loss, market.market_loss) == pytest.approx((0.1, 0.03, 0.15))


def test_the_worst_weeks_do_not_overlap():
    weeks = worst_periods(Portfolio.of(panel_of(sector_returns()[0]), {"S0": 1}), 5, count=20)
    weeks.sort(key=lambda week: week.first)
    assert all(weeks[at].last < weeks[at + 1].first for at in range(19))


def test_a_stock_too_young_for_cleaning_has_its_own_weeks_among_longer_bars():
    returns = sector_returns()[0]
    returns[0, :-30] = np.nan
    prices = panel_of(returns)
    book = Portfolio.of(clean(prices, frequency="weekly"), {"S0": 1})
    closes = prices.close[0, prices.dates.searchsorted(book.dates[-6:])]
    assert book.is_young.all()
    assert book.returns[0, -5:] == pytest.approx(closes[1:] / closes[:-1] - 1)
