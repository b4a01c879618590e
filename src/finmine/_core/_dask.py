"""The parallel map's blocks, on a Dask cluster."""

import pickle
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from finmine._core.errors import InputError

_CONNECT_SECONDS = 3
_WORKER_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`, once that has a worker."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask. Install finmine with its dask extra, or leave the flag out."
        ) from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler` and give "
            "its address, such as tcp://127.0.0.1:8786."
        ) from error
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError as error:
        client.close()
        raise InputError(
            f"The Dask scheduler at {address} has no workers. "
            f"Start one with `dask worker {address}`."
        ) from error
    try:
        yield client
    finally:
        client.close()


def active_client() -> Any:
    """The client that the program has open, if any. A task on a worker stays on that worker."""
    if (distributed := sys.modules.get("distributed")) is None:
        return None
    try:
        distributed.get_worker()
    except ValueError:
        try:
            return distributed.default_client()
        except ValueError:
            pass
    return None


def on_cluster(
    client: Any, run: Callable[[Any, Any], Any], work: object, blocks: Sequence[Any]
) -> Iterator[Any]:
    """Yield `run(work, block)` for each block, in order.

    `work` holds the large inputs. It is the answer of a task, not scattered data: each worker
    fetches it once, and the scheduler can make it again if the workers that held it die. All
    travels as pickles, which Dask neither searches for keys nor hands back as read-only arrays.
    """
    name = f"finmine-{uuid4().hex}"
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of a "large graph"
        shared = client.submit(pickle.loads, pickle.dumps(work), key=f"{name}-inputs")
    ahead = 8 * max(1, sum(client.nthreads().values()))
    waiting: deque[Any] = deque()
    for number, block in enumerate(blocks):
        task = (_run_pickled, run, shared, pickle.dumps(block))
        waiting.append(client.submit(*task, key=(name, number), priority=-number))
        if len(waiting) > ahead:
            yield pickle.loads(waiting.popleft().result())
    while waiting:
        yield pickle.loads(waiting.popleft().result())


def _run_pickled(run: Callable[[Any, Any], Any], work: object, block: bytes) -> bytes:
    return pickle.dumps(run(work, pickle.loads(block)))
