"""Files to prices, tables and series, through one reader, and results back to files.

Bytes become a grid of cells under a header (`_cells`), and whole columns are then typed as prices
(`_prices`), a table (`_tables`) or series (`_series`). `_detect` tells which of the three a source
holds, and `_vendors` has the words that they all go by.
"""

from finmine._core.lazy import lazy_exports

__all__ = [
    "Holdings",
    "Labels",
    "Reading",
    "SeriesSet",
    "Source",
    "TypedTable",
    "load_series",
    "load_table",
    "read_actions",
    "read_any",
    "read_events",
    "read_history",
    "read_holdings",
    "read_labels",
    "read_prices",
    "read_series",
    "read_table",
    "table_batches",
]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)
