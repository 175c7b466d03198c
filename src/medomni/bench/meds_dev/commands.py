"""The command that lists model recipes."""

from medomni.core.cli.output import print_table
from medomni.core.cli.registry import AsJson, Commands, RegistryOption

commands = Commands({"bench recipe": "Run model recipes in MEDS-DEV's format."})


@commands.add("bench recipe list")
def list_recipes(
    registry: RegistryOption = None,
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
