"""The hedges that a search for similar stocks gives."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from finmine import studies
from tests.risk.markets import panel_of, sector_returns


def test_each_match_has_its_regression_and_the_query_a_basket_of_its_sector():
    returns, groups = sector_returns()
    prices = panel_of(returns)
    found = studies.similar(prices, like="S4", top=3)
    matches = found.tables["similar"]["ticker", "hedge_ratio", "tracking_error"]
    for ticker, ratio, error in matches.rows():
        other = returns[int(ticker[1:])]
        assert ratio == pytest.approx(stats.linregress(other, returns[4]).slope)
        assert error == pytest.approx(np.std(returns[4] - ratio * other) * 261**0.5, rel=0.005)
    basket = found.tables["baskets"]
    assert "S4" not in basket["ticker"]
    assert {groups[int(ticker[1:])] for ticker in basket["ticker"]} == {groups[4]}
    assert any(text.startswith("To hedge each 100 of S4") for text in found.summary["findings"])


def test_a_shape_without_dates_is_not_hedged(tmp_path):
    (tmp_path / "shape.txt").write_text(" ".join(map(str, np.geomspace(1, 3, 30))))
    prices = panel_of(sector_returns(steps=100)[0])
    found = studies.similar(prices, like=tmp_path / "shape.txt", by="shape")
    assert found.tables["similar"].select(pl.col("hedge_ratio").count()).item() == 0
    assert found.tables["baskets"].is_empty()
