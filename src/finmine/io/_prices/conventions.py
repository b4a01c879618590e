"""What vendors mean by a sign, a zero or a code in the columns of a file of prices."""

from collections.abc import Mapping

import numpy as np

from finmine._core.arrays import Floats
from finmine.io._vendors import PERCENT_RETURNS, SIGNED_PRICES, name_key


def as_meant(field: str, name: str, values: Floats) -> Floats:
    """The values of the column `name`, as a panel's `field` holds them."""
    key = name_key(name)
    if field == "returns":
        fractions = values / 100 if key in PERCENT_RETURNS else values
        return np.where(fractions < -1, np.nan, fractions)  # codes such as -66 and -99
    if field == "split_factor":
        return np.where(values == 0, 1.0, values)
    if key in SIGNED_PRICES:
        return np.where(values == 0, np.nan, np.abs(values))
    return values


def with_split_factor(fields: Mapping[str, Floats]) -> dict[str, Floats]:
    """Fields of stocks × days, with a factor that accumulates all later splits as each day's."""
    daily = dict(fields)
    if (total := daily.pop("total_factor", None)) is not None:
        total = np.where(total > 0, total, np.nan)
        daily["split_factor"] = np.column_stack([total[:, 0], total[:, :-1]]) / total
    return daily
