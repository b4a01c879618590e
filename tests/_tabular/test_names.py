import pytest

from finmine import InputError
from finmine._tabular.names import column_place, find_column, match_columns

COLUMNS = ["Loan ID", "debt", "DEBT", "debt %", "pay_1", "pay.1", "2"]


@pytest.mark.parametrize(
    ("wanted", "place"),
    [
        ("DEBT", 2),
        (" Debt", 1),
        ("loan_id", 0),
        ("debt%", 3),
        ("pay 1", None),
        ("2", 6),
        ("", None),
    ],
)
def test_the_closest_spelling_wins_and_a_doubt_finds_nothing(wanted, place):
    assert column_place(wanted, COLUMNS, numbered=True) == place


def test_a_number_counts_only_where_it_is_allowed():
    assert (column_place("1", COLUMNS), column_place("1", COLUMNS, numbered=True)) == (None, 0)


def test_a_unit_makes_another_column():
    assert match_columns(["debt"], ["debt %"]) == {}


def test_an_absent_column_is_refused_by_its_setting_with_the_nearest_name():
    with pytest.raises(InputError, match=r'`target`: .* no column "lone id".*mean "Loan ID"'):
        find_column("lone id", COLUMNS, "target")
