"""Time finmine beside its peers: `python -m benchmarks [suite ...]`.

A suite is a file in `suites/`. Its docstring is a title, then the method, and its `rows()` yields
a `Row` for each piece of work. It imports its peers itself, and finishes within a minute.
"""

from benchmarks._data import public_data
from benchmarks._rows import Row
from benchmarks._timing import ALL_THREADS, CommandCost, best_time, time_command

__all__ = ["ALL_THREADS", "CommandCost", "Row", "best_time", "public_data", "time_command"]
