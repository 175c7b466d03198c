"""The commands that score, compare and evaluate."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from medomni.core.cli.output import note
from medomni.core.cli.registry import AsJson, Commands, SetOption, TaskOption
from medomni.core.errors import MedOmniError

commands = Commands({"bench results": "Pack, validate and gather results on MEDS labels."})

SideArgument = Annotated[str, typer.Argument(help="<intelligence>[:<arm>]")]
Overwrite = Annotated[bool, typer.Option("--do-overwrite", help="Replace other work that is there.")]


@commands.add("bench score")
def bench_score(
    set_name: SetOption = None,
    task: TaskOption = None,
    agent: Annotated[
        str | None, typer.Option("--agent", "--model", help="Only this one: <intelligence>[:<arm>].")
    ] = None,
    by: Annotated[Literal["sex", "age"] | None, typer.Option(help="Also score these subgroups.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score what has run, with 95% intervals, and keep the records in the workspace."""
    from medomni.bench.scoring.score import score
    from medomni.bench.scoring.tables import print_scores
    from medomni.core.selection import select
    from medomni.core.workspace import Workspace

    workspace = Workspace.open()
    report = score(workspace, select(workspace, set_name, task), intelligence=agent, by=by)
    print_scores(report, as_json=as_json)
    if report.refusals:
        raise MedOmniError("\n".join(report.refusals))


@commands.add("bench compare")
def bench_compare(
    a: SideArgument,
    b: SideArgument,
    set_name: SetOption = None,
    task: TaskOption = None,
    as_json: AsJson = False,
) -> None:
    """Say whether A does better than B on the same patients."""
    from medomni.bench.scoring.compare import compare
    from medomni.bench.scoring.tables import print_comparison
    from medomni.core.selection import select
    from medomni.core.workspace import Workspace

    workspace = Workspace.open()
    print_comparison(compare(workspace, select(workspace, set_name, task), a, b), as_json=as_json)


@commands.add("bench evaluate")
def bench_evaluate(
    *,
    output_dir: Annotated[Path, typer.Option(help="Where results.json is written.")],
    predictions_dir: Annotated[Path | None, typer.Option(help="Every parquet file beneath it.")] = None,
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
    from medomni.bench.scoring.tables import print_evaluation

    evaluation = evaluate(
        output_dir,
        predictions_dir=predictions_dir,
        predictions_path=predictions_path,
        labels_dir=labels_dir,
        dataset_dir=dataset_dir,
        split=split,
        do_overwrite=do_overwrite,
    )
    print_evaluation(evaluation, as_json=as_json)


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
    print(f"Wrote {result_fp}")
    if not packed.result.provenance:
        note("It names no ETL or task hash, so it cannot be ranked. To add them, evaluate with labels_dir=.")


@commands.add("bench results validate")
def results_validate(result_fp: Annotated[Path, typer.Argument(help="A packed result.")]) -> None:
    """Check that a packed result is small, well formed and possible."""
    from medomni.bench.scoring.results import validate_result

    validate_result(result_fp)
    print(f"{result_fp} is valid.")


@commands.add("bench results aggregate")
def results_aggregate(
    places: Annotated[
        list[Path], typer.Argument(help="Packed results or published bundles, or folders of them.")
    ],
    out: Annotated[Path | None, typer.Option(help="Also write a static leaderboard to this folder.")] = None,
    as_json: AsJson = False,
) -> None:
    """Gather the results of many sites, MEDS-DEV's included, into one leaderboard."""
    from medomni.bench.scoring.leaderboard import Leaderboard
    from medomni.bench.scoring.results import aggregate_results
    from medomni.bench.scoring.tables import print_leaderboard

    aggregate = aggregate_results(places)
    leaderboard = Leaderboard(aggregate)
    print_leaderboard(leaderboard, as_json=as_json)
    if out and (aggregate.rows or aggregate.bundles):
        from medomni.bench.scoring.leaderboard_page import write_page

        note(f"Wrote {write_page(leaderboard, out)}")
    if aggregate.problems:
        raise MedOmniError("\n".join(["These files are left out:", *aggregate.problems]))
