"""PhysioNet 2019: hourly features beside recipies, and raw files to utility beside plain scripts."""

import json
import math
import os
import shutil
import sys
import tarfile
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.inputs import PEERS, environment_with, kept, parser_of
from benchmarks.measure import Measured, measure, median_of
from benchmarks.workspaces import WAYS, Home, heading, row
from medomni.bench.models import store
from medomni.bench.models.features import Matrix
from medomni.bench.models.scaling import fit_scaling
from medomni.core.contracts.saved_model import Calibration, Feature, SavedModel

DATASET, TASK = "physionet-2019", "physionet-2019_sepsis@holdout"
VARIABLES, STAYS_A_SHARD = 34, 2_500
SUMMARIES = ("min", "max", "mean", "count")
FEATURES = """
import json, sys, time
from pathlib import Path
import numpy as np, polars as pl
from medomni.bench.models.features import feature_matrix
from medomni.bench.models.samples import Samples
from medomni.bench.models.walking import Walker
from medomni.core.contracts.saved_model import Feature
start, folder, summaries = time.perf_counter(), Path(sys.argv[1]), sys.argv[3:]
hours = pl.scan_parquet(folder / "hours.parquet")
samples = Samples.of(hours.select("subject_id", prediction_time="time", person_id="subject_id").collect())
codes = hours.collect_schema().names()[2:]
features = [Feature(code=code, summary=name) for code in codes for name in summaries]
matrix = feature_matrix(Walker(folder), samples, features)
seconds = time.perf_counter() - start
blocks = (matrix[start : start + 4096] for start in range(0, len(samples), 4096))
totals = sum(np.ones(rows.shape[0]) @ rows for rows in blocks)
totals = dict(zip(summaries, totals.reshape(-1, len(summaries)).sum(axis=0).tolist()))
Path(sys.argv[2]).write_text(json.dumps({"seconds": seconds, "totals": totals}))
"""


def raw_files(stays: int | None) -> Path:
    """As many from each hospital; or all."""

    def unpack(out: Path) -> None:
        for archive in Path(os.environ["MEDOMNI_TEST_DATA"], DATASET).glob("*.tar.xz"):
            with tarfile.open(archive) as files:
                files.extractall(out, islice(files, stays and stays // 2), filter="data")

    return kept(f"{DATASET}-{stays or 'all'}", unpack)


def write_hours(raw: Path, copies: int, out: Path) -> None:
    """The measurements in both forms: a row for each hour, and MEDS."""
    files = sorted(raw.rglob("*.psv"))
    rows = pl.read_csv(files, separator="|", null_values="NaN", infer_schema=False, include_file_paths="file")
    rows = rows.select(
        pl.col("file").rle_id().cast(pl.Int64).alias("subject_id"),
        (pl.datetime(2100, 1, 1) + pl.duration(hours=pl.col("ICULOS").cast(pl.Int64))).alias("time"),
        pl.col(rows.columns[:VARIABLES]).cast(pl.Float32),
    )
    rows = pl.concat(rows.with_columns(pl.col("subject_id") + copy * len(files)) for copy in range(copies))
    rows.write_parquet(out / "hours.parquet")
    (out / "data").mkdir()
    for (shard,), some in rows.group_by(shard=pl.col("subject_id") // STAYS_A_SHARD):
        events = some.unpivot(index=["subject_id", "time"], variable_name="code", value_name="numeric_value")
        events.drop_nulls().sort("subject_id", "time").write_parquet(out / f"data/{shard}.parquet")


def predict_by_command(folder: Path, scratch: Path) -> Measured:
    """No command makes features alone. The nearest applies a linear model to them, here one of zeros."""
    hours, model, labels = pl.scan_parquet(folder / "hours.parquet"), scratch / "model", scratch / "labels"
    codes = hours.collect_schema().names()[2:]
    features = [Feature(code=code, summary=name) for code in codes for name in SUMMARIES]
    width = len(features)
    weights = {**fit_scaling(Matrix((1, width)), features), "coefficients": np.zeros(2 * width + 1)}
    saved = SavedModel(
        learner="logistic",
        target="binary",
        seed=0,
        n_train=0,
        n_tuning=0,
        settings={},
        held_out_from=None,
        balanced_calibration=None,
        calibration=Calibration(slope=1, intercept=0, low=0, high=1),
        features=features,
        importance=[1 / width] * width,
        weights_sha256=store.save_weights(model, weights),
    )
    store.save(model, saved)
    rows = hours.select("subject_id", prediction_time="time", boolean_value=False)
    rows.sink_parquet(labels / "0.parquet", mkdir=True)
    places = "--dataset-dir", folder, "--labels-dir", labels, "--out", scratch / "predictions.parquet"
    return Home(scratch / "home").bench("model", "predict", model, *places, "--split", "all")


def time_features(raw: Path, copies: int, scratch: Path) -> None:
    folder, out = (
        kept(f"{raw.name}-hours-{copies}", lambda out: write_hours(raw, copies, out)),
        scratch / "out",
    )
    anchors = pl.scan_parquet(folder / "hours.parquet").select(pl.len()).collect().item()
    repeats = 3 if copies == 1 else 1
    python = environment_with("recipies", "recipies==1.3.1") / "python"
    heading(
        f"Least, greatest, mean and count so far of {VARIABLES} variables, at {anchors:,} hours", "recipies"
    )
    peer = median_of(repeats, python, PEERS / "recipies_features.py", folder / "hours.parquet", out)
    theirs = json.loads(out.read_text())
    row(f"recipies, from a row for each hour ({theirs['seconds']:.2f} s after start-up)", peer)
    mine = median_of(
        repeats,
        sys.executable,
        "-c",
        FEATURES,
        folder,
        out,
        *SUMMARIES,
        env={"MEDOMNI_HOME": scratch / "home"},
    )
    ours = json.loads(out.read_text())
    row(f"Python, from MEDS events ({ours['seconds']:.2f} s after start-up)", mine, peer)
    row("The command, which also standardises them and predicts", predict_by_command(folder, scratch), peer)
    for name, total in ours["totals"].items():
        if not math.isclose(total, theirs["totals"][name], rel_tol=1e-5):
            raise SystemExit(f"The totals of {name} differ: {total} against {theirs['totals'][name]}.")
    print("\nEach summary adds up to the same in both.")


def time_sepsis(raw: Path, ways: list[str], scratch: Path) -> None:
    home, out, runs = Home(scratch / "home"), scratch / "out", {}
    home.studio("data", "connect", DATASET, "--path", raw)
    runs["Load"] = home.step("load", DATASET, WAYS[0])
    runs["Build, with the leak checks"] = home.step("build", TASK, WAYS[0])
    for way in ways:
        shutil.rmtree(home.folder / "runs", ignore_errors=True)
        if way == "Python":
            both = home.python(f"import medomni as mo; mo.run({TASK!r}, model='gbm'); mo.score({TASK!r})")
        else:
            both = home.bench("run", "--task", TASK, "--model", "gbm") + home.bench("score", "--task", TASK)
        score = json.loads((home.folder / "results.jsonl").read_text().splitlines()[-1])
        runs[
            f"Train, predict and score, by {way}: utility {score['utility']:.3f}, AUROC {score['value']:.3f}"
        ] = both
    (model,) = home.folder.glob("runs/_models/**/train/model.json")
    heading(
        f"PhysioNet 2019, {len(list(raw.rglob('*.psv'))):,} stays; the scripts draw a split of their own",
        "the first",
    )
    peer = None
    for name, given in (("given gbm's features and trees", [model]), ("with 116 features and 200 trees", [])):
        run = measure(sys.executable, PEERS / "sepsis_script.py", raw, out, *given)
        found, peer = json.loads(out.read_text()), peer or run
        quality = f"utility {found['utility']:.3f}, AUROC {found['auroc']:.3f}"
        row(f"A plain script {name}, of which reading is {found['reading']:.1f} s: {quality}", run, peer)
    for name, run in runs.items():
        row(name, run, peer)


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--parts", nargs="+", choices=["features", "sepsis"], default=["features", "sepsis"])
    parser.add_argument("--stays", type=int, help="by default all")
    parser.add_argument("--copies", type=int, default=1, help="of those stays, for the features")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS, help="to train by")
    options = parser.parse_args()
    raw = raw_files(options.stays)
    with tempfile.TemporaryDirectory() as scratch:
        if "features" in options.parts:
            time_features(raw, options.copies, Path(scratch))
        if "sepsis" in options.parts:
            time_sepsis(raw, options.ways, Path(scratch))


if __name__ == "__main__":
    main()
