"""The commands of Studio's tools."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from medomni.core import plugins
from medomni.core.cli.output import print_table
from medomni.core.cli.registry import AsJson, Commands
from medomni.core.errors import MedOmniError
from medomni.studio.cli.findings import command_of, run_tool

_SECTIONS = {
    "Every day": "data task preview report view",
    "Look into a dataset": "survey concepts dummy download-list",
    "Look into builds and runs": "census build-sheet progress tables bench-health",
    "MEDS-DEV": "labels meds",
    "Propose and review tasks": "intake catalogue relevance review-form proposal audit verdict",
    "Encoders": "encoder-status encoder-demo testdata family-samples",
    "Any tool": "tools tool check diagrams",
}
# A tool's command has the tool's name, but for these.
_OTHER_NAMES = {"data-new": "data new", "task-new": "task new", "task-catalogue": "catalogue"}

commands = Commands(
    sections={heading: [f"studio {name}" for name in names.split()] for heading, names in _SECTIONS.items()}
)
commands.factories = {
    f"studio {_OTHER_NAMES.get(name, name)}": partial(command_of, name) for name in plugins.our_names("tools")
}

Out = Annotated[Path | None, typer.Option(help="A folder for what the tool writes.")]
ToolName = Annotated[str, typer.Argument(help="A name from `medomni studio tools`.")]
Options = Annotated[list[str] | None, typer.Option("--option", metavar="NAME=VALUE", help="The tool's own.")]


@commands.add("studio tools")
def tools(as_json: AsJson = False) -> None:
    """List the tools of MedOmni and of installed plug-ins."""
    from medomni.studio.tools import option_names

    rows = [
        {
            "tool": name,
            "kind": getattr(tool, "kind", None),
            "options": ", ".join(option_names(tool)),
            "summary": (tool.__doc__ or "").strip().partition("\n")[0],
        }
        for name, tool in plugins.load_all("tools").items()
    ]
    print_table(rows, as_json=as_json)


@commands.add("studio tool")
def tool(
    name: ToolName,
    subject: Annotated[str, typer.Argument(help="The dataset, task, set, run or file to work on.")] = "",
    options: Options = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Run any registered tool, a plug-in's too."""
    from medomni.studio.tools import make_tool

    run_tool(make_tool(name, options or ()), subject, out, as_json)


@commands.add("studio check")
def check(
    name: ToolName,
    subject: Annotated[
        str | None, typer.Argument(help="Try it on this, in your workspace; by default on generated data.")
    ] = None,
    options: Options = None,
    as_json: AsJson = False,
) -> None:
    """Run a tool, and check that it follows the interface and writes only to the workspace or --out."""
    from medomni.core.workspace import Workspace
    from medomni.studio.audit.tool_check import check_tool

    results = check_tool(Workspace.open(), name, subject, options or ())
    print_table([asdict(result) for result in results], as_json=as_json)
    if failed := [result.check for result in results if result.result == "FAIL"]:
        raise MedOmniError(f"{name} fails: {'; '.join(failed)}.")
