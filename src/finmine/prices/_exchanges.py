"""Exchanges' holidays, and telling from the days that prices lack where they were made."""

from functools import cache

import numpy as np

from finmine._core.arrays import Dates, Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine.prices._gaps import first_and_last

RECENT = np.timedelta64(3 * 365, "D")  # holidays change, so only the latest years are matched
_LEAST_MATCH = 0.7  # the share of the closed days and of the holidays that must be both
# Of calendars that fit alike, the larger market is the likelier.
LARGEST = {
    "XNYS": "NYSE",
    "XSHG": "Shanghai",
    "XJPX": "Tokyo",
    "XNSE": "India's NSE",
    "XHKG": "Hong Kong",
    "XLON": "London",
    "XETR": "Xetra",
    "XTSE": "Toronto",
    "ENX": "Euronext",
}
_SPELLINGS = {"NASDAQ": "XNAS", "XETRA": "XETR", "EURONEXT": "ENX"}


def exchange_code(name: str) -> str:
    """An exchange's name as `holidays` spells it, or an error that lists the choices."""
    import holidays

    code = str(name).strip().upper()
    code = _SPELLINGS.get(code, code)
    if code not in holidays.list_supported_financial():
        codes = ", ".join(sorted(holidays.list_supported_financial(include_aliases=False)))
        raise InputError(
            f"No calendar is known for the exchange {name!r}. Give a name such as NYSE, LSE, SSE "
            f"or NSE, or one of: {codes}."
        )
    return code


def holidays_of(exchange: str, first: np.datetime64, last: np.datetime64) -> Dates:
    """An exchange's holidays, in the years from one day to another."""
    return _holidays(exchange, range(int(str(first)[:4]), int(str(last)[:4]) + 1))


def matching_exchange(days: Dates, week: str) -> str | None:
    """The exchange whose holidays are the days of the `week` mask that rising `days` lack."""
    span = np.arange(days[0], days[-1])
    span = span[np.is_busday(span, week)]
    is_closed = ~np.isin(span, days)[None]
    if not is_closed.any():
        return None
    matches = _matches(span, is_closed, np.ones_like(is_closed))[0]
    return _exchanges()[matches.argmax()] if matches.max() >= _LEAST_MATCH else None


def calendars(dates: Dates, traded: Flags, is_open: Flags) -> Ints:
    """A number for each row of stocks × `dates`, the same for those that keep one calendar.

    Daily bars follow the market's days, `is_open`, unless they differ in trading at weekends or
    clearly keep another exchange's holidays. Other bars differ if they fall between the market's.

    >>> march = np.arange("2024-03-01", "2024-04-01", dtype="datetime64[D]")
    >>> weekdays = np.is_busday(march)
    >>> calendars(march, np.array([weekdays, weekdays | True, weekdays]), weekdays).tolist()
    [0, 1, 0]
    """
    days = dates.astype("datetime64[D]")
    if np.median(np.diff(days)) != np.timedelta64(1, "D") or (traded == is_open).all():
        return _are_out_of_step(traded).astype(np.int64)
    day = np.timedelta64(1, "D")
    span = np.arange(max(days[0], days[-1] - RECENT), days[-1] + day, day)
    has = np.zeros((1 + len(traded), len(span)), bool)  # the market itself is the first row
    is_recent = days >= span[0]
    has[:, np.searchsorted(span, days[is_recent])] = np.vstack([is_open, traded])[:, is_recent]
    first, last = first_and_last(has)
    place, is_weekday = np.arange(len(span)), np.is_busday(span)
    is_listed = (first[:, None] <= place) & (place <= last[:, None])
    on_weekends = 4 * has[:, ~is_weekday].sum(axis=1) > is_listed[:, ~is_weekday].sum(axis=1)

    is_closed = (is_listed & ~has)[:, is_weekday]
    matches = _matches(span[is_weekday], is_closed, is_listed[:, is_weekday])
    best, home = matches.max(axis=1), matches[0].argmax()
    is_abroad = (best >= _LEAST_MATCH) & (best > matches[:, home])
    is_abroad &= is_closed.sum(axis=1) > 1  # any one gap is a holiday somewhere
    exchange = np.where(is_abroad, matches.argmax(axis=1), home)
    return np.unique((2 * exchange + on_weekends)[1:], return_inverse=True)[1]


def _are_out_of_step(traded: Flags) -> Flags:
    """Whether a stock's bars mostly miss the typical stock's, as Mondays miss Fridays."""
    typical = traded[(traded @ traded.sum(axis=0)).argmax()]
    return 2 * (traded & typical).sum(axis=1) < traded.sum(axis=1)


def _matches(days: Dates, is_closed: Flags, is_listed: Flags) -> Floats:
    """Rows × exchanges: of the days that are closed or holidays, the share that are both."""
    is_holiday = np.array(
        [np.isin(days, holidays_of(code, days[0], days[-1])) for code in _exchanges()], float
    ).T
    both = is_closed @ is_holiday
    return both / np.maximum(is_closed.sum(axis=1)[:, None] + is_listed @ is_holiday - both, 1)


@cache
def _exchanges() -> list[str]:
    import holidays

    codes = dict.fromkeys([*LARGEST, *holidays.list_supported_financial(include_aliases=False)])
    return [code for code in codes if code in holidays.list_supported_financial()]


@cache
def _holidays(exchange: str, years: range) -> Dates:
    import holidays

    return np.array(list(holidays.financial_holidays(exchange, years=years)), "datetime64[D]")
