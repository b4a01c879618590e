"""Files to prices, tables and series, through one reader.

Bytes become text (`_files`), text and other containers become a grid of cells under a header
(`_containers`), and whole columns are then typed as prices, a table or series.
"""

from finmine.io._actions import read_actions
from finmine.io._any import Layout, read_any, read_with_layouts
from finmine.io._labels import Labels, read_labels
from finmine.io._prices import read_prices
from finmine.io._reading import Reading, Source
from finmine.io._series import SeriesSet, load_series, read_series
from finmine.io._table import Table, load_table, read_table, table_batches

__all__ = [
    "Labels",
    "Layout",
    "Reading",
    "SeriesSet",
    "Source",
    "Table",
    "load_series",
    "load_table",
    "read_actions",
    "read_any",
    "read_labels",
    "read_prices",
    "read_series",
    "read_table",
    "read_with_layouts",
    "table_batches",
]
