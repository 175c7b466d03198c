"""Whether time and memory grow no faster than the input: ten commands at two sizes."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.gen_meds import generate
from benchmarks.measure import Measured, installed, measure
from medomni.core.workspace import Workspace
from tests.clinic import Clinic

TASK, ACES_TASK = "clinic_death@all", "mortality/in_icu/first_24h"
COHORT = '{version: "1.0", anchor: {event: ADMISSION, plus: 24h}, split: {held_out: 0.2}, select: {n: all}}'
TOO_STEEP = 12.5


def run_commands(folder: Path, patients: int, seed: int) -> Iterator[tuple[str, Measured]]:
    """On a clinic of this many patients, and on MEDS data with a tenth as many and 1,000 events for each."""
    clinic = Clinic(Workspace.open(folder / "home"), folder / "clinic", patients)
    clinic.write("tasks/clinic_death/cohorts/all.yaml", COHORT)
    meds, labels, model, predictions = (folder / name for name in ("meds", "labels", "model", "predictions"))
    generate(meds, patients // 10, seed, max(1, patients // 25_000))
    extraction = f"--task {ACES_TASK} --dataset MIMIC-IV"
    inputs = f"--dataset-dir {meds} --labels-dir {labels}"
    commands = {
        "studio data load": "clinic",
        "studio task build": TASK,
        "bench run": f"--model gbm --task {TASK}",
        "bench score": f"--task {TASK}",
        "studio report": f"--task {TASK}",
        "studio survey": "clinic",
        "studio labels extract": f"{extraction} --dataset-dir {meds} --output-dir {labels}",
        "bench model train": f"gbm {inputs} --out {model}",
        "bench model predict": f"{model} {inputs} --out {predictions}/0.parquet",
        "bench evaluate": f"--predictions-dir {predictions} --output-dir {folder / 'evaluation'}",
    }
    for name, arguments in commands.items():
        yield (
            name,
            measure(
                installed("medomni"), *name.split(), *arguments.split(), env={"MEDOMNI_HOME": clinic.home}
            ),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=20_000, help="the smaller size")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    sizes = (options.patients, 10 * options.patients)
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (dict(run_commands(Path(scratch, str(size)), size, options.seed)) for size in sizes)
    print(f"| Command | {sizes[0]:,} patients | {sizes[1]:,} patients | Growth |\n|---|--:|--:|--:|")
    for name in small:
        cells = [f"{run.seconds:.1f} s, {run.peak_mb:,.0f} MB" for run in (small[name], large[name])]
        growth = large[name].seconds / small[name].seconds
        print(f"| `{name}` | {' | '.join(cells)} | {growth:.1f}{' (too steep)' * (growth > TOO_STEEP)} |")


if __name__ == "__main__":
    main()
