import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import kurtosis

from finmine import InputError
from finmine.datasets import make_market
from finmine.prices import clean


def moves_of(market):
    return np.diff(np.log(market.prices.close))


def test_bars_are_consistent_and_fall_on_weekdays():
    bars = make_market(faults=False).prices
    assert (bars.low > 0).all()
    assert (bars.low <= np.minimum(bars.open, bars.close)).all()
    assert (bars.high >= np.maximum(bars.open, bars.close)).all()
    assert np.is_busday(bars.dates).all()
    assert bars.tickers == sorted(bars.tickers)


def test_the_seed_decides_the_market():
    assert_array_equal(make_market(seed=1).prices.close, make_market(seed=1).prices.close)
    assert (make_market(seed=1).prices.close != make_market(seed=2).prices.close).all()


def test_returns_have_fat_tails_and_wild_spells():
    moves = moves_of(make_market(faults=False))
    assert np.median(kurtosis(moves, axis=1)) > 1
    assert np.mean([np.corrcoef(row[1:], row[:-1])[0, 1] for row in np.abs(moves)]) > 0.03


def test_sectors_move_together_and_odd_stocks_do_not():
    market = make_market(faults=False)
    sector = np.array(list(market.sectors.values()))
    is_odd = np.isin(market.prices.tickers, market.odd)
    correlation = np.corrcoef(moves_of(market)) - np.eye(120)
    same = sector[:, None] == sector
    assert correlation[same].mean() > correlation[~same].mean() + 0.15
    assert is_odd.sum() == 3
    assert np.abs(correlation[is_odd]).max() < 0.25


def test_without_sectors_there_is_one_factor():
    market = make_market(n_sectors=0, faults=False)
    first, second = np.linalg.eigvalsh(np.corrcoef(moves_of(market)))[:-3:-1]
    noise = (1 + np.sqrt(120 / 503)) ** 2  # the Marchenko-Pastur edge
    assert second < noise < first
    assert market.sectors == {}


@pytest.mark.parametrize("seed", range(10))
def test_cleaning_finds_the_planted_faults_and_no_others(seed):
    market = make_market(seed=seed)
    cleaned = clean(market.prices)
    *faults, late = [(fault.kind, fault.ticker, fault.date.item()) for fault in market.faults]
    found = cleaned.repairs.unique(["ticker", "kind"], keep="first")["kind", "ticker", "date"]
    assert {row for row in found.rows() if row[0] != "suspect"} == set(faults)
    assert np.array(cleaned.panel.tickers)[~cleaned.is_core].tolist() == [late[1]]


def test_sizes_are_checked():
    assert make_market(1, 2).prices.close.shape == (1, 2)
    with pytest.raises(InputError, match="at least 1 stock"):
        make_market(0)
