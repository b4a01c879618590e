"""Timing a call on a stated number of threads, and a whole command with its memory."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from finmine import workers
from finmine._core.parallel import thread_count

ALL_THREADS = thread_count()

# A child's peak memory starts at its parent's, so the command's parent must be small.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss])
sys.exit(status)
"""
_BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def best_time(work: Callable[[], object], threads: int = 1, repeats: int = 3) -> float:
    """The least seconds of `repeats` calls. With `repeats=1`, compile and import beforehand.

    finmine, BLAS and OpenMP are held to `threads`. A peer with a pool of its own needs telling,
    and Polars always uses every core.
    """
    times = []
    for _ in range(repeats):
        with workers(threads), threadpool_limits(threads):
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
    return min(times)


@dataclass(frozen=True)
class CommandCost:
    """A command's time from start to exit, and its peak resident memory."""

    seconds: float
    megabytes: float


def time_command(program: str, *arguments: object, repeats: int = 2) -> CommandCost:
    """The quickest of `repeats` runs of a program of this environment: "finmine" or "python"."""
    command = [Path(sys.executable).with_name(program), *map(str, arguments)]
    runs = []
    for _ in range(repeats):
        done = subprocess.run([sys.executable, "-c", _LAUNCHER, *command], capture_output=True)
        if done.returncode:
            raise RuntimeError(f"{program} failed:\n{done.stderr.decode(errors='replace')}")
        runs.append(json.loads(done.stdout))
    seconds, peak = min(runs)
    return CommandCost(seconds, peak * _BYTES_PER_RSS_UNIT / 1e6)
