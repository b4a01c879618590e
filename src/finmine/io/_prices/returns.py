"""Files that hold returns, and the prices that those returns would have given."""

from dataclasses import dataclass, replace

import numpy as np

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine._core.words import counted
from finmine.io._vendors import MISSING_FRACTION, MISSING_RETURNS
from finmine.prices import Panel

_BASE = 100.0
_FEWEST = 12  # values from which to tell
_MOST_STOCKS = 200
_MOST_MEMORY = 0.5  # autocorrelation: near 1 in prices, and near 0 in returns
_LARGEST_FRACTION = 0.12  # the median size of a monthly return, for a very lively stock
_LARGEST_DAILY_FRACTION = 0.05
_LARGEST_LOG = 10  # a rise of 22,000 times in one step
_LEAST_GROSS_SPREAD = 0.002  # a currency that is pegged at 1 moves by less
_NAMES = {
    "returns": "returns as fractions",
    "percent": "percent returns",
    "gross": "gross returns",
    "log": "log returns",
    "log-percent": "log returns in percent",
}
_CHOICES = '`values="returns"` for fractions, `values="percent"`, or `values="prices"`'
_LOOK_LIKE_RETURNS = (
    "The values look like returns, and are taken as they are. To compound them, give "
    '`values="returns"` for fractions or `values="percent"`.'
)


@dataclass(frozen=True)
class Said:
    """What a file says of its own values: that they are returns, logarithms, or in percent."""

    returns: bool
    log: bool
    percent: bool


def as_prices(panel: Panel, values: str | None, *, said: Said, any_measure: bool) -> Panel:
    """The panel with returns compounded, if it holds returns.

    `values` is the user's word, and `said` the file's. Where the values may be `any_measure`, such
    as profits, noise around zero stays as it is unless one of those calls it returns.
    """
    if values is None and not {"open", "high", "low"} & panel.fields.keys():
        sample = _without_codes(panel.close[:: len(panel.close) // _MOST_STOCKS + 1])
        if _are_gross(sample):
            values = "gross"
        elif _are_net(sample) or (said.returns and _are_small(sample)):
            if any_measure and not said.returns:
                note = _LOOK_LIKE_RETURNS
                return replace(panel, close=_without_codes(panel.close), notes=(*panel.notes, note))
            values = _scale(sample, panel, said)
    return panel if values in (None, "prices") else _compounded(panel, values)


def _compounded(panel: Panel, values: str) -> Panel:
    written = _without_codes(panel.close, of_fractions=values == "returns")
    returns = _as_fractions(written, values)
    if (returns < -1).any():
        stock, day = np.argwhere(returns < -1)[0]
        raise InputError(
            f"{panel.tickers[stock]} has {written[stock, day]:g} on {panel.dates[day]}, which as "
            f"{_NAMES[values]} loses more than everything. Check `values`."
        )
    close = np.where(np.isnan(returns), np.nan, _BASE * np.nancumprod(1 + returns, axis=1))
    notes = [f"Read as {_NAMES[values]}, and compounded from {_BASE:g}; `values` says otherwise."]
    if codes := int(np.isnan(written).sum() - np.isnan(panel.close).sum()):
        notes.append(f"Took {counted(codes, 'code')} such as -99.99 as missing.")
    return replace(
        panel,
        close=close,
        open=None,
        high=None,
        low=None,
        adjusted=None,
        returns=returns,
        measure=None,
        is_compounded=True,
        notes=(*panel.notes, *notes),
    )


def _as_fractions(written: Floats, values: str) -> Floats:
    if values == "gross":
        return written - 1
    scaled = written / 100 if values in ("percent", "log-percent") else written
    if values in ("log", "log-percent"):
        if (scaled > _LARGEST_LOG).any():
            raise InputError(f"The values are too large for {_NAMES[values]}. Check `values`.")
        return np.expm1(scaled)
    return scaled


def _without_codes(values: Floats, *, of_fractions: bool = True) -> Floats:
    is_code = np.isin(values, MISSING_RETURNS)
    if of_fractions:
        is_code |= np.isclose(values, MISSING_FRACTION, rtol=1e-9)
    return np.where(is_code, np.nan, values)


def _series(sample: Floats) -> list[Floats]:
    """The values of each stock that has enough of them, and not all the same."""
    known = (row[~np.isnan(row)] for row in sample)
    return [row for row in known if len(row) >= _FEWEST and np.ptp(row) > 0]


def _is_noise(values: Floats, centre: float) -> bool:
    """Whether values fall on both sides of a centre, and forget the one before."""
    below, above = (values < centre).mean(), (values > centre).mean()
    moves = values - values.mean()
    return bool(min(below, above) > 0.15 and moves[1:] @ moves[:-1] < _MOST_MEMORY * moves @ moves)


def _are_net(sample: Floats) -> bool:
    series = _series(sample)
    is_noise = 2 * sum(_is_noise(values, 0) for values in series) > len(series)
    return is_noise and bool(np.nanmin(sample) >= -100)


def _are_gross(sample: Floats) -> bool:
    series = _series(sample)
    fits = sum(
        _is_noise(values, 1)
        and values.min() > 0
        and _LEAST_GROSS_SPREAD < np.median(np.abs(values - 1)) < _LARGEST_FRACTION
        for values in series
    )
    return bool(2 * fits > len(series))


def _are_small(sample: Floats) -> bool:
    """Whether numbers could be the returns that they are called, and not an index of them."""
    return bool((sample < 0).any() or not (sample >= 1).any())


def _scale(sample: Floats, panel: Panel, said: Said) -> str:
    """Few fractions are large, and only a logarithm is below -1. In doubt, the user must tell."""
    is_daily = len(panel.dates) > 1 and np.median(np.diff(panel.dates)) < np.timedelta64(5, "D")
    largest = _LARGEST_DAILY_FRACTION if is_daily else _LARGEST_FRACTION
    are_small = np.nanmedian(np.abs(sample)) < largest
    if said.percent or (np.nanmin(sample) < -1 and not (said.log and are_small)):
        return "log-percent" if said.log else "percent"
    if are_small:
        return "log" if said.log else "returns"
    raise InputError(f"The values look like returns. Say what they are with {_CHOICES}.")
