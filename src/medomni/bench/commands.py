"""Commands that run agents, models and other predictors, and compare them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from medomni.core.cli.output import note, print_json, print_table, say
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
from medomni.core.errors import MedOmniError
from medomni.core.text import printable

if TYPE_CHECKING:
    from medomni.bench.run import Forecast
    from medomni.bench.runs.summary import RunSummary

commands = Commands(
    {"bench": "Run agents and models on built tasks, and score them.", "bench agent": "Agent configs."}
)

SideArgument = Annotated[str, typer.Argument(help="<intelligence>[:<arm>], or what --predictor takes.")]


@commands.add("bench agent new")
def agent_new(
    name: str,
    out: Annotated[Path | None, typer.Option(help="The file to write; by default, in the workspace.")] = None,
) -> None:
    """Write an agent config to fill in."""
    from medomni.bench.agents.config import new_agent
    from medomni.core.workspace import Workspace

    path = new_agent(Workspace.open(), name, out)
    say(f"Wrote {path}\nFill it in, then run `medomni bench run --agent {out or name} --set SET --dry-run`.")


@commands.add("bench run")
def bench_run(
    context: typer.Context,
    agent: Annotated[
        list[str] | None, typer.Option(help="An agent config: its file or its name. Repeat for several.")
    ] = None,
    model: Annotated[list[str] | None, typer.Option(help="A model's name. Repeat for several.")] = None,
    predictor: Annotated[
        list[str] | None,
        typer.Option(
            help="A clinical score, an attribute, a code, or a file of predictions. Repeat for several."
        ),
    ] = None,
    set_name: SetsOption = None,
    task: TasksOption = None,
    trained_on: Annotated[
        str | None, typer.Option(help="Train the models on the same task of this dataset, or on this task.")
    ] = None,
    leave_out: Annotated[
        str | None, typer.Option(help="Predict each value of this attribute, such as site, from the others.")
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(help="Show scores and calibration by this attribute. Repeat for several."),
    ] = None,
    arms: Annotated[
        list[str] | None,
        typer.Option(
            "--arm",
            help="Repeat for several. By default, the set's for an agent, and tables only for a model.",
        ),
    ] = None,
    reps: Annotated[int, typer.Option(help="How often to run each atom.")] = 1,
    concurrency: ConcurrencyOption = None,
    max_cost: Annotated[
        float | None, typer.Option(help="US dollars for each agent on these tasks, earlier runs included.")
    ] = None,
    limit: LimitOption = None,
    accept_conditions: AcceptConditions = False,
    allow_failed_checks: AllowFailedChecks = False,
    no_sandbox: Annotated[
        bool, typer.Option("--no-sandbox", help="Let an outside model recipe run unconfined. Scores say so.")
    ] = False,
    allow_later_values: Annotated[
        bool,
        typer.Option("--allow-later-values", help="Let a predictor use values from after T. Scores say so."),
    ] = False,
    allow_same_persons: Annotated[
        bool,
        typer.Option("--allow-same-persons", help="With --trained-on, allow shared persons. Scores say so."),
    ] = False,
    allow_missing_codes: Annotated[
        bool,
        typer.Option("--allow-missing-codes", help="With --trained-on, allow data that lacks most features."),
    ] = False,
    dry_run: DryRun = False,
    scheduler: SchedulerOption = None,
    as_json: AsJson = False,
) -> None:
    """Run agents and models on built tasks. The same command again resumes."""
    from medomni.bench.run import forecast, run_all
    from medomni.bench.runs.plan import make_plans, options_among
    from medomni.core.selection import select
    from medomni.core.workspace import Workspace

    workspace = Workspace.open()
    selection = select(workspace, set_name, task)
    options = options_among(context.params)
    if dry_run:
        plans = make_plans(workspace, selection, agent or (), model or (), predictor or (), options)
        print_forecasts([forecast(plan) for plan in plans], as_json=as_json)
        return
    summaries = run_all(workspace, selection, agent or (), model or (), predictor or (), options)
    if as_json:
        print_json(summaries if len(summaries) > 1 else summaries[0])
    _conclude(summaries)
    if not as_json:
        if rows := tuple(row for summary in summaries if summary.by_site for row in summary.by_site.rows):
            from medomni.bench.outside.by_site import SiteTable

            say(f"{SiteTable(rows).text()}\n")
        step = f"medomni bench score {selection.as_arguments}"
        for summary in summaries:
            say(f"Records are in {summary.folder}")
            if summary.failed == summary.planned:
                step = (
                    "mend the cause, since every atom failed. A changed config or program starts a new run."
                )
        say(f"Next: {step}")


@commands.add("bench compare")
def bench_compare(
    a: SideArgument,
    b: SideArgument,
    set_name: SetsOption = None,
    task: TasksOption = None,
    by: Annotated[
        list[str] | None,
        typer.Option(help="Also compare within each value of this attribute. Repeat for several."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say whether A does better than B on the same patients. Each set gets a verdict of its own."""
    from medomni.bench.run import as_sides
    from medomni.bench.scoring.compare import compare
    from medomni.core.selection import select
    from medomni.core.workspace import Workspace

    workspace = Workspace.open()
    parts = select(workspace, set_name, task).parts
    comparisons = [compare(workspace, part, *as_sides(workspace, part, a, b), by=by) for part in parts]
    if as_json:
        print_json(comparisons if len(comparisons) > 1 else comparisons[0])
    else:
        say("\n\n".join(one.text() for one in comparisons))


def print_forecasts(forecasts: "Sequence[Forecast]", *, as_json: bool) -> None:
    if as_json:
        print_json(forecasts if len(forecasts) > 1 else forecasts[0])
    for one in () if as_json else forecasts:
        _print_forecast(one, named=len(forecasts) > 1)


def _print_forecast(forecast: "Forecast", *, named: bool) -> None:
    if named:
        say(f"{forecast.intelligence}:")
    print_table(forecast.rows)
    for label, reason in forecast.refused.items():
        say(f"Skipped {label}: {reason}")
    if forecast.destination:
        say(f"Evidence would go to {forecast.destination} (route {forecast.route}).")
    for condition in forecast.conditions:
        say(f"Condition, for --accept-conditions: {condition}")
    cost = "unknown" if forecast.cost is None else f"${forecast.cost:.4f}"
    say(f"{forecast.atoms_left:,} atoms to run. Estimated cost: {cost} ({forecast.basis}).")


def _conclude(summaries: "Sequence[RunSummary]") -> None:
    """Say what went wrong, and fail unless every run is complete."""
    problems = []
    for summary in summaries:
        who = f"{summary.intelligence.name}: " if len(summaries) > 1 else ""
        for label, reason in summary.refused.items():
            note(f"{who}Skipped {label}: {reason}")
        for error, count in summary.errors.items():
            note(f"{who}{count:,} x {printable(error)}")
        if why := summary.why_unfinished:
            left = summary.planned - summary.finished
            step = f"\nAtoms left: {left:,}. The same command resumes, and repeats none that finished."
            problems.append(who + printable(why) + step * bool(left))
    if problems:
        raise MedOmniError("\n".join(problems))


@commands.add("bench mock-model")
def mock_model(
    script: Annotated[Path | None, typer.Option(help="YAML with the reply for each turn.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1; 0 picks a free one.")] = 8111,
) -> None:
    """Serve a scripted model, to try agents and tasks at no cost."""
    from medomni.bench.mock_model import serve_script

    serve_script(script, port, lambda url: say(f"Serving {url} as any model. Ctrl-C stops it."))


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
            say(f"{'yes' if finding.works else 'no':4}{finding.part:12}{printable(finding.detail)}")
        if report.can_run_agents:
            say("\nAgents can run here: try `medomni demo`. Apptainer, Docker and Harbor are optional.")
    if not report.can_run_agents:
        raise MedOmniError("No sandbox works, so only trained models and the scaffold `prompt` can run.")
