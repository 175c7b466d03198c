"""What is timed: steps, in groups that share an input.

A step runs in a folder that holds its workspace, `home`, and the group's input is in `..`.
In its texts `$size` is the group's size, `$seed` the seed, and `$n` is 1 when cold and 2 when warm.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.commands.floors import START, Floor
from medomni.core.workspace import Workspace


@dataclass(frozen=True)
class Step:
    command: str
    arguments: str
    call: str | None  # As call.py reads it. None if the command has no function of its own.
    floor: Floor = START
    variant: str = ""
    question: str | None = None  # For a server: what first_answer.py asks it.
    code: int = 0

    @property
    def title(self) -> str:
        return ", ".join(filter(None, (f"`{self.command.removeprefix('medomni ')}`", self.variant)))

    def and_twin(self, command: str, arguments: str) -> tuple["Step", "Step"]:
        """This step, and another command for the same function."""
        return self, replace(
            self, command=command, arguments=arguments, call=None, variant="the same function"
        )


@dataclass(frozen=True)
class Group:
    about: str
    heading: str  # Of a size's column.
    sizes: tuple[int, ...]
    # From the input's folder, the first workspace, the size and the seed. It can return what must stay open.
    prepare: Callable[[Path, Workspace, int, int], AbstractContextManager[object] | None]
    steps: tuple[Step, ...]


def task(name: str) -> str:
    """The first two arguments of a function that works on tasks."""
    return f"workspace, core.selection:select(workspace, task='{name}')"


def task_set(name: str) -> str:
    return f"workspace, core.selection:select(workspace, '{name}')"
