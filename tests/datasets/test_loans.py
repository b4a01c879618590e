import pytest

from finmine.datasets import make_loans


def test_the_book_has_its_stated_risk_gaps_and_leak():
    loans = make_loans(20_000)
    table = loans.table
    assert table["default"].mean() == pytest.approx(loans.risk.mean(), abs=0.01)
    assert table["default"].mean() == pytest.approx(0.17, abs=0.02)
    assert table["education"].null_count() > len(table) / 2
    assert table.filter(product="distressed restructured")["default"].unique().to_list() == [1]


def test_a_seed_gives_one_book_with_or_without_the_leak():
    honest = make_loans(300, leak=False, seed=4).table
    assert "distressed restructured" not in honest["product"]
    assert honest.drop("product").equals(make_loans(300, seed=4).table.drop("product"))
