"""How a project declares its commands, and the options that many of them share."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import typer

Function = TypeVar("Function", bound=Callable[..., None])

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
RegistryOption = Annotated[Path | None, typer.Option(help="A MEDS-DEV checkout to take recipes from.")]
SetsOption = Annotated[list[str] | None, typer.Option("--set", help="<benchmark>/<set>; repeat for more.")]
TasksOption = Annotated[
    list[str] | None, typer.Option("--task", help="<template>@<cohort>; repeat for more.")
]
AcceptConditions = Annotated[
    bool, typer.Option("--accept-conditions", help="State that you meet the licence's conditions for this.")
]
AllowFailedChecks = Annotated[
    bool, typer.Option("--allow-failed-checks", help="Use a task that failed its leak checks. Scores say so.")
]
ConcurrencyOption = Annotated[int | None, typer.Option(help="How many to work on at once; 8 by default.")]
LimitOption = Annotated[
    int | None, typer.Option(help="A pilot: run an agent on a seeded sample of N atoms of each task.")
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show the work, its conditions and its cost; run nothing.")
]
SchedulerOption = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Work on this Dask scheduler, or `local`. Default: the workspace's."
    ),
]


class Commands:
    """Registered in `medomni.commands`.

    Every command's module is imported at each start, so it imports what does the work inside its functions.
    """

    def __init__(
        self, groups: dict[str, str] | None = None, *, sections: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        self.groups = groups or {}  # Help text by path, such as "studio data".
        self.sections = sections or {}  # Headings for the help, each with the paths that stand under it.
        self.functions: dict[str, Callable[..., None]] = {}
        # For commands whose signature comes from a module that is slow to import.
        self.factories: dict[str, Callable[[], Callable[..., None]]] = {}

    def add(self, path: str) -> Callable[[Function], Function]:
        def register(function: Function) -> Function:
            self.functions[path] = function
            return function

        return register
