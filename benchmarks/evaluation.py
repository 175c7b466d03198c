"""Evaluating MEDS predictions: `meds-dev-evaluation` beside meds-evaluation, on the same file."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import Measured, installed, median_of


def write_predictions(path: Path, rows: int, subjects: int) -> None:
    rng = np.random.default_rng(0)
    risk = rng.beta(1, 6, rows).astype(np.float32)
    columns = {
        "subject_id": rng.integers(0, subjects, rows),
        "prediction_time": np.datetime64("2100-01-01", "us") + rng.permutation(rows) * 10**6,
        "boolean_value": rng.random(rows) < risk,
        "predicted_boolean_value": risk > 0.3,
        "predicted_boolean_probability": risk,
    }
    pl.DataFrame(columns).write_parquet(path)


def time_evaluation(folder: Path, rows: int, subjects: int, repeats: int) -> dict[str, Measured]:
    source, ours, theirs = folder / "predictions.parquet", folder / "ours", folder / "theirs.json"
    write_predictions(source, rows, subjects)
    commands = {
        "meds-evaluation, no intervals": ("meds-evaluation-cli", f"output_file={theirs}"),
        "meds-dev-evaluation, with intervals": (
            "meds-dev-evaluation",
            f"output_dir={ours}",
            "do_overwrite=True",
        ),
    }
    times = {
        f"{name}: {rows:,} rows of {subjects:,} subjects": median_of(
            repeats, installed(program), f"predictions_path={source}", *arguments
        )
        for name, (program, *arguments) in commands.items()
    }
    measured, expected = (
        json.loads(path.read_text())["samples_equally_weighted"] for path in (ours / "results.json", theirs)
    )
    for name, value in expected.items():
        # The peer sums the Brier score in float32.
        if abs(measured[name] - value) > (1e-6 if name == "brier_score" else 1e-9):
            raise SystemExit(f"{name} differs: {measured[name]} against {value}.")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = {"rows": 1_000_000, "subjects": 200_000, "repeats": 3}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        times = time_evaluation(Path(folder), options.rows, options.subjects, options.repeats)
    print("| Whole process | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|")
    for name, run in times.items():
        print(f"| {name} | {run.seconds:.2f} | {run.cpu_seconds:.2f} | {run.peak_mb:.0f} |")
    peer, ours = times.values()
    print(f"\nEvaluation is {peer.seconds / ours.seconds:.1f} times faster than meds-evaluation.")


if __name__ == "__main__":
    main()
