"""Runs typed functions with MEDS-DEV's command line, which is Hydra's `key=value`."""

import inspect
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, get_type_hints

from medomni.bench.scoring import commands as scoring
from medomni.core import key_value
from medomni.core.cli.output import note
from medomni.core.cli.running import as_command
from medomni.core.errors import UsageError
from medomni.meds_dev import commands


def run_key_value(function: Callable[..., object], arguments: Sequence[str] | None = None) -> None:
    """Call `function` as a command. Its parameters are the keys, and its docstring is the help."""
    arguments = sys.argv[1:] if arguments is None else arguments
    with as_command():
        if {"--help", "-h"} & set(arguments):
            print(_help(function))
        else:
            function(**_arguments(function, arguments))


def _arguments(function: Callable[..., object], arguments: Sequence[str]) -> dict[str, Any]:
    parameters, words = inspect.signature(function).parameters, []
    for argument in arguments:
        word = "as_json=true" if argument == "--json" else argument.lstrip("+")
        if word.startswith(("hydra.", "hydra/")):
            note(f"Ignored {word.partition('=')[0]}: this command does not use Hydra.")
        else:
            words.append(word)
    texts = {key: text.strip() for key, equals, text in (word.partition("=") for word in words) if equals}
    for key, text in texts.items():
        if not text and key in parameters and parameters[key].default is not None:
            raise UsageError(f"{key}= has no value. Is a shell variable unset?")
    # As in Hydra, ${task} stands for the value given to that key.
    words = [re.sub(r"\$\{(\w+)\}", lambda found: texts.get(found[1], found[0]), word) for word in words]
    kinds = get_type_hints(function)
    values = key_value.parse(words, {key: kinds[key] for key in parameters})
    missing = [key for key, known in parameters.items() if known.default is known.empty and key not in values]
    if missing:
        raise UsageError(f"Add {' '.join(f'{key}=...' for key in missing)} to the command. See --help.")
    return values


def _help(function: Callable[..., object]) -> str:
    kinds = get_type_hints(function)
    lines = [f"Usage: {Path(sys.argv[0]).name} key=value ...", "", inspect.getdoc(function) or "", ""]
    for key, parameter in inspect.signature(function).parameters.items():
        default = "required" if parameter.default is parameter.empty else f"default: {parameter.default}"
        usage = "--json" if key == "as_json" else f"{key}={key_value.placeholder(kinds[key])}"
        lines.append(f"  {usage:<48}  {default}")
    return "\n".join(lines)


def dataset() -> None:
    run_key_value(commands.build_dataset)


def task() -> None:
    run_key_value(commands.extract_labels)


def model() -> None:
    run_key_value(commands.run_model)


def evaluation() -> None:
    run_key_value(scoring.bench_evaluate)


def pack_result() -> None:
    run_key_value(scoring.results_pack)


def validate_result() -> None:
    run_key_value(scoring.results_validate)
