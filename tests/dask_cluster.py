"""A real Dask scheduler and worker processes, on the loopback address alone."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

_ROOT = Path(__file__).parents[1]
_LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
_START_SECONDS = 60


class Cluster:
    """Every process that it starts is ended with `stack`."""

    def __init__(self, folder, stack):
        self._folder, self._stack, self.workers = folder, stack, []
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        deadline = time.monotonic() + _START_SECONDS
        while not (file.exists() and file.read_text().endswith("}")):
            assert time.monotonic() < deadline, "the scheduler did not start"
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]

    def grow_to(self, count):
        """Start one-thread workers until `count` are alive, and wait for them."""
        from distributed import Client

        self.workers = [worker for worker in self.workers if worker.poll() is None]
        flags = "--nthreads", "1", "--no-nanny", "--memory-limit", "0"
        while len(self.workers) < count:
            self.workers.append(self._start("worker", self.address, *flags))
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=_START_SECONDS)

    def _start(self, *arguments):
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *map(str, arguments), *_LOOPBACK],
            cwd=_ROOT,  # so that a worker can import the tests' own functions
            env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self._folder)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process


@contextmanager
def running_cluster(folder, workers=2):
    with ExitStack() as stack:
        cluster = Cluster(folder, stack)
        if workers:
            cluster.grow_to(workers)
        yield cluster
