"""The sample and the label of a behavioural model, from each loan's monthly history."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl

from finmine._core.errors import InputError
from finmine._tabular.columns import NO, YES
from finmine._tabular.frames import as_frame, category_key
from finmine._tabular.names import find_column, quoted, words_of
from finmine._tabular.numbers import is_missing, parse_numbers

_SYNONYMS = {
    "loan": "loanid id loan accountid account contractid contract loannumber accountnumber",
    "month": "month date period reportdate reportingdate snapshotdate asof asofdate monthend",
    "dpd": "dayspastdue dpd daysoverdue dayslate daysinarrears daysdelinquent",
    "restructured": "restructured distressed distressedrestructuring distressedrestructured "
    "restructuring restructure forborne forbearance",
    "opened": "opened opendate originated originationdate startdate issuedate",
    "months_on_book": "monthsonbook monthsonbooks mob",
}
_REQUIRED = ("loan", "month", "dpd")
_FLAGS = dict.fromkeys(YES, True) | dict.fromkeys(NO, False)
_LOOK_BACK = 12


@dataclass(frozen=True, eq=False)
class Cohort:
    """The loans of the sample, and how many others were left out for each reason.

    `loans` has the history's own `id_column`, then `months_on_book`, `days_past_due`,
    `worst_days_past_due` (of the last 12 months) and `bad` (1 or 0). `closed` counts the good
    loans whose history stops inside the window.
    """

    loans: pl.DataFrame
    id_column: str
    left_out: Mapping[str, int]
    closed: int
    definition: str


def label_from_history(
    history: Any,
    as_of: date | str,
    *,
    months_on_book: tuple[int, int] = (6, 12),
    window: int = 6,
    threshold: int = 30,
    columns: Mapping[str, str] | None = None,
) -> Cohort:
    """Pick the loans that were performing in the month of `as_of`, and see which went bad.

    A loan is in the sample if its age is within `months_on_book` and it is at most `threshold`
    days past due. It is bad if, in the next `window` months, it is ever later than that or is
    restructured in distress.

    `history` has a row for each loan and month, in the roles loan, month and dpd, and optionally
    restructured, and opened or months_on_book. `columns` maps a role to a column with an unusual
    name. With no age given, a loan opens in its first month.

    >>> history = {"id": [7] * 3, "month": ["2024-01", "2024-02", "2024-03"], "dpd": [0, 9, 40]}
    >>> label_from_history(history, "2024-02-29", months_on_book=(1, 3), window=1).loans.rows()
    [('7', 1, 9.0, 9.0, 1)]
    """
    youngest, oldest = months_on_book
    if not 0 <= youngest <= oldest or window < 1 or threshold < 0:
        raise InputError(
            "--months-on-book must run upward from 0 or more, --outcome-months be at least 1, "
            "and --days-past-due at least 0."
        )
    frame = as_frame(history)
    roles = _roles(frame.columns, columns or {})
    rows = _typed(frame, roles)
    now = _months(pl.Series("--as-of", [as_of]))[0]
    _check_span(rows["month"], now, window)

    month, late = pl.col("month"), pl.col("dpd")
    ahead = month.is_between(now + 1, now + window)
    loans = rows.group_by("loan").agg(
        months_on_book=now - pl.col("opened").min(),
        days_past_due=late.filter(month == now).max(),
        worst_days_past_due=late.filter(month.is_between(now - _LOOK_BACK + 1, now)).max(),
        bad=((late > threshold) | pl.col("restructured")).filter(ahead).any().cast(pl.Int64),
        followed=late.filter(ahead).count() > 0,
        closed=month.max() < now + window,
    )
    conditions = {
        "with no record in the reference month": pl.col("days_past_due").is_not_null(),
        f"not {youngest} to {oldest} months on book": pl.col("months_on_book").is_between(
            youngest, oldest
        ),
        f"already over {threshold} days past due": pl.col("days_past_due") <= threshold,
        "with no record after the reference month": pl.col("followed") | (pl.col("bad") == 1),
    }
    left_out = {}
    for reason, condition in conditions.items():
        kept = loans.filter(condition)
        left_out[reason], loans = len(loans) - len(kept), kept
    definition = f"ever over {threshold} days past due"
    definition += ", or restructured in distress," if "restructured" in roles else ""
    return Cohort(
        loans.drop("followed", "closed").sort("loan").rename({"loan": roles["loan"]}),
        roles["loan"],
        {reason: count for reason, count in left_out.items() if count},
        len(loans.filter(pl.col("closed"), bad=0)),
        f"{definition} in the {window} months after {_shown(now)}",
    )


def _roles(names: list[str], given: Mapping[str, str]) -> dict[str, str]:
    plain = {"".join(words_of(name)): name for name in names}
    roles = {}
    for role, synonyms in _SYNONYMS.items():
        if role in given:
            roles[role] = find_column(given[role], names, f"--column {role}")
        elif found := [plain[synonym] for synonym in synonyms.split() if synonym in plain]:
            roles[role] = found[0]
        elif role in _REQUIRED:
            raise InputError(
                f'The history has no column for "{role}" among {quoted(names, 12)}. '
                f"Name it with --column {role}=NAME."
            )
    return roles


def _typed(frame: pl.DataFrame, roles: Mapping[str, str]) -> pl.DataFrame:
    """The history under the names of the roles, with months as numbers."""
    column = {role: frame[name] for role, name in roles.items()}
    rows = pl.DataFrame(
        {
            "loan": loan_keys(column["loan"]),
            "month": _months(column["month"]),
            "dpd": _checked(column["dpd"], parse_numbers(column["dpd"]), "a number of days"),
        }
    )
    opened: pl.Series = rows["month"]
    if "opened" in column:
        opened = _months(column["opened"])
    elif "months_on_book" in column:
        age = column["months_on_book"]
        opened -= _checked(age, parse_numbers(age), "a number of months").cast(pl.Int64)
    restructured: pl.Series | bool = False
    if (flags := column.get("restructured")) is not None:
        keys = pl.select(category_key(pl.lit(flags))).to_series()
        restructured = _checked(flags, keys.replace_strict(_FLAGS, default=None), "yes or no")
    rows = rows.with_columns(opened=opened, restructured=restructured)
    return rows.drop_nulls(["loan", "month"])


def loan_keys(ids: pl.Series) -> pl.Series:
    """Ids as text, on which a table and its history can be joined."""
    return ids.cast(pl.String).str.strip_chars().str.replace(r"^([0-9]+)\.0$", "${1}")


def _months(dates: pl.Series) -> pl.Series:
    """Months since the year 0, from dates or from text that opens like 2024-06 or 202406."""
    parts = dates.cast(pl.String).str.extract_groups(
        r"^\s*([12][0-9]{3})[-/.]?(0[1-9]|1[0-2]|[1-9]\b)"
    )
    year, month = (part.cast(pl.Int64) for part in parts.struct.unnest())
    return _checked(dates, 12 * year + month - 1, "a date such as 2024-06-30")


def _checked(cells: pl.Series, parsed: pl.Series, expected: str) -> pl.Series:
    unread = cells.filter(parsed.is_null()).cast(pl.String).to_frame("cell")
    if len(unread := unread.filter(~is_missing(pl.col("cell")))):
        raise InputError(f'{cells.name}: "{unread["cell"].min()!s}" is not {expected}.')
    return parsed


def _check_span(months: pl.Series, now: int | None, window: int) -> None:
    if now is None or months.is_empty():
        raise InputError("--history needs rows, and --as-of a reference date such as 2024-06-30.")
    first, last = months.sort()[[0, -1]]
    if now < first or now + window > last:
        raise InputError(
            f"The history runs from {_shown(first)} to {_shown(last)}, but the outcome needs "
            f"{_shown(now)} to {_shown(now + window)}. Change --as-of or --outcome-months."
        )


def _shown(month: int) -> str:
    return f"{month // 12}-{month % 12 + 1:02}"
