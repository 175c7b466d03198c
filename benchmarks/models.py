"""Trained models: `gbm` beside `meds_tab/tiny` on the same labels, and each of ours on large datasets."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from benchmarks.labels import EVENTS_PER_SUBJECT, TASKS, generate, ours
from benchmarks.measure import Measured, installed, measure, median_of

Result = tuple[Measured, float | None]

PEER = "meds_tab/tiny"
# In another process: a child's peak memory starts from its parent's.
AUROC = """
import sys, polars
from sklearn.metrics import roc_auc_score
rows = polars.read_parquet(sys.argv[1])
truth, predicted = rows["boolean_value"], rows["predicted_boolean_probability"]
print(roc_auc_score(truth, predicted) if truth.n_unique() == 2 else "")
"""
INSTALL = """
import sys
from pathlib import Path
from medomni.core.recipes.environments import environment_for
from medomni.core.recipes.folders import find_model
from medomni.core.workspace import Workspace
workspace = Workspace.open(Path(sys.argv[1]))
environment_for(workspace, find_model(workspace, sys.argv[2]).folder, Path(sys.argv[3]))
"""


def run(model: str, dataset: Path, labels: Path, repeats: int, *keys: str) -> Result:
    """From MEDS files to held-out predictions, as one command; and their AUROC, if it is defined."""
    out = labels.with_name(f"{labels.name}-{model.replace('/', '-')}")
    measured = median_of(
        repeats,
        installed("meds-dev-model"),
        *(f"model={model}", "mode=full", "dataset_type=full", "dataset_name=d", "task_name=t"),
        *(f"dataset_dir={dataset}", f"labels_dir={labels}", f"output_dir={out}", "do_overwrite=True", *keys),
        env={"MEDOMNI_HOME": dataset.parent / "home"},
    )
    command = [sys.executable, "-c", AUROC, out / "d/t/predict/predictions.parquet"]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    return measured, float(printed) if printed else None


def labels_of(task: str, dataset: Path) -> Path:
    folder = dataset.with_name(f"{dataset.name}-{task.split('/')[-2]}")
    ours(task, dataset, folder)
    return folder


def cells(measured: Measured, auroc: float | None) -> str:
    score = "-" if auroc is None else f"{auroc:.3f}"
    return f"{measured.seconds:.2f} s | {measured.peak_mb:,.0f} MB | {score}"


def print_row(name: str, sides: list[Result]) -> None:
    ratio = f"{sides[1][0].seconds / sides[0][0].seconds:.0f}x" if len(sides) > 1 else "- | - | - | -"
    print(f"| {name} | {' | '.join(cells(*side) for side in sides)} | {ratio} |", flush=True)


def averaged(results: Sequence[Result]) -> Result:
    runs, aurocs = [run for run, _ in results], [auroc for _, auroc in results if auroc is not None]
    seconds, cpu_seconds = mean(run.seconds for run in runs), mean(run.cpu_seconds for run in runs)
    return Measured(seconds, cpu_seconds, max(run.peak_mb for run in runs)), mean(aurocs) if aurocs else None


def side_by_side(dataset: Path, tasks: list[str], repeats: int, peer_venv: Path | None) -> None:
    if peer_venv:
        # With bytecode, so that the peer does not pay for compiling it.
        install = sys.executable, "-c", INSTALL, dataset.parent / "home", PEER, peer_venv
        measure(*install, env={"UV_COMPILE_BYTECODE": 1})
    print(f"| Task | gbm | Peak | AUROC | {PEER} | Peak | AUROC | Speed-up |")
    print("|---|" + "---:|" * 7)
    rows = []
    for task in tasks:
        labels = labels_of(task, dataset)
        rows.append([run("gbm", dataset, labels, repeats)])
        if peer_venv:
            rows[-1].append(run(PEER, dataset, labels, 1, f"venv_dir={peer_venv}"))
        print_row(task.split("/")[-2], rows[-1])
    print_row("mean", [averaged(side) for side in zip(*rows, strict=True)])
    print()


def alone(title: str, folder: Path, events: int, shape: Sequence[str], options: argparse.Namespace) -> None:
    dataset = generate(folder, events, options.seed, *shape)
    labels = labels_of(options.tasks[0], dataset)
    for model in options.models:
        print(f"| {title} | {model} | {cells(*run(model, dataset, labels, 1))} |", flush=True)
    shutil.rmtree(dataset)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=1_000, help="for the comparison; 0 skips it")
    parser.add_argument("--tasks", nargs="+", choices=list(TASKS), default=list(TASKS), metavar="TASK")
    parser.add_argument("--events", type=int, nargs="*", default=[10_000_000, 100_000_000], help="ours alone")
    parser.add_argument("--models", nargs="+", default=["gbm"], help="at those sizes")
    parser.add_argument("--peer-venv", type=Path, help="an environment for the peer, kept between runs")
    parser.add_argument("--no-peer", action="store_true", help="leave the peer's columns empty")
    parser.add_argument("--no-shapes", action="store_true", help="skip the smallest size's awkward shapes")
    parser.add_argument("--repeats", type=int, default=3, help="of gbm's runs; the median is shown")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        if options.subjects:
            dataset = generate(Path(scratch, "small"), EVENTS_PER_SUBJECT * options.subjects, options.seed)
            peer_venv = None if options.no_peer else options.peer_venv or Path(scratch, "peer")
            side_by_side(dataset, options.tasks, options.repeats, peer_venv)
        if options.events:
            print(f"On {options.tasks[0]}:\n")
            print("| Events | Model | Time | Peak | AUROC |\n|---|---|---:|---:|---:|")
        cases = [(events, "", []) for events in options.events]
        if options.events and not options.no_shapes:
            events = min(options.events)
            half = events // EVENTS_PER_SUBJECT // 2
            cases += [
                (events, ", one shard", ["--shards=0"]),
                (events, ", 1,000 shards", ["--shards=998"]),
                (events, ", 100,000 codes", ["--codes=100000"]),
                (events, ", half of them one patient's", [f"--subjects={half}", f"--giant={half}"]),
            ]
        for number, (events, name, shape) in enumerate(cases):
            alone(f"{events / 1e6:g}M{name}", Path(scratch, str(number)), events, shape, options)


if __name__ == "__main__":
    main()
