"""The `key=value` command line of the `meds-dev-*` commands, over a typed function."""

import inspect
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from medomni.core.cli.failures import exit_on_failure
from medomni.core.cli.output import note
from medomni.core.errors import UsageError, did_you_mean

_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def run_key_value(function: Callable[..., object], arguments: Sequence[str] | None = None) -> None:
    """Call `function` as a command. Its parameters are the keys, and its docstring is the help.

    A parameter is a str, Path, bool, int, float, Literal or list of one of these, or that or None.
    """
    arguments = sys.argv[1:] if arguments is None else arguments
    with exit_on_failure():
        if {"--help", "-h"} & set(arguments):
            print(_help(function))
        else:
            function(**_parse(function, arguments))


def _parse(function: Callable[..., object], arguments: Sequence[str]) -> dict[str, Any]:
    parameters, kinds = inspect.signature(function).parameters, get_type_hints(function)
    texts = {}
    for argument in arguments:
        if argument == "--json" and "as_json" in parameters:
            argument = "as_json=true"
        key, equals, text = argument.lstrip("+").partition("=")
        if not equals:
            raise UsageError(f"Write {argument!r} as key=value, in quotes if it holds a space. See --help.")
        if key.startswith(("hydra.", "hydra/")):
            note(f"Ignored {key}: this command does not use Hydra.")
        elif key not in parameters:
            hint = did_you_mean(key.lstrip("-"), parameters) or f" The keys are: {', '.join(parameters)}."
            raise UsageError(f"There is no key {key!r}.{hint}")
        else:
            texts[key] = text.strip()
    values = {key: _convert(key, _interpolate(text, texts), kinds[key]) for key, text in texts.items()}
    missing = [key for key, known in parameters.items() if known.default is known.empty and key not in values]
    if missing:
        raise UsageError(f"Add {' '.join(f'{key}=...' for key in missing)} to the command. See --help.")
    return values


def _interpolate(text: str, texts: dict[str, str]) -> str:
    """As in Hydra, `${task}` stands for the value given to that key."""
    return re.sub(r"\$\{(\w+)\}", lambda found: texts.get(found[1], found[0]), text)


def _convert(key: str, text: str, kind: Any) -> Any:
    if get_origin(kind) in (Union, UnionType):
        if text in ("", "null", "None"):
            return None
        (kind,) = set(get_args(kind)) - {NoneType}
    if get_origin(kind) is list:
        items = text[1:-1] if text.startswith("[") and text.endswith("]") else text
        return [_convert(key, item.strip(), get_args(kind)[0]) for item in items.split(",")]
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]  # Hydra needs a second pair of quotes around some values.
    if not text:
        raise UsageError(f"{key}= has no value. Is a shell variable unset?")
    if kind is bool or get_origin(kind) is Literal:
        choices = _TRUTH if kind is bool else {str(choice).lower(): choice for choice in get_args(kind)}
        if text.lower() not in choices:
            raise UsageError(f"{key} cannot be {text!r}. Use {_describe(kind)}.")
        return choices[text.lower()]
    try:
        return Path(text).expanduser() if kind is Path else kind(text)
    except (ValueError, RuntimeError):
        raise UsageError(f"{key} cannot be {text!r}. Give a valid {_describe(kind)}.") from None


def _describe(kind: Any) -> str:
    parts = [part for part in get_args(kind) if part is not NoneType]
    if get_origin(kind) is Literal:
        return "|".join(map(str, parts))
    if parts:
        return _describe(parts[0]) + (",..." if get_origin(kind) is list else "")
    return {bool: "True|False", Path: "PATH", str: "TEXT", int: "INTEGER", float: "NUMBER"}[kind]


def _help(function: Callable[..., object]) -> str:
    kinds = get_type_hints(function)
    lines = [f"Usage: {Path(sys.argv[0]).name} key=value ...", "", inspect.getdoc(function) or "", ""]
    for key, parameter in inspect.signature(function).parameters.items():
        default = "required" if parameter.default is parameter.empty else f"default: {parameter.default}"
        usage = "--json" if key == "as_json" else f"{key}={_describe(kinds[key])}"
        lines.append(f"  {usage:<48}  {default}")
    return "\n".join(lines)
