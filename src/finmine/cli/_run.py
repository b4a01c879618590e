"""Call a study, save its result, and turn bad input into one message and exit status 2."""

import errno
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from finmine._core.errors import InputError
from finmine._core.progress import Observer, observed_by, stage
from finmine.cli._terminal import Terminal, printable, show_findings

_KEYWORD = re.compile(r"`([a-z_]+)(?:=([^`]*))?`")


class _BadInput(click.ClickException):
    exit_code = 2


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Show bad input, or a full disk, as a message and not a traceback."""
    try:
        yield
    except InputError as error:
        raise _BadInput(printable(as_flags(str(error)))) from error
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EFBIG):
            raise
        raise _BadInput(f"Cannot write: {error.strerror}. Make room on the disk.") from error


def as_flags(message: str) -> str:
    """Spell the keywords in a library's message as the running command's flags."""
    context = click.get_current_context(silent=True)
    options = context.command.params if context else []
    flags = {option.name: option for option in options if isinstance(option, click.Option)}

    def spelled(keyword: re.Match[str]) -> str:
        name, value = keyword.groups()
        if name not in flags:
            return keyword[0]
        flag = flags[name]
        if value == "False" and flag.secondary_opts:
            return flag.secondary_opts[0]
        if value is None or flag.is_flag:
            return flag.opts[0]
        typed = re.sub(r"""["'{}]""", "", value.replace('": "', "="))
        return f"{flag.opts[0]} {typed}"

    return _KEYWORD.sub(spelled, message)


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that the user set, as a study's keywords."""
    return {name: value for name, value in flags.items() if value is not None and value != ()}


def run(command: str, /, *, out: Path | None, xlsx: bool, quiet: bool, **flags: Any) -> None:
    """Run the study named like the command, and write its folder."""
    from finmine import studies
    from finmine.io import check_folder
    from finmine.studies import paths_among

    folder = out or Path("finmine-out", command)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up after a kill too
    with reporting_errors(), observed_by(Observer() if quiet else Terminal()):
        check_folder(folder, paths_among(flags.values()))
        result = getattr(studies, command)(**given(flags))
        with stage("Writing the report"):
            result.save(folder, xlsx=xlsx)
        if not quiet:
            show_findings(result.summary["findings"], folder / "report.html")
