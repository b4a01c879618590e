import polars as pl
import pytest
from hypothesis import given, strategies as st

from finmine._tabular.numbers import parse_numbers


@pytest.mark.parametrize(
    ("cell", "decimal", "value"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1 234,5", ",", 1234.5),
        ("1\u202f234,5\xa0€", ",", 1234.5),
        ("1'234.5", ".", 1234.5),
        ("12,03,186", ".", 1203186),
        ("$12.30", ".", 12.3),
        ("-$12.30", ".", -12.3),
        ("$-12.30", ".", -12.3),
        ("($1,200)", ".", -1200),
        ("Rs. 40.5", ".", 40.5),
        ("10.33%", ".", 10.33),
        ("(4.5)", ".", -4.5),
        ("4.5-", ".", -4.5),
        ("−4,5e-1", ",", -0.45),
        ("80.22M", ".", 80_220_000),
        ("1,5万", ",", 15_000),
        ("5e+05", ".", 500_000),
        (" 1e-3 ", ".", 0.001),
        ("\uff11\uff12\uff0e\uff15", ".", 12.5),
    ],
)
def test_reads_numbers_as_people_write_them(cell, decimal, value):
    assert parse_numbers(pl.Series([cell]), decimal).to_list() == [value]


@pytest.mark.parametrize(
    "cell",
    ["", "NA", "-", "inf", "1e999", "36 months", "10+", "1,23", "0,123", "1.2.3", "1-2", "(1", "$"],
)
def test_anything_else_is_null(cell):
    assert parse_numbers(pl.Series([cell]), ".").to_list() == [None]


def test_the_column_settles_the_mark_for_all_its_cells():
    assert parse_numbers(pl.Series(["1,234", "2,5"])).to_list() == [1.234, 2.5]
    assert parse_numbers(pl.Series(["1,234", "2.5"])).to_list() == [1234, 2.5]


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([".,", ",.", ", "]))
def test_reads_back_what_python_formats(cents, marks):
    written = [f"{cent / 100:,.2f}".translate(str.maketrans(".,", marks)) for cent in cents]
    assert parse_numbers(pl.Series(written)).to_list() == [cent / 100 for cent in cents]
