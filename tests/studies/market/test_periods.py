"""Grouping by period, and stacking the periods."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from finmine import InputError, Panel, studies
from finmine.datasets import make_market


@pytest.fixture(scope="module")
def market():
    return make_market(48, 560, 3, n_odd=0, faults=False)


def test_two_stocks_that_swap_sectors_are_the_only_changes(market):
    dates, moves = market.prices.dates, np.diff(np.log(market.prices.close), prepend=0)
    later = dates >= np.datetime64("2024-01-01")
    moves[np.ix_([0, 1], later)] = moves[np.ix_([1, 0], later)]
    prices = Panel(market.prices.tickers, dates, np.exp(moves.cumsum(axis=1)))
    tables = studies.cluster(prices, period="year").tables
    assert set(tables["periods"]["period"]) == {"2023", "2024"}  # 2022 has only a few weeks
    first, second = tables["changes"].rows()
    assert (first[:2], second[:2]) == (("GEN001", "2024"), ("GEN002", "2024"))
    assert first[2:4] == second[3:1:-1]


def test_a_period_has_the_groups_that_it_would_have_alone(market):
    periods = studies.cluster(market.prices, by="shape", period="half").tables["periods"]
    alone = studies.cluster(market.prices, by="shape", start="2024-01-01", end="2024-06-30")
    labels = periods.filter(period="2024-H1")["cluster"]
    assert adjusted_rand_score(labels, alone.tables["clusters"]["cluster"]) == 1


def test_stacked_periods_share_one_set_of_groups(tmp_path):
    dates = np.arange("2021-01-01", "2023-01-01", dtype="datetime64[D]")
    hump, rng = np.sin(np.linspace(0, np.pi, 365)), np.random.default_rng(0)
    shapes = [np.r_[hump, hump], np.r_[-hump, -hump], np.r_[hump, -hump]]
    close = 10 + np.repeat(shapes, 4, axis=0) + rng.normal(0, 0.02, (12, 730))
    prices = Panel([f"S{row:02}" for row in range(12)], dates, close)
    result = studies.cluster(prices, stack=True, k=2, outliers="none")
    table = result.tables["clusters"]
    assert table.select("ticker", "period").head(2).rows() == [("S00", "2021"), ("S00", "2022")]
    assert adjusted_rand_score(table["cluster"], [0, 0] * 4 + [1, 1] * 4 + [0, 1] * 4) == 1
    assert result.tables["changes"]["ticker"].to_list() == prices.tickers[8:]

    newcomer = replace(prices.select([11]), dates=dates + 4 * 365 + 1)
    placed = studies.predict(result.save(tmp_path / "out"), newcomer).tables["predictions"]
    assert placed["period"].to_list() == ["2025", "2026"]
    assert (
        placed["prediction"].to_list()
        == table.filter(pl.col("ticker") == "S11")["cluster"].to_list()
    )
    with pytest.raises(InputError, match="no calendar year"):
        result.model.predict(prices.select([0], slice(100)))
