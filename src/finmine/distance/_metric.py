"""What a metric is: its record, its parameters, and its form once prepared for some series."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from finmine._core.arrays import Floats
from finmine._series import PackedSeries
from finmine.distance._band import Window

if TYPE_CHECKING:
    from finmine.distance._dtw import Warp

Measure: TypeAlias = Callable[[Floats, Floats], Floats]
"""The distances between two blocks of rows."""


@dataclass(frozen=True, eq=False)
class MetricParams:
    """What some metrics need beside the series. `pairwise` explains each."""

    window: Window = None
    p: float = 2
    weights: Any = "mean"
    covariance: Any = None


class Term(IntEnum):
    """What is summed over the columns of two rows."""

    SQUARE = 0
    ABSOLUTE = 1
    NEGATIVE_PRODUCT = 2


@dataclass(frozen=True, eq=False)
class PreparedMetric:
    """A metric set up for one reference set: series become `rows`, and `measure` compares those.

    Where the distance is a rising function `finish` of a sum of `term`s, a search may skip rows.
    The functions can be pickled, for Dask.
    """

    rows: Callable[[PackedSeries], Floats]
    measure: Measure
    term: Term | None = None
    finish: Callable[[Floats], Floats] = np.asarray


Prepare: TypeAlias = Callable[[PackedSeries, MetricParams], PreparedMetric]


@dataclass(frozen=True, kw_only=True)
class Metric:
    """All that is known of one metric. `METRICS` holds one for each name.

    Attributes
    ----------
    title : str
        Its name in a sentence, such as "Euclidean distance".
    prepare : callable or None
        Sets up a metric that compares series as rows of numbers.
    warp : callable or None
        The kernel of a metric that warps time. A metric has this or `prepare`.
    needs_order : bool
        Whether it needs steps in order, so that whatever it is given is series, never a table.
    needs_variables : bool
        Whether it compares how several variables vary together, and not step with step.
    is_correlation : bool
        Whether it is one minus a correlation or a cosine.
    is_euclidean : bool
        Whether, on standardised rows, it is the Euclidean distance on another scale.
    default_scale : {"standard", "range", "none"}
        How the columns of a table are best scaled for it.

    Examples
    --------
    >>> from finmine.distance import METRICS
    >>> METRICS["dtw"].title, METRICS["dtw"].warps, METRICS["spearman"].is_correlation
    ('DTW', True, True)
    """

    title: str
    prepare: Prepare | None = None
    warp: "Warp | None" = None
    needs_order: bool = False
    needs_variables: bool = False
    is_correlation: bool = False
    is_euclidean: bool = False
    default_scale: str = "standard"

    @property
    def warps(self) -> bool:
        """Whether it is a kind of DTW."""
        return self.warp is not None

    @property
    def takes_unequal_lengths(self) -> bool:
        """Whether the series that it compares may differ in length."""
        return self.warps or self.needs_variables
