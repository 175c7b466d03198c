"""Small MEDS datasets with a known truth."""

import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl

SCHEMA = {
    "subject_id": pl.Int64,
    "time": pl.Datetime("us"),
    "code": pl.String,
    "numeric_value": pl.Float32,
    "text_value": pl.String,
}
LABEL_COLUMNS = {"binary": "boolean_value", "ordinal": "integer_value", "numeric": "float_value"}
START = datetime(2015, 1, 1)


def events_table(rows):
    return pl.DataFrame(rows, SCHEMA, orient="row")


def write_dataset(root, events, splits, shards=1):
    """`splits` is {subject: split}. Shards mix the splits, and their subjects are in no order."""
    (root / "data").mkdir(parents=True)
    (root / "metadata").mkdir()
    events = events.sort(pl.col("subject_id").hash(), "time", maintain_order=True)
    for shard in range(shards):
        events.filter(pl.col("subject_id") % shards == shard).write_parquet(root / f"data/{shard}.parquet")
    listed = pl.DataFrame({"subject_id": list(splits), "split": list(splits.values())})
    listed.write_parquet(root / "metadata/subject_splits.parquet")
    return root


def write_labels(folder, labels):
    folder.mkdir(parents=True)
    labels.write_parquet(folder / "0.parquet")
    return folder


def add_recipe(workspace, script):
    """An outside model whose predict stage runs this script on `rows`, its held-out labels."""
    folder = workspace.content / "models" / "outside"
    folder.mkdir(parents=True)
    (folder / "predict.py").write_text(
        "import sys, pathlib, polars as pl\n"
        "dataset, labels, out = map(pathlib.Path, sys.argv[1:])\n"
        "splits = pl.read_parquet(dataset / 'metadata/subject_splits.parquet').filter(split='held_out')\n"
        "rows = pl.read_parquet(labels / '**/*.parquet').join(splits, on='subject_id', how='semi')\n"
        f"{script}\nrows.write_parquet(out / 'predictions.parquet')\n"
    )
    command = "python {model_dir}/predict.py {dataset_dir} {labels_dir} {output_dir}"
    recipe = {
        "metadata": {"description": "For tests.", "contacts": [{"name": "tests"}]},
        "commands": {"supervised": {"predict": command}},
    }
    (folder / "model.yaml").write_text(json.dumps(recipe))


class Ward:
    """Patients whose risk is their last lactate plus their unit; all else is noise, or comes too late."""

    def __init__(self, n=900, seed=0, moment=None):
        random, rows, risks = np.random.default_rng(seed), [], []
        self.times = [moment or START + timedelta(days=subject) for subject in range(n)]
        for subject, now in enumerate(self.times):
            lactate, is_surgical = random.normal(), random.random() < 0.5
            risks.append(1.5 * lactate + 1.5 * is_surgical - 1.75)
            rows += [
                (subject, None, "UNIT", None, "surgical" if is_surgical else "medical"),
                (subject, now - timedelta(days=int(random.integers(7000, 30000))), "MEDS_BIRTH", None, None),
                (subject, now - timedelta(days=3), "LACTATE", 4 + random.normal(), None),
                (subject, now - timedelta(hours=1), "LACTATE", 4 + lactate, None),
            ]
            rows += [
                (subject, now - timedelta(hours=int(hours)), f"NOISE//{code}", random.normal(), None)
                for hours, code in random.integers(0, (900, 12), (6, 2))
            ]
        self.n, self.risk, self.events = n, np.array(risks), events_table(rows)
        self.truth = {
            "binary": random.random(n) < 1 / (1 + np.exp(-self.risk)),
            "ordinal": np.digitize(self.risk + random.normal(0, 0.7, n), [-2.5, -1, 0.5]) + 1,
            "numeric": 100 + 10 * (self.risk + random.normal(0, 0.7, n)),
        }
        # The first third is held out, as a built task numbers its cohort.
        self.splits = {
            subject: "held_out" if subject < n // 3 else "tuning" if subject % 5 == 0 else "train"
            for subject in range(n)
        }

    def labels(self, kind="binary", values=None):
        values = self.truth[kind] if values is None else values
        columns = {"subject_id": range(self.n), "prediction_time": self.times, LABEL_COLUMNS[kind]: values}
        return pl.DataFrame(columns)

    def write(self, folder, kind="binary", shards=1, events=None, labels=None):
        events = self.events if events is None else events
        labels = self.labels(kind) if labels is None else labels
        return write_dataset(folder / "meds", events, self.splits, shards), write_labels(
            folder / "labels", labels
        )
