"""Generated tables with every kind of column, for the tests of the learners."""

from datetime import date, timedelta

import numpy as np
import polars as pl


def mixed_table(n=600, seed=0, classes=("good", "bad")):
    """A frame and its labels. The outcome follows income, job, and whether the debt is missing."""
    rng = np.random.default_rng(seed)
    income, debt = rng.lognormal(10, 0.5, n), rng.normal(0, 1, n)
    job = rng.choice(["clerk", "nurse", "O'Brien & co", "pilot", "smith", "tailor"], n)
    hidden = rng.random(n) < 0.15
    risk = -3 * (np.log(income) - 10) + 2 * np.isin(job, ["nurse", "smith"]) + 3 * hidden
    risk += rng.normal(0, 0.5, n)
    cuts = np.quantile(risk, np.linspace(0, 1, len(classes) + 1)[1:-1] ** 0.6)
    frame = pl.DataFrame(
        {
            "income": income,
            "debt": pl.Series(np.where(hidden, np.nan, debt), nan_to_null=True),
            "job": [None if rng.random() < 0.05 else str(name) for name in job],
            "children": rng.integers(0, 4, n),
            "opened": [date(2020, 1, 1) + timedelta(int(day)) for day in rng.integers(0, 900, n)],
        }
    )
    return frame, np.array(classes)[np.searchsorted(cuts, risk)]


def holds_as_printed(text, row):
    """Whether a row (a dict) meets one printed condition, read as a person would."""
    name = next(name for name in row if f"{name} " in text)
    value = row[name]
    if value is None:
        return "missing" in text
    text = text.removesuffix(" or any other").removesuffix(" or missing")
    if text.startswith(f"{name} is "):
        return text.endswith("known")
    if text.startswith(f"{name} = "):
        return value == text.removeprefix(f"{name} = ")
    if text.startswith(f"{name} in "):
        return value in text.removeprefix(f"{name} in ").strip("{}").split(", ")
    read = date.fromisoformat if isinstance(value, date) else float
    match text.replace(name, "x").split():
        case [low, "<", "x", "<=", high]:
            return read(low) < value <= read(high)
        case ["x", "<=", high]:
            return value <= read(high)
        case ["x", ">", low]:
            return value > read(low)
    raise AssertionError(f"cannot read {text!r}")
