"""The currency in which a ticker's exchange quotes it, since shares are valued at that price."""

from collections.abc import Sequence

from finmine._core.words import listed
from finmine.io._vendors import PENCE, QUOTED_IN


def unlike_quotes(tickers: Sequence[str], stated: Sequence[str], *, has_amounts: bool) -> str:
    """How shares of these tickers and any amounts, in the `stated` currencies, differ in unit.

    >>> unlike_quotes(["SAP.DE", "7203.T"], [], has_amounts=False)
    'SAP.DE is quoted in EUR and 7203.T is quoted in JPY'
    >>> unlike_quotes(["SAP.DE", "MC.PA"], ["EUR"], has_amounts=True)
    ''
    """
    quoted: dict[str | None, str] = {}
    for ticker in tickers:
        code, _, suffix = ticker.lower().rpartition(".")
        quoted.setdefault(QUOTED_IN.get(suffix) if code else None, ticker)
    if quoted.keys() <= {None, "USD"}:
        return ""
    clauses = [
        f"{ticker} is quoted in {'pence' if unit == PENCE else unit or 'another currency'}"
        for unit, ticker in quoted.items()
    ]
    if others := [currency for currency in stated if currency not in quoted]:
        clauses.append(f"the file names {listed(others)}")
    elif PENCE in quoted and has_amounts and not stated:
        clauses.append("the other amounts may be pounds")
    return listed(clauses) if len(clauses) > 1 else ""
