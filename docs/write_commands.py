"""Rewrite the reference in commands.md from the help texts: python docs/write_commands.py"""

import inspect
from collections.abc import Iterable
from pathlib import Path

import click

from finmine._core.words import listed
from finmine._settings.cleaning import CleaningSettings
from finmine._settings.reading import ReadingSettings
from finmine._settings.running import RunningSettings
from finmine.cli import main
from finmine.cli._commands import OutputSettings
from finmine.cli._flags import parameter

PAGE = Path(__file__).with_name("commands.md")
_MARK = "<!-- Below this line, docs/write_commands.py writes the page. -->\n"
_SHARED = {
    "Cleaning flags": CleaningSettings.declared(),
    "Reading flags": ReadingSettings.declared(),
    "Running flags": [*RunningSettings.declared(), *OutputSettings.declared()],
}


def updated(page: str) -> str:
    """The page, with a fresh reference below its mark."""
    shared = {
        title: _rows(click.Command(title, params=[parameter(each, family) for each in family]))
        for title, family in _SHARED.items()
    }
    parts = [part for command in main.commands.values() for part in _section(command, shared)]
    for title, rows in shared.items():
        parts += [f"## {title}", _table(rows)]
    return "\n".join([page.partition(_MARK)[0] + _MARK, *(f"{part}\n" for part in parts)])


def _section(command: click.Command, shared: dict[str, list[str]]) -> Iterable[str]:
    rows, usage = _rows(command), command.collect_usage_pieces(click.Context(command))
    taken = {title: own for title, own in shared.items() if set(own) <= set(rows)}
    rows = [row for row in rows if not any(row in own for own in taken.values())]
    links = [f"[{title.lower()}](#{title.lower().replace(' ', '-')})" for title in taken]
    yield f"## {command.name}"
    yield f"`finmine {command.name} {' '.join(usage)}`"
    yield " ".join(inspect.cleandoc(command.help or "").split())
    if rows:
        yield _table(rows)
    yield f"See also the {listed(links)}."


def _rows(command: click.Command) -> list[str]:
    rows, context = [], click.Context(command)
    for flag in command.get_params(context):
        if not flag.expose_value:  # --help
            continue
        if isinstance(flag, click.Option) and (record := flag.get_help_record(context)):
            meaning, _, default = (flag.help or "").partition("  [default: ")
            cells = [f"`{record[0]}`", meaning, "required" if flag.required else default[:-1]]
            rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return rows


def _table(rows: list[str]) -> str:
    return "\n".join(["| Flag | Meaning | Default |", "|---|---|---|", *rows])


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text("utf-8")), "utf-8")
