"""Studio's tools, registered in `medomni.tools` as classes that take no arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, Protocol

from medomni.core.workspace import Workspace

ToolKind = Literal["survey", "propose", "review", "preview", "assets", "report"]


@dataclass(frozen=True)
class Findings:
    """What a tool has to show: tables by title, and sentences."""

    tables: Mapping[str, Sequence[Mapping[str, object]]]
    notes: Sequence[str] = ()


class Tool(Protocol):
    kind: ClassVar[ToolKind]

    def run(self, workspace: Workspace, subject: str, out: Path | None = None) -> Findings:
        """Work on a dataset, task, set or run, writing only to the workspace or under `out`."""
        ...
