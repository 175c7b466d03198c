"""Trained models: `gbm` beside `meds_tab/tiny` on the same labels, and each of ours on large datasets."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

from benchmarks.labels import BYTECODE, TASKS, generate, ours
from benchmarks.measure import Measured, installed, measure, median_of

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
from medomni.core.environments import environment_for
from medomni.core.recipes import find_model
from medomni.core.workspace import Workspace
workspace = Workspace.open(Path(sys.argv[1]))
environment_for(workspace, find_model(workspace, sys.argv[2]).folder, Path(sys.argv[3]))
"""


def run(model: str, dataset: Path, labels: Path, repeats: int, *keys: str) -> tuple[Measured, float | None]:
    """From MEDS files to held-out predictions, as one command; and their AUROC, if it is defined."""
    out = labels.with_name(f"{labels.name}-{model.replace('/', '-')}")
    measured = median_of(
        repeats,
        installed("meds-dev-model"),
        *(f"model={model}", "mode=full", "dataset_type=full", "dataset_name=d", "task_name=t"),
        *(f"dataset_dir={dataset}", f"labels_dir={labels}", f"output_dir={out}", "do_overwrite=True", *keys),
        env=BYTECODE | {"MEDOMNI_HOME": dataset.parent / "home"},
    )
    command = [sys.executable, "-c", AUROC, out / "d/t/predict/predictions.parquet"]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    return measured, float(printed) if printed else None


def labels_of(task: str, dataset: Path) -> Path:
    folder = dataset.with_name(f"{dataset.name}-{task.split('/')[-2]}")
    ours(task, dataset, folder, 1)
    return folder


def cells(measured: Measured, auroc: float | None) -> str:
    return (
        f"{measured.seconds:.1f} s | {measured.peak_mb:,.0f} MB | {'-' if auroc is None else f'{auroc:.3f}'}"
    )


def side_by_side(dataset: Path, tasks: list[str], repeats: int, peer_venv: Path) -> None:
    measure(sys.executable, "-c", INSTALL, dataset.parent / "home", PEER, peer_venv)
    print(f"| Task | gbm | Peak | AUROC | {PEER} | Peak | AUROC | Speed-up |")
    print("|---|" + "---:|" * 7)
    rows = []
    for task in tasks:
        labels = labels_of(task, dataset)
        mine, peer = (
            run("gbm", dataset, labels, repeats),
            run(PEER, dataset, labels, 1, f"venv_dir={peer_venv}"),
        )
        rows.append((mine, peer))
        ratio = peer[0].seconds / mine[0].seconds
        print(f"| {task.split('/')[-2]} | {cells(*mine)} | {cells(*peer)} | {ratio:.0f}x |", flush=True)
    seconds = [mean(measured.seconds for measured, _ in side) for side in zip(*rows, strict=True)]
    scored = [(mine[1], peer[1]) for mine, peer in rows if mine[1] is not None]
    aurocs = [f"{mean(side):.3f}" for side in zip(*scored, strict=True)] or ["-", "-"]
    sides = " | ".join(f"{s:.1f} s | | {auroc}" for s, auroc in zip(seconds, aurocs, strict=True))
    print(f"| mean | {sides} | {seconds[1] / seconds[0]:.0f}x |\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=1_000, help="for the comparison; 0 skips it")
    parser.add_argument("--tasks", nargs="+", choices=list(TASKS), default=list(TASKS), metavar="TASK")
    parser.add_argument("--events", type=int, nargs="*", default=[10_000_000, 100_000_000], help="ours alone")
    parser.add_argument("--models", nargs="+", default=["gbm", "logistic", "embed"], help="at those sizes")
    parser.add_argument("--peer-venv", type=Path, help="an environment for the peer, kept between runs")
    parser.add_argument("--repeats", type=int, default=3, help="of gbm's runs; the median is shown")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        if options.subjects:
            dataset = generate(Path(scratch, "small"), 1_000 * options.subjects, options.seed)
            side_by_side(dataset, options.tasks, options.repeats, options.peer_venv or Path(scratch, "peer"))
        if options.events:
            print(f"On {options.tasks[0]}:\n")
            print("| Events | Model | Time | Peak | AUROC |\n|---:|---|---:|---:|---:|")
        for events in options.events:
            dataset = generate(Path(scratch, str(events)), events, options.seed)
            labels = labels_of(options.tasks[0], dataset)
            for model in options.models:
                print(
                    f"| {events / 1e6:g}M | {model} | {cells(*run(model, dataset, labels, 1))} |", flush=True
                )


if __name__ == "__main__":
    main()
