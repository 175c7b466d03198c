"""Scoring, comparing and reporting on a whole study, and reading many result records."""

import argparse
import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Measured, installed, median_of

ARMS, AGENTS = ("no-perception", "encoders"), [f"agent{number}" for number in range(5)]
METRICS = ("auc",) * 9 + ("qwk", "mae")
SET = "toy/all"
READ = "from medomni.bench.scoring.frames import results_frame; results_frame()"


def make_study(home: Path, tasks: int, patients: int, seed: int) -> None:
    import numpy as np

    from medomni.core.workspace import Workspace
    from tests.bench.built import write_set, write_task
    from tests.bench.scoring.recorded import FAILED, write_run

    workspace, random, names = Workspace.open(home), np.random.default_rng(seed), []
    for number, metric in zip(range(tasks), itertools.cycle(METRICS)):
        highest = 1 if metric == "auc" else 3
        truth = np.arange(patients) % (highest + 1)
        names.append(f"toy_task{number}@n{patients}")
        task = write_task(workspace, {"y": truth.tolist()}, names[-1], metrics={"y": metric}, arms=ARMS)
        for agent, arm in itertools.product(AGENTS, ARMS):
            said = (0.4 * truth + highest * random.normal(0.3, 0.25, patients)).clip(0, highest)
            answers = [FAILED if random.random() < 0.02 else value for value in said.tolist()]
            write_run(workspace, task, agent, answers, arm=arm, api_cost=0.01)
    write_set(workspace, names, SET, arms=ARMS)


def pad_results(home: Path, count: int) -> None:
    """Add copies of the first record, as scores of other builds, up to this many."""
    path = home / "results.jsonl"
    with path.open("r+") as file:
        first = file.readline()
        present = 1 + sum(1 for _ in file)
        file.writelines(first.replace('"score-', f'"old{number}-') for number in range(present, count))


def print_row(what: str, *runs: Measured) -> None:
    seconds, cpu_seconds = sum(run.seconds for run in runs), sum(run.cpu_seconds for run in runs)
    peak = max(run.peak_mb for run in runs)
    print(f"| {what} | {seconds:.2f} s | {cpu_seconds:.2f} s | {peak:,.0f} MB |", flush=True)


def time_commands(home: Path, records: list[int], repeats: int) -> None:
    def timed(*command: object) -> Measured:
        return median_of(repeats, *command, env={"MEDOMNI_HOME": home})

    commands = {
        "bench score": (),
        "bench compare": [f"{AGENTS[0]}:{arm}" for arm in ARMS],
        "studio report": (),
    }
    print("| Command | Time | CPU | Peak |\n|---|---:|---:|---:|")
    runs = []
    for name, sides in commands.items():
        runs.append(timed(installed("medomni"), *name.split(), "--set", SET, *sides))
        print_row(f"`{name}`", runs[-1])
    print_row("together", *runs)
    for count in sorted(records):
        pad_results(home, count)
        print_row(f"`results_frame()`, {count:,} records", timed(sys.executable, "-c", READ))
        scoring = timed(installed("medomni"), "bench", "score", "--set", SET)
        print_row(f"`bench score`, {count:,} records", scoring)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=33)
    parser.add_argument("--patients", type=int, default=200)
    parser.add_argument("--records", type=int, nargs="*", default=[10_000, 100_000], help="in results.jsonl")
    parser.add_argument("--repeats", type=int, default=3, help="the median is shown")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only-make", type=Path, metavar="HOME", help="write the workspace here, and stop")
    options = parser.parse_args()

    if options.only_make:
        make_study(options.only_make, options.tasks, options.patients, options.seed)
        return
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        # In another process: a child's peak memory starts from its parent's.
        subprocess.run(
            [sys.executable, "-m", __spec__.name, *sys.argv[1:], f"--only-make={home}"], check=True
        )
        print(f"{options.tasks} tasks, {len(ARMS)} arms, {len(AGENTS)} agents, n = {options.patients}:\n")
        time_commands(home, options.records, options.repeats)


if __name__ == "__main__":
    main()
