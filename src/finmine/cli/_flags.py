"""From declared settings to a command's flags, and from a library's keywords back to them."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from finmine._settings.family import Setting

_KEYWORD = re.compile(r"`([a-z_]+)(?:=([^`]*))?`")
_NUMBERS = {"int": int, "float": float}


def as_flags(message: str, settings: Sequence[Setting]) -> str:
    """Spell the keywords that a message has in backticks as the flags of those settings."""
    flagged = {each.name: each for each in settings if not is_argument(each)}

    def spelled(keyword: re.Match[str]) -> str:
        name, value = keyword.groups()
        if name not in flagged:
            return keyword[0]
        on, _, off = _flag(flagged[name]).partition("/")
        if value == "False" and off:
            return off
        if value is None or _first_type(flagged[name]) == "bool":
            return on
        typed = re.sub(r"""["'{}]""", "", value.replace('": "', "="))
        return f"{on} {typed}"

    return _KEYWORD.sub(spelled, message)


def is_argument(setting: Setting) -> bool:
    return setting.positional and setting.flag is None


def parameter(setting: Setting, others: Sequence[Setting]) -> click.Parameter:
    """A setting's argument or flag. It has no default, so that the setting's own holds."""
    if is_argument(setting):
        return click.Argument(
            [setting.name],
            type=_type(setting),
            required=setting.required,
            nargs=-1 if setting.repeat else 1,
        )
    names = [_flag(setting), setting.name]
    if _first_type(setting) == "bool":
        return click.Option(names, is_flag=True, default=None, help=described(setting, others))
    return click.Option(
        names,
        type=_type(setting),
        required=setting.required,
        multiple=setting.repeat,
        metavar=setting.metavar or ("FILE" if setting.source else None),
        callback=partial(_parsed, setting.parse) if setting.parse else None,
        help=described(setting, others),
    )


def described(setting: Setting, others: Sequence[Setting]) -> str:
    """The meaning and the default, as the help gives them."""
    text = as_flags(setting.meaning, others)
    if setting.repeat and not is_argument(setting):
        text += " May be repeated."
    default = setting.shown or _typed_default(setting)
    return f"{text}  [default: {default}]" if default else text


def _typed_default(setting: Setting) -> str:
    match setting.default:
        case True:
            return setting.name.replace("_", "-")
        case False:
            return ""
        case tuple(items):
            return ",".join(map(str, items))
        case float(number):
            return f"{number:g}"
        case int() | str():
            return str(setting.default)
    return ""


def _flag(setting: Setting) -> str:
    dashed = setting.name.replace("_", "-")
    if setting.flag:
        return setting.flag
    return f"--{dashed}/--no-{dashed}" if setting.default is True else f"--{dashed}"


def _type(setting: Setting) -> Any:
    if setting.choices:
        return click.Choice(setting.choices)
    if setting.parse:
        return str
    if setting.source or _first_type(setting) == "Path":
        return click.Path(path_type=Path, allow_dash=setting.source)
    return _NUMBERS.get(_first_type(setting), str)


def _first_type(setting: Setting) -> str:
    return setting.annotation.partition(" | ")[0]


def _parsed(parse: Callable[[Any], Any], _: click.Context, __: click.Parameter, typed: Any) -> Any:
    try:
        return None if typed in (None, ()) else parse(typed)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
