"""The decorator that turns a numeric function into machine code."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

import numba
from numba.core import event

from finmine._core.progress import current_observer

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile on first use, keep the result on disk, and release the GIL while running.

    Threads come from `parallel_map`, never from `prange`, so that the same kernel also serves a
    Dask cluster. Division follows NumPy, as a check for zero would stop loops from vectorising.
    Numba's cache watches only the file that defines a kernel: after editing one that is called
    from another file, touch that file too.
    """
    compile_ = numba.njit(nogil=True, cache=True, error_model="numpy", **options)
    return compile_ if function is None else compile_(function)


class _CompileListener(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("finmine."):
            current_observer().compiling()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileListener())
