"""Evaluating MEDS predictions, by their number."""

import polars as pl

from benchmarks.commands.floors import scan
from benchmarks.commands.steps import Group, Step
from benchmarks.evaluation import write_predictions


def prepare(folder, workspace, rows, seed):
    write_predictions(path := folder / "predictions.parquet", 2 * rows, rows // 5)
    pl.read_parquet(path).sample(rows, seed=seed).write_parquet(path)


GROUP = Group(
    "generated predictions, five to a subject. The peer runs in `evaluation`.",
    "{:,} rows",
    (10_000, 100_000, 1_000_000),
    prepare,
    Step(
        "medomni bench evaluate",
        "--predictions-path ../predictions.parquet --output-dir scores",
        "bench.scoring.evaluation:evaluate(Path('scores'), predictions_path='../predictions.parquet')",
        scan("the predictions", "../predictions.parquet"),
    ).and_twin("meds-dev-evaluation", "predictions_path=../predictions.parquet output_dir=twin"),
)
