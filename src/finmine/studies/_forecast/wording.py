"""Phrases that the forecast's findings and sections share."""

from finmine.forecast import PRICE_FIELDS
from finmine.studies._forecast.outlook import Outlook
from finmine.studies._inputs.page import steps


def last_value(outlook: Outlook) -> str:
    """What the baseline is called for this field."""
    return "the last price" if outlook.field in PRICE_FIELDS else f"the last {outlook.field}"


def ahead(outlook: Outlook) -> str:
    """The steps that are forecast, such as `1 to 5 days ahead`."""
    horizon = outlook.backtest.plan.horizon
    return f"{'1 to ' * (horizon > 1)}{steps(outlook.market.cleaned.panel, horizon)} ahead"
