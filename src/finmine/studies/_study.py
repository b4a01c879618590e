"""What every study shares: its workers, and a record of its settings and inputs."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import date
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec

from finmine._core.parallel import workers

if TYPE_CHECKING:
    from finmine.studies._result import Result

Settings = ParamSpec("Settings")


def study(function: Callable[Settings, "Result"]) -> Callable[Settings, "Result"]:
    """Run a study on the workers of its `jobs` and `scheduler`, and record its other settings.

    The workers are left out of the record because they change nothing in the output.
    """
    signature = inspect.signature(function)

    @wraps(function)
    def run(*args: Settings.args, **kwargs: Settings.kwargs) -> "Result":
        from finmine.io import Reading

        call = signature.bind(*args, **kwargs)
        call.apply_defaults()
        settings = dict(call.arguments)
        reading = settings.pop("reading", {})
        for unknown in reading.keys() - Reading.__annotations__.keys():
            raise TypeError(f"{function.__name__}() got an unexpected keyword {unknown!r}")
        with workers(settings.pop("jobs"), settings.pop("scheduler")):
            result = function(*args, **kwargs)
        settings |= reading
        return replace(
            result,
            settings={name: _described(value) for name, value in settings.items()},
            inputs=paths_among(settings.values()),
        )

    return run


def paths_among(values: Iterable[object]) -> list[Path]:
    """The files and folders that some settings name, which the output must not overwrite."""
    found = []
    for value in values:
        if isinstance(value, list | tuple):
            found += paths_among(item for item in value if isinstance(item, str | PathLike))
        elif isinstance(value, PathLike) or (isinstance(value, str) and value):
            found.append(Path(value).expanduser().absolute())
    return found


def _described(value: Any) -> Any:
    """A setting as JSON. Data given in memory is named by its type, and not copied."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, PathLike | date):
        return str(value)
    if isinstance(value, Mapping) and len(value) <= 20:
        return {str(key): _described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        shown = [_described(item) for item in value[:20]]
        return shown if len(value) <= 20 else [*shown, f"and {len(value) - 20:,} more"]
    if getattr(value, "ndim", None) == 0:
        return _described(value.item())
    return f"a {type(value).__name__} in memory"
