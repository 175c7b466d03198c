"""Raw MIMIC-IV to MEDS, beside the fastest peer and the floor, as whole processes on the same files."""

import argparse
import random
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.measure import Measured, installed, measure
from benchmarks.raw_mimic import repeat_demo

PARSE_ONLY = """
import sys, pathlib, polars
for path in pathlib.Path(sys.argv[1]).rglob("*.csv.gz"):
    for batch in polars.scan_csv(path, infer_schema=False).collect_batches():
        pass
"""


def load_with_peer(source: Path, folder: Path) -> Measured:
    uv, environment = installed("uv"), folder / "environment"
    measure(uv, "venv", "--python", sys.executable, environment)
    packages = ("meds_etl[cpp]==0.3.11", "polars<2")
    measure(uv, "pip", "install", "--system-certs", "--compile-bytecode", "--python", environment, *packages)
    options = ("--num_proc", 2, "--num_shards", 16, "--backend", "cpp")
    return measure(environment / "bin/meds_etl_mimic", source, folder / "peer", *options)


def report(name: str, result: Measured, table: Path | None = None) -> None:
    events = pl.scan_parquet(table / "data/**/*.parquet").select(pl.len()).collect().item() if table else 0
    written = f"{events / 1e6:.1f}M" if events else ""
    print(f"| {name} | {written} | {result.seconds:.1f} | {result.peak_mb:,.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=20, help="Of the demo, which has a million rows.")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rows = repeat_demo(folder / "source/2.2", arguments.copies, arguments.seed)
        print(f"{rows / 1e6:.1f}M rows of .csv.gz, seed {arguments.seed}\n")
        print("| Tool | Events | Wall s | Peak MB |\n|---|--:|--:|--:|")
        data, env = (installed("medomni"), "studio", "data"), {"MEDOMNI_HOME": folder / "home"}
        measure(*data, "connect", "mimic-iv", "--path", folder / "source", env=env)
        ours = measure(*data, "load", "mimic-iv", env=env)
        report("`medomni studio data load`", ours, next(folder.glob("home/cache/events/*/data")))
        report("meds_etl 0.3.11, C++ back end", load_with_peer(folder / "source", folder), folder / "peer")
        report("Floor: polars only parses", measure(sys.executable, "-c", PARSE_ONLY, folder / "source"))


if __name__ == "__main__":
    main()
