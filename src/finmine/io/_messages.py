"""Wording that the readers' notes and errors share."""

from collections.abc import Sequence

from finmine._core.errors import InputError
from finmine._core.words import counted, listed


def named_together(names: Sequence[str]) -> str:
    more = len(set(names)) - 1
    return names[0] + (f" and {counted(more, 'more file')}" if more else "")


def quoted(cell: object) -> str:
    """A cell's text, short enough for a message."""
    text = " ".join(str(cell).split())
    return f'"{text[:60]}…"' if len(text) > 60 else f'"{text}"'


def no_rows(place: str) -> InputError:
    return InputError(f"{place} has no rows of data.")


def no_such_column(place: str, wanted: str, names: Sequence[str]) -> InputError:
    return InputError(f'{place} has no column "{wanted}". It has {listed(names, most=12)}.')


def unread_note(place: str, column: str, count: int, example: str, kind: str) -> str:
    return (
        f"{place}: {counted(count, 'cell')} could not be read as {kind} and "
        f'{"was" if count == 1 else "were"} left blank, such as {quoted(example)} under "{column}".'
    )
