from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import stats

from finmine import InputError
from finmine.risk import Calibration, Portfolio, backtest_losses, breach_test, forecast_losses
from tests.risk.markets import panel_of, sector_returns, stormy_returns

FIVE = {f"S{row}": 1 for row in range(5)}


@pytest.fixture(scope="module")
def stormy():
    return panel_of(stormy_returns())


@pytest.fixture(scope="module")
def calm():
    return panel_of(sector_returns(stocks=6, steps=300)[0])


@pytest.mark.parametrize("amounts", [FIVE, {"S0": 1}, {"S0": 1, "S1": 1, "S2": -1, "S3": -1}])
def test_breaches_come_at_the_promised_rate_and_beat_historical_simulation(stormy, amounts):
    record = backtest_losses(Portfolio.of(stormy, amounts), 5)
    for test in record.tests:
        assert test.breach_rate == pytest.approx(1 - test.level / 100, abs=0.012)
    assert record.relative_loss < 1


def test_steady_normal_returns_give_about_the_normal_quantile():
    returns = np.random.default_rng(0).normal(0, 0.01, (40, 2500))
    book = Portfolio.of(panel_of(returns), {f"S{row}": 1 for row in range(25)})
    usual = np.median(backtest_losses(book, 5, 95).value_at_risk, axis=1)[:, 0]
    assert usual == pytest.approx(stats.norm.ppf(0.95) * 0.002 * np.sqrt([1, 5]), rel=0.06)


def test_the_backtest_sees_no_future(stormy):
    close = stormy.close.copy()
    close[:, 1001:] = close[:, 1000:1001] * (close[:, 1001:] / close[:, 1000:1001]) ** 2
    first, second = (
        backtest_losses(Portfolio.of(prices, FIVE), 21)
        for prices in (stormy, replace(stormy, close=close))
    )
    known = first.dates <= stormy.dates[1000]
    np.testing.assert_allclose(first.value_at_risk[:, known], second.value_at_risk[:, known])
    np.testing.assert_allclose(first.historical[:, known], second.historical[:, known])
    assert not np.allclose(
        first.value_at_risk[:, known.sum()], second.value_at_risk[:, known.sum()]
    )


def test_what_is_backtested_is_what_would_have_been_forecast(stormy):
    record = backtest_losses(Portfolio.of(stormy, FIVE), 21)
    past = stormy.select(days=stormy.dates <= record.dates[420])
    then = forecast_losses(Portfolio.of(past, FIVE), 21)
    np.testing.assert_allclose(record.value_at_risk[:, 420], then.value_at_risk[[0, 4, 20]])


def test_the_baseline_is_a_quantile_of_the_last_250_losses(stormy):
    record = backtest_losses(Portfolio.of(stormy, {"S0": 1}), 5)
    for place in (0, 700):
        close = stormy.close[0, stormy.dates <= record.dates[place]]
        expected = np.quantile((1 - close[5:] / close[:-5])[-250:], [0.95, 0.99])
        np.testing.assert_allclose(record.historical[1, place], expected)


def test_expected_shortfall_is_the_mean_of_the_values_at_risk_beyond_it(stormy):
    levels = np.linspace(80, 99.9, 200)
    losses = forecast_losses(Portfolio.of(stormy, FIVE), 1, levels)
    inner = np.trapezoid(losses.value_at_risk[0], levels)
    expected = (inner + 0.1 * losses.expected_shortfall[0, -1]) / 20
    assert losses.expected_shortfall[0, 0] == pytest.approx(expected, rel=0.005)


def test_a_range_ends_where_the_value_at_risk_of_half_its_tail_does(calm):
    losses = forecast_losses(Portfolio.of(calm, FIVE), 3, (90, 95))
    np.testing.assert_allclose(-losses.low[:, 0], losses.value_at_risk[:, 1])


def test_half_in_cash_halves_every_loss(calm):
    whole, half = (forecast_losses(Portfolio.of(calm, FIVE, cash=cash)) for cash in (0, 5))
    np.testing.assert_allclose(half.expected_shortfall, whole.expected_shortfall / 2)


def test_without_shorts_no_more_than_everything_is_lost():
    wild = panel_of(np.random.default_rng(0).normal(0, 0.08, (1, 300)))
    losses = forecast_losses(Portfolio.of(wild, {"S0": 1}), 260, 99.9)
    assert 0.9 < losses.expected_shortfall.max() <= 1


@settings(max_examples=20)
@given(st.lists(st.integers(-9, 9).filter(bool), min_size=1, max_size=6))
def test_losses_rise_with_the_step_and_the_level(calm, amounts):
    book = Portfolio.of(calm, {f"S{row}": amount for row, amount in enumerate(amounts)})
    losses = forecast_losses(book, 21, (90, 95, 99.9))
    assert (np.diff(losses.value_at_risk, axis=0) > 0).all()
    assert (np.diff(losses.value_at_risk, axis=1) > 0).all()
    assert (losses.expected_shortfall > losses.value_at_risk).all()
    assert (losses.low < 0).all()
    assert (losses.high > 0).all()


@pytest.mark.parametrize("steps", [20, 21, 30, 60])
def test_a_short_history_gets_a_forecast_and_no_green_tick(steps):
    book = Portfolio.of(panel_of(sector_returns(steps=steps)[0], spacing=21), FIVE)
    assert np.isfinite(forecast_losses(book, 24).expected_shortfall).all()
    assert backtest_losses(book, 24).verdict != Calibration.HELD


def test_borrowed_returns_are_not_backtested():
    returns, _ = sector_returns()
    returns[0, :500] = np.nan
    prices = panel_of(returns)
    assert backtest_losses(Portfolio.of(prices, {"S0": 1})).dates[0] == prices.dates[501]


@pytest.mark.parametrize("levels", [0.95, "high", (), 100, "nan"])
def test_a_level_is_a_percentage(calm, levels):
    with pytest.raises(InputError, match="`levels` cannot be"):
        forecast_losses(Portfolio.of(calm, FIVE), levels=levels)


@pytest.mark.parametrize("seed", range(3))
def test_both_tests_are_scipys_likelihood_ratios(seed):
    hit = np.random.default_rng(seed).random(600) < 0.07
    test = breach_test(hit * 1.0, np.full(600, 0.5), 95)
    counts = stats.power_divergence([hit.sum(), (~hit).sum()], [30, 570], lambda_=0)
    pairs = stats.contingency.crosstab(hit[:-1], hit[1:]).count
    runs = stats.chi2_contingency(pairs, correction=False, lambda_=0)
    assert (test.kupiec, test.christoffersen) == pytest.approx((counts.pvalue, runs.pvalue))


def test_the_quantile_loss_is_scikit_learns():
    from sklearn.metrics import mean_pinball_loss

    losses, promised = np.random.default_rng(0).normal(size=(2, 100))
    expected = mean_pinball_loss(losses, promised, alpha=0.95)
    assert breach_test(losses, promised, 95).quantile_loss == pytest.approx(expected)


@pytest.mark.parametrize(
    ("breached", "periods", "verdict"),
    [
        (slice(0, None, 20), 400, "held"),
        (slice(0, None, 8), 400, "understated"),
        (slice(100, 120), 400, "clustered"),
        (slice(0, 1), 400, "overstated"),
        (slice(0, None, 20), 60, "untested"),
    ],
)
def test_each_verdict(breached, periods, verdict):
    losses = np.zeros(periods)
    losses[breached] = 1
    assert breach_test(losses, np.full(periods, 0.5), 95).verdict == verdict


def test_one_crash_is_one_breach_however_many_periods_overlap_it():
    losses = np.zeros(100)
    losses[40:45] = 1
    test = breach_test(losses, np.full(100, 0.5), 95, step=5)
    assert (test.periods, test.breaches, test.breach_rate) == (20, 1, 0.05)


def test_intraday_bars_know_that_the_night_moves_more():
    days, bars = 300, 8
    sizes = np.tile([5.0] + [1.0] * (bars - 1), days)[1:] / 10
    mornings = np.busday_offset("2010-01-04", np.arange(days)) + np.timedelta64(10 * 3600, "s")
    times = (mornings[:, None] + np.arange(bars) * np.timedelta64(1, "h")).ravel()
    prices = replace(panel_of(sector_returns(steps=len(sizes))[0] * sizes), dates=times)
    book = Portfolio.of(prices, FIVE)

    assert forecast_losses(book).storminess < 2
    record = backtest_losses(book, bars + 1, 95)
    is_breach = record.losses[0] > record.value_at_risk[0, :, 0]
    at_close = record.dates - record.dates.astype("datetime64[D]") == np.timedelta64(17, "h")
    night = 1.645 * 0.005 * np.sqrt(1 + 9 / 25 + 1 / 5)  # the market, the sectors, their own
    at_risk = record.value_at_risk[:, at_close, 0].mean(axis=1)  # over 1, 5 and 9 bars
    assert at_risk == pytest.approx(night * np.sqrt([1, 1 + 4 / 25, 2 + 7 / 25]), rel=0.1)
    rates = is_breach[at_close].mean(), is_breach[~at_close].mean()
    assert rates == pytest.approx((0.05, 0.05), abs=0.03)
