"""The one error that a user can mend."""

from collections.abc import Collection


class InputError(ValueError):
    """Bad input or a bad setting. The message names the place, the cause and the way out."""


def require_choice(setting: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not one of the choices, and list them.

    >>> require_choice("by", "colour", ["returns", "shape"])
    Traceback (most recent call last):
    finmine._core.errors.InputError: by cannot be 'colour'. Choose from: returns, shape.
    """
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{setting} cannot be {value!r}. Choose from: {', '.join(choices)}.")
