"""Studio's tools, registered in `medomni.tools` as classes that take no arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import ClassVar, Literal, Protocol, get_origin, get_type_hints

from pydantic import TypeAdapter, ValidationError

from medomni.core import plugins
from medomni.core.errors import UsageError, did_you_mean
from medomni.core.selection import Selection, select
from medomni.core.workspace import Workspace

ToolKind = Literal["survey", "propose", "review", "preview", "assets", "report"]


@dataclass(frozen=True)
class Findings:
    """What a tool has to show: tables by title, and sentences."""

    tables: Mapping[str, Sequence[Mapping[str, object]]]
    notes: Sequence[str] = ()
    failure: str | None = None  # Said after the tables, and the command exits 1.


class Tool(Protocol):
    """A dataclass's fields are the tool's options, and its docstring's first line is its summary.

    It may also have `example`, the subject that `medomni studio check` tries it on.
    """

    kind: ClassVar[ToolKind]

    def run(self, workspace: Workspace, subject: str, out: Path | None = None) -> Findings:
        """Work on a dataset, task, set or run, writing only to the workspace or under `out`."""
        ...


def option_names(tool: type) -> list[str]:
    return [field.name for field in fields(tool) if field.init] if is_dataclass(tool) else []


def make_tool(name: str, options: Sequence[str] = ()) -> Tool:
    """A registered tool, with options written NAME=VALUE. One that holds several values is repeated."""
    tool, given = plugins.load("tools", name), dict[str, list[str]]()
    known = option_names(tool)
    for option in options:
        key, equals, value = option.partition("=")
        if not equals or (key := key.replace("-", "_")) not in known:
            hint = did_you_mean(key, known) or f" Its options: {', '.join(known) or 'none'}."
            raise UsageError(f"{option!r} is not NAME=VALUE for an option of {name}.{hint}")
        given.setdefault(key, []).append(value)
    arguments = {}
    for key, values in given.items():
        wanted = get_type_hints(tool)[key]
        several = get_origin(wanted) in (tuple, list, Sequence)
        try:
            arguments[key] = TypeAdapter(wanted).validate_python(values if several else values[-1])
        except ValidationError as error:
            raise UsageError(f"The option {key}: {error.errors()[0]['msg']}.") from None
    made: Tool = tool(**arguments)
    return made


def set_or_task(workspace: Workspace, subject: str) -> Selection:
    return select(workspace, task=subject) if "@" in subject else select(workspace, subject)
