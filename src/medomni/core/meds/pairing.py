"""Refuses labels that do not go with a dataset's events, where a model would otherwise never notice."""

import logging
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from medomni.core.cluster import on_threads
from medomni.core.contracts.built_task import TRAINING_PREDICTION_TIME
from medomni.core.errors import MedOmniError
from medomni.core.meds.dataset import shard_paths
from medomni.core.meds.tables import SUBJECT, TIME, table_files
from medomni.core.timeline.series import distinct_ids
from medomni.core.timeline.shard import Shard, reading

MOST_WITHOUT_EVENTS = 0.01  # Of the labelled subjects.
_log = logging.getLogger(__name__)


def _zones(paths: list[Path], column: str) -> set[str | None]:
    zones = set()
    for path in paths:
        with reading(path):
            zones |= {getattr(one.type, "tz", None) for one in pq.read_schema(path) if one.name == column}
    return zones


def require_one_clock(labels: Path, dataset: Path) -> None:
    """A time with a zone is read in UTC and one without as it stands, which could put T hours too late."""
    of_labels, of_events = _zones(table_files(labels), TIME), _zones(shard_paths(dataset), "time")
    zones = of_labels | of_events
    if None in zones and (local := zones - {None, "UTC", "Etc/UTC", "+00:00"}):
        zoned, plain = (labels, dataset) if local & of_labels else (dataset, labels)
        raise MedOmniError(
            f"Times in {zoned} carry the zone {min(map(str, local))}, and times in {plain} carry none, so "
            "they cannot be compared. Give all of them their zone. Labels that MedOmni extracted are in UTC."
        )


def require_records(rows: pl.DataFrame, dataset: Path) -> None:
    """Refuse label rows whose subjects the dataset lacks, as when a shard was lost in copying."""
    if (rows[TIME] == TRAINING_PREDICTION_TIME).all():
        return  # In a built task's training set, a patient may rightly have no evidence.
    present = on_threads(lambda path: distinct_ids(Shard(path).subjects), shard_paths(dataset))
    subjects = distinct_ids(rows[SUBJECT].to_numpy())
    if absent := np.count_nonzero(~np.isin(subjects, np.concatenate(present))):
        said = f"{absent:,} of {len(subjects):,} labelled subjects have no event in {dataset}."
        if absent > max(1, MOST_WITHOUT_EVENTS * len(subjects)):
            raise MedOmniError(
                f"{said} Restore any missing shard, and give labels that were extracted from this dataset."
            )
        _log.warning(f"{said} They count as empty records.")
