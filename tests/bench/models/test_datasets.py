"""Splits, saved models and external validation, through the commands."""

import json
import shutil
import zipfile
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest

from medomni.bench.meds_dev.run import run_model
from medomni.bench.models import commands, store, training, walking
from medomni.bench.models.predicting import predict
from medomni.bench.models.samples import read_subjects, with_sides
from medomni.core.contracts.saved_model import SavedEmbeddings, SavedModel
from medomni.core.errors import MedOmniError, UsageError
from medomni.core.files import file_sha256
from tests.bench.models.data import START, Ward, write_labels
from tests.capped import capped
from tests.in_process import medomni


def write_persons(dataset, persons):
    table = pl.DataFrame({"subject_id": list(persons), "person_id": list(persons.values())})
    table.write_parquet(dataset / "metadata/persons.parquet")


def test_no_person_is_on_two_sides(tmp_path, ward):
    dataset, labels = ward.write(tmp_path)
    write_persons(dataset, {0: 9000, 201: 9000, 205: 9000, 202: 9001, 210: 9001, 203: 9002, 204: 9002})
    splits = dict(read_subjects(dataset).select("subject_id", "split").iter_rows())
    expected = {0: "held_out", 201: None, 205: None, 202: None, 210: "tuning", 203: "train", 204: "train"}
    assert splits == ward.splits | expected
    saved = training.train("logistic", dataset, labels, tmp_path / "model")
    assert (saved.n_train, saved.n_tuning) == (238, 59)


def test_splits_can_come_from_the_shards_folders(tmp_path, ward):
    dataset, _ = ward.write(tmp_path)
    (dataset / "metadata/subject_splits.parquet").unlink()
    with pytest.raises(MedOmniError, match="has no splits"):
        read_subjects(dataset)
    (dataset / "data/0.parquet").unlink()
    for (split,), events in ward.events.group_by(pl.col("subject_id").replace_strict(ward.splits)):
        events.write_parquet(dataset / f"data/{split}/0.parquet", mkdir=True)
    assert dict(read_subjects(dataset).select("subject_id", "split").iter_rows()) == ward.splits


def test_a_split_by_date_trains_on_the_past_and_keeps_persons_apart(tmp_path, ward):
    dataset, labels = ward.write(tmp_path)
    write_persons(dataset, {3: 9000, 400: 9000})
    (dataset / "metadata/subject_splits.parquet").unlink()
    start = (START + timedelta(days=350)).date()
    rows = with_sides(ward.labels(), dataset, start)
    train, tuning, held_out = (rows.filter(split=name) for name in ("train", "tuning", "held_out"))
    assert held_out["subject_id"].to_list() == [*range(350, 400), *range(401, 450)]
    assert rows.filter(pl.col("split").is_null())["subject_id"].to_list() == [400]
    assert train["prediction_time"].max() < tuning["prediction_time"].min()
    # The model remembers the date, and needs no other split.
    training.train("logistic", dataset, labels, tmp_path / "model", held_out_from=start)
    predict(tmp_path / "model", dataset, labels, tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet")["subject_id"].equals(held_out["subject_id"])
    with pytest.raises(UsageError, match="Pretraining has seen"):
        training.train("embed", dataset, labels, tmp_path / "other", held_out_from=start, pretrained=tmp_path)


@pytest.mark.parametrize(
    ("moment", "message"), [(datetime(2150, 1, 1), "shifted"), (START, "one side empty")]
)
def test_dates_that_are_not_real_cannot_split(trained, ward, moment, message):
    with pytest.raises(MedOmniError, match=message):
        with_sides(ward.labels().with_columns(prediction_time=moment), trained[1], date(2015, 6, 1))


def test_external_validation_reports_the_missing_vocabulary(tmp_path, trained):
    other = Ward(200, seed=1)
    dataset, labels = other.write(tmp_path, events=other.events.filter(pl.col("code") != "LACTATE"))
    shutil.rmtree(dataset / "metadata")
    options = "--dataset-dir", dataset, "--labels-dir", labels, "--out", tmp_path / "out.parquet"
    options += ("--allow-missing-codes",)
    report = medomni("bench model predict", trained[0], *options, "--split", "all", "--json").json
    saved, _ = store.load(trained[0], SavedModel)
    of_lactate = [
        share for f, share in zip(saved.features, saved.importance, strict=True) if f.code == "LACTATE"
    ]
    assert report["missing_codes"] == ["LACTATE"]
    assert report["missing_share"] == 1 / len({feature.code for feature in saved.features})
    assert report["missing_importance"] == pytest.approx(sum(of_lactate))
    assert pl.read_parquet(tmp_path / "out.parquet")["predicted_boolean_probability"].count() == 200


def test_a_dataset_with_none_of_the_codes_or_subjects_is_refused(tmp_path, trained, ward):
    model, dataset, _ = trained
    foreign = ward.write(tmp_path, events=ward.events.with_columns(code="X" + pl.col("code")))
    with pytest.raises(MedOmniError, match="none of the model's codes"):
        predict(model, *foreign, tmp_path / "out.parquet")
    strangers = write_labels(tmp_path / "other", ward.labels().with_columns(pl.col("subject_id") + 10**6))
    for split in ("held_out", "all"):
        with pytest.raises(MedOmniError, match="extracted from this dataset"):
            predict(model, dataset, strangers, tmp_path / "out.parquet", split=split)


def test_a_lost_shard_is_refused(tmp_path, trained, ward):
    dataset, labels = ward.write(tmp_path, events=ward.events.filter(pl.col("subject_id") % 3 > 0))
    with pytest.raises(MedOmniError, match="labelled subjects have no event"):
        training.train("logistic", dataset, labels, tmp_path / "model")
    with pytest.raises(MedOmniError, match="labelled subjects have no event"):
        predict(trained[0], dataset, labels, tmp_path / "out.parquet")


@pytest.mark.parametrize("zoned", [["time"], ["prediction_time"], ["time", "prediction_time"]])
def test_a_zone_is_needed_on_both_sides_or_on_neither(tmp_path, trained, ward, zoned):
    in_tokyo = cs.by_name(zoned, require_all=False).dt.replace_time_zone("Asia/Tokyo")
    dataset, _ = ward.write(tmp_path, events=ward.events.with_columns(in_tokyo))
    labels = write_labels(tmp_path / "zoned", ward.labels().with_columns(in_tokyo))
    if len(zoned) == 1:
        with pytest.raises(MedOmniError, match="carry the zone Asia/Tokyo"):
            training.train("logistic", dataset, labels, tmp_path / "model")
        with pytest.raises(MedOmniError, match="carry the zone Asia/Tokyo"):
            predict(trained[0], dataset, labels, tmp_path / "out.parquet")
        return
    predict(trained[0], dataset, labels, tmp_path / "zoned.parquet")
    predict(*trained, tmp_path / "plain.parquet")
    there, here = (pl.read_parquet(tmp_path / f"{name}.parquet") for name in ("zoned", "plain"))
    assert there.drop("prediction_time").equals(here.drop("prediction_time"))


def test_changed_or_pickled_weights_are_refused(tmp_path, trained):
    model = shutil.copytree(trained[0], tmp_path / "model")
    np.savez(model / "weights.npz", coefficients=np.array([{"an": "object"}]))
    with pytest.raises(MedOmniError, match="not this model's"):
        store.load(model, SavedModel)
    description = json.loads((model / "model.json").read_text())
    description["weights_sha256"] = file_sha256(model / "weights.npz")
    (model / "model.json").write_text(json.dumps(description))
    with pytest.raises(MedOmniError, match="plain arrays"):
        store.load(model, SavedModel)


def test_weights_that_unpack_to_too_much_are_refused_unread(tmp_path, trained):
    model = shutil.copytree(trained[0], tmp_path / "model")
    with zipfile.ZipFile(model / "weights.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("coefficients.npy", bytes(store.MAX_WEIGHTS_BYTES + 1))
    description = json.loads((model / "model.json").read_text())
    description["weights_sha256"] = file_sha256(model / "weights.npz")
    (model / "model.json").write_text(json.dumps(description))
    assert "unpacks to more" in capped("medomni", "bench", "model", "show", model)


@pytest.mark.parametrize(
    "name", ["meds/data/0.parquet", "meds/metadata/subject_splits.parquet", "labels/0.parquet"]
)
def test_a_truncated_file_is_named_and_no_model_is_left(tmp_path, ward, name):
    data = ward.write(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-20])
    with pytest.raises(MedOmniError, match=name):
        training.train("logistic", *data, tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_the_meds_dev_command_gives_the_same_predictions_as_ours(tmp_path, trained, cli):
    _, dataset, labels = trained
    keys = f"dataset_dir={dataset}", f"labels_dir={labels}", f"output_dir={tmp_path / 'out'}"
    cli("model=gbm", "mode=full", "dataset_name=d", "task_name=t", *keys, program="meds-dev-model")
    options = "--dataset-dir", dataset, "--labels-dir", labels, "--out", tmp_path / "model"
    assert "LACTATE" in medomni("bench model train gbm", *options).out.splitlines()[3]
    assert "not an empty folder" in medomni("bench model train gbm", *options, code=1).err
    predict(tmp_path / "model", dataset, labels, tmp_path / "ours.parquet")
    theirs = pl.read_parquet(tmp_path / "out/d/t/predict/predictions.parquet")
    assert theirs.equals(pl.read_parquet(tmp_path / "ours.parquet"))
    assert theirs.schema["predicted_boolean_probability"] == pl.Float64


def test_embed_is_pretrained_without_labels_then_fine_tuned(tmp_path, trained):
    _, dataset, labels = trained
    pretrained, tuned, predicted = run_model("embed", dataset, tmp_path / "out", labels_dir=labels)
    before, after = store.load(pretrained, SavedEmbeddings)[1], store.load(tuned, SavedModel)[1]
    assert 0.9 < np.corrcoef(before["embeddings"].ravel(), after["embeddings"].ravel())[0, 1] < 0.99999
    assert pl.read_parquet(predicted / "predictions.parquet").height == 150


def test_a_demo_run_takes_any_two_classes(tmp_path, ward):
    dataset, labels = ward.write(tmp_path, labels=ward.labels(values=np.arange(ward.n) == 201))
    with pytest.raises(MedOmniError, match="1 in class 1"):
        run_model("gbm", dataset, tmp_path / "out", labels_dir=labels)
    assert run_model("gbm", dataset, tmp_path / "out", labels_dir=labels, demo=True)[-1].name == "predict"


def test_one_models_predictions_cannot_pass_for_anothers(tmp_path, trained):
    model, dataset, labels = trained
    stage = {"mode": "predict", "dataset_type": "supervised", "model_initialization_dir": model}
    with pytest.raises(MedOmniError, match="holds a logistic model"):
        run_model("gbm", dataset, tmp_path / "out", labels_dir=labels, **stage)


def test_empty_shards_and_shards_of_prose_alone_change_nothing(tmp_path, trained, ward):
    dataset, labels = ward.write(tmp_path)
    ward.events.clear().write_parquet(dataset / "data/empty.parquet")
    prose = ward.events.head(1).with_columns(subject_id=10**6, text_value=pl.lit("a note " * 99))
    prose.write_parquet(dataset / "data/prose.parquet")
    outputs = (
        run_model("embed", folder, tmp_path / name, labels_dir=labels)[-1]
        for name, folder in (("a", dataset), ("b", trained[1]))
    )
    found, expected = (pl.read_parquet(folder / "predictions.parquet") for folder in outputs)
    assert found.equals(expected)


def test_a_cluster_gives_the_same_bytes(tmp_path, ward, dask_cluster, monkeypatch):
    monkeypatch.setattr(walking, "ROWS_TOGETHER", 1)
    ward.write(tmp_path, shards=3)
    monkeypatch.chdir(tmp_path)  # Workers are elsewhere, so relative paths must not reach them.
    data, written = (Path("meds"), Path("labels")), {}
    for scheduler in ("local", dask_cluster.address):
        out = tmp_path / str(len(written))
        commands.train("gbm", *data, out, scheduler=scheduler)
        commands.predict(out, *data, out / "predictions.parquet", scheduler=scheduler)
        written[scheduler] = {path.name: path.read_bytes() for path in out.iterdir()}
    assert len(written["local"]) == 3
    assert written["local"] == written[dask_cluster.address]
    assert dask_cluster.client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) >= 3 * 6
