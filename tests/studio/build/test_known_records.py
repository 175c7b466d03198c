"""What was known of many subjects, wherever an ETL has put them."""

import shutil
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from medomni.core.loading import event_table
from medomni.core.loading.event_table import EventTable
from medomni.studio.build import known_records, training
from medomni.studio.build.known_records import park_known
from medomni.studio.build.leaks import records
from medomni.studio.data import connect, load_dataset
from tests.studio.build.test_leak_proofs import failures

START = datetime(2020, 1, 1)


def deal_out(events, root, shards):
    """As another ETL might: by a hash, in other types, and with an empty shard."""
    (root / "data").mkdir(parents=True)
    events = events.cast({"subject_id": pl.UInt32, "code": pl.Categorical, "time": pl.Datetime("ns")})
    events = events.sort(pl.col("subject_id").hash(), maintain_order=True)
    for number in range(shards + 1):
        own = events.filter(pl.col("subject_id").hash(1) % shards == number)
        own.write_parquet(root / f"data/{number}.parquet")
    return root


def test_each_part_gets_its_subjects_events_up_to_their_last_anchor_there(tmp_path, monkeypatch):
    monkeypatch.setattr(known_records, "_ROWS_AT_ONCE", 50)
    monkeypatch.setattr(event_table, "_SHARDS_AT_ONCE", 2)
    random, times = np.random.default_rng(0), [START + timedelta(hours=hours) for hours in range(6)]
    rows = [(s, time, f"C{random.integers(9)}") for s in range(20) for time in (None, *times, *times[-1:])]
    events = pl.DataFrame(rows, ["subject_id", "time", "code"], orient="row")
    table = EventTable("ours", deal_out(events, tmp_path / "meds", 5))
    # Subjects recur within and across parts, and those from 20 up have no events.
    parts = [[(int(s), times[random.integers(6)]) for s in random.integers(23, size=15)] for _ in range(3)]
    parts.append([(22, START)])
    frames = [pl.DataFrame(part, ["subject", "time"], orient="row").cast(pl.Int64) for part in parts]
    for part, parked in zip(parts, park_known(table, frames, tmp_path / "rows"), strict=True):
        known = [row for row in rows if any(s == row[0] and (row[1] or t) <= t for s, t in part)]
        assert parked.read().sort("subject_id", maintain_order=True)[:, :3].rows() == known


def test_subjects_dealt_out_at_random_give_the_same_training_set(clinic, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_RUN_RECORDS", 30)
    monkeypatch.setattr(training, "_RUNS_READ_TOGETHER", 2)
    monkeypatch.setattr(records, "_PART_PATIENTS", 30)
    events = load_dataset(clinic.workspace, "clinic").scan().collect().sort("subject_id", maintain_order=True)
    (tmp_path / "sorted/data").mkdir(parents=True)
    events.write_parquet(tmp_path / "sorted/data/0.parquet")
    (clinic.folder / "package.yaml").unlink()
    written = []
    for root in (tmp_path / "sorted", deal_out(events, tmp_path / "dealt", 5)):
        connect(clinic.workspace, "clinic", root)
        shutil.rmtree(clinic.workspace.tasks)
        folder = clinic.build(training=True).training()
        written.append({path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.parquet")})
    assert written[0] == written[1] and len(written[0]) > 6
    assert failures(clinic, build=False) == {}


def test_a_training_set_that_fails_leaves_no_parked_rows(clinic, monkeypatch):
    def fail(parked):
        assert parked.path.is_relative_to(clinic.workspace.scratch) and parked.path.stat().st_size
        raise KeyboardInterrupt

    monkeypatch.setattr(known_records.KnownRecords, "read", fail)
    with pytest.raises(KeyboardInterrupt):
        clinic.build(training=True)
    assert not list(clinic.home.rglob("*.rows"))
