"""The command that checks an agent for memorised patients."""

from typing import Annotated

import typer

from medomni.core.cli.output import print_json, say
from medomni.core.cli.registry import (
    AcceptConditions,
    AllowFailedChecks,
    AsJson,
    Commands,
    ConcurrencyOption,
    DryRun,
    LimitOption,
    SchedulerOption,
    SetsOption,
    TasksOption,
)

commands = Commands()


@commands.add("bench twins")
def bench_twins(
    context: typer.Context,
    *,
    agent: Annotated[str, typer.Option(help="An agent config: its file or its name.")],
    set_name: SetsOption = None,
    task: TasksOption = None,
    arms: Annotated[
        list[str] | None, typer.Option("--arm", help="Repeat for several. By default, the set's.")
    ] = None,
    baseline: Annotated[str, typer.Option(help="The built-in model that shows what twins cost.")] = "gbm",
    reps: Annotated[int, typer.Option(help="How often to run each patient and each twin.")] = 1,
    concurrency: ConcurrencyOption = None,
    max_cost: Annotated[
        float | None, typer.Option(help="US dollars for patients and twins together, earlier runs included.")
    ] = None,
    limit: LimitOption = None,
    accept_conditions: AcceptConditions = False,
    allow_failed_checks: AllowFailedChecks = False,
    dry_run: DryRun = False,
    scheduler: SchedulerOption = None,
    as_json: AsJson = False,
) -> None:
    """Check whether an agent has memorised its patients, by running it on perturbed twins of them."""
    from medomni.bench.commands import print_forecasts
    from medomni.bench.runs.plan import options_among
    from medomni.core.selection import select
    from medomni.core.workspace import Workspace
    from medomni.studio.memorisation.check import check_memorisation, forecast_memorisation

    workspace = Workspace.open()
    selection = select(workspace, set_name, task)
    options = options_among(context.params)
    if dry_run:
        print_forecasts(forecast_memorisation(workspace, selection, agent, **options), as_json=as_json)
        return
    report = check_memorisation(workspace, selection, agent, baseline=baseline, **options)
    print_json(report.records) if as_json else say(repr(report))
