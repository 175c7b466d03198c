"""Finds and reads the files that define a task."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from medomni.core.content import content_roots, find_content, list_content
from medomni.core.contracts.dataset import DatasetPackage
from medomni.core.contracts.reading import read_document, read_yaml
from medomni.core.errors import MedOmniError
from medomni.core.workspace import Workspace
from medomni.studio.contracts.cohort import DUMMY_SUFFIX, Cohort
from medomni.studio.contracts.recipe import LabelLibrary, TestPatient, TestPatients
from medomni.studio.contracts.template import TaskTemplate

Item = TypeVar("Item")

_TEMPLATES = "datasets/*/tasks/*/template.yaml"


@dataclass(frozen=True)
class TaskDefinition:
    name: str
    template: TaskTemplate
    template_path: Path
    cohort: Cohort
    cohort_path: Path
    dataset_folders: tuple[Path, ...]  # The dataset's folder in each content folder that has one.

    @property
    def on_dummy_data(self) -> bool:
        return self.name.endswith(DUMMY_SUFFIX)

    @cached_property
    def library(self) -> LabelLibrary:
        """The dataset's own labels, and those that plug-ins, the workspace and the template add."""
        paths = [folder / "labels.yaml" for folder in (*self.dataset_folders, self.template_path.parent)]
        found = {path: read_yaml(path, LabelLibrary) for path in paths if path.exists()}
        return LabelLibrary.model_construct(
            moments=_merged({path: library.moments for path, library in found.items()}),
            definitions=_merged({path: library.definitions for path, library in found.items()}),
            labels=_merged({path: library.labels for path, library in found.items()}),
        )

    @cached_property
    def package(self) -> DatasetPackage | None:
        """None for a dataset that comes in MEDS."""
        paths = filter(Path.exists, (folder / "package.yaml" for folder in self.dataset_folders))
        return next((read_yaml(path, DatasetPackage) for path in paths), None)

    @property
    def test_patients(self) -> tuple[TestPatient, ...]:
        """The cohort's own, and those that the template shares among its cohorts."""
        paths = (self.cohort_path.with_suffix(".tests.yaml"), self.cohort_path.with_name("all.tests.yaml"))
        return tuple(p for path in paths if path.exists() for p in read_yaml(path, TestPatients).patients)


def _merged(by_file: dict[Path, dict[str, Item]]) -> dict[str, Item]:
    owners: dict[str, Path] = {}
    for path, items in by_file.items():
        for name in items:
            if owners.setdefault(name, path) != path:
                raise MedOmniError(f"Both {owners[name]} and {path} define {name!r}. Rename one.")
    return {name: by_file[path][name] for name, path in owners.items()}


def _cohort_name(path: Path) -> str:
    return f"{path.parts[-3]}@{path.name.removesuffix('.yaml')}"


def list_tasks(workspace: Workspace) -> list[TaskDefinition]:
    cohorts = list_content(workspace, "datasets/*/tasks/*/cohorts/*.yaml", _cohort_name)
    return [find_task(workspace, name) for name in sorted(cohorts) if not name.endswith(".tests")]


@dataclass(frozen=True)
class TaskSummary:
    task: str
    version: str
    review: str
    targets: str


def summarise_tasks(workspace: Workspace) -> list[TaskSummary]:
    return [
        TaskSummary(
            task.name,
            task.cohort.version,
            task.template.review,
            ", ".join(target.name for target in task.template.targets),
        )
        for task in list_tasks(workspace)
    ]


def find_task(workspace: Workspace, name: str) -> TaskDefinition:
    template_id = name.partition("@")[0]
    template_path = find_content(workspace, "task template", template_id, _TEMPLATES, lambda p: p.parts[-2])
    document = read_document(template_path)
    template = document.check(TaskTemplate)
    for field, folder in (("template_id", template_id), ("dataset", template_path.parts[-4])):
        if getattr(template, field) != folder:
            raise document.error((field,), f"must be {folder!r}, the name of its folder.")
    cohorts = f"datasets/{template.dataset}/tasks/{template_id}/cohorts/*.yaml"
    cohort_path = find_content(workspace, "task", name.removesuffix(DUMMY_SUFFIX), cohorts, _cohort_name)
    folders = (root / "datasets" / template.dataset for root in content_roots(workspace))
    cohort = read_yaml(cohort_path, Cohort)
    return TaskDefinition(
        name, template, template_path, cohort, cohort_path, tuple(filter(Path.is_dir, folders))
    )
