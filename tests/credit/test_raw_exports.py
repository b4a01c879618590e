"""The screening and the labels, on tables as lenders export them."""

import numpy as np
import polars as pl
import pytest

from finmine import InputError, read_table, studies
from finmine.credit import read_target, screen, without_open_loans

ROWS = 3000
rng = np.random.default_rng(0)
RISK = rng.normal(size=ROWS)
BAD = rng.random(ROWS) < 1 / (1 + np.exp(1.5 - RISK))
LENT = rng.lognormal(9, 1.2, ROWS).round(-1) + 100
PRINCIPAL = np.where(BAD, rng.uniform(0.1, 0.95, ROWS), 1) * LENT
INTEREST = rng.uniform(0.01, 0.2, ROWS) * LENT
DAY = rng.integers(0, 900, ROWS)
HONEST = {
    "lent": LENT,
    "score": RISK,
    "instalment": LENT / 30,
    "limit": LENT * rng.uniform(1, 3, ROWS),
}


def noisy(strength):
    return strength * BAD + rng.normal(size=ROWS)


def kinds(**columns):
    return {name: found.kind for name, found in screen(HONEST | columns, BAD).items()}


def test_leaks_that_work_together_go_whatever_their_names():
    later = {"a": PRINCIPAL, "b": INTEREST, "c": PRINCIPAL + INTEREST}
    assert kinds(**later) == dict.fromkeys(later, "leak")
    assert kinds(in_cents=100 * PRINCIPAL) == {"in_cents": "leak"}


def test_gaps_that_follow_the_outcome_are_a_leak():
    is_filled = rng.random(ROWS) < np.where(BAD, 0.93, 0.03)
    assert kinds(x=np.where(is_filled, RISK, np.nan)) == {"x": "leak"}


def test_a_name_convicts_only_beside_evidence():
    behaviour = {
        "last_payment": noisy(1.2),
        "current_dpd": noisy(1.5),
        "prior_chargeoffs": noisy(1.2),
        "recovery_score": noisy(0.3),
    }
    assert kinds(**behaviour) == {}
    assert kinds(RecoveredAmount=noisy(1.2)) == {"RecoveredAmount": "leak"}
    snapshot = kinds(a=PRINCIPAL, b=noisy(9), last_score=noisy(1.3), last_inquiry=noisy(0.3))
    assert snapshot.keys() == {"a", "b", "last_score"}


@pytest.mark.parametrize(
    ("name", "values", "is_protected"),
    [
        *((name, [0, 1], True) for name in ("white", "Black", "HISPANIC", "single", "is_married")),
        ("pct_black", [0.1, 0.5, 0.7], True),
        ("GÉNERO", [1, 2], True),
        ("Nationality", ["IRE", "UK", "PL"], True),
        ("national_insurance", [0, 1], False),
        ("EstadoCivil", [1, 2, 3], True),
        ("x", ["White", "Black or African American", "Asian", "Other"], True),
        ("x", ["Single", "Married", "Widowed"], True),
        ("x", ["M", "F"], True),
        ("x", ["Mr.", "Mrs.", "Miss"], True),
        *((name, [0, 1], False) for name in ("black_list", "white_collar", "single_payment")),
        ("car", ["White", "Black", "Red", "Blue", "Silver"], False),
        ("grade", list("ABCDEFGM"), False),
        ("home", ["Single family", "Condo"], False),
    ],
)
def test_traits_are_known_by_name_and_by_values(name, values, is_protected):
    assert kinds(**{name: rng.choice(values, ROWS)}) == (
        {name: "protected"} if is_protected else {}
    )


def test_a_recoding_of_a_trait_and_a_dummy_beside_its_like_go_too():
    group = rng.integers(0, 3, ROWS)
    columns = {"religion": group, "k7": group == 1}
    columns |= {f"grp_{name}": rng.random(ROWS) < 0.3 for name in ("white", "hispanic")}
    assert kinds(**columns) == dict.fromkeys(columns, "protected")


@pytest.mark.parametrize("form", ["%b-%Y", "%b-%y", "%Y%m", "%m/%Y", "%d/%m/%Y", "Q%q %Y"])
def test_dates_go_however_they_are_written(form):
    text = pl.Series(np.datetime64("2015-01-01") + DAY).dt.strftime(form)
    assert kinds(x=text.cast(pl.Int64) if form == "%Y%m" else text) == {"x": "date"}


def test_an_unnamed_count_of_days_goes_and_an_amount_of_its_size_stays():
    paid_out = 15_000 + 4 * DAY
    found = kinds(
        paid_out_date=paid_out,
        x=paid_out + rng.integers(30, 9000, ROWS),
        y=paid_out - rng.integers(0, 900, ROWS),
        price=rng.integers(15_000, 28_000, ROWS),
        salary=rng.integers(20_000, 28_000, ROWS),
    )
    assert found == dict.fromkeys(("paid_out_date", "x", "y"), "date")


def test_sparse_serial_numbers_go_and_unique_amounts_and_ranges_stay():
    serial = DAY * 10**6 + rng.integers(0, 10**6, ROWS)
    found = kinds(
        opened=np.datetime64("2015-01-01") + DAY,
        x=serial,
        ListingNumber=rng.permutation(serial),
        turnover=rng.permutation(serial),
        tenure=rng.choice(["1-5", "6-10", "11-12"], ROWS),
    )
    assert found == {"opened": "date", "x": "id", "ListingNumber": "id"}


@pytest.mark.parametrize(
    "labels",
    [
        ("Chargedoff", "Completed", "Current"),
        ("CHGOFF", "P I F", "FinalPaymentInProgress"),
        ("CASTIGADO", "Pagado", "vigente"),
        ("B", "G", "R"),
    ],
)
def test_a_running_loan_is_not_good_beside_a_finished_one(labels):
    target = read_target(pl.Series("status", labels))
    assert (*target.bad, *target.good, *target.indeterminate) == labels
    assert len(target.good) == 1


def test_b_is_not_bad_among_grades():
    with pytest.raises(InputError, match="nothing says which is bad"):
        read_target(pl.Series("class", list("ABG")))


def test_another_column_shows_the_declined_under_any_label():
    status = np.where(BAD, "2", rng.choice(["1", "9"], ROWS))
    decision = np.where(status == "9", "Declined", "Accepted")
    account = rng.choice(["Current", "Savings"], ROWS)
    table = pl.DataFrame({"code": status, "account": account, "decision": decision})
    target = read_target(table["code"], bad=["2"])
    assert without_open_loans(target, table).indeterminate == ("9",)
    assert without_open_loans(target, table.drop("decision")) == target


def test_a_blank_end_date_shows_running_loans_in_any_language():
    status = np.where(BAD, "ztracen", rng.choice(["splacen", "běží"], ROWS))
    end = pl.Series(np.datetime64("2015-01-01") + DAY).set(pl.Series(status == "běží"), None)
    table = pl.DataFrame({"stav": status, "konec": end})
    target = without_open_loans(read_target(table["stav"], bad=["ztracen"]), table)
    assert (target.good, target.indeterminate) == (("splacen",), ("běží",))


@pytest.mark.parametrize(
    ("file", "target", "later"),
    [
        ("lending_club_raw", "loan_status", "total_pymnt|total_rec|last_|recover|settlement"),
        ("prosper_raw", "LoanStatus", "LP_|Date|Number|LoanCurrent|LoanMonths"),
    ],
)
def test_the_raw_exports_come_out_honest(data, file, target, later):
    summary = studies.credit(data / "loans" / f"{file}.csv.gz", target, models="scorecard").summary
    assert 0.65 < summary["comparison"]["models"][0]["auc"] < 0.78
    predictors = pl.Series(summary["data"]["predictors"])
    assert not predictors.str.contains(f"^({later})|(Date|Number)$").any()


def test_heloc_keeps_every_column(data):
    table = read_table(data / "loans" / "heloc.csv.gz")
    assert not screen(table.drop("RiskPerformance"), table["RiskPerformance"] == "Bad")
