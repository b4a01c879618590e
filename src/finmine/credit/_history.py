"""The sample and the label of a behavioural model, from each loan's monthly history."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from finmine._core.errors import InputError, require_choice, require_count
from finmine._tabular.columns import NO, YES
from finmine._tabular.dates import DATE_ORDERS, read_date, read_periods
from finmine._tabular.frames import as_frame, category_key
from finmine._tabular.names import column_place, find_column, quoted, words_of
from finmine._tabular.numbers import is_missing, parse_numbers
from finmine._tabular.outcomes import says_repaid

_SYNONYMS = {
    "loan": "loanid id loan accountid account contractid contract loannumber accountnumber",
    "month": "month date period reportdate reportingdate snapshotdate asof asofdate monthend",
    "dpd": "dayspastdue dpd daysoverdue dayslate daysinarrears daysdelinquent",
    "restructured": "restructured distressed distressedrestructuring distressedrestructured "
    "restructuring restructure forborne forbearance",
    "opened": "opened opendate originated originationdate startdate issuedate",
    "closed": "closed isclosed repaid paidoff prepaid settled",
    "balance": "balance outstanding outstandingbalance principalbalance currentbalance upb",
    "status": "status loanstatus accountstatus",
    "months_on_book": "monthsonbook monthsonbooks mob",
}
_REQUIRED = ("loan", "month", "dpd")
_FLAGS = dict.fromkeys(YES, True) | dict.fromkeys(NO, False)
_LOOK_BACK = 12


@dataclass(frozen=True, eq=False, kw_only=True)
class Cohort:
    """The loans of the sample, and how many others were left out.

    Attributes
    ----------
    loans : polars.DataFrame
        A row for each loan: its id, `months_on_book`, `days_past_due`, `worst_days_past_due` (of
        the last 12 months) and `bad` (1 or 0).
    id_column : str
        The name of the id, as the history has it.
    left_out : mapping of str to int
        How many loans were left out for each reason.
    closed : int
        How many good loans were repaid inside the window.
    definition : str
        What bad means, in words.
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
    date_order: str | None = None,
) -> Cohort:
    """Pick the loans that were performing in one month, and see which of them went bad.

    A loan is bad if, inside the window, it is ever more than `threshold` days past due or is
    restructured in distress. It is good if it is followed to the window's end without that, or is
    shown to be repaid. A history that merely stops says nothing, and its loan is left out.

    Parameters
    ----------
    history : table
        A row for each loan and month, with columns in the roles loan, month and dpd (days past
        due), and optionally restructured, and opened or months_on_book. With no age given, a loan
        opens in its first month. Any of closed (yes or no), balance and status can show that a
        loan was repaid.
    as_of : date or str
        The reference month, or any day in it.
    months_on_book : tuple of int, default=(6, 12)
        The youngest and the oldest age of a loan in the sample, in the reference month.
    window : int, default=6
        How many months after the reference month decide the outcome.
    threshold : int, default=30
        The most days past due of a performing loan. One that is later in the reference month is
        left out.
    columns : mapping of str to str, optional
        The column for a role, where its name is unusual: `{"dpd": "atraso"}`.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year in dates that could be read in several ways.

    Returns
    -------
    Cohort
        The sample with its labels, and the count of the loans left out.

    Examples
    --------
    >>> history = {"id": [7] * 3, "month": ["2024-01", "2024-02", "2024-03"], "dpd": [0, 9, 40]}
    >>> label_from_history(history, "2024-02-29", months_on_book=(1, 3), window=1).loans.rows()
    [('7', 1, 9.0, 9.0, 1)]
    """
    youngest, oldest = months_on_book
    if not 0 <= youngest <= oldest:
        raise InputError(
            f"`months_on_book` cannot run from {youngest} to {oldest}. "
            "Give the youngest age and then the oldest, from 0 up."
        )
    require_count("window", window)
    if not threshold >= 0:
        raise InputError(f"`threshold` cannot be {threshold}. Give a number of days from 0 up.")
    if date_order is not None:
        require_choice("date_order", date_order, DATE_ORDERS)
    frame = as_frame(history)
    roles = _roles(frame.columns, columns or {})
    rows = _typed(frame, roles, date_order)
    now = _reference_month(as_of, date_order)
    _check_span(rows["month"], now, window)

    month, late = pl.col("month"), pl.col("dpd")
    ahead = month.is_between(now + 1, now + window)
    loans = rows.group_by("loan").agg(
        months_on_book=now - pl.col("opened").min(),
        days_past_due=late.filter(month == now).max(),
        worst_days_past_due=late.filter(month.is_between(now - _LOOK_BACK + 1, now)).max(),
        bad=((late > threshold) | pl.col("restructured")).filter(ahead).any().cast(pl.Int64),
        followed=late.filter(month >= now + window).count() > 0,
        closed=pl.col("repaid").sort_by(month).last(),
    )
    conditions = {
        "with no record in the reference month": pl.col("days_past_due").is_not_null(),
        f"not {youngest} to {oldest} months on book": pl.col("months_on_book").is_between(
            youngest, oldest
        ),
        f"already over {threshold} days past due": pl.col("days_past_due") <= threshold,
        "whose history stops inside the window with no sign of repayment": (
            pl.col("followed") | pl.col("closed") | (pl.col("bad") == 1)
        ),
    }
    left_out = {}
    for reason, condition in conditions.items():
        kept = loans.filter(condition)
        left_out[reason], loans = len(loans) - len(kept), kept
    definition = f"ever over {threshold} days past due"
    if "restructured" in roles:
        definition += ", or restructured in distress,"
    return Cohort(
        loans=loans.drop("followed", "closed").sort("loan").rename({"loan": roles["loan"]}),
        id_column=roles["loan"],
        left_out={reason: count for reason, count in left_out.items() if count},
        closed=len(loans.filter(~pl.col("followed"), bad=0)),
        definition=f"{definition} in the {window} months after {_shown(now)}",
    )


def _roles(names: list[str], given: Mapping[str, str]) -> dict[str, str]:
    """The column in each role that the history has: the one given, or else a usual name."""
    # Units and other marks, as in "DPD (#)", are no part of a usual name.
    plain = ["".join(words_of(name)) for name in names]
    roles = {}
    for role, synonyms in _SYNONYMS.items():
        places = (column_place(synonym, plain) for synonym in synonyms.split())
        if role in given:
            roles[role] = find_column(given[role], names, "columns")
        elif usual := [place for place in places if place is not None]:
            roles[role] = names[usual[0]]
        elif role in _REQUIRED:
            raise InputError(
                f'The history has no column for "{role}" among {quoted(names, 12)}. '
                f'Name it with `columns={{"{role}": "NAME"}}`.'
            )
    return roles


def _typed(frame: pl.DataFrame, roles: Mapping[str, str], date_order: str | None) -> pl.DataFrame:
    """The history under the names of the roles, with months as numbers."""
    column = {role: frame[name] for role, name in roles.items()}
    rows = pl.DataFrame(
        {
            "loan": loan_keys(column["loan"]),
            "month": _months(column["month"], date_order),
            "dpd": _checked(column["dpd"], parse_numbers(column["dpd"]), "a number of days"),
        }
    )
    opened: pl.Series = rows["month"]
    if "opened" in column:
        opened = _months(column["opened"], date_order)
    elif "months_on_book" in column:
        age = column["months_on_book"]
        opened -= _checked(age, parse_numbers(age), "a number of months").cast(pl.Int64)
    restructured: pl.Series | bool = False
    if (flags := column.get("restructured")) is not None:
        restructured = _checked(flags, _as_flags(flags), "yes or no")
    rows = rows.with_columns(opened=opened, restructured=restructured, repaid=_is_repaid(column))
    return rows.drop_nulls(["loan", "month"])


def _as_flags(cells: pl.Series) -> pl.Series:
    return pl.select(category_key(pl.lit(cells)).replace_strict(_FLAGS, default=None)).to_series()


def _is_repaid(column: Mapping[str, pl.Series]) -> pl.Expr:
    """Whether each row shows its loan as closed, with nothing owed, or with a status of repaid."""
    signs = [pl.lit(False)]
    if "closed" in column:
        signs.append(pl.lit(_as_flags(column["closed"])))
    if "balance" in column:
        signs.append(pl.lit(parse_numbers(column["balance"]) == 0))
    if "status" in column:
        status = column["status"].cast(pl.String)
        repaid = [label for label in status.drop_nulls().unique() if says_repaid(label)]
        signs.append(pl.lit(status.is_in(repaid)))
    return pl.any_horizontal(signs).fill_null(False)


def loan_keys(ids: pl.Series) -> pl.Series:
    """Ids as text, on which a table and its history can be joined."""
    return ids.cast(pl.String).str.strip_chars().str.replace(r"^([0-9]+)\.0$", "${1}")


def _months(dates: pl.Series, date_order: str | None) -> pl.Series:
    """Months since January 1970, as NumPy counts them."""
    moments = read_periods(dates, date_order, f'The history\'s column "{dates.name}"')
    return 12 * (moments.dt.year().cast(pl.Int64) - 1970) + moments.dt.month() - 1


def _reference_month(as_of: date | str, date_order: str | None) -> int:
    moment = read_date(as_of, "as_of", date_order)
    if moment.dtype == "datetime64[Y]":
        raise InputError(f"`as_of` cannot be a whole year. Give a month, such as {moment}-06.")
    return int(moment.astype("datetime64[M]").astype(np.int64))


def _checked(cells: pl.Series, parsed: pl.Series, expected: str) -> pl.Series:
    unread = cells.filter(parsed.is_null()).cast(pl.String).to_frame("cell")
    if len(unread := unread.filter(~is_missing(pl.col("cell")))):
        raise InputError(f'{cells.name}: "{unread["cell"].min()!s}" is not {expected}.')
    return parsed


def _check_span(months: pl.Series, now: int, window: int) -> None:
    if months.is_empty():
        raise InputError("`history` has no row with both a loan and a month.")
    first, last = months.sort()[[0, -1]]
    if now < first or now + window > last:
        raise InputError(
            f"The history runs from {_shown(first)} to {_shown(last)}, but the outcome needs "
            f"{_shown(now)} to {_shown(now + window)}. Change `as_of` or `window`."
        )


def _shown(month: int) -> str:
    return str(np.datetime64(month, "M"))
