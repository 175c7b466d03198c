"""A result that is only a bound counts for what it says in our own event tables, and as in ACES elsewhere."""

import json

import polars as pl
import pytest

from medomni.studio.build.aces.extract import extract_labels
from tests.studio.aces.helpers import MIMIC_PREDICATES, read_labels, write_dataset

PLATELETS = "LAB//51265//K/uL"


@pytest.mark.parametrize(
    ("etl", "expected"),
    [("medomni", {1: True, 2: False, 4: True}), ("theirs", {1: False, 2: False, 3: False, 4: True})],
)
def test_a_platelet_count_that_is_only_a_bound(tmp_path, etl, expected):
    rows = []
    for subject in range(1, 5):
        rows += [
            (subject, 0, "HOSPITAL_ADMISSION//A"),
            (subject, 30, PLATELETS, 20 if subject == 4 else None),
        ]
    root = write_dataset(tmp_path / "meds", {"train/0": rows})
    texts = pl.col("subject_id").replace_strict({1: "<5", 2: ">900", 3: "<200"}, default=None)
    events = pl.read_parquet(root / "data/train/0.parquet", memory_map=False)
    events.with_columns(text_value=texts).write_parquet(root / "data/train/0.parquet")
    (root / "metadata/dataset.json").write_text(json.dumps({"meds_version": "0.4.1", "etl_name": etl}))
    task = "abnormal_lab/cbc/thrombocytopenia/first_24h"
    extract_labels(task, root, tmp_path / "labels", dataset_predicates_path=MIMIC_PREDICATES)
    assert {subject: label for subject, _, label in read_labels(tmp_path / "labels")} == expected
