"""`medomni studio labels`."""

from pathlib import Path
from typing import Annotated

import typer

from medomni.core.cli.output import print_table
from medomni.core.cli.registry import AsJson, Commands, SchedulerOption
from medomni.studio.build.aces import script

commands = Commands({"studio labels": "Extract MEDS labels with ACES task files."})
Registry = Annotated[Path | None, typer.Option(help="A MEDS-DEV checkout to take tasks and predicates from.")]


@commands.add("studio labels list")
def list_tasks(registry: Registry = None, as_json: AsJson = False) -> None:
    """List the ACES tasks, with the datasets that each supports."""
    from medomni.core.workspace import Workspace
    from medomni.studio.build.aces import catalogue

    rows = [
        {"task": name, "supported_datasets": ", ".join(catalogue.supported_datasets(path))}
        for name, path in catalogue.list_tasks(Workspace.open(), registry).items()
    ]
    print_table(rows, as_json=as_json)


@commands.add("studio labels extract")
def extract(
    task: Annotated[str, typer.Option(help="A name or an ACES file; several with commas between; or all.")],
    dataset_dir: Annotated[Path, typer.Option(help="A MEDS dataset.")],
    output_dir: Annotated[Path, typer.Option(help="With several tasks, each gets a folder here.")],
    dataset: Annotated[str | None, typer.Option(help="The dataset whose predicates to use.")] = None,
    dataset_predicates_path: Annotated[
        Path | None, typer.Option(help="Use these predicates instead.")
    ] = None,
    registry: Registry = None,
    do_overwrite: Annotated[bool, typer.Option("--do-overwrite", help="Redo finished work.")] = False,
    scheduler: SchedulerOption = None,
    as_json: AsJson = False,
) -> None:
    """Extract an ACES task's labels from a MEDS dataset, as `meds-dev-task` does."""
    script.extract(**locals())
