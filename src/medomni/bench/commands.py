"""Commands that run agents and models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from medomni.core.cli.output import note, print_json, print_table
from medomni.core.cli.registry import AsJson, Commands, SchedulerOption, SetOption, TaskOption
from medomni.core.errors import MedOmniError
from medomni.core.text import printable

if TYPE_CHECKING:
    from medomni.bench.run import Forecast
    from medomni.bench.runs.orchestrator import RunSummary

commands = Commands(
    {"bench": "Run agents and models on built tasks, and score them.", "bench agent": "Agent configs."}
)


@commands.add("bench agent new")
def agent_new(
    name: str,
    out: Annotated[Path | None, typer.Option(help="The file to write; by default, in the workspace.")] = None,
) -> None:
    """Write an agent config to fill in."""
    from medomni.bench.agents.config import new_agent
    from medomni.core.workspace import Workspace

    path = new_agent(Workspace.open(), name, out)
    print(
        f"Wrote {path}\nFill it in, then run `medomni bench run --agent {out or name} --set SET --dry-run`."
    )


@commands.add("bench run")
def bench_run(
    agent: Annotated[str | None, typer.Option(help="An agent config: its file or its name.")] = None,
    model: Annotated[str | None, typer.Option(help="A trained model's name.")] = None,
    set_name: SetOption = None,
    task: TaskOption = None,
    arm: Annotated[
        list[str] | None, typer.Option(help="Repeat for several. By default, all of the set's.")
    ] = None,
    reps: Annotated[int, typer.Option(help="How often to run each atom.")] = 1,
    concurrency: Annotated[int | None, typer.Option(help="Atoms at once; 8 by default.")] = None,
    max_cost: Annotated[
        float | None, typer.Option(help="US dollars for these tasks, earlier runs on them included.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(help="Run only the first N atoms of each task and arm.")
    ] = None,
    accept_conditions: Annotated[
        bool, typer.Option("--accept-conditions", help="State that you meet the route's conditions.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show atoms, conditions and cost; run nothing.")
    ] = False,
    scheduler: SchedulerOption = None,
    as_json: AsJson = False,
) -> None:
    """Run an agent or a model on built tasks. The same command again resumes."""
    from medomni.bench import run
    from medomni.core.selection import select
    from medomni.core.workspace import Workspace

    workspace = Workspace.open()
    selection = select(workspace, set_name, task)
    if dry_run:
        forecast = run.dry_run(
            workspace, selection, agent=agent, model=model, arms=arm or (), reps=reps, limit=limit
        )
        print_json(forecast) if as_json else _print_forecast(forecast)
        return
    summary = run.run(
        workspace,
        selection,
        agent=agent,
        model=model,
        arms=arm or (),
        reps=reps,
        concurrency=concurrency,
        max_cost=max_cost,
        limit=limit,
        accept_conditions=accept_conditions,
        scheduler=scheduler,
    )
    if as_json:
        print_json(summary)
    _conclude(summary)
    if not as_json:
        step = f"medomni bench score {selection.as_arguments}"
        if summary.failed == summary.planned:
            step = "mend the cause, since every atom failed. A changed config or program starts a new run."
        print(f"Records are in {summary.folder}\nNext: {step}")


def _print_forecast(forecast: "Forecast") -> None:
    print_table(forecast.rows)
    for label, reason in forecast.refused.items():
        print(f"Skipped {label}: {reason}")
    if forecast.destination:
        print(f"Evidence would go to {forecast.destination} (route {forecast.route}).")
    for condition in forecast.conditions:
        print(f"Condition, for --accept-conditions: {condition}")
    cost = "unknown" if forecast.cost is None else f"${forecast.cost:.4f}"
    print(f"{forecast.atoms_left:,} atoms to run. Estimated cost: {cost} ({forecast.basis}).")


def _conclude(summary: "RunSummary") -> None:
    for label, reason in summary.refused.items():
        note(f"Skipped {label}: {reason}")
    for error, count in summary.errors.items():
        note(f"{count:,} x {printable(error)}")
    if not summary.planned:
        raise MedOmniError("Nothing could be run.")
    if not summary.complete:
        left = summary.planned - summary.finished
        raise MedOmniError(
            f"{printable(summary.stopped or 'Some attempts failed through no fault of the agent.')}\n"
            f"Atoms left: {left:,}. The same command resumes, and repeats none that finished."
        )


@commands.add("bench mock-model")
def mock_model(
    script: Annotated[Path | None, typer.Option(help="YAML with the reply for each turn.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1; 0 picks a free one.")] = 8111,
) -> None:
    """Serve a scripted model, to try agents and tasks at no cost."""
    from medomni.bench.mock_model import serve_script

    serve_script(script, port)


@commands.add("doctor")
def doctor(as_json: AsJson = False) -> None:
    """Tell what works on this machine, and how to mend the rest."""
    from medomni.bench.doctor import examine
    from medomni.core.workspace import Workspace

    report = examine(Workspace.open())
    if as_json:
        print_json(report.findings)
    else:
        for finding in report.findings:
            print(f"{'yes' if finding.works else 'no':4}{finding.part:12}{printable(finding.detail)}")
        if report.can_run_agents:
            print("\nAgents can run here: try `medomni demo`. Apptainer, Docker and Harbor are optional.")
    if not report.can_run_agents:
        raise MedOmniError("No sandbox works, so only trained models and the scaffold `prompt` can run.")
