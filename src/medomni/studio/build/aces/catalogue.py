"""Finds ACES tasks and datasets' predicates, in the content folders or in a MEDS-DEV checkout."""

from pathlib import Path

from medomni.core.content import content_roots
from medomni.core.contracts.reading import read_document
from medomni.core.errors import MedOmniError
from medomni.core.recipes import dataset_folder, registry_root
from medomni.core.workspace import Workspace
from medomni.studio.build.aces.compiler import listed_datasets


def _tasks_in(root: Path) -> dict[str, Path]:
    folder = root / "tasks"
    return {path.relative_to(folder).with_suffix("").as_posix(): path for path in folder.rglob("*.yaml")}


def list_tasks(workspace: Workspace, registry: Path | None = None) -> dict[str, Path]:
    """Each task's file by name. A registry was asked for by name, so its tasks replace ours."""
    tasks: dict[str, Path] = {}
    for root in content_roots(workspace):
        for name, path in _tasks_in(root).items():
            if tasks.setdefault(name, path) != path:
                raise MedOmniError(f"Both {tasks[name]} and {path} define the task {name!r}. Rename one.")
    return dict(sorted((tasks | (_tasks_in(registry_root(registry)) if registry else {})).items()))


def supported_datasets(task: Path) -> tuple[str, ...]:
    return listed_datasets(read_document(task))


def find_predicates(workspace: Workspace, dataset: str, registry: Path | None = None) -> Path:
    path = dataset_folder(workspace, dataset, registry) / "predicates.yaml"
    if not path.is_file():
        raise MedOmniError(f"{dataset} has no predicates. Write {path}, or give dataset_predicates_path=.")
    return path
