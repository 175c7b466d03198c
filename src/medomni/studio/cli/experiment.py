"""The command that runs an experiment. It ends in a report, so it lives above Bench."""

from pathlib import Path
from typing import Annotated

import typer

from medomni.core.cli.output import print_json, say
from medomni.core.cli.registry import (
    AcceptConditions,
    AsJson,
    Commands,
    DryRun,
    LimitOption,
    SchedulerOption,
)

commands = Commands()


@commands.add("bench experiment")
def bench_experiment(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="The experiment's YAML file.")],
    dry_run: DryRun = False,
    limit: LimitOption = None,
    max_cost: Annotated[float | None, typer.Option(help="US dollars, in place of the file's.")] = None,
    accept_conditions: AcceptConditions = False,
    out: Annotated[Path | None, typer.Option(help="The report's folder.")] = None,
    scheduler: SchedulerOption = None,
    as_json: AsJson = False,
) -> None:
    """Price, run, compare and report all that one file names. The same command again resumes."""
    from medomni.bench.runs.plan import options_among
    from medomni.core.workspace import Workspace
    from medomni.studio.experiment import run_experiment

    options = options_among(context.params)
    result = run_experiment(Workspace.open(), file, options, dry_run=dry_run, out=out)
    if as_json:
        print_json(result)
    else:
        say(result.text())
    result.require_complete()
    if result.report and not as_json:
        say(f"The report: {result.report.resolve().as_uri()}")
