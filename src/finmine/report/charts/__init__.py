"""Charts as plain Plotly dictionaries, since importing Plotly's own classes takes too long.

Every name and label is shown as typed, never read as markup, a template, a number or a date.
Long series are thinned. Formats such as ".0%" are d3's, which mostly read like Python's.
"""

from finmine.report.charts._figure import (
    GREY,
    INK,
    PALETTE,
    Axis,
    Figure,
    color,
    faded,
    guide,
    mark,
    shade,
)
from finmine.report.charts._matrices import confusion_matrix, dendrogram, heat_map
from finmine.report.charts._series import alignment, fan, lines, overlay, parallel_coordinates
from finmine.report.charts._values import bars, histogram, scatter

__all__ = [
    "GREY",
    "INK",
    "PALETTE",
    "Axis",
    "Figure",
    "alignment",
    "bars",
    "color",
    "confusion_matrix",
    "dendrogram",
    "faded",
    "fan",
    "guide",
    "heat_map",
    "histogram",
    "lines",
    "mark",
    "overlay",
    "parallel_coordinates",
    "scatter",
    "shade",
]
