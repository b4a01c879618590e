"""Progress as events. The library prints nothing; the command line listens and draws."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar


class Observer:
    """Hears of the work in hand. This one ignores it."""

    def stage(
        self, description: str, total: int | None
    ) -> AbstractContextManager[Callable[[], None]]:
        """Open a stage of `total` steps. The context gives a function to call after each."""
        return nullcontext(lambda: None)

    def compiling(self) -> None:
        """A kernel is not in the disk cache, and is about to be compiled."""

    def spelt(self, note: str) -> str:
        """A note, with the settings that it names in backticks as this user would give them."""
        return note


_SILENT = Observer()
_observer: ContextVar[Observer] = ContextVar("observer", default=_SILENT)


@contextmanager
def observed_by(observer: Observer) -> Iterator[None]:
    """Send the progress of everything inside the block to `observer`."""
    token = _observer.set(observer)
    try:
        yield
    finally:
        _observer.reset(token)


def current_observer() -> Observer:
    """Whoever is listening now."""
    return _observer.get()


def stage(description: str, total: int | None = None) -> AbstractContextManager[Callable[[], None]]:
    """Name the work inside a block, such as `with stage("Reading prices"): ...`."""
    return _observer.get().stage(description, total)


def spelt(note: str) -> str:
    """A note that will stand in a report, with its settings spelt for whoever is listening."""
    return _observer.get().spelt(note)
