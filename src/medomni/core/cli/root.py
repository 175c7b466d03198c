"""The `medomni` command: a tree put together from what the installed projects register."""

import os
import sys
from typing import Annotated

import typer

import medomni
from medomni.core import plugins
from medomni.core.cli.failures import exit_on_failure
from medomni.core.cli.registry import Commands
from medomni.core.errors import MedOmniError

_ABOUT = "Leak-free prediction tasks from hospital data, for agents and models. Start with `medomni demo`."


def _print_version(asked: bool) -> None:
    if asked:
        print(medomni.__version__)
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the release.")
    ] = False,
) -> None:
    pass


def _group(help_text: str | None = None) -> typer.Typer:
    # Rich tracebacks print local variables, which here are patient data.
    return typer.Typer(
        help=help_text, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
    )


def build_app(arguments: list[str]) -> typer.Typer:
    """The whole tree, or only the branch that `arguments` name, which is quicker to build."""
    projects: dict[str, Commands] = plugins.load_all("commands")
    helps = {path: text for project in projects.values() for path, text in project.groups.items()}
    groups = {"": _group(_ABOUT)}
    groups[""].callback()(_root)

    def group(path: str) -> typer.Typer:
        if path not in groups:
            parent, _, name = path.rpartition(" ")
            groups[path] = _group(helps.get(path))
            group(parent).add_typer(groups[path], name=name)
        return groups[path]

    owners: dict[str, list[str]] = {}
    for owner, project in projects.items():
        for path in project.functions:
            owners.setdefault(path, []).append(owner)
    named = [path for path in owners if arguments[: len(path.split())] == path.split()]
    for path in named or sorted(owners):
        if len(owners[path]) > 1:
            raise MedOmniError(
                f"Both {' and '.join(owners[path])} define `medomni {path}`. "
                "`medomni plugins` names their packages: uninstall one."
            )
        parent, _, name = path.rpartition(" ")
        group(parent).command(name)(projects[owners[path][0]].functions[path])
    return groups[""]


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # They would see every value that is checked.
        arguments = sys.argv[1:]
    with exit_on_failure():
        build_app(arguments)(arguments, prog_name="medomni")
