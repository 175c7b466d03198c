"""A run's folder: what is done, what it cost, and the one process that may add to it."""

import shutil
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from medomni.bench.runners.base import Batch, plus
from medomni.core.contracts.reading import read_json
from medomni.core.contracts.records import Intelligence, PredictionRecord, RunRecord
from medomni.core.errors import MedOmniError
from medomni.core.files import write_atomically
from medomni.core.storage.jsonl import append_records, read_records
from medomni.core.workspace import Workspace, private_folder

# Task, content hash, config hash, arm, variant and repetition: a result counts only where all of these agree.
Key = tuple[str, str, str, str | None, str | None, int]
_GOAL = "goal.json"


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


def _journal(folder: Path, run_id: str) -> Path:
    return folder / "unfinished" / f"{run_id}.jsonl"


def note_unfinished(folder: Path, record: RunRecord) -> None:
    """Keep the record that will stand if the attempt's process is killed now. Any process may."""
    append_records(_journal(folder, record.run_id), [record])


class Goal(BaseModel):
    """What the latest start of a run set out to do."""

    batches: list[Key]
    atoms: dict[str, list[str]]  # By task.


def read_goal(folder: Path) -> Goal | None:
    path = folder / _GOAL
    return read_json(path, Goal) if path.exists() else None


class Ledger:
    """Knows the results and the spending of the given tasks."""

    def __init__(self, folder: Path, tasks: Collection[str]) -> None:
        self.folder, self._tasks = folder, tasks
        self.results: dict[Key, dict[str, bool]] = defaultdict(dict)  # Whether each atom's agent failed.
        self.cost: float | None = 0.0
        self._charged: set[str] = set()
        self._unentered: list[RunRecord] = []
        for record in read_records(folder / "runs.jsonl", RunRecord):
            self._count(record)
        self._count_unfinished()

    @classmethod
    @contextmanager
    def writing(cls, folder: Path, tasks: Collection[str]) -> Iterator["Ledger"]:
        lock = FileLock(private_folder(folder) / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise MedOmniError(
                f"Another run is using {folder}. Wait for it, or stop it and run again."
            ) from None
        try:
            ledger = cls(folder, tasks)
            ledger.enter_abandoned()
            yield ledger
        finally:
            lock.release()

    def _count(self, record: RunRecord) -> None:
        if record.turns:
            self._charged.add(record.run_id)
        if record.task in self._tasks:
            self.cost = plus(self.cost, record.api_cost)
            if record.error_kind != "infra":
                self.results[record_key(record)].setdefault(record.atom, record.error_kind == "agent")

    def _count_unfinished(self) -> None:
        for path in sorted(self.folder.glob("unfinished/*.jsonl")):
            for record in () if path.stem in self._charged else list(read_records(path, RunRecord))[-1:]:
                self._count(record)
                self._unentered.append(record)

    def enter_abandoned(self) -> None:
        """Enter the attempts that a killed run or worker had paid for. None may be under way."""
        self._count_unfinished()
        if self._unentered:
            append_records(self.folder / "runs.jsonl", self._unentered)
            self._unentered.clear()
        shutil.rmtree(self.folder / "unfinished", ignore_errors=True)

    def note_goal(self, batches: Sequence[Batch], limit: int | None) -> None:
        tasks = {batch.task.name: batch.task for batch in batches}
        atoms = {name: [atom.atom for atom in task.content.atoms[:limit]] for name, task in tasks.items()}
        goal = Goal(batches=list(map(batch_key, batches)), atoms=atoms)
        write_atomically(self.folder / _GOAL, goal.model_dump_json())

    def commit(self, record: RunRecord, predictions: Sequence[PredictionRecord]) -> None:
        if predictions:
            append_records(self.folder / "predictions.jsonl", predictions)
        append_records(self.folder / "runs.jsonl", [record])
        self._count(record)
        if record.turns:
            _journal(self.folder, record.run_id).unlink(missing_ok=True)
