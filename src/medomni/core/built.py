"""Reads built tasks from the workspace, and proves that they are as their builder left them."""

import csv
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medomni.core.contracts.built_task import BuiltArm, Manifest, Target, TaskContent
from medomni.core.contracts.reading import read_json
from medomni.core.errors import MedOmniError
from medomni.core.files import atomic_folder, file_sha256, folder_sha256, json_sha256, write_atomically
from medomni.core.selection import Selection
from medomni.core.workspace import Workspace

ANCHORS_FILE, ANSWERS_FILE = "anchors.parquet", "answers.parquet"
# Any further column of the anchors is an attribute.
ANCHOR_COLUMNS = pl.Schema(
    {
        "anchor": pl.Int64(),
        "subject": pl.Int64(),
        "person": pl.Int64(),
        "prediction_time": pl.Datetime("us"),
        "fold": pl.Int32(),
        "weight": pl.Float64(),
        "atom": pl.String(),
        "atom_weight": pl.Float64(),
    }
)
STANDARD_ATTRIBUTES = pl.Schema({"site": pl.String(), "sex": pl.String(), "age": pl.Float64()})


def content_folder(tasks: Path, task: str) -> Path:
    return tasks / "_content" / task


def _earlier_folder(tasks: Path, task: str, content_hash: str) -> Path:
    return tasks / "_earlier" / task / json_sha256(content_hash)[:32]


def atom_folder(tasks: Path, arm: str, variant: str | None, atom: str) -> Path:
    return tasks / arm / (variant or "") / atom


def arm_label(arm: str | None, variant: str | None) -> str | None:
    """An arm with its variant, as tables show it; None for a model, which has no arm."""
    return f"{arm}/{variant}" if variant else arm


def read_references(data: Path) -> list[dict[str, Any]]:
    """The recordings and images that an atom's evidence lists. A builder that stages none needs no list."""
    listing = data / "references.jsonl"
    return [json.loads(line) for line in listing.read_bytes().splitlines()] if listing.exists() else []


@dataclass(frozen=True)
class BuiltTask:
    """A table of anchors with their answers. All of them, or a sample, are staged as atoms for agents."""

    tasks: Path
    content: TaskContent
    manifest: Manifest
    replaced: bool = False  # By a later build. It can be scored, but has no atoms or training set.
    given_anchors: pl.DataFrame | None = field(default=None, compare=False, repr=False)

    @classmethod
    def open(cls, workspace: Workspace, task: str) -> "BuiltTask":
        folder = content_folder(workspace.tasks, task)
        if not (folder / "manifest.json").exists():
            raise MedOmniError(f"{task} is not built. Run `medomni studio task build {task}`.")
        return cls._read(workspace.tasks, folder, task)

    @classmethod
    def find(cls, workspace: Workspace, task: str, content_hash: str) -> "BuiltTask | None":
        """The build that a stored run was made on, whether it is the present one or was replaced."""
        present = read_manifest(content_folder(workspace.tasks, task))
        if present and present.content_hash == content_hash:
            return cls.open(workspace, task)
        folder = _earlier_folder(workspace.tasks, task, content_hash)
        return cls._read(workspace.tasks, folder, task, replaced=True) if folder.exists() else None

    @classmethod
    def _read(cls, tasks: Path, folder: Path, task: str, *, replaced: bool = False) -> "BuiltTask":
        manifest = read_json(folder / "manifest.json", Manifest)
        for name, digest in manifest.files.items():
            if not (folder / name).is_file() or file_sha256(folder / name) != digest:
                raise _changed(folder / name, task)
        return cls(tasks, read_json(folder / "content.json", TaskContent), manifest, replaced)

    @property
    def name(self) -> str:
        return self.content.task

    @property
    def folder(self) -> Path:
        if self.replaced:
            return _earlier_folder(self.tasks, self.name, self.manifest.content_hash)
        return content_folder(self.tasks, self.name)

    @cached_property
    def anchors(self) -> pl.DataFrame:
        """Everyone who is scored: `ANCHOR_COLUMNS`, then the attributes. It holds no answer.

        `anchor` is the row's number, and `weight` how many eligible patients it stands for. A model that
        predicts one `fold` may learn from the others. `atom` and `atom_weight` are null outside the agents'
        sample. Where a builder wrote no such table, the atoms are everyone, in one fold.
        """
        if self.given_anchors is not None:
            return self.given_anchors
        if ANCHORS_FILE in self.manifest.files:
            return pl.read_parquet(self.folder / ANCHORS_FILE, glob=False)
        rows = [
            dict(atom, anchor=number, fold=0, atom_weight=atom.weight)
            for number, atom in enumerate(self.content.atoms)
        ]
        anchors = pl.DataFrame(rows, {**ANCHOR_COLUMNS, **STANDARD_ATTRIBUTES})
        return anchors.with_columns(person=pl.coalesce("person", "subject"))

    def with_anchors(self, anchors: pl.DataFrame) -> "BuiltTask":
        """The same task with other columns for the same rows, such as other folds. Nothing is written."""
        return replace(self, given_anchors=anchors)

    @property
    def attributes(self) -> list[str]:
        """The columns of `anchors` that patients can be grouped by."""
        return [name for name in self.anchors.columns if name not in ANCHOR_COLUMNS]

    @cached_property
    def sample(self) -> NDArray[np.int64]:
        """The anchor of each atom, in the order of `content.atoms`."""
        anchors = dict(self.anchors.select("atom", "anchor").drop_nulls().iter_rows())
        return np.array([anchors[atom.atom] for atom in self.content.atoms], np.int64)

    @cached_property
    def anchor_answers(self) -> pl.DataFrame:
        """The truth for each row of `anchors`, in the `answer_columns` of each target's kind."""
        if ANSWERS_FILE in self.manifest.files:
            return pl.read_parquet(self.folder / ANSWERS_FILE, glob=False)
        return pl.DataFrame({target.name: self.answers(target.name) for target in self.content.targets})

    def arm(self, name: str) -> list[BuiltArm]:
        """The arm as built: one entry, or one for each of its variants."""
        built = [arm for arm in self.manifest.arms if arm.arm == name]
        if not built:
            raise MedOmniError(
                f"{self.name} is not built for the arm {name!r}. "
                f"Run `medomni studio task build {self.name} --arm {name}`."
            )
        return built

    def atom_folder(self, arm: BuiltArm, atom: str) -> Path:
        return atom_folder(self.tasks, arm.arm, arm.variant, atom)

    def verify_atoms(self, arms: Iterable[BuiltArm]) -> None:
        for arm in arms:
            for atom in self.content.atoms:
                folder = self.atom_folder(arm, atom.atom)
                if folder_sha256(folder) != arm.atom_hashes.get(atom.atom):
                    raise _changed(folder, self.name)

    def training(self) -> Path:
        """The verified training set: a MEDS dataset, with MEDS labels in `labels/<target>/<split>/`.

        Its `held_out` subject i is row i of `anchors`, and has null labels. Where subjects are scored again
        and again it has no `data/`: `training_set.plain_training` always gives the MEDS dataset.
        """
        if self.manifest.training_hash is None:
            raise MedOmniError(
                f"{self.name} has no training set. Run `medomni studio task build {self.name}`."
            )
        if folder_sha256(self.folder / "training") != self.manifest.training_hash:
            raise _changed(self.folder / "training", self.name)
        return self.folder / "training"

    def is_balanced(self, target: Target, count: int) -> bool:
        """Whether the cohort, or its sample, of so many anchors was drawn to make the classes equal."""
        counts = target.pool_counts
        is_everyone = count == sum(counts) if counts else count > len(self.content.atoms)
        return target.name == self.content.balanced_on and not is_everyone

    def answers(self, target: str) -> list[float]:
        """The atoms' truth, in the order of `content.atoms`, which is also the order of a target's rows."""
        with (self.folder / "answers.csv").open(encoding="utf-8", newline="") as file:
            rows = [row for row in csv.DictReader(file) if row["target"] == target]
        if [int(row["subject_id"]) for row in rows] != [atom.subject for atom in self.content.atoms]:
            raise MedOmniError(
                f"{self.folder / 'answers.csv'} must hold one row of {target!r} per atom, in their order. "
                f"Report this to the authors of {self.manifest.builder}."
            )
        return [float(row["value"]) for row in rows]


def _changed(path: Path, task: str) -> MedOmniError:
    return MedOmniError(
        f"{path} is missing or has changed since the build. Run `medomni studio task build {task}`."
    )


def read_manifest(folder: Path) -> Manifest | None:
    """A build's manifest; None if it is missing or damaged, since building again mends a task."""
    try:
        return read_json(folder / "manifest.json", Manifest)
    except (FileNotFoundError, MedOmniError):
        return None


@contextmanager
def keeping_for_scoring(workspace: Workspace, task: str) -> Iterator[None]:
    """If the block replaces the task's build with another, keep what its stored runs need to be scored."""
    present = content_folder(workspace.tasks, task)
    try:
        before = BuiltTask.open(workspace, task).manifest
    except MedOmniError:  # What is missing or damaged cannot be scored.
        yield
        return
    kept = _earlier_folder(workspace.tasks, task, before.content_hash)
    with atomic_folder(kept) as folder:
        for name in {*before.files, *(path.name for path in present.iterdir() if path.is_file())}:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(present / name, folder / name)
    try:
        yield
    finally:
        if after := read_manifest(present):
            shutil.rmtree(_earlier_folder(workspace.tasks, task, after.content_hash), ignore_errors=True)
            for folder in (kept.parent, kept.parent.parent):
                with suppress(OSError):  # It holds other builds.
                    folder.rmdir()


def _skip_note(workspace: Workspace, task: str) -> Path:
    return workspace.tasks / "_skipped" / f"{task}.txt"


def note_skip(workspace: Workspace, task: str, reason: str | None) -> None:
    """Keep why a build skipped the task, for runs and reports to say; None once that no longer holds."""
    if reason:
        write_atomically(_skip_note(workspace, task), reason)
    else:
        _skip_note(workspace, task).unlink(missing_ok=True)


def unbuilt(workspace: Workspace, selection: Selection) -> dict[str, str]:
    """For each task that is not built, a sentence that says so, with the reason if a build skipped it."""
    sentences = {}
    for task in selection.tasks:
        if not content_folder(workspace.tasks, task).exists():
            note = _skip_note(workspace, task)
            why = note.read_text(encoding="utf-8") if note.exists() else "It is not built."
            sentences[task] = f"Skipped {task}. {why}"
    return sentences


def open_built(workspace: Workspace, selection: Selection) -> list[BuiltTask]:
    """The tasks as they were last built; of a partial set, those that were.

    A new run needs `standing.open_current`.
    """
    absent = unbuilt(workspace, selection)
    present = [task for task in selection.tasks if task not in absent]
    if missing := [task for task in absent if not (present and selection.may_skip(task))]:
        raise MedOmniError(
            f"Not built: {', '.join(missing)}. Run `medomni studio task build {selection.as_arguments}`."
        )
    return [BuiltTask.open(workspace, task) for task in present]
