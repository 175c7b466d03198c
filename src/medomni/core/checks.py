"""Core's audit checks: dataset packages, the workspace's privacy and families."""

import stat
from collections.abc import Iterator
from pathlib import Path

from medomni.core.auditing import Checks, DoesNotApply, Item, NotAssessed
from medomni.core.built import BuiltTask, content_folder
from medomni.core.families.registry import get_family
from medomni.core.loading.package import find_package, package_names
from medomni.core.storage.cache import Cache

CHECKS = Checks()


def built_task(item: Item) -> BuiltTask:
    if not content_folder(item.workspace.tasks, item.name).exists():
        raise NotAssessed("It is not built.")
    return BuiltTask.open(item.workspace, item.name)


@CHECKS.add("data", "conformance", "package and policies")
def _package(item: Item) -> Iterator[str]:
    if item.name not in package_names(item.workspace):
        raise DoesNotApply
    package = find_package(item.workspace, item.name)
    package.table_order()
    for edition in package.config.editions:
        policy = package.policy(edition.policy)
        if policy.access != "open" and policy.routes.cloud == "allow":
            yield f"The edition {edition.name} is not open, yet may go to any cloud model with no condition."


def _others_can_enter(folder: Path) -> bool:
    modes = [part.stat().st_mode for part in (folder.resolve(), *folder.resolve().parents)]
    return all(mode & stat.S_IXOTH for mode in modes)


@CHECKS.add("data", "isolation", "private workspace")
def _private(item: Item) -> Iterator[str]:
    workspace = item.workspace
    if item.name not in workspace.config.datasets:
        raise DoesNotApply
    for folder in (workspace.home, workspace.tasks, workspace.runs, workspace.scratch, Cache(workspace).root):
        if folder.exists() and _others_can_enter(folder):
            yield f"Every user of this machine can enter {folder}. Run `chmod o-rwx` on it."


@CHECKS.add("families", "conformance", "family file")
def _family(item: Item) -> Iterator[str]:
    if not get_family(item.name, item.workspace).summary.strip():
        yield "Its summary is empty."
