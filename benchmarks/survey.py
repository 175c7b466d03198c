"""`medomni studio survey` beside bare scans of the columns that it reads, on the same files."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.labels import generate
from benchmarks.measure import Measured, installed, measure, median_of

_SETUP = """
import pathlib, sys
files = sorted(map(str, pathlib.Path(sys.argv[1], "data").rglob("*.parquet")))
columns = ["subject_id", "time", "code"]
"""
SCANS = {
    "bare scan, polars": "import polars; polars.read_parquet(files, columns=columns)",
    "bare scan, pyarrow": "import pyarrow.parquet as pq; [pq.ParquetFile(f).read(columns) for f in files]",
}
SHAPES = {"ordinary": (), "100,000 codes": ("--codes=100000",)}


def time_survey(dataset: Path, name: str, repeats: int, env: dict[str, object]) -> dict[str, Measured]:
    medomni = installed("medomni")
    measure(medomni, "studio", "data", "connect", name, "--path", dataset, env=env)
    commands = {label: (sys.executable, "-c", _SETUP + scan, dataset) for label, scan in SCANS.items()}
    commands["medomni studio survey"] = (medomni, "studio", "survey", name)
    commands["survey --search"] = (medomni, "studio", "survey", name, "--search", "LAB//50912")
    return {label: median_of(repeats, *command, env=env) for label, command in commands.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--dataset", type=Path, help="a MEDS folder to use instead of generated ones")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        datasets = (
            {"yours": options.dataset}
            if options.dataset
            else {
                shape: generate(folder / shape, options.events, 0, *flags) for shape, flags in SHAPES.items()
            }
        )
        datasets["1,000 events (start-up)"] = generate(folder / "tiny", 1_000, seed=0)
        print("| Data | Whole process | Seconds | CPU seconds | Peak MB | Times the fastest scan |")
        print("|---|---|--:|--:|--:|--:|")
        for number, (shape, dataset) in enumerate(datasets.items()):
            times = time_survey(dataset, f"meds{number}", options.repeats, {"MEDOMNI_HOME": folder / "home"})
            fastest = min(times[scan].seconds for scan in SCANS)
            for label, run in times.items():
                cells = f"{run.seconds:.2f} | {run.cpu_seconds:.2f} | {run.peak_mb:.0f}"
                print(f"| {shape} | {label} | {cells} | {run.seconds / fastest:.2f} |")


if __name__ == "__main__":
    main()
