"""The one error that a user can mend."""

from collections.abc import Collection
from numbers import Integral


class InputError(ValueError):
    """Bad input or a bad setting. The message names the place, the cause and the way out.

    A setting stands in backticks as Python spells it, such as `folds` or `date_order="dmy"`.
    The command line prints it as its flag.
    """


def require_choice(setting: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not one of the choices, and list them.

    >>> require_choice("by", "colour", ["returns", "shape"])
    Traceback (most recent call last):
    finmine._core.errors.InputError: `by` cannot be 'colour'. Choose from: returns, shape.
    """
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            f"{_named(setting)} cannot be {value!r}. Choose from: {', '.join(choices)}."
        )


def require_count(setting: str, value: object, least: int = 1, most: int = 1_000_000) -> None:
    """Refuse a setting that is not a whole number from `least` to `most`.

    >>> require_count("horizon", 2.5, most=500)
    Traceback (most recent call last):
    finmine._core.errors.InputError: `horizon` cannot be 2.5. Give a whole number from 1 to 500.
    """
    if isinstance(value, bool) or not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(
            f"{_named(setting)} cannot be {value!r}. Give a whole number from {least} to {most:,}."
        )


def _named(setting: str) -> str:
    """A keyword in backticks, or a phrase such as "A column's role" as it is."""
    return f"`{setting}`" if setting.isidentifier() else setting
