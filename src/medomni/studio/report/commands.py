"""The commands that show and share results."""

from pathlib import Path
from typing import Annotated

import typer

from medomni.core.cli.registry import Commands, SetOption, TaskOption
from medomni.core.errors import UsageError

commands = Commands()


@commands.add("studio report")
def studio_report(
    set_name: SetOption = None,
    task: TaskOption = None,
    out: Annotated[Path | None, typer.Option(help="A folder; by default, one in the workspace.")] = None,
    publish: Annotated[bool, typer.Option("--publish", help="Write only what may be shared.")] = False,
    min_count: Annotated[
        int | None, typer.Option(help="With --publish: withhold smaller counts. 10 by default.")
    ] = None,
    accept_conditions: Annotated[
        bool, typer.Option("--accept-conditions", help="With --publish: you meet the policy's conditions.")
    ] = False,
) -> None:
    """Write one HTML file, with its figures as SVG, of a set, a task or all that has run."""
    from medomni.core.selection import select
    from medomni.core.workspace import Workspace

    if not publish and (min_count is not None or accept_conditions):
        raise UsageError("--min-count and --accept-conditions apply to a published bundle. Add --publish.")
    workspace = Workspace.open()
    selection = None if set_name is None and task is None else select(workspace, set_name, task)
    if publish:
        from medomni.studio.report.disclosure import MIN_COUNT
        from medomni.studio.report.publish import publish as write_bundle

        fewest = MIN_COUNT if min_count is None else min_count
        page = write_bundle(workspace, selection, out, min_count=fewest, accept_conditions=accept_conditions)
    else:
        from medomni.studio.report.write import write_report

        page = write_report(workspace, selection, out)
    print(f"Wrote {page}")


@commands.add("studio view")
def studio_view(
    port: Annotated[int, typer.Option(min=0, max=65535, help="By default, any free one.")] = 0,
) -> None:
    """Browse scores, patients and transcripts, on this machine only."""
    from medomni.core.workspace import Workspace
    from medomni.studio.report.viewer.server import serve

    serve(Workspace.open(), port, lambda url: print(f"Open {url}\nStop with Ctrl-C.", flush=True))
