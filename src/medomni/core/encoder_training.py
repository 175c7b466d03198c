"""What each trained encoder has seen.

Its outputs on those persons are neither scored nor learned from, and that data's licence binds its users.
"""

import hashlib
import logging
from collections.abc import Iterable, Iterator
from functools import reduce
from pathlib import Path

import polars as pl

from medomni.core.built import BuiltTask
from medomni.core.content import list_content
from medomni.core.contracts.model_card import CardFile, TrainingData, encoder_name
from medomni.core.contracts.policy import DatasetPolicy
from medomni.core.contracts.reading import read_yaml
from medomni.core.contracts.records import TrainingTask
from medomni.core.errors import MedOmniError
from medomni.core.files import write_atomically
from medomni.core.loading.editions import DUMMY, bears_marker
from medomni.core.loading.package import find_package, package_names
from medomni.core.workspace import Workspace

_log = logging.getLogger(__name__)

PERSONS_FILE = "training-persons.txt"


def _mark(dataset: str, person: int) -> str:
    return hashlib.sha256(f"{dataset}|{person}".encode()).hexdigest()[:12]


def note_training(folder: Path, task: BuiltTask, persons: Iterable[int], description: str) -> TrainingData:
    """Write the persons' hashes beside an encoder's card, and return what its `trained_on` must say."""
    dataset = task.content.dataset
    marks = sorted({_mark(dataset, person) for person in persons})
    write_atomically(folder / PERSONS_FILE, "".join(f"{mark}\n" for mark in marks))
    data = TrainingData(dataset=dataset, description=description, persons=PERSONS_FILE)
    if task.manifest.edition == DUMMY:
        return data.model_copy(update={"dummy": True})
    return data.model_copy(update={"task": task.name, "policy": task.content.policy})


def _training_data(workspace: Workspace) -> Iterator[tuple[Path, TrainingData]]:
    """What every card says that its encoder was trained on, with the encoder's folder."""
    for paths in list_content(workspace, "encoders/*/card.yaml", lambda path: path.parent.name).values():
        for path in paths:
            yield from ((path.parent, data) for data in read_yaml(path, CardFile).trained_on)


def encoders_training(workspace: Workspace) -> list[TrainingTask]:
    """The real data that any encoder learned from. A run records it, since the encoder may later change."""
    return [
        TrainingTask(
            task=data.task,
            dataset=data.dataset,
            policy=data.policy or policy_of_any_edition(workspace, data.dataset),
            encoder=folder.name,
        )
        for folder, data in _training_data(workspace)
        if not data.dummy
    ]


def training_of(encoder_ids: Iterable[str], training: Iterable[TrainingTask]) -> tuple[TrainingTask, ...]:
    """The part of `encoders_training` that is about these encoders."""
    names = set(map(encoder_name, encoder_ids))
    return tuple(one for one in training if one.encoder in names)


def policy_of_any_edition(workspace: Workspace, dataset: str) -> DatasetPolicy:
    """What all of a dataset's editions allow. With none, its licence is unknown."""
    package = find_package(workspace, dataset) if dataset in package_names(workspace) else None
    policies = [package.policy(edition.policy) for edition in package.config.editions] if package else []
    return reduce(DatasetPolicy.stricter, policies or [DatasetPolicy()])


def persons_seen(workspace: Workspace, task: BuiltTask, persons: pl.Series) -> dict[str, set[int]]:
    """By an encoder's name, those of these persons of the task's dataset who may be in its training data."""
    seen: dict[str, set[int]] = {}
    dataset, is_dummy = task.content.dataset, task.manifest.edition == DUMMY
    for folder, data in _training_data(workspace):
        if data.dummy != is_dummy:
            continue
        if data.dataset == dataset:
            seen.setdefault(folder.name, set()).update(_among(data, folder, persons))
        elif are_same_data(workspace, dataset, data.dataset):
            # Another package may number the persons in another way.
            seen.setdefault(folder.name, set()).update(persons.unique())
    return {name: found for name, found in seen.items() if found}


def are_same_data(workspace: Workspace, one: str, other: str) -> bool:
    """Whether two datasets are connected to one folder, or the folder of either has the other's marker."""
    folders = {name: copy.path.resolve() for name, copy in workspace.config.datasets.items() if copy.path}
    packages = package_names(workspace)
    return any(
        folders[name] == folders.get(kind)
        or (kind in packages and bears_marker(find_package(workspace, kind), folders[name]))
        for name, kind in ((one, other), (other, one))
        if name in folders
    )


def withheld_encoders(workspace: Workspace, task: BuiltTask) -> set[str]:
    """The encoders that may have seen a scored patient. All of one score's patients get the same encoders."""
    withheld = set(persons_seen(workspace, task, task.anchors["person"]))
    for name in sorted(withheld):
        _log.info(
            f"The encoder {name} is withheld from {task.name}: it may have been trained on its patients."
        )
    return withheld


def _among(data: TrainingData, folder: Path, persons: pl.Series) -> set[int]:
    everyone = set(persons.unique())
    if data.persons is None:
        return everyone
    path = folder / data.persons
    marks = set(path.read_bytes().split()) if path.is_file() else set()
    if not marks or {len(mark) for mark in marks} != {len(_mark("", 0))}:
        raise MedOmniError(
            f"{path} is missing or damaged, so it is unknown whom {folder.name} was trained on. "
            "Copy or train the encoder again."
        )
    return {person for person in everyone if _mark(data.dataset, person).encode() in marks}
