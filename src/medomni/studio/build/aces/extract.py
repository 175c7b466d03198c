"""Extracts ACES tasks from a MEDS dataset as MEDS labels."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from medomni import __version__
from medomni.core.contracts.reading import read_document
from medomni.core.errors import MedOmniError, UsageError, unknown
from medomni.core.outputs import OutputFolder, read_receipt
from medomni.core.timeline.arrays import to_arrow
from medomni.core.timeline.dataset import shard_paths
from medomni.core.workspace import Workspace
from medomni.studio.build.aces import catalogue, findings
from medomni.studio.build.aces.compiler import AcesTask, compile_documents
from medomni.studio.build.aces.definitions import read_predicates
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


@dataclass(frozen=True)
class _Job:
    name: str
    task: AcesTask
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
) -> list[Extraction]:
    """Write one file of labels for each shard of the dataset, at the same relative path.

    A task is a name or an ACES file. Several, or "all", share one reading of the data, and each is written
    to `output_dir/<its name>`.
    """
    asked = [str(task)] if isinstance(task, str | Path) else list(map(str, task))
    files = _task_files(asked, dataset, registry)
    predicates = dataset_predicates_path
    if predicates is None and dataset is not None:
        predicates = catalogue.find_predicates(Workspace.open(), dataset, registry)
    overrides = read_predicates(predicates) if predicates else None
    data, shards = dataset_dir / "data", shard_paths(dataset_dir)
    if output_dir.resolve().is_relative_to(data.resolve()):
        raise MedOmniError(f"Labels in {output_dir} would be read as events. Name a folder outside {data}.")
    metadata_file = dataset_dir / "metadata" / "dataset.json"
    metadata = _read_metadata(metadata_file)

    jobs = []
    for name, file in files.items():
        compiled = compile_documents(read_document(file), overrides)
        folder = output_dir if len(asked) == 1 and asked != ["all"] else output_dir / name
        inputs = [file, data, metadata_file, *([predicates] if predicates else [])]
        provenance = _provenance(name, compiled, dataset, metadata)
        jobs.append(_Job(name, compiled, OutputFolder(folder, "task", {}, inputs), provenance))
    to_do = [
        job
        for job in jobs
        if job.output.needs_work(do_overwrite) or not job.provenance.items() <= job.output.details.items()
    ]
    replaced = {job.name: read_receipt(job.output.path).get("details", {}).get("task") for job in to_do}
    if to_do:
        outcome = run_plans([job.task.plan for job in to_do], shards)
        findings.require_separate_splits(outcome, data)
        for job in to_do:
            findings.require_codes(job.name, job.task, outcome, shards)
        # MEDS 0.3 requires every value column of a label file, and 0.4 forbids a column of nulls.
        null_columns = str(metadata.get("meds_version") or "0.3").startswith("0.3")
        for job, pools in zip(to_do, outcome.pools, strict=True):
            by_path = {shard.relative_to(data): pool for shard, pool in zip(shards, pools, strict=True)}
            _write(job, by_path, outcome, null_columns)
    return [_extraction(job, dataset, job.name not in replaced, replaced.get(job.name)) for job in jobs]


def _task_files(asked: list[str], dataset: str | None, registry: Path | None) -> dict[str, Path]:
    is_file = {text: text.lower().endswith((".yaml", ".yml")) for text in asked}
    known = {} if all(is_file.values()) else catalogue.list_tasks(Workspace.open(), registry)
    if asked == ["all"]:
        asked = [name for name in known if _lists(catalogue.supported_datasets(known[name]), dataset)]
    if not asked:
        raise UsageError(f"No task lists {dataset} as supported. Name the tasks: task=A,B.")
    files: dict[str, Path] = {}
    for text in asked:
        if not is_file.get(text) and text not in known:
            raise unknown("task", text, known)
        path = Path(text).expanduser() if is_file.get(text) else known[text]
        name = path.stem if is_file.get(text) else text
        if files.setdefault(name, path) != path:
            raise UsageError(f"{files[name]} and {path} would both be written to {name}/. Rename one.")
    return files


def _lists(supported: Sequence[str], dataset: str | None) -> bool:
    return dataset is None or dataset.casefold() in map(str.casefold, supported)


def _read_metadata(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise MedOmniError(f"{path} is not a JSON object ({error}). Mend it or remove it.") from None


def _provenance(name: str, task: AcesTask, dataset: str | None, metadata: dict[str, Any]) -> dict[str, Any]:
    etl = " ".join(str(metadata[key]) for key in ("etl_name", "etl_version") if metadata.get(key))
    return {
        "release": __version__,
        "dataset": dataset,
        "task": name,
        "etl": etl or None,
        "dataset_version": str(metadata.get("dataset_version") or "") or None,
        "task_sha256": task.task_sha256,
        "predicates_sha256": task.predicates_sha256,
    }


def _write(job: _Job, pools: dict[Path, Pool], outcome: Outcome, null_columns: bool) -> None:
    whole = merge(list(pools.values()))
    with job.output.writing() as folder:
        for path, pool in pools.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            pq.write_table(_label_table(job.task, pool, null_columns), folder / path)
        job.output.details = job.provenance | {
            "attrition": list(whole.attrition),
            "positives": int(whole.outputs["label"].sum()) if job.task.label else None,
            "notes": findings.notes_on(job.task, outcome, whole),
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


def _extraction(job: _Job, dataset: str | None, reused: bool, replaced_task: str | None) -> Extraction:
    details, supported = job.output.details, job.task.supported_datasets
    notes = list(details["notes"])
    if not _lists(supported, dataset):
        notes.append(
            f"{job.name} does not list {dataset} as supported (it lists {', '.join(supported) or 'none'}). "
            "Check that its predicates and units suit your data."
        )
    if replaced_task not in (None, job.name):
        notes.append(f"These labels replace those of {replaced_task}, which were in the same folder.")
    attrition = tuple(Left(*left) for left in details["attrition"])
    return Extraction(job.name, job.output.path, reused, attrition, details["positives"], tuple(notes))
