"""Studio's commands for starting a dataset package, and for listing what to download."""

from pathlib import Path
from typing import Annotated

import typer

from medomni.core.cli.registry import AsJson, Commands, SetsOption, TasksOption
from medomni.studio.cli.findings import show

commands = Commands()


@commands.add("studio download-list")
def download_list(
    dataset: Annotated[str, typer.Argument(help="A dataset package.")],
    set_name: SetsOption = None,
    task: TasksOption = None,
    url: Annotated[
        str | None, typer.Option(help="The address that the publisher gave you, or a mirror's.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Where to write the lists; by default the workspace.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the files that a dataset's tasks need and your copy lacks, for wget or aria2."""
    from medomni.core.workspace import Workspace
    from medomni.studio.datasets.download_list import DownloadList

    tool = DownloadList(set_name or (), task or (), url)
    show(tool.run(Workspace.open(), dataset, out and out.expanduser()), as_json)
