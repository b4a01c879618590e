"""Exports that load on first use, so that a command pays only for the libraries it needs."""

from collections.abc import Callable, Sequence
from typing import Any

import lazy_loader


def lazy_exports(
    package: str, init_file: str, public: Sequence[str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`.

    The stub `__init__.pyi` gives the home of each name that the package exports. `dir` and `help`
    show the `public` ones, and the others are for finmine's own packages.
    """
    fetch, _, _ = lazy_loader.attach_stub(package, init_file)
    return fetch, lambda: list(public)
