"""A saved model on its own training samples, on a dataset that lacks its codes, and from release 0.3.0."""

import tarfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from medomni.bench.meds_dev.run import run_model
from medomni.bench.models import training
from medomni.bench.models.predicting import predict
from medomni.bench.scoring.evaluation import evaluate
from medomni.core.errors import MedOmniError
from tests.bench.models.data import START, Ward, events_table, write_dataset, write_labels


@pytest.mark.parametrize("split", ["train", "all"])
def test_training_samples_are_refused_or_flagged_even_after_a_rewrite_as_csv(tmp_path, trained, split):
    with pytest.raises(MedOmniError, match=r"about 100% of those .* --allow-training-split"):
        predict(*trained, tmp_path / "p.parquet", split=split)
    assert not (tmp_path / "p.parquet").exists()
    predict(*trained, tmp_path / "p.parquet", split=split, allow_training_split=True)
    pl.read_parquet(tmp_path / "p.parquet").write_csv(tmp_path / "p.csv")
    assert "was trained on" in evaluate(tmp_path / "out", predictions_path=tmp_path / "p.csv").notes[0]


def test_a_copy_that_is_split_and_sharded_anew_is_recognised(tmp_path, trained, ward):
    splits = {subject: "train" if subject % 4 else "held_out" for subject in range(ward.n)}
    copy = write_dataset(tmp_path / "copy", ward.events, splits, shards=3)
    with pytest.raises(MedOmniError, match=r"about 2[0-9]% of those"):
        predict(trained[0], copy, trained[2], tmp_path / "p.parquet")


def test_unseen_patients_get_no_caveat_even_with_the_same_numbers_and_times(tmp_path, trained):
    other = Ward(450, seed=1).write(tmp_path)
    for data, split in ((trained[1:], "held_out"), (trained[1:], "tuning"), (other, "all")):
        predict(trained[0], *data, tmp_path / "p.parquet", split=split)
        assert "caveat" not in pl.read_parquet(tmp_path / "p.parquet")


def test_records_so_poor_that_strangers_share_them_raise_no_false_alarm(tmp_path):
    def site(seed):
        grades = np.random.default_rng(seed).integers(0, 3, 300)
        events = events_table([(s, START, "GRADE", float(grade), None) for s, grade in enumerate(grades)])
        labels = pl.DataFrame(
            {"subject_id": range(300), "prediction_time": START, "boolean_value": grades > 1}
        )
        dataset = write_dataset(tmp_path / f"{seed}", events, dict.fromkeys(range(300), "train"))
        return dataset, write_labels(dataset / "labels", labels)

    training.train("logistic", *(own := site(0)), tmp_path / "model")
    predict(tmp_path / "model", *site(1), tmp_path / "p.parquet", split="all")
    with pytest.raises(MedOmniError, match="was trained on"):
        predict(tmp_path / "model", *own, tmp_path / "p.parquet", split="all")


def test_a_dataset_without_the_codes_that_matter_is_refused_or_flagged(tmp_path, trained):
    other = Ward(300, seed=1)
    dataset, labels = other.write(tmp_path, events=other.events.filter(pl.col("code") != "LACTATE"))
    stage = {"mode": "predict", "dataset_type": "supervised", "model_initialization_dir": trained[0]}
    with pytest.raises(MedOmniError, match=r"'LACTATE'.*allow_missing_codes=True"):
        run_model("logistic", dataset, tmp_path / "p", labels_dir=labels, **stage)
    run_model("logistic", dataset, tmp_path / "p", labels_dir=labels, allow_missing_codes=True, **stage)
    assert "of its importance" in evaluate(tmp_path / "out", predictions_dir=tmp_path / "p").notes[0]


def test_codes_that_come_without_their_numbers_count_as_missing(tmp_path, trained):
    other = Ward(120, seed=1)
    data = other.write(tmp_path, events=other.events.drop("numeric_value"))
    with pytest.raises(MedOmniError, match="No sample has a value for features"):
        predict(trained[0], *data, tmp_path / "p.parquet", split="all")


def test_a_model_saved_by_0_3_0_predicts_as_it_did(tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "released/workspace-0.3.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    (fitted,) = tmp_path.glob("runs/_models/*/*/rep-1/*")
    dataset = tmp_path / "tasks/_content" / fitted.parents[1].name / "training"
    predict(fitted / "train", dataset, dataset / "labels" / fitted.name, tmp_path / "p.parquet")
    now, then = (pl.read_parquet(p) for p in (tmp_path / "p.parquet", fitted / "predict/predictions.parquet"))
    column = "predicted_boolean_probability"
    assert now[column].to_list() == pytest.approx(then[column].to_list(), rel=1e-12)
