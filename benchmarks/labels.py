"""Label extraction: `meds-dev-task` beside ACES 0.7.3, run as MEDS-DEV runs it, on the same files."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.aces_peer import aces_program
from benchmarks.measure import Measured, installed, measure, median_of

CONTENT = Path(__file__).parents[1] / "src" / "medomni" / "content"
TASKS = {
    path.relative_to(CONTENT / "tasks").with_suffix("").as_posix(): path
    for path in sorted(CONTENT.glob("tasks/**/*.yaml"))
}
EVENTS_PER_SUBJECT, EVENTS_PER_SHARD = 1_000, 2_500_000
# Python caches bytecode, as it does for users. ACES's was compiled when it was installed.
BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}


def generate(folder: Path, events: int, seed: int) -> Path:
    """In another process: a child's peak memory starts from its parent's."""
    shards = max(1, round(events / EVENTS_PER_SHARD))
    sizes = [f"--subjects={events // EVENTS_PER_SUBJECT}", f"--shards={shards}", f"--seed={seed}"]
    command = [sys.executable, "-m", "benchmarks.gen_meds", f"--out={folder}", *sizes]
    subprocess.run(command, check=True, stdout=sys.stderr)
    return folder


def ours(task: str, dataset: Path, out: Path, repeats: int) -> Measured:
    keys = [
        f"task={task}",
        "dataset=MIMIC-IV",
        f"dataset_dir={dataset}",
        f"output_dir={out}",
        "do_overwrite=True",
    ]
    environment = BYTECODE | {"MEDOMNI_HOME": dataset.parent / "home"}
    return median_of(repeats, installed("meds-dev-task"), *keys, env=environment)


def aces(task: str, dataset: Path, out: Path) -> Measured:
    data = dataset / "data"
    shards = sorted(path.relative_to(data).with_suffix("").as_posix() for path in data.rglob("*.parquet"))
    return measure(
        *(
            aces_program("aces-cli"),
            "--multirun",
            f"cohort_name={task}",
            "data=sharded",
            "data.standard=meds",
        ),
        *(f"data.root={data}", f"data.shard={','.join(shards)}", f"config_path={TASKS[task]}"),
        f"predicates_path={CONTENT}/datasets/mimic-iv/predicates.yaml",
        f"output_filepath={out}/${{data._prefix}}.parquet",
        f"log_dir={out}/.logs",
        env=BYTECODE,
    )


def require_same_rows(first: Path, second: Path) -> None:
    import polars as pl

    columns = ["subject_id", "prediction_time", "boolean_value"]
    one, other = (
        pl.read_parquet(f"{out}/**/*.parquet", columns=columns).sort(columns) for out in (first, second)
    )
    if not len(one) or not one.equals(other):
        raise SystemExit(f"The labels in {first} and {second} are empty or differ.")


def total(runs: list[Measured]) -> Measured:
    seconds, cpu_seconds = sum(run.seconds for run in runs), sum(run.cpu_seconds for run in runs)
    return Measured(seconds, cpu_seconds, max(run.peak_mb for run in runs))


def print_row(events: int, name: str, mine: Measured, peer: Measured | None) -> None:
    cells = [f"{events / 1e6:g}M", name, f"{mine.seconds:.2f} s", f"{mine.peak_mb:,.0f} MB"]
    if peer:
        cells += [f"{peer.seconds:.1f} s", f"{peer.peak_mb:,.0f} MB", f"{peer.seconds / mine.seconds:.1f}x"]
    print(f"| {' | '.join(cells + ['-'] * (7 - len(cells)))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000, help="for all eight tasks beside ACES")
    parser.add_argument("--large", type=int, default=100_000_000, help="for one task, and all; 0 skips it")
    parser.add_argument("--aces-on-large", action="store_true", help="also run ACES on that one task")
    parser.add_argument("--repeats", type=int, default=5, help="of our runs; the median is shown")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    print("| Events | Task | MedOmni | Peak | ACES 0.7.3 | Peak | Speed-up |")
    print("|---:|---|---:|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as scratch:
        compared = []
        sizes = [(options.events, list(TASKS), True), (options.large, list(TASKS)[:1], options.aces_on_large)]
        for i, (events, tasks, with_aces) in enumerate(size for size in sizes if size[0]):
            dataset, out = generate(Path(scratch, f"meds{i}"), events, options.seed), Path(scratch, f"out{i}")
            mine, peers = [], []
            for task in tasks:
                mine.append(ours(task, dataset, out / "ours" / task, options.repeats))
                if with_aces:
                    peers.append(aces(task, dataset, out / "aces" / task))
                    compared += [(out / kind / task, out / "aces" / task) for kind in ("ours", "all")]
                print_row(events, task.split("/")[-2], mine[-1], peers[-1] if peers else None)
            peer = total(peers) if len(peers) == len(TASKS) else None
            if peer:
                print_row(events, "all eight, a call each", total(mine), peer)
            print_row(events, "all eight, one call", ours("all", dataset, out / "all", options.repeats), peer)
        for folders in compared:
            require_same_rows(*folders)
    print("\nEvery run beside ACES gave exactly its rows.")


if __name__ == "__main__":
    main()
