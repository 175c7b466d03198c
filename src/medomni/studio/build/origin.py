"""What a task is built from, as this machine has it now: its definition, its package and the copy."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from medomni.core.built import BuiltTask
from medomni.core.contracts.base import canonical
from medomni.core.contracts.built_task import Origin
from medomni.core.contracts.policy import DatasetPolicy
from medomni.core.contracts.workspace import DatasetCopy
from medomni.core.errors import MedOmniError
from medomni.core.files import file_identities, json_sha256
from medomni.core.loading import loader
from medomni.core.loading.copy import Copy
from medomni.core.loading.editions import DUMMY, UNRECOGNISED
from medomni.core.loading.event_table import EventTable
from medomni.core.loading.package import Package, find_package, package_names
from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts.compiled import CompiledTask
from medomni.studio.build.revision import REVISION
from medomni.studio.data import open_copy
from medomni.studio.preview.dummy import spec_path


def out_of_date(built: BuiltTask) -> MedOmniError:
    return MedOmniError(f"{built.name} is out of date. Run `medomni studio task build {built.name}`.")


def _files_of(copy: Copy) -> list[Path]:
    """A copy's files, with all that lies beside a recording, whose header and signals can be apart."""
    trees = [name for name, table in copy.package.config.tables.items() if table.tree]
    folders = {path.parent for name in trees for path in copy.layout.files.get(name, ())}
    return [*copy.layout.paths, *(path for folder in folders for path in folder.iterdir() if path.is_file())]


@dataclass(frozen=True)
class SourceDataset:
    """A dataset, of which this machine may have the package, the copy, both or neither. No row is read."""

    workspace: Workspace
    dataset: str
    is_dummy: bool

    @cached_property
    def package(self) -> Package | None:
        is_here = self.dataset in package_names(self.workspace)
        return find_package(self.workspace, self.dataset) if is_here else None

    def _opened(self) -> Copy | EventTable:
        copy = open_copy(self.workspace, self.dataset, None)
        _ = copy.layout if isinstance(copy, Copy) else copy.files  # Either raises if files are missing.
        return copy

    @cached_property
    def copy(self) -> Copy | EventTable | None:
        package = self.package  # One that cannot be read is an error, and not an absence.
        if self.is_dummy:
            return Copy(package, DatasetCopy(path=self.workspace.home)) if package else None
        try:
            return self._opened()
        except MedOmniError:  # It is not connected, or its files are gone.
            return None

    def require_readable(self) -> None:
        """Raise if the copy's files are still here but no longer make a copy: they have changed, not gone."""
        settings = self.workspace.config.datasets.get(self.dataset)
        # Of a database that cannot be read, it is not known that it is unchanged.
        is_here = settings and (settings.path is None or next(settings.path.glob("[!.]*"), None))
        if self.copy is None and self.package and is_here:
            self._opened()

    @cached_property
    def stamp(self) -> str:
        """Changes with the loader, the builder, and any write to the copy's files, even of the same bytes."""
        copy, files = self.copy, []
        if self.is_dummy and self.package:
            files = [spec_path(self.package)]
        elif copy is not None:
            files = _files_of(copy) if isinstance(copy, Copy) else copy.files
        tables = copy.layout.checksums() if isinstance(copy, Copy) and copy.settings.url else {}
        return json_sha256([loader.REVISION, REVISION, file_identities(files) | tables])

    def origin(self, task: CompiledTask) -> Origin:
        package = self.package and canonical(self.package.config)
        return Origin(
            definition=json_sha256(task.config),
            package=json_sha256(package) if package else None,
            loading=json_sha256([loader.VERSION, self.copy and self.copy.rules]),
        )

    def policy(self, built_edition: str) -> DatasetPolicy | None:
        """The stricter of the policies of the edition that was built, and of the copy as it is now."""
        if self.package is None or built_edition in (DUMMY, UNRECOGNISED):
            return None
        editions = [edition for edition in self.package.config.editions if edition.name == built_edition]
        policy = self.package.policy(editions[0].policy) if editions else DatasetPolicy()
        return self.copy.edition_and_policy[1].stricter(policy) if self.copy else policy
