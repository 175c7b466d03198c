"""Load, build, run and score, each as a whole process, on the open MIMIC-IV demo repeated to any size.

MEDOMNI_TEST_DATA names the folder of open datasets. With --peer, meds_etl loads the same files.
"""

import argparse
import gzip
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.measure import Measured, installed, measure, median_of

IDS = ("subject_id", "hadm_id", "stay_id", "pharmacy_id")
TASK, SET = "mimic-iv_hf@n20", "medomni-bench/open-records"


def repeat_demo(data: Path, out: Path, copies: int) -> int:
    """Each copy has ids of its own. Returns the number of patient rows."""
    total = 0
    for path in [
        *data.glob("mimic-iv-demo/*/*.csv.gz"),
        data / "mimic-iv-demo-rebuilt/icu/chartevents.csv.gz",
    ]:
        target = out / path.parent.name / path.name
        target.parent.mkdir(parents=True, exist_ok=True)
        rows = pl.read_csv(path, infer_schema=False)
        if "subject_id" not in rows.columns:
            shutil.copyfile(path, target)
            continue
        ids = pl.col(name for name in IDS if name in rows.columns).cast(pl.Int64)
        with gzip.open(target, "wb", compresslevel=3) as file:
            for copy in range(copies):
                file.write(rows.with_columns(ids + copy * 10**8).write_csv(include_header=not copy).encode())
        total += copies * len(rows)
    return total


def load_with_peer(source: Path, folder: Path) -> Measured:
    measure(installed("uv"), "venv", "--python", sys.executable, folder / "peer")
    measure(
        installed("uv"),
        "pip",
        "install",
        "--system-certs",
        "--python",
        folder / "peer",
        "meds_etl[cpp]==0.3.11",
        "polars<2",
    )
    options = ("--num_proc", 2, "--num_shards", 2, "--backend", "cpp")
    return measure(folder / "peer/bin/meds_etl_mimic", source, folder / "peer-out", *options)


def report(name: str, result: Measured) -> None:
    print(f"| {name} | {result.seconds:.2f} | {result.cpu_seconds:.2f} | {result.peak_mb:,.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, nargs="*", default=[20], help="Sizes, in copies of the demo.")
    parser.add_argument("--peer", action="store_true")
    arguments = parser.parse_args()
    data, medomni = Path(os.environ["MEDOMNI_TEST_DATA"]), installed("medomni")
    print("| Command | Wall s | CPU s | Peak MB |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        env: dict[str, object] = {"MEDOMNI_HOME": Path(scratch, "home")}

        def timed(name: str, *command: object, repeats: int = 1) -> None:
            report(name, median_of(repeats, medomni, *command, env=env))

        def connect(dataset: str, path: Path) -> None:
            measure(medomni, "studio", "data", "connect", dataset, "--path", path, env=env)

        timed("`--help`", "--help", repeats=9)
        report('`python -c "import polars"`, for scale', median_of(9, sys.executable, "-c", "import polars"))
        timed("`demo`, empty workspace", "demo")
        connect("mimic-iv", data / "mimic-iv-demo")
        connect("vitaldb", data / "vitaldb")
        timed("load the MIMIC-IV demo", "studio", "data", "load", "mimic-iv")
        timed("build `open-records` (300 atoms, 5 training sets)", "studio", "task", "build", "--set", SET)
        timed(
            "build one n20 task, warm", "studio", "task", "build", TASK, "--arm", "no-perception", repeats=5
        )
        timed("check one n20 task", "studio", "task", "check", TASK)
        timed("run the reference agent on 300 atoms", "bench", "run", "--agent", "reference", "--set", SET)
        timed("score them", "bench", "score", "--set", SET, repeats=5)
        for copies in arguments.copies:
            folder = Path(scratch, str(copies))
            rows = repeat_demo(data, folder / "source/2.2", copies)
            connect("mimic-iv", folder / "source")
            timed(f"load {rows / 1e6:.1f}M rows of .csv.gz", "studio", "data", "load", "mimic-iv")
            reports = Path(scratch, "home").glob("cache/events/*/data/metadata/load.json")
            newest = json.loads(max(reports, key=os.path.getmtime).read_text())
            print(
                f"| ... giving {sum(table['events'] for table in newest['tables']) / 1e6:.1f}M events | | | |"
            )
            if arguments.peer and copies == arguments.copies[0]:
                report("meds_etl 0.3.11 (C++) on the same files", load_with_peer(folder / "source", folder))
            timed("... build one n20 task, with its training set", "studio", "task", "build", TASK)
            timed("... build it again, warm", "studio", "task", "build", TASK, "--no-training", repeats=3)
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
