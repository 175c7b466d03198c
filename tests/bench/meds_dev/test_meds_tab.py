import polars as pl
import pytest

from benchmarks.gen_meds import generate
from medomni.bench.meds_dev.run import run_model
from medomni.core.meds.labels import read_labels


@pytest.mark.slow
def test_the_real_meds_tab_predicts_withheld_labels(tmp_path):
    data = tmp_path / "my data"
    generate(data, 200, seed=0, n_shards=1)
    splits = pl.read_parquet(data / "metadata/subject_splits.parquet")
    labels = (
        pl.read_parquet(data / "data/*/*.parquet")
        .group_by("subject_id")
        .agg(prediction_time=pl.col("time").max(), boolean_value=pl.col("code").str.starts_with("ICU_").any())
        .join(splits, on="subject_id")
    )
    hidden = labels.with_columns(pl.when(pl.col("split") != "held_out").then("boolean_value")).drop("split")
    hidden.write_parquet(tmp_path / "labels/0.parquet", mkdir=True)
    *_, folder = run_model("meds_tab/tiny", data, tmp_path / "my out", labels_dir=tmp_path / "labels")
    predictions = read_labels(folder)
    assert predictions.height == predictions["boolean_value"].null_count() == 20
    scored = predictions.drop("boolean_value").join(labels, on="subject_id")
    mean = dict(scored.group_by("boolean_value").agg(pl.col("predicted_boolean_probability").mean()).rows())
    assert mean[True] > mean[False]
