"""A recipe never holds a later history of a person whom it predicts."""

import json

import polars as pl
import pytest

from medomni.bench.models.runner import ModelRunner
from medomni.bench.runners.base import Batch
from tests.clinic import Clinic

COHORT = """
version: "1.0"
anchor: {event: "LAB//*", pick: all}
select: {n: all, sample: 20, one_per_person: false}
split: %s
"""
# It answers with how many results each history holds, and writes down all that it was shown.
SCRIPT = """
import json, sys, polars as pl
from pathlib import Path
action, dataset, labels, output, log = sys.argv[1], *map(Path, sys.argv[2:])
held = pl.read_parquet(dataset / "metadata/subject_splits.parquet").filter(split="held_out")["subject_id"]
persons = pl.read_parquet(dataset / "metadata/persons.parquet")
persons = persons.filter(pl.col("subject_id").is_in(held.implode()))
assert (persons["subject_id"] == persons["person_id"]).all()
events = pl.read_parquet(list(dataset.glob("data/**/*.parquet")))
with log.open("a") as file:
    print(json.dumps([action, held.to_list(), events["subject_id"].unique().to_list()]), file=file)
results = pl.col("code").str.starts_with("LAB").sum()
counts = events.group_by("subject_id").agg(predicted_boolean_probability=results / 4)
rows = pl.read_parquet(labels / "held_out/*").join(counts, on="subject_id")
rows.write_parquet(output / "predictions.parquet")
"""


@pytest.mark.parametrize(
    ("split", "predicts_in_training", "trainings"),
    [("{held_out: 0.4}", True, 2), ("{folds: 2}", False, 2)],
)
def test_each_round_holds_one_anchor_of_a_person(workspace, tmp_path, split, predicts_in_training, trainings):
    clinic = Clinic(workspace, tmp_path / "raw")
    clinic.write("tasks/clinic_death/cohorts/every.yaml", COHORT % split)
    task, log = clinic.build("clinic_death@every", training=True), tmp_path / "log"
    recipe = workspace.content / "models" / "counter"
    recipe.mkdir(parents=True)
    (recipe / "count.py").write_text(SCRIPT)
    folders = f"{{dataset_dir}} {{labels_dir}} {{output_dir}} '{log}'"
    commands = {
        action: f"python {{model_dir}}/count.py {action} {folders}" for action in ("train", "predict")
    }
    if predicts_in_training:
        commands["predict"] = "cp {model_initialization_dir}/predictions.parquet {output_dir}"
    about = {"description": "Counts.", "contacts": [{"name": "Tests"}]}
    (recipe / "model.yaml").write_text(json.dumps({"metadata": about, "commands": {"supervised": commands}}))
    runner = ModelRunner(clinic.workspace, "counter")
    runner.no_sandbox = True  # So that it can write the log.

    risks = runner.predict(Batch(task, None)).values["death"]

    calls = [json.loads(line) for line in log.read_text().splitlines()]
    assert [action for action, *_ in calls].count("train") == trainings
    for _, held, shown in calls:
        asked = task.anchors[held]
        own = task.anchors.filter(pl.col("person").is_in(asked["person"].implode()))
        assert asked["person"].is_unique().all() and set(own["anchor"]) & set(shown) == set(held)
    pairs = task.anchors.with_columns(risk=risks).sort("prediction_time").group_by("person").agg("risk")
    assert all(first < second for first, second in pairs["risk"].to_list())
