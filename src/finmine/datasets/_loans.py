"""A generated loan book whose risk is known, with a monthly history and one leak."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.random import Generator

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError

_AS_OF = date(2024, 6, 30)
_OUTCOME_MONTHS = 6
_FIRST_SOUTHERN = 40  # of the districts, which are numbered from 10 to 69
_LEAKING_PRODUCT = "distressed restructured"
_Kinds: TypeAlias = dict[str, tuple[float, float]]
"""For each category: its share of the loans, and what it adds to the log odds of going bad."""

_PRODUCTS: _Kinds = {
    "car": (0.3, -0.4),
    "consumer": (0.4, 0),
    "personal": (0.22, 0.3),
    "rescheduled": (0.08, 0.9),
}
_EDUCATION: _Kinds = {
    "primary": (0.1, 0.4),
    "secondary": (0.5, 0.1),
    "college": (0.15, -0.1),
    "university": (0.25, -0.5),
}
_OCCUPATIONS: _Kinds = {
    "clerk": (0.25, 0),
    "civil servant": (0.15, -0.5),
    "teacher": (0.08, -0.5),
    "retired": (0.12, -0.4),
    "labourer": (0.16, 0.4),
    "self-employed": (0.16, 0.5),
    "farmer": (0.05, 0.4),
    "doctor": (0.03, -0.6),
}
_MARITAL: _Kinds = {
    "married": (0.55, 0),
    "single": (0.33, 0),
    "divorced": (0.08, 0),
    "widowed": (0.04, 0),
}
_RATE_TYPES: _Kinds = {"fixed": (0.65, 0), "floating": (0.35, 0.15)}
_GUARANTOR: _Kinds = {"no": (0.75, 0), "yes": (0.25, -0.5)}
_BUCKETS: _Kinds = {
    "0": (0.72, 0),
    "1-30": (0.17, 0.9),
    "31-60": (0.06, 1.9),
    "61-90": (0.03, 2.4),
    "over 90": (0.02, 2.9),
}


@dataclass(frozen=True, eq=False)
class GeneratedLoans:
    """Performing loans as they stood on one day, and the truth about them.

    Attributes
    ----------
    table : polars.DataFrame
        A row for each loan. Its `default` is 1 if the loan went bad within six months.
    risk : ndarray
        Each loan's true probability of that, from the honest columns alone.
    seed : int
        The seed that made it.
    as_of : date
        The day on which the table was taken.
    """

    table: pl.DataFrame
    risk: Floats
    seed: int
    as_of: date = _AS_OF

    @cached_property
    def history(self) -> pl.DataFrame:
        """`loan_id`, `month`, `days_past_due` and `restructured`, from each loan's first month."""
        rng, loans = np.random.default_rng(self.seed), self.table
        step, age = pl.col("step"), pl.col("months_on_book")
        days = {"0": 0, "1-30": 15, "31-60": 45, "61-90": 75, "over 90": 105}
        is_rescued = pl.col("product") == _LEAKING_PRODUCT
        turns_bad = (pl.col("default") == 1) & (step == pl.col("trouble"))
        return (
            loans.with_columns(
                step=pl.int_ranges(-age, _OUTCOME_MONTHS + 1),
                trouble=rng.integers(1, _OUTCOME_MONTHS + 1, len(loans)),
            )
            .explode("step")
            .select(
                "loan_id",
                month=pl.lit(self.as_of).dt.offset_by(pl.format("{}mo", step)).dt.month_end(),
                days_past_due=pl.when(step == -2)
                .then(pl.col("worst_bucket").replace_strict(days))
                .when(step == 0)
                .then(pl.col("current_bucket").replace_strict(days))
                .when(turns_bad & ~is_rescued)
                .then(days["31-60"])
                .otherwise(0),
                restructured=(turns_bad & is_rescued).cast(pl.Int64),
            )
        )


def make_loans(n_loans: int = 10_000, *, leak: bool = True, seed: int = 0) -> GeneratedLoans:
    """Generate a bank's performing loans, of which about 17% go bad.

    Risk rises with arrears, balance, rate and term, and is highest for the young and the old. Over
    half of `education` is missing.

    Parameters
    ----------
    n_loans : int, default=10_000
        How many loans.
    leak : bool, default=True
        Overwrite the `product` of a quarter of the bad loans with "distressed restructured", as
        happens when a table is pulled after the fact.
    seed : int, default=0
        Fixes every random choice.

    Returns
    -------
    GeneratedLoans

    Examples
    --------
    >>> loans = make_loans(500)
    >>> loans.table.shape, loans.table.columns[:3]
    ((500, 17), ['loan_id', 'months_on_book', 'product'])
    """
    if n_loans < 1:
        raise InputError("A loan book needs at least 1 loan.")
    rng = np.random.default_rng(seed)
    kinds = {
        "product": _PRODUCTS,
        "rate_type": _RATE_TYPES,
        "worst_bucket": _BUCKETS,
        "guarantor": _GUARANTOR,
        "marital_status": _MARITAL,
        "education": _EDUCATION,
        "occupation": _OCCUPATIONS,
    }
    drawn = {name: _categories(rng, kind, n_loans) for name, kind in kinds.items()}
    labels = {name: column for name, (column, _) in drawn.items()}
    on_book, term = rng.integers(6, 13, n_loans), 12 * rng.integers(2, 9, n_loans)
    amount = np.round(rng.lognormal(8.8, 0.8, n_loans), -2) + 500
    balance = np.round(amount * (1 - on_book / term) * rng.uniform(0.85, 1, n_loans), 2)
    rate = np.round(rng.normal(9, 3, n_loans).clip(0, 15.1), 1)
    age = np.round(20 + 58 * rng.beta(2, 2.8, n_loans)).astype(np.int64)
    is_late = (labels["worst_bucket"] != "0").to_numpy() & (rng.random(n_loans) < 0.45)
    district = rng.integers(10, 70, n_loans)
    lacks_education = rng.random(n_loans) < 0.55

    log_odds = (
        sum(effect for _, effect in drawn.values())
        + 1.3 * is_late
        + 0.45 * np.log(balance / 5000)
        + 0.13 * (rate - 9)
        + 0.008 * (term - 60)
        + 0.002 * (age - 48) ** 2
        + 0.4 * (district >= _FIRST_SOUTHERN)
        + 0.3 * lacks_education
        + 0.9 * (is_late & (rate > 11))
        - 3.45
    )
    risk = 1 / (1 + np.exp(-log_odds))
    is_bad = rng.random(n_loans) < risk
    rescued = np.flatnonzero(is_bad & (rng.random(n_loans) < 0.25) & leak)
    table = {
        "loan_id": "L" + pl.Series(np.arange(1, n_loans + 1)).cast(pl.String).str.zfill(7),
        "months_on_book": on_book,
        "product": labels["product"].scatter(rescued, _LEAKING_PRODUCT),
        "initial_amount": amount,
        "current_balance": balance,
        "current_bucket": pl.Series(["0", "1-30"]).gather(is_late.astype(np.int64)),
        "remaining_months": term - on_book,
        "rate_type": labels["rate_type"],
        "rate": rate,
        "worst_bucket": labels["worst_bucket"],
        "age": age,
        "guarantor": labels["guarantor"],
        "marital_status": labels["marital_status"],
        "education": labels["education"].scatter(np.flatnonzero(lacks_education), None),
        "postal_code": _postal_codes(district),
        "occupation": labels["occupation"],
        "default": is_bad.astype(np.int64),
    }
    return GeneratedLoans(table=pl.DataFrame(table), risk=risk, seed=seed)


def _categories(rng: Generator, kinds: _Kinds, count: int) -> tuple[pl.Series, Floats]:
    shares, effects = np.transpose(list(kinds.values()))
    chosen = rng.choice(len(kinds), count, p=shares)
    return pl.Series(list(kinds)).gather(chosen), effects[chosen]


def _postal_codes(district: Ints) -> pl.Series:
    """Codes that open with N for the north and S for the south."""
    region = pl.Series(["N", "S"]).gather((district >= _FIRST_SOUTHERN).astype(np.int64))
    return region + pl.Series(district).cast(pl.String)
