"""A run's folder: what is done, what it cost, and the one process that may add to it."""

import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from medomni.bench.runners.base import Batch
from medomni.core.contracts.records import Intelligence, PredictionRecord, RunRecord
from medomni.core.errors import MedOmniError
from medomni.core.jsonl import append_records, read_records
from medomni.core.workspace import Workspace, private_folder

# Task, content hash, config hash, arm, variant and repetition: a result counts only where all of these agree.
Key = tuple[str, str, str, str | None, str | None, int]


def batch_key(batch: Batch) -> Key:
    arm, variant = (batch.arm.arm, batch.arm.variant) if batch.arm else (None, None)
    return batch.task.name, batch.task.manifest.content_hash, batch.config_hash, arm, variant, batch.rep


def record_key(record: RunRecord) -> Key:
    arm, variant = (record.agent.arm, record.agent.arm_variant) if record.agent else (None, None)
    return record.task, record.content_hash, record.config_hash, arm, variant, record.rep


def run_folder(workspace: Workspace, intelligence: Intelligence) -> Path:
    """One for each config, so that a changed config starts afresh and a second set pays for no atom twice."""
    name = intelligence.name.replace("/", "_")
    return workspace.runs / f"{intelligence.kind}-{name}-{intelligence.fingerprint[-12:]}"


class Ledger:
    """Knows the results and the spending of the given tasks."""

    def __init__(self, folder: Path, tasks: Collection[str]) -> None:
        self.folder, self._tasks = folder, tasks
        self.results: dict[Key, dict[str, bool]] = defaultdict(dict)  # Whether each atom's agent failed.
        self.known_cost, self.has_unknown_cost = 0.0, False
        unfinished = {path.stem: path for path in folder.glob("unfinished/*.jsonl")}
        self._journals = list(unfinished.values())
        for record in read_records(folder / "runs.jsonl", RunRecord):
            unfinished.pop(record.run_id, None)
            self._count(record)
        self._orphans = [
            record for path in unfinished.values() for record in list(read_records(path, RunRecord))[-1:]
        ]
        for record in self._orphans:
            self._count(record)

    @classmethod
    @contextmanager
    def writing(cls, folder: Path, tasks: Collection[str]) -> Iterator["Ledger"]:
        """Take the folder, and enter the attempts that a killed run had paid for but not finished."""
        lock = FileLock(private_folder(folder) / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise MedOmniError(
                f"Another run is using {folder}. Wait for it, or stop it and run again."
            ) from None
        try:
            ledger = cls(folder, tasks)
            if ledger._journals:
                append_records(folder / "runs.jsonl", ledger._orphans)
                shutil.rmtree(folder / "unfinished")
            yield ledger
        finally:
            lock.release()

    @property
    def cost(self) -> float | None:
        return None if self.has_unknown_cost else self.known_cost

    def add_cost(self, cost: float | None) -> None:
        self.known_cost += cost or 0
        self.has_unknown_cost |= cost is None

    def _count(self, record: RunRecord) -> None:
        if record.task in self._tasks:
            self.add_cost(record.api_cost)
            self._note_result(record)

    def _note_result(self, record: RunRecord) -> None:
        if record.error_kind != "infra":
            self.results[record_key(record)].setdefault(record.atom, record.error_kind == "agent")

    def _journal(self, record: RunRecord) -> Path:
        return self.folder / "unfinished" / f"{record.run_id}.jsonl"

    def note_unfinished(self, record: RunRecord) -> None:
        """Keep the record that will stand if the process is killed now."""
        append_records(self._journal(record), [record])

    def commit(self, record: RunRecord, predictions: Sequence[PredictionRecord]) -> None:
        if predictions:
            append_records(self.folder / "predictions.jsonl", predictions)
        append_records(self.folder / "runs.jsonl", [record])
        self._note_result(record)
        if record.turns:
            self._journal(record).unlink(missing_ok=True)
