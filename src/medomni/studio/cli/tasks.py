"""Studio's commands for data, tasks and previews."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from medomni.core.cli.output import note, print_json, print_table
from medomni.core.cli.registry import AsJson, Commands, SchedulerOption, SetOption
from medomni.core.errors import MedOmniError

if TYPE_CHECKING:
    from medomni.studio.data import CopyCheck
    from medomni.studio.tools import Findings

commands = Commands(
    {
        "studio": "Make, build and check tasks.",
        "studio data": "Connect, check and load your copies of datasets.",
        "studio task": "Write, build and check tasks.",
    }
)

Dataset = Annotated[str, typer.Argument(help="A dataset package, or your own name for a MEDS folder.")]
Task = Annotated[str | None, typer.Argument(help="One task: <template>@<cohort>.")]
TaskFlag = Annotated[str | None, typer.Option("--task", hidden=True)]  # As `bench run` spells it.


def show(findings: "Findings", as_json: bool) -> None:
    if as_json:
        print_json({**findings.tables, "notes": findings.notes})
        return
    for rows in filter(None, findings.tables.values()):
        print_table(rows)
        print()
    for line in findings.notes:
        print(line)


def _show_copy(checked: "CopyCheck", as_json: bool) -> None:
    if as_json:
        print_json(asdict(checked))
        return
    print_table([{"table": name, "state": state} for name, state in checked.tables.items()])
    if checked.rows:
        print("", *checked.rows, sep="\n")
    routes = checked.policy.routes
    print(f"\n{checked.dataset} at {checked.path}: edition {checked.edition}, {checked.subjects:,} subjects.")
    said = {"allow": "allowed", "deny": "denied", "conditional": "allowed on conditions"}
    print(f"Local models: {said[routes.local]}. Cloud models: {said[routes.cloud]}.")


@commands.add("studio data connect")
def data_connect(
    dataset: Dataset,
    path: Annotated[Path, typer.Option(help="The folder of your copy, as downloaded.")],
    as_json: AsJson = False,
) -> None:
    """Check a copy of a dataset and record where it is. The copy is never changed."""
    from medomni.core.workspace import Workspace
    from medomni.studio.data import connect

    _show_copy(connect(Workspace.open(), dataset, path), as_json)


@commands.add("studio data check")
def data_check(dataset: Dataset, as_json: AsJson = False) -> None:
    """Check a dataset's package, and your copy's tables, columns, rows and edition."""
    from medomni.core.workspace import Workspace
    from medomni.studio.data import check_copy

    _show_copy(check_copy(Workspace.open(), dataset, every_row=True), as_json)


@commands.add("studio data load")
def data_load(
    dataset: Dataset,
    out: Annotated[Path | None, typer.Option(help="Also write the MEDS dataset here.")] = None,
    scheduler: SchedulerOption = None,
    as_json: AsJson = False,
) -> None:
    """Turn your copy into the event table. A build does this itself when it is needed."""
    from medomni.core import cluster
    from medomni.core.contracts.event_table import report_lines
    from medomni.core.workspace import Workspace
    from medomni.studio.data import load_dataset

    with cluster.on(scheduler):
        table = load_dataset(Workspace.open(), dataset, out=out)
    report = table.report
    if as_json:
        print_json({"path": table.root, **(report.model_dump() if report else {})})
        return
    if report:
        print_table(
            [{"table": t.table, "rows": t.rows, "events": t.events} for t in report.tables if t.files]
        )
        print(*report_lines(report), sep="\n")
    print(f"The event table is at {table.root}")


@commands.add("studio task build")
def task_build(
    task: Task = None,
    set_name: SetOption = None,
    arms: Annotated[list[str] | None, typer.Option("--arm", help="By default the set's arms.")] = None,
    training: Annotated[bool, typer.Option(help="Write the training set that models need.")] = True,
    scheduler: SchedulerOption = None,
    task_flag: TaskFlag = None,
    as_json: AsJson = False,
) -> None:
    """Build a set, or one task, from your copy."""
    from medomni.core import cluster
    from medomni.core.selection import select
    from medomni.core.workspace import Workspace
    from medomni.studio.build.sets import build

    workspace = Workspace.open()
    selection = select(workspace, set_name, task or task_flag)
    with cluster.on(scheduler):
        result = build(workspace, selection, arms or (), training=training)
    rows = [
        {
            "task": built.name,
            "version": built.content.version,
            "edition": built.manifest.edition,
            "patients": len(built.content.atoms),
            "arms": ", ".join(dict.fromkeys(arm.arm for arm in built.manifest.arms)),
            "content_hash": built.manifest.content_hash[: None if as_json else 12],
        }
        for built in result.built
    ]
    if rows or as_json:
        print_table(rows, as_json=as_json)
    for built in result.built:
        if withheld := built.manifest.files_withheld:
            counts = ", ".join(f"{count} {family}" for family, count in withheld.items())
            note(f"{built.name}: not staged, as absent from their file, unusable or too near T: {counts}.")
        for target in built.content.targets:
            if target.unscorable:
                note(f"{built.name}: {target.name} will not be scored ({target.unscorable}).")
    if result.refused:
        by_reason: dict[str, list[str]] = {}
        for name, reason in result.refused.items():
            by_reason.setdefault(reason, []).append(name)
        raise MedOmniError(
            "\n\n".join(f"Not built: {', '.join(names)}\n{why}" for why, names in by_reason.items())
        )
    note(f"Next: medomni bench run --agent reference {selection.as_arguments}")


@commands.add("studio task check")
def task_check(
    task: Task = None,
    set_name: SetOption = None,
    task_flag: TaskFlag = None,
    release: Annotated[
        bool, typer.Option("--release", help="Check only, without data, that versions follow configs.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check that what was built is whole, current and shows nothing that it should not."""
    from medomni.core.selection import select
    from medomni.core.workspace import Workspace
    from medomni.studio.build.leaks.run import check_releases, check_tasks

    workspace = Workspace.open()
    results = (check_releases if release else check_tasks)(
        workspace, select(workspace, set_name, task or task_flag)
    )
    print_table([asdict(result) for result in results], as_json=as_json)
    if failed := sum(result.result == "FAIL" for result in results):
        raise MedOmniError(f"{failed} of {len(results)} checks failed.")


@commands.add("studio task release")
def task_release(task: Task = None, set_name: SetOption = None) -> None:
    """Record the config of each task's present version, for `task check --release`."""
    from medomni.core.selection import select
    from medomni.core.workspace import Workspace
    from medomni.studio.build.cohorts.releases import release

    workspace = Workspace.open()
    for name in select(workspace, set_name, task).tasks:
        release(workspace, name)
        print(f"Recorded {name}")


@commands.add("studio task list")
def task_list(as_json: AsJson = False) -> None:
    """List the tasks that can be built."""
    from medomni.core.workspace import Workspace
    from medomni.studio.build.cohorts.definition import list_tasks

    rows = [
        {
            "task": task.name,
            "version": task.cohort.version,
            "review": task.template.review,
            "targets": ", ".join(target.name for target in task.template.targets),
        }
        for task in list_tasks(Workspace.open())
    ]
    print_table(rows, as_json=as_json)


@commands.add("studio task new")
def task_new(
    name: Annotated[str, typer.Argument(help="The template's name, such as vitaldb_my-task.")],
    dataset: Annotated[str, typer.Option(help="A dataset package, or a connected MEDS folder.")],
    from_aces: Annotated[
        str | None, typer.Option(help="An ACES file or MEDS-DEV task for anchors and labels.")
    ] = None,
    predicates: Annotated[Path | None, typer.Option(help="The dataset's ACES predicates.")] = None,
) -> None:
    """Write a template and an n20 cohort in your workspace."""
    from medomni.core.workspace import Workspace
    from medomni.studio.proposals.task import new_task

    folder = new_task(Workspace.open(), name, dataset, from_aces=from_aces, predicates=predicates)
    print(f"Wrote {folder}. Read and edit its files, then run: medomni studio preview {name}@n20")


@commands.add("studio preview")
def preview(
    task: Annotated[str, typer.Argument(help="<template>@<cohort>")],
    difference: Annotated[
        float | None, typer.Option(help="A difference in score that you want to detect.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the patients left after each step and in each class, and how precise a score will be."""
    from medomni.core.workspace import Workspace
    from medomni.studio.build.preview import CohortPreview

    show(CohortPreview(difference).run(Workspace.open(), task), as_json)


@commands.add("studio dummy")
def dummy(
    dataset: Annotated[str, typer.Argument(help="A dataset package.")],
    out: Annotated[
        Path | None, typer.Option(help="A new or empty folder; by default in the workspace.")
    ] = None,
    subjects: Annotated[int | None, typer.Option(min=1)] = None,
    seed: int = 0,
) -> None:
    """Write dummy data in a dataset's raw layout, with a signal that can be learned."""
    from medomni.core.workspace import Workspace
    from medomni.studio.preview.dummy import DummyData

    show(DummyData(subjects, seed).run(Workspace.open(), dataset, out and out.expanduser()), as_json=False)


@commands.add("demo")
def demo() -> None:
    """Build, run and score tasks on generated data. It needs no key and no download."""
    from medomni.core.workspace import Workspace
    from medomni.studio.demo import run_demo

    result = run_demo(Workspace.open())
    print()
    print(result.scores.text())
    for comparison in result.comparisons:
        print()
        print(comparison.text())
    if result.no_sandbox:
        print(f"\nNo agent was run. {result.no_sandbox}")
    print(
        f"""
These patients are generated, so the scores say nothing of medicine. Next:

  The report:  {result.report.as_uri()}
  Each case:   medomni studio view
  Your agent:  medomni bench agent new my-agent
               medomni bench run --agent my-agent --set medomni-bench/demo
  Real data:   medomni studio data connect mimic-iv --path DIR
               medomni studio data connect vitaldb --path DIR
               medomni studio task build --set medomni-bench/open-records"""
    )
