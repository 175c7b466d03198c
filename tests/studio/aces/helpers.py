import json
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.aces_peer import aces_program
from medomni.core.content import SHIPPED
from medomni.core.meds.dataset import shard_paths
from medomni.core.timeline.series import HOUR
from tests.core.timeline.oracle import Row, table

MIMIC_PREDICATES = SHIPPED / "datasets" / "mimic-iv" / "predicates.yaml"
MORTALITY = "mortality/in_icu/first_24h"


def write_dataset(root, shards, meds_version="0.4.1"):
    """`shards` maps a name to its rows: (subject, hours, code), then optionally the value."""
    for name, rows in shards.items():
        path = root / "data" / f"{name}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        timed = [
            Row(subject, hours if hours is None else int(hours * HOUR), *rest)
            for subject, hours, *rest in rows
        ]
        pq.write_table(table(timed).drop_columns(["occurred_at", "visit"]), path)
    (root / "metadata").mkdir(exist_ok=True)
    (root / "metadata" / "dataset.json").write_text(
        json.dumps({"meds_version": meds_version, "etl_name": "test"})
    )
    return root


def read_labels(folder, unit=1):
    labels = pa.concat_tables(pq.read_table(path) for path in folder.rglob("*.parquet"))
    times = [time // unit for time in labels["prediction_time"].cast(pa.int64()).to_pylist()]
    return sorted(
        zip(labels["subject_id"].to_pylist(), times, labels["boolean_value"].to_pylist(), strict=True)
    )


def aces_labels(jobs):
    """For each (task file, predicates file, dataset), the rows of the real ACES, its null rows included."""
    request = [[task, predicates, shard_paths(dataset)] for task, predicates, dataset in jobs]
    command = [aces_program("python"), "-P", Path(__file__).with_name("run_aces.py")]
    done = subprocess.run(command, input=json.dumps(request, default=str), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [
        sorted(map(tuple, rows), key=lambda row: [value or 0 for value in row])
        for rows in json.loads(done.stdout)
    ]
