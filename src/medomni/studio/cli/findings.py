"""Runs a tool as a command, and prints what it found."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin, get_type_hints

from medomni.core import plugins
from medomni.core.cli.output import note, print_json, print_table, say
from medomni.core.cli.registry import AsJson
from medomni.core.errors import MedOmniError

if TYPE_CHECKING:
    from medomni.studio.tools import Findings, Tool

_CLEAR_SCREEN = "\x1b[H\x1b[J"


def show(findings: "Findings", as_json: bool) -> None:
    if as_json:
        print_json({**findings.tables, "notes": findings.notes})
    elif findings.text is not None:
        say(findings.text.removesuffix("\n"))
        for line in findings.notes:
            note(line)
    else:
        for rows in filter(None, findings.tables.values()):
            print_table(rows)
            say()
        for line in findings.notes:
            say(line)


def run_tool(tool: "Tool", subject: str, out: Path | None, as_json: bool) -> None:
    """Print a tool's findings. On a terminal, one that can `follow` its subject is redrawn as it goes."""
    from medomni.core.workspace import Workspace

    if hasattr(tool, "follow") and sys.stdout.isatty() and not as_json:
        for findings in tool.follow(Workspace.open(), subject):
            sys.stdout.write(_CLEAR_SCREEN)
            show(findings, as_json=False)
        return
    findings = tool.run(Workspace.open(), subject, out and out.expanduser())
    show(findings, as_json)
    if findings.failure:
        raise MedOmniError(findings.failure)


def _as_parameter(name: str, kind: Any, default: object) -> inspect.Parameter:
    """Typer repeats an argument or option only if its type is a list."""
    bare, *marks = get_args(kind) if get_origin(kind) is Annotated else (kind,)
    if get_origin(bare) is tuple or (marks and str(marks[0].metavar).endswith("...")):
        kind, default = Annotated[list[str] | None, marks[0]], None
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=kind, default=default)


def command_of(name: str) -> Callable[..., None]:
    """A registered tool's command. Its `run` gives the argument and `--out`, and its fields the options."""
    tool = plugins.load("tools", name)
    run, fields = inspect.signature(tool.run).parameters, inspect.signature(tool).parameters
    kinds = get_type_hints(tool, include_extras=True)
    writes = get_origin(run["out"].annotation) is Annotated

    def command(subject: Any, as_json: bool, out: Path | None = None, **options: Any) -> None:
        given = {key: tuple(v) if isinstance(v, list) else v for key, v in options.items() if v is not None}
        run_tool(
            tool(**given), subject if isinstance(subject, str) else " ".join(subject or ()), out, as_json
        )

    parameters = [
        _as_parameter("subject", run["subject"].annotation, run["subject"].default),
        *(_as_parameter(key, kinds[key], field.default) for key, field in fields.items()),
        *([_as_parameter("out", run["out"].annotation, None)] if writes else []),
        _as_parameter("as_json", AsJson, False),
    ]
    command.__doc__ = tool.__doc__
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return command
