"""The commands: call a study, save its result, and turn bad input into one message."""

from __future__ import annotations

import errno
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from finmine._core.errors import InputError
from finmine._core.progress import Observer, observed_by, stage
from finmine._settings.family import Settings, family, setting
from finmine.cli._flags import as_flags, described, is_argument, parameter
from finmine.cli._terminal import Terminal, printable, show_findings


@family
class OutputSettings(Settings):
    """Where a command puts its result. In Python, `Result.save` takes these."""

    out: Path | None = setting(
        "Where to write.", default=None, shown="finmine-out/COMMAND", metavar="DIR"
    )
    xlsx: bool = setting("Also write the tables as one workbook.", default=False)
    quiet: bool = setting("Print nothing but errors.", default=False)


@family
class PrintingSettings(Settings):
    """How a command that writes no folder prints its answer."""

    json: bool = setting("Print JSON, with every ticker and column.", default=False)


class _BadInput(click.ClickException):
    exit_code = 2


def saving_command(name: str, settings: type[Settings]) -> click.Command:
    """The command that runs the study of that name, and writes its folder."""

    def run(out: Path | None = None, xlsx: bool = False, quiet: bool = False, **given: Any) -> None:
        from finmine import studies
        from finmine.io import check_folder

        folder = out or Path("finmine-out", name)
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up after a kill too
        with observed_by(Observer() if quiet else Terminal()):
            check_folder(folder, settings(**given).source_paths())
            result = getattr(studies, name)(**given)
            with stage("Writing the report"):
                result.save(folder, xlsx=xlsx)
        if not quiet:
            findings = [as_flags(text, settings.declared()) for text in result.summary["findings"]]
            show_findings(findings, folder / "report.html")

    return _command(name, settings, OutputSettings, run)


def printing_command(name: str, settings: type[Settings]) -> click.Command:
    """The command that runs the study of that name, and prints its answer."""

    def run(json: bool = False, **given: Any) -> None:
        from json import dumps

        from finmine import studies

        found = getattr(studies, name)(**given)
        if json:
            click.echo(dumps(found.summary, indent=2))
        else:
            click.echo(printable(as_flags(str(found), settings.declared())))

    return _command(name, settings, PrintingSettings, run)


def _command(
    name: str, settings: type[Settings], output: type[Settings], run: Callable[..., None]
) -> click.Command:
    declared = [*settings.declared(), *output.declared()]

    def callback(**typed: Any) -> None:
        try:
            with _disk_full_as_input_error():
                run(**{key: value for key, value in typed.items() if value not in (None, ())})
        except InputError as error:
            raise _BadInput(printable(as_flags(str(error), declared))) from error

    arguments = [
        f"{each.name.upper()}: {described(each, declared)}"
        for each in declared
        if is_argument(each)
    ]
    return click.Command(
        name,
        callback=callback,
        params=[parameter(each, declared) for each in declared],
        help="\n\n".join([settings.__doc__ or "", *arguments]),
    )


@contextmanager
def _disk_full_as_input_error() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EFBIG):
            raise
        raise InputError(f"Cannot write: {error.strerror}. Make room on the disk.") from error
