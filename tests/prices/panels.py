"""Small panels to spoil."""

import numpy as np

from finmine.datasets import make_market
from finmine.prices import Panel

PRICES = ("open", "high", "low", "close")


def sound(n_stocks=12, n_days=250, *, close_only=False, seed=0):
    panel = make_market(n_stocks, n_days, 2, n_odd=0, faults=False, seed=seed).prices
    return Panel(panel.tickers, panel.dates, panel.close) if close_only else panel


def blank(panel, stocks, days):
    for values in panel.fields.values():
        values[stocks, days] = np.nan


def scale(panel, stock, days, price, volume=1):
    for name, values in panel.fields.items():
        values[stock, days] *= price if name in PRICES else volume


def listed(cleaned, kind):
    rows = cleaned.repairs.filter(kind=kind).select("ticker", "date").rows()
    return [(ticker, str(date)) for ticker, date in rows]


def place(panel, stock, day):
    return panel.tickers[stock], str(panel.dates[day])
