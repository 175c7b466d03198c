"""The commands for model recipes. `meds-dev-model` calls the same function with key=value arguments."""

from pathlib import Path
from typing import Annotated

import typer

from medomni.bench.meds_dev import scripts
from medomni.core.cli.output import print_table
from medomni.core.cli.registry import AsJson, Commands

commands = Commands({"bench recipe": "Run model recipes in MEDS-DEV's format."})

commands.add("bench recipe run")(scripts.run_recipe)


@commands.add("bench recipe list")
def list_recipes(
    registry: Annotated[Path | None, typer.Option(help="A MEDS-DEV checkout.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the models, with their stages."""
    from medomni.bench.meds_dev.run import offered_commands
    from medomni.core.recipes.folders import list_models
    from medomni.core.workspace import Workspace

    rows = [
        {
            "model": model.name,
            "stages": ", ".join(map(" ".join, offered_commands(model))),
            "folder": model.folder,
        }
        for model in list_models(Workspace.open(), registry)
    ]
    print_table(rows, as_json=as_json)
