"""`medomni studio survey` beside bare scans of the columns that it reads, on the same files."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.labels import generate
from benchmarks.measure import installed, measure, median_of

_SETUP = """
import pathlib, sys
files = sorted(map(str, pathlib.Path(sys.argv[1], "data").rglob("*.parquet")))
columns = ["subject_id", "time", "code"]
"""
SCANS = {
    "bare scan, polars": "import polars; polars.read_parquet(files, columns=columns)",
    "bare scan, pyarrow": "import pyarrow.parquet as pq; [pq.ParquetFile(f).read(columns) for f in files]",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--dataset", type=Path, help="a MEDS folder to use instead of a generated one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        dataset = options.dataset or generate(Path(folder, "meds"), options.events, seed=0)
        env, medomni = {"MEDOMNI_HOME": Path(folder, "home")}, installed("medomni")
        for name, path in {"large": dataset, "tiny": generate(Path(folder, "tiny"), 1_000, seed=0)}.items():
            measure(medomni, "studio", "data", "connect", name, "--path", path, env=env)
        commands = {name: (sys.executable, "-c", _SETUP + scan, dataset) for name, scan in SCANS.items()}
        commands["medomni studio survey"] = (medomni, "studio", "survey", "large")
        commands["the same on 1,000 events (start-up)"] = (medomni, "studio", "survey", "tiny")
        commands["survey --search"] = (medomni, "studio", "survey", "large", "--search", "LAB//50912")
        times = {name: median_of(options.repeats, *command, env=env) for name, command in commands.items()}
    fastest = min(times[name].seconds for name in SCANS)
    print(
        "| Whole process | Seconds | CPU seconds | Peak MB | Times the fastest scan |\n|---|--:|--:|--:|--:|"
    )
    for name, run in times.items():
        cells = f"{run.seconds:.2f} | {run.cpu_seconds:.2f} | {run.peak_mb:.0f} | {run.seconds / fastest:.2f}"
        print(f"| {name} | {cells} |")


if __name__ == "__main__":
    main()
