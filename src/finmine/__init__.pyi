from . import (
    binning as binning,
    cluster as cluster,
    credit as credit,
    datasets as datasets,
    distance as distance,
    envelopes as envelopes,
    forecast as forecast,
    io as io,
    metrics as metrics,
    neighbors as neighbors,
    neural as neural,
    prices as prices,
    risk as risk,
    rules as rules,
    studies as studies,
    tree as tree,
)
from ._core.errors import InputError as InputError
from ._core.parallel import workers as workers
from .io import read_prices as read_prices, read_series as read_series, read_table as read_table
from .prices import Panel as Panel
from .studies import load as load

__version__: str
