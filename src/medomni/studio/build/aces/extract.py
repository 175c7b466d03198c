"""Extracts ACES tasks from a MEDS dataset as MEDS labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from medomni import __version__
from medomni.core import cluster
from medomni.core.errors import MedOmniError
from medomni.core.meds.dataset import ETL_NAME, METADATA_FILE, read_metadata, shard_paths
from medomni.core.storage.outputs import OutputFolder, read_receipt
from medomni.core.timeline.arrays import take, to_arrow
from medomni.core.timeline.series import Ints
from medomni.studio.build.aces import findings
from medomni.studio.build.aces.catalogue import Chosen, choose_tasks
from medomni.studio.build.aces.compiler import AcesTask
from medomni.studio.build.plan.bounds import with_bounds
from medomni.studio.build.plan.execute import Left, Outcome, Pool, merge, run_plans

_VALUE_COLUMNS = {
    "boolean_value": pa.bool_(),
    "integer_value": pa.int64(),
    "float_value": pa.float32(),
    "categorical_value": pa.string(),
}


@dataclass(frozen=True)
class Extraction:
    task: str
    output_dir: Path
    reused: bool
    attrition: tuple[Left, ...]  # The last entry counts the rows written.
    positives: int | None
    notes: tuple[str, ...]

    def as_row(self) -> dict[str, object]:
        counts = {"labels": self.attrition[-1].anchors, "positives": self.positives}
        return {"task": self.task, **counts, "folder": str(self.output_dir), "notes": " ".join(self.notes)}


class _Job(NamedTuple):
    chosen: Chosen
    output: OutputFolder
    provenance: dict[str, Any]


def extract_labels(
    task: str | Path | Sequence[str | Path],
    dataset_dir: Path,
    output_dir: Path,
    *,
    dataset: str | None = None,
    dataset_predicates_path: Path | None = None,
    registry: Path | None = None,
    do_overwrite: bool = False,
    scheduler: str | None = None,
) -> list[Extraction]:
    """Write one file of labels for each shard of the dataset, at the same relative path.

    A task is a name or an ACES file. Several, or "all", share one reading of the data, and each is written
    to `output_dir/<its name>`. `scheduler` is a Dask address, or "local"; the default is the workspace's.
    """
    tasks = choose_tasks(task, dataset, dataset_predicates_path, registry)
    metadata = read_metadata(dataset_dir)
    dataset_dir = dataset_dir.absolute()  # For workers, which start elsewhere.
    data, shards = dataset_dir / "data", shard_paths(dataset_dir)
    if output_dir.resolve().is_relative_to(data.resolve()):
        raise MedOmniError(f"Labels in {output_dir} would be read as events. Name a folder outside {data}.")
    metadata_file = dataset_dir / METADATA_FILE
    jobs = [
        _Job(
            chosen,
            OutputFolder(output_dir / chosen.subfolder, "task", {}, [*chosen.files, data, metadata_file]),
            _provenance(chosen, metadata),
        )
        for chosen in tasks
    ]
    to_do = [
        job
        for job in jobs
        if job.output.needs_work(do_overwrite) or not job.provenance.items() <= job.output.details.items()
    ]
    before = {job.chosen.name: read_receipt(job.output.path).get("details", {}).get("task") for job in to_do}
    if to_do:
        with cluster.on(scheduler):
            if cluster.scheduler():
                output_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            plans = [job.chosen.task.plan for job in to_do]
            # Only our own tables are known to write a bound as text. Any other is read as ACES reads it.
            if metadata.get("etl_name") == ETL_NAME:
                plans = list(map(with_bounds, plans))
            outcome = run_plans(plans, shards, shared=output_dir)
        findings.require_separate_splits(outcome, data)
        for job in to_do:
            findings.require_codes(job.chosen.name, job.chosen.task, outcome, shards)
        # MEDS 0.3 requires every value column of a label file, and 0.4 forbids a column of nulls.
        null_columns = str(metadata.get("meds_version") or "0.3").startswith("0.3")
        writer = _Writer(outcome, data, null_columns)
        cluster.on_threads(lambda i: writer.write(to_do[i], merge(outcome.pools[i])), range(len(to_do)))
    return [_extraction(job, job.chosen.name not in before, before.get(job.chosen.name)) for job in jobs]


def _provenance(chosen: Chosen, metadata: dict[str, Any]) -> dict[str, Any]:
    etl = " ".join(str(metadata[key]) for key in ("etl_name", "etl_version") if metadata.get(key))
    return {
        "release": __version__,
        "dataset": chosen.dataset,
        "task": chosen.name,
        "etl": etl or None,
        "dataset_version": str(metadata.get("dataset_version") or "") or None,
        "task_sha256": chosen.task.task_sha256,
        "predicates_sha256": chosen.task.predicates_sha256,
    }


class _Writer:
    """Puts each label in the file of its subject's first shard."""

    def __init__(self, outcome: Outcome, data: Path, null_columns: bool) -> None:
        self._outcome, self._null_columns = outcome, null_columns
        self._names = [path.relative_to(data) for path in outcome.subjects]
        held = list(outcome.subjects.values())
        order = np.argsort(subjects := np.concatenate(held), kind="stable")
        self._subjects: Ints = subjects[order]
        self._homes: Ints = np.repeat(np.arange(len(held)), list(map(len, held)))[order]

    def write(self, job: _Job, pool: Pool) -> None:
        task, homes = job.chosen.task, self._homes[np.searchsorted(self._subjects, pool.subjects)]
        table = take(_label_table(task, pool, self._null_columns), np.argsort(homes, kind="stable"))
        ends = np.cumsum(np.bincount(homes, minlength=len(self._names))).tolist()
        with job.output.writing() as folder:
            for parent in {name.parent for name in self._names}:
                (folder / parent).mkdir(parents=True, exist_ok=True)
            for name, start, end in zip(self._names, [0, *ends], ends, strict=False):
                with pa.OSFile(str(folder / name), "wb") as file:
                    pq.write_table(table.slice(start, end - start), file)
            job.output.details = job.provenance | {
                "attrition": list(pool.attrition),
                "positives": int(pool.outputs["label"].sum()) if task.label else None,
                "notes": findings.notes_on(task, self._outcome, pool),
            }


def _label_table(task: AcesTask, pool: Pool, null_columns: bool) -> pa.Table:
    rows, time = len(pool.subjects), pa.timestamp("us")
    times = to_arrow(pool.prediction_times).view(time) if task.has_index_timestamp else pa.nulls(rows, time)
    columns = {"subject_id": to_arrow(pool.subjects), "prediction_time": times}
    if null_columns:
        columns |= {name: pa.nulls(rows, kind) for name, kind in _VALUE_COLUMNS.items()}
    if task.label:
        columns["boolean_value"] = to_arrow(pool.outputs["label"] == 1)
    return pa.Table.from_arrays(list(columns.values()), names=list(columns))


def _extraction(job: _Job, reused: bool, replaced_task: str | None) -> Extraction:
    details, name = job.output.details, job.chosen.name
    notes = [*details["notes"], *job.chosen.notes]
    if replaced_task not in (None, name):
        notes.append(f"These labels replace those of {replaced_task}, which were in the same folder.")
    attrition = tuple(Left(*left) for left in details["attrition"])
    return Extraction(name, job.output.path, reused, attrition, details["positives"], tuple(notes))
