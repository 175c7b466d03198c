"""What every check looks at."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from medomni.core.built import BuiltTask
from medomni.core.loading.event_table import EventTable
from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts.compiled import CompiledTask
from medomni.studio.build.cohorts.evidence import cut
from medomni.studio.build.cohorts.pool import find_pool
from medomni.studio.build.leaks.raw_rows import RawRows
from medomni.studio.build.staging import Evidence, Stager

_MOST_SAMPLED = 3_000


class NotApplicable(Exception):
    """The check has nothing to look at; its message says why."""


@dataclass(frozen=True)
class Checked:
    workspace: Workspace
    built: BuiltTask
    task: CompiledTask
    table: EventTable
    scratch: Path  # Shared by the tasks of one command, as is `raw_rows`.
    raw_rows: RawRows

    @cached_property
    def anchors(self) -> pl.DataFrame:
        """subject and time, in the order of the atoms."""
        atoms = self.built.content.atoms
        times = pl.Series([atom.prediction_time for atom in atoms]).cast(pl.Int64)
        return pl.DataFrame({"subject": [atom.subject for atom in atoms], "time": times})

    @cached_property
    def data_folders(self) -> list[tuple[int, Path]]:
        """Each atom's position, with its evidence as built, under every arm."""
        return [
            (position, self.built.atom_folder(arm, atom.atom) / "environment/data")
            for arm in self.built.manifest.arms
            for position, atom in enumerate(self.built.content.atoms)
        ]

    def stage(self, table: EventTable, anchors: pl.DataFrame) -> list[Evidence]:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        return Stager(self.workspace, self.task, table, anchors, folder).evidence(self.task.evidence)

    @cached_property
    def evidence(self) -> list[Evidence]:
        return self.stage(self.table, self.anchors)

    @cached_property
    def sample(self) -> pl.DataFrame:
        """The eligible pool, or a seeded part of a large one, with the cohort always in it."""
        pool = find_pool(self.workspace, self.task, self.table).rows
        cohort = pool.join(self.anchors, on=["subject", "time"], how="semi")
        return pl.concat([pool.head(_MOST_SAMPLED), cohort]).unique("rank").sort("subject", "time")

    def sample_events(self) -> Iterator[tuple[int, pl.DataFrame, pl.DataFrame]]:
        """In parts that bound memory: where a part starts, its anchors, and their records."""
        for start in range(0, len(self.sample), 500):
            anchors = self.sample.slice(start, 500)
            yield start, anchors, self.table.scan(anchors["subject"].to_list()).collect()

    def sample_known(self) -> Iterator[pl.DataFrame]:
        """What was known by each sampled anchor's T, guarded or not."""
        for start, anchors, events in self.sample_events():
            known = cut(events, anchors["subject"].to_numpy(), anchors["time"].to_numpy())
            yield known.with_columns(pl.col("anchor") + start)


# A check yields a sentence for each fault that it finds.
Check = Callable[[Checked], Iterator[str]]
