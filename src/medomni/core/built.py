"""Reads built tasks from the workspace, and proves that they are as their builder left them."""

import csv
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medomni.core.contracts.built_task import BuiltArm, Manifest, TaskContent
from medomni.core.contracts.reading import read_json
from medomni.core.errors import MedOmniError
from medomni.core.files import file_sha256, folder_sha256
from medomni.core.selection import Selection
from medomni.core.workspace import Workspace


def content_folder(tasks: Path, task: str) -> Path:
    return tasks / "_content" / task


def atom_folder(tasks: Path, arm: str, variant: str | None, atom: str) -> Path:
    return tasks / arm / (variant or "") / atom


def arm_label(arm: str | None, variant: str | None) -> str | None:
    """None for a model, which has no arm."""
    return f"{arm}/{variant}" if variant else arm


def read_references(data: Path) -> list[dict[str, Any]]:
    """The recordings and images that an atom's evidence lists. A builder that stages none needs no list."""
    listing = data / "references.jsonl"
    return [json.loads(line) for line in listing.read_bytes().splitlines()] if listing.exists() else []


@dataclass(frozen=True)
class BuiltTask:
    tasks: Path
    content: TaskContent
    manifest: Manifest

    @classmethod
    def open(cls, workspace: Workspace, task: str) -> "BuiltTask":
        folder = content_folder(workspace.tasks, task)
        if not (folder / "manifest.json").exists():
            raise MedOmniError(f"{task} is not built. Run `medomni studio task build {task}`.")
        manifest = read_json(folder / "manifest.json", Manifest)
        for name, digest in manifest.files.items():
            if not (folder / name).is_file() or file_sha256(folder / name) != digest:
                raise _changed(folder / name, task)
        return cls(workspace.tasks, read_json(folder / "content.json", TaskContent), manifest)

    @property
    def name(self) -> str:
        return self.content.task

    @property
    def folder(self) -> Path:
        return content_folder(self.tasks, self.name)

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

        Its `held_out` subject i is `content.atoms[i]`, and has null labels.
        """
        if self.manifest.training_hash is None:
            raise MedOmniError(
                f"{self.name} has no training set. Run `medomni studio task build {self.name}`."
            )
        if folder_sha256(self.folder / "training") != self.manifest.training_hash:
            raise _changed(self.folder / "training", self.name)
        return self.folder / "training"

    def answers(self, target: str) -> list[float]:
        """The truth, in the order of `content.atoms`, which is also the order of a target's rows."""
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


def open_built(workspace: Workspace, selection: Selection) -> list[BuiltTask]:
    missing = [task for task in selection.tasks if not content_folder(workspace.tasks, task).exists()]
    if missing:
        raise MedOmniError(
            f"Not built: {', '.join(missing)}. Run `medomni studio task build {selection.as_arguments}`."
        )
    tasks = [BuiltTask.open(workspace, task) for task in selection.tasks]
    for task in tasks:
        selection.require_pinned_version(task.name, task.content.version)
    return tasks
