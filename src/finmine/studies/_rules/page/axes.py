"""The axes of a chart of series."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from finmine.report.charts import Axis
from finmine.studies._rules.model import BASE, NamedSeries


def time_axis(source: NamedSeries, length: int) -> NDArray[Any]:
    """The dates, or the steps from 1."""
    return np.arange(1, length + 1) if source.dates is None else source.dates


def axes(source: NamedSeries, title: str = "") -> dict[str, Any]:
    """The keywords of a chart. The `title` is for the values, unless they are prices."""
    if source.market:
        return {"y": Axis(f"Close, from {BASE:g}")}
    return {"x": Axis("Step"), "y": Axis(title)}
