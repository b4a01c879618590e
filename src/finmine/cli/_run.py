"""Call a study, save its result, and turn bad input into one message and exit status 2."""

import errno
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from finmine._core.errors import InputError
from finmine._core.progress import Observer, observed_by, stage
from finmine.cli._terminal import Terminal, printable, show_findings


class _BadInput(click.ClickException):
    exit_code = 2


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Show bad input, or a full disk, as a message and not a traceback."""
    try:
        yield
    except InputError as error:
        raise _BadInput(printable(str(error))) from error
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EFBIG):
            raise
        raise _BadInput(f"Cannot write: {error.strerror}. Make room on the disk.") from error


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that the user set, as a study's keywords."""
    return {name: value for name, value in flags.items() if value is not None and value != ()}


def run(command: str, /, *, out: Path | None, xlsx: bool, quiet: bool, **flags: Any) -> None:
    """Run the study named like the command, and write its folder."""
    from finmine import studies
    from finmine.io._folder import check_folder
    from finmine.studies._study import paths_among

    folder = out or Path("finmine-out", command)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up after a kill too
    with reporting_errors(), observed_by(Observer() if quiet else Terminal()):
        check_folder(folder, paths_among(flags.values()))
        result = getattr(studies, command)(**given(flags))
        with stage("Writing the report"):
            result.save(folder, xlsx=xlsx)
        if not quiet:
            show_findings(result.summary["findings"], folder / "report.html")
