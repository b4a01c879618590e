"""Files to prices, tables and series, through one reader.

Bytes become text (`_files`), text and other containers become a grid of cells under a header
(`_containers`), and whole columns are then typed as prices, a table or series.
"""

from finmine._core.lazy import lazy_exports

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

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)
