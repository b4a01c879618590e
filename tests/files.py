"""Generated data as the frames and files that a user would bring."""

import numpy as np
import polars as pl


def long_frame(panel):
    """A panel as a row for each ticker and day that has a close."""
    stocks, days = np.nonzero(np.isfinite(panel.close))
    return pl.DataFrame(
        {
            "date": panel.dates[days],
            "ticker": np.array(panel.tickers)[stocks],
            **{name: values[stocks, days] for name, values in panel.fields.items()},
        }
    )
