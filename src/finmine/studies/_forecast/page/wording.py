"""The words that differ between prices and other series."""

from finmine._core.words import counted
from finmine.studies._forecast.result import ForecastResult


def steps(result: ForecastResult, count: int) -> str:
    """A number of steps, such as `4 quarters`."""
    return counted(count, result.backtest.step)


def ahead(result: ForecastResult) -> str:
    """The steps that are forecast, such as `1 to 5 days ahead`."""
    horizon = result.backtest.config.horizon
    return f"1 to {steps(result, horizon)} ahead" if horizon > 1 else f"{steps(result, 1)} ahead"


def last_value(result: ForecastResult) -> str:
    """What the baseline is called."""
    is_plain = result.of_stocks or result.quantity == "value"
    return f"the last {result.quantity}" if is_plain else f"the last value of {result.quantity}"


def noun(result: ForecastResult) -> str:
    """What one of the series is called."""
    return "stock" if result.of_stocks else "series"


def plural(result: ForecastResult) -> str:
    """What several of them are called."""
    return "stocks" if result.of_stocks else "series"


def some(result: ForecastResult, count: int) -> str:
    """A number of the series."""
    return counted(count, noun(result), plural(result))


def axis_title(result: ForecastResult) -> str:
    """What the values are."""
    return (result.backtest.field if result.of_stocks else result.quantity).capitalize()
