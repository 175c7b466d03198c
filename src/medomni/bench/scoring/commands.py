"""The commands that score and evaluate."""

from pathlib import Path
from typing import Annotated

import typer

from medomni.core.cli.output import note, print_json, say
from medomni.core.cli.registry import AsJson, Commands, SetsOption, TasksOption
from medomni.core.errors import MedOmniError

commands = Commands({"bench results": "Pack, validate and gather results on MEDS labels."})

Overwrite = Annotated[bool, typer.Option("--do-overwrite", help="Replace other work that is there.")]


@commands.add("bench score")
def bench_score(
    set_name: SetsOption = None,
    task: TasksOption = None,
    agent: Annotated[
        list[str] | None,
        typer.Option("--agent", "--model", help="Only this one: <intelligence>[:<arm>]. Repeat for several."),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(help="Also score the subgroups of sex, age or another attribute. Repeat for several."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score what has run, with 95% intervals, and keep the records in the workspace."""
    from medomni.bench.scoring.score import score
    from medomni.core.selection import select
    from medomni.core.workspace import Workspace

    workspace = Workspace.open()
    report = score(workspace, select(workspace, set_name, task), intelligence=agent, by=by)
    if as_json:
        print_json(report)
    else:
        say(report.text())
    for remark in report.notes:
        note(remark)
    if report.refusals:
        raise MedOmniError("\n".join(report.refusals))


@commands.add("bench evaluate")
def bench_evaluate(
    *,
    output_dir: Annotated[Path, typer.Option(help="Where results.json is written.")],
    predictions_dir: Annotated[
        Path | None, typer.Option(help="Every parquet or CSV file beneath it.")
    ] = None,
    predictions_path: Annotated[str | None, typer.Option(help="A file or a glob pattern.")] = None,
    labels_dir: Annotated[Path | None, typer.Option(help="Check coverage and truth against these.")] = None,
    dataset_dir: Annotated[
        Path | None, typer.Option(help="Take the labels' splits from this dataset.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="The split that must be covered.")] = None,
    do_overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Score MEDS prediction files, with 95% intervals."""
    from medomni.bench.scoring.evaluation import evaluate
    from medomni.bench.scoring.tables import evaluation_text

    evaluation = evaluate(
        output_dir,
        predictions_dir=predictions_dir,
        predictions_path=predictions_path,
        labels_dir=labels_dir,
        dataset_dir=dataset_dir,
        split=split,
        do_overwrite=do_overwrite,
    )
    if as_json:
        print_json(evaluation)
    else:
        say(evaluation_text(evaluation))


@commands.add("bench results pack")
def results_pack(
    *,
    dataset: Annotated[str, typer.Option()],
    task: Annotated[str, typer.Option()],
    model: Annotated[str, typer.Option()],
    evaluation_fp: Annotated[Path, typer.Option(help="A results.json.")],
    result_fp: Annotated[Path, typer.Option(help="The file to write.")],
    do_overwrite: Overwrite = False,
) -> None:
    """Pack an evaluation for sharing, with the ETL and the hashes of its task and predicates."""
    from medomni.bench.scoring.results import pack_result

    packed = pack_result(dataset, task, model, evaluation_fp, result_fp, do_overwrite=do_overwrite)
    say(f"Wrote {result_fp}")
    if not packed.result.provenance:
        note("It names no ETL or task hash, so it cannot be ranked. To add them, evaluate with labels_dir=.")


@commands.add("bench results validate")
def results_validate(result_fp: Annotated[Path, typer.Argument(help="A packed result.")]) -> None:
    """Check that a packed result is small, well formed and possible."""
    from medomni.bench.scoring.results import validate_result

    validate_result(result_fp)
    say(f"{result_fp} is valid.")
