from datetime import date

import polars as pl
import pytest

from finmine import InputError
from finmine.credit import label_from_history
from finmine.datasets import make_loans

CLEAN = [0] * 7


def history(**loans):
    """Each loan's age in June, and its days past due from June on. R is a restructuring."""
    rows = [
        (name, date(2024, 6 + step, 28), age + step, 0 if days == "R" else days, days == "R")
        for name, (age, months) in loans.items()
        for step, days in enumerate(months)
    ]
    return pl.DataFrame(rows, ["Loan ID", "Month", "MOB", "DPD", "Restructured"], orient="row")


def test_the_sample_and_the_label_follow_the_definition_at_its_edges():
    table = history(
        young=(5, CLEAN),
        old=(13, CLEAN),
        late_already=(8, [31, *CLEAN[1:]]),
        thirty=(6, [30] * 7),
        last_month=(12, [*CLEAN[1:], 31]),
        cured=(8, [0, 45, 0, 0, 0, 0, 0]),
        rescued=(8, [0, 0, "R", 0, 0, 0, 0]),
        cut_off=(8, [0, 0, 0]),
        vanished=(8, [0]),
    )
    cohort = label_from_history(table, "2024-06-30")
    labels = dict(cohort.loans["Loan ID", "bad"].rows())
    assert labels == {"thirty": 0, "last_month": 1, "cured": 1, "rescued": 1}
    assert (list(cohort.left_out.values()), cohort.closed) == ([2, 1, 2], 0)
    shorter = label_from_history(table, date(2024, 6, 1), window=5, threshold=45)
    assert shorter.loans.filter(bad=1)["Loan ID"].to_list() == ["rescued"]


@pytest.mark.parametrize(
    ("name", "running", "ended"),
    [("Closed", "no", "yes"), ("Balance", 500, 0), ("Status", "Performing", "Paid off")],
)
def test_a_history_that_stops_is_good_only_if_it_shows_the_loan_repaid(name, running, ended):
    table = history(repaid=(8, [0, 0, 0]), cut_off=(8, [0, 0, 0]), whole=(8, CLEAN))
    signs = pl.Series(name, [running, running, ended] + [running] * 10)
    cohort = label_from_history(table.with_columns(signs), "2024-06")
    assert (dict(cohort.loans["Loan ID", "bad"].rows()), cohort.closed) == (
        {"repaid": 0, "whole": 0},
        1,
    )


def test_the_generated_history_gives_the_generated_outcomes_in_any_order():
    loans = make_loans(400)
    cohort = label_from_history(loans.history.reverse(), loans.as_of)
    assert cohort.loans["bad"].to_list() == loans.table["default"].to_list()
    assert cohort.loans["months_on_book"].to_list() == loans.table["months_on_book"].to_list()


def test_an_unfinished_window_or_an_unknown_column_is_refused():
    table = history(a=(8, CLEAN))
    with pytest.raises(InputError, match="needs 2024-07 to 2025-01"):
        label_from_history(table, "2024-07-31")
    with pytest.raises(InputError, match="`as_of` cannot be 'June'"):
        label_from_history(table, "June")
    renamed = table.rename({"DPD": "atraso"})
    with pytest.raises(InputError, match=r'`columns=\{"dpd": "NAME"\}`'):
        label_from_history(renamed, "2024-06")
    assert len(label_from_history(renamed, "2024-06", columns={"dpd": "atraso"}).loans) == 1


@pytest.mark.parametrize("form", ["%b-%Y", "%b-%y", "%Y%m", "%m/%Y", "%d/%m/%Y", "%m/%d/%Y"])
@pytest.mark.parametrize("as_of", ["30/06/2024", "Jun-2024", "20240630"])
def test_dates_may_be_written_as_any_other_setting_takes_them(form, as_of):
    table = history(paid=(8, CLEAN), late=(8, [*CLEAN[1:], 31]))
    written = table.with_columns(pl.col("Month").dt.strftime(form))
    assert label_from_history(written, as_of).loans["Loan ID", "bad"].rows() == [
        ("late", 1),
        ("paid", 0),
    ]


def test_an_ambiguous_date_needs_its_order_and_a_year_is_no_month():
    table = history(a=(8, CLEAN))
    with pytest.raises(InputError, match="date_order"):
        label_from_history(table, "01/06/2024")
    assert len(label_from_history(table, "01/06/2024", date_order="dmy").loans) == 1
    with pytest.raises(InputError, match="whole year"):
        label_from_history(table, "2024")
    with pytest.raises(InputError, match="`window` cannot be 0"):
        label_from_history(table, "2024-06", window=0)
