"""Holds each task's version to its config: N.X must change whenever the config does."""

import json

from medomni.core.contracts.reading import read_json
from medomni.core.contracts.workspace import DatasetCopy
from medomni.core.errors import MedOmniError
from medomni.core.files import write_atomically
from medomni.core.loading.copy import Copy
from medomni.core.loading.package import find_package, package_names
from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts.compiled import compile_task
from medomni.studio.build.cohorts.definition import TaskDefinition, find_task
from medomni.studio.contracts.cohort import DUMMY_SUFFIX
from medomni.studio.contracts.template import Releases


def release_state(workspace: Workspace, task: str) -> tuple[TaskDefinition, Releases, str, str]:
    """The definition, its template's releases, its own key among them, and its hash as it is now."""
    name = task.removesuffix(DUMMY_SUFFIX)
    definition = find_task(workspace, name)
    dataset, path = definition.template.dataset, definition.releases_path
    rules = None
    if dataset in package_names(workspace):
        rules = Copy(find_package(workspace, dataset), DatasetCopy(path=workspace.home)).rules
    releases = read_json(path, Releases) if path.exists() else Releases(config_hashes={})
    key = f"{name.partition('@')[2]} {definition.cohort.version}"
    return definition, releases, key, compile_task(definition).config_hash(rules)


def release_fault(workspace: Workspace, task: str, *, record: bool = False) -> str | None:
    """Why the task is not as it was released, if it is not. With `record`, a new version is released."""
    definition, releases, key, config_hash = release_state(workspace, task)
    version = definition.cohort.version
    if key in releases.config_hashes:
        if releases.config_hashes[key] == config_hash:
            return None
        return (
            f"Its config has changed, but its version is still {version}. In {definition.cohort_path}, raise "
            "X for a change of wording, or N if patients, answers or evidence can differ."
        )
    if not record:
        return f"Version {version} is not recorded. Run `medomni studio task release {task}`."
    updated = Releases(config_hashes=dict(sorted((releases.config_hashes | {key: config_hash}).items())))
    path = definition.releases_path
    write_atomically(path, json.dumps(updated.model_dump(), indent=2) + "\n")
    return None


def release(workspace: Workspace, task: str) -> None:
    if fault := release_fault(workspace, task, record=True):
        raise MedOmniError(f"{task}: {fault}")
