"""The `medomni` command: a tree put together from what the installed projects register."""

import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

import medomni
from medomni.core import plugins
from medomni.core.cli.registry import Commands
from medomni.core.cli.running import as_command
from medomni.core.errors import MedOmniError, UsageError

_ABOUT = "Leak-free prediction tasks from hospital data, for agents and models. Start with `medomni demo`."
_SUMMARY = 120  # Characters: enough for a whole first sentence, which is then wrapped.
_SUBJECTS = {"--agent", "--arm", "--by", "--dataset", "--encoder", "--model", "--set", "--task"}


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


class _Command(TyperCommand):
    """Refuses a second thing to work on where the command takes one: Typer would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, times in Counter(given).items():
            if times > 1 and not option.multiple and _SUBJECTS.intersection(option.opts):
                raise UsageError(f"{option.opts[0]} takes one value. Run the command once for each.")
        return super().parse_args(ctx, args)


def _command(path: str, owners: Mapping[str, Commands]) -> Any:
    alone = typer.Typer(add_completion=False, rich_markup_mode=None)
    alone.command(_name(path), cls=_Command)(_function(path, owners))
    return typer.main.get_command(alone)


def _group(
    help_text: str | None, sections: Mapping[str, Sequence[str]], makers: Mapping[str, Callable[[], Any]]
) -> typer.Typer:
    """A group whose help lists its commands under these headings, and any others last.

    A command is made only when it is asked for, since some take seconds to import.
    """

    class Group(TyperGroup):
        def list_commands(self, ctx: Any) -> list[str]:
            return sorted({*self.commands, *makers})

        def get_command(self, ctx: Any, cmd_name: str) -> Any:
            # For an unknown name all are made, so that a near one is suggested.
            for name in [cmd_name] if cmd_name in self.list_commands(ctx) else makers:
                if name not in self.commands:
                    self.commands[name] = makers[name]()
            return self.commands.get(cmd_name)

        def format_commands(self, ctx: Any, formatter: Any) -> None:
            known = self.list_commands(ctx)
            rest = sorted(set(known).difference(*sections.values()))
            for heading, names in {**sections, "More" if sections else "Commands": rest}.items():
                shown = [name for name in names if name in known]
                if shown:
                    with formatter.section(heading):
                        formatter.write_dl(
                            [(n, self.get_command(ctx, n).get_short_help_str(_SUMMARY)) for n in shown]
                        )

    # Rich tracebacks print local variables, which here are patient data.
    return typer.Typer(
        cls=Group, help=help_text, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
    )


def _parent(path: str) -> str:
    return path.rpartition(" ")[0]


def _name(path: str) -> str:
    return path.rpartition(" ")[2]


def _function(path: str, owners: Mapping[str, Commands]) -> Callable[..., None]:
    (_, project), *others = owners.items()
    if others:
        raise MedOmniError(
            f"Both {' and '.join(owners)} define `medomni {path}`. "
            "`medomni plugins` names their packages: uninstall one."
        )
    return project.functions.get(path) or project.factories[path]()


def build_app() -> typer.Typer:
    """The tree of commands."""
    projects: dict[str, Commands] = plugins.load_all("commands")
    helps = {"": _ABOUT} | {path: text for one in projects.values() for path, text in one.groups.items()}
    sections: dict[str, dict[str, list[str]]] = {}
    owners: dict[str, dict[str, Commands]] = {}
    for owner, project in projects.items():
        for path in (*project.functions, *project.factories):
            owners.setdefault(path, {})[owner] = project
        for heading, paths in project.sections.items():
            for path in paths:
                sections.setdefault(_parent(path), {}).setdefault(heading, []).append(_name(path))
    groups: dict[str, typer.Typer] = {}

    def group(path: str) -> typer.Typer:
        if path not in groups:
            own = {_name(one): partial(_command, one, owners[one]) for one in owners if _parent(one) == path}
            groups[path] = _group(helps.get(path), sections.get(path, {}), own)
            if path:
                group(_parent(path)).add_typer(groups[path], name=_name(path))
        return groups[path]

    group("").callback()(_root)
    for path in owners:
        group(_parent(path))
    return groups[""]


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    with as_command():
        build_app()(arguments, prog_name="medomni")
