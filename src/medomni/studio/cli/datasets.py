"""Studio's commands for starting a dataset package, and for listing what to download."""

from pathlib import Path
from typing import Annotated

import typer

from medomni.core.cli.registry import AsJson, Commands, SetsOption, TasksOption
from medomni.studio.cli.tasks import show

commands = Commands()


@commands.add("studio data new")
def data_new(
    name: Annotated[str, typer.Argument(help="A name for the dataset.")],
    folder: Annotated[
        Path | None, typer.Option("--from", help="Draft the package from this folder's tables.")
    ] = None,
    subject: Annotated[str | None, typer.Option(help="The column that names each row's patient.")] = None,
    offsets: Annotated[
        str | None, typer.Option(metavar="UNIT", help="Times are numbers in this unit, such as minutes.")
    ] = None,
    offset_columns: Annotated[
        list[str] | None, typer.Option("--offset-column", help="An offset that is not named as one; a glob.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a dataset package to fill in."""
    from medomni.core.workspace import Workspace
    from medomni.studio.datasets.draft import NewDataset

    show(NewDataset(folder, subject, offsets, offset_columns or ()).run(Workspace.open(), name), as_json)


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
