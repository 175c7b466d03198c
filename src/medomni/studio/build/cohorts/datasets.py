"""The event table that a task is built from: the user's copy, or generated data."""

from medomni.core.contracts.workspace import DatasetCopy
from medomni.core.loading.copy import Copy
from medomni.core.loading.event_table import EventTable
from medomni.core.loading.package import find_package
from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts.compiled import CompiledTask
from medomni.studio.build.cohorts.definition import TaskDefinition
from medomni.studio.build.concepts.table import ConceptTable
from medomni.studio.data import load_dataset
from medomni.studio.preview.dummy import cached_dummy


class Datasets:
    """Opens each event table once, for the many tasks of one command."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._tables: dict[tuple[str, bool], EventTable] = {}

    def table_for(self, task: CompiledTask) -> EventTable:
        if (use := task.concept_use) is None:
            return self._loaded(task.definition)
        use.require_mapped()
        table = ConceptTable.of(self._workspace, self._loaded(task.definition), use.concepts)
        table.require_right_units(use.concepts, use.measured)
        return table

    def _loaded(self, task: TaskDefinition) -> EventTable:
        key = dataset, on_dummy_data = task.template.dataset, task.on_dummy_data
        if key not in self._tables:
            if on_dummy_data:
                package = find_package(self._workspace, dataset)
                copy = Copy(package, DatasetCopy(path=cached_dummy(self._workspace, package)))
                self._tables[key] = EventTable.load(self._workspace, copy)
            else:
                self._tables[key] = load_dataset(self._workspace, dataset)
        return self._tables[key]
