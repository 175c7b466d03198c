"""Maps over a dataset's shards, on this machine's cores or on a cluster's workers."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from threading import Semaphore
from typing import TypeVar

import numpy as np
import pyarrow as pa

from medomni.bench.models.blocks import Block
from medomni.bench.models.histories import Histories, read_known
from medomni.bench.models.samples import Samples
from medomni.core import cluster
from medomni.core.errors import MedOmniError
from medomni.core.meds.dataset import shard_paths
from medomni.core.timeline.arrays import strings
from medomni.core.timeline.portions import Span, portions
from medomni.core.timeline.series import Ints, Series, distinct_ids
from medomni.core.timeline.shard import Shard
from medomni.core.workspace import Workspace

Result = TypeVar("Result")

MAX_ROWS_AT_ONCE = 40_000_000
MAX_EVENTS_KEPT = 60_000_000  # Between walks: about 1 GB.
ROWS_TOGETHER = 1_000_000  # Smaller shards are handled together, so that their number costs little.


def over_shards(dataset: Path, function: Callable[[Shard], Result]) -> list[Result]:
    """Apply the function to each shard."""
    done = _over_portions(_portions(dataset), lambda spans: [function(Shard(span.path)) for span in spans])
    return [result for results in done for result in results]


def _portions(dataset: Path) -> list[list[Span]]:
    """Of whole shards, and the same wherever the work runs."""
    return portions(shard_paths(dataset.resolve()), ROWS_TOGETHER, cut=False)


def _over_portions(work: list[list[Span]], function: Callable[[list[Span]], Result]) -> list[Result]:
    if cluster.scheduler():
        return cluster.spread(function, work, shared=Workspace.open().scratch)
    largest = max(sum(span.rows for span in spans) for spans in work)
    memory = Semaphore(max(MAX_ROWS_AT_ONCE // max(largest, 1), 1))

    def in_turn(spans: list[Span]) -> Result:
        with memory:
            return function(spans)

    return cluster.on_threads(in_turn, work)


class Walker:
    """Walks over a dataset's events, for some samples at a time.

    With `again`, every walk is over some of those samples, and what the first reads is kept for the rest as
    far as memory allows. A cluster's workers keep nothing.
    """

    def __init__(self, dataset: Path, again: Sequence[Samples] = ()) -> None:
        self.dataset, self._work = dataset, _portions(dataset)
        self._kept: dict[Path, tuple[list[Ints], Histories | None]] = {}
        self._moments = None
        if again and not cluster.scheduler():
            subjects, times = np.hstack([(samples.subjects, samples.times) for samples in again])
            count = len(times)
            self._moments = Series.sort(subjects, times, np.zeros(count, np.float32), np.arange(count))

    def forget(self) -> None:
        self._kept.clear()

    def _read(self, spans: list[Span], moments: Series) -> tuple[list[Ints], Histories | None]:
        """Each shard's subjects, and the histories of those who have a moment."""
        if found := self._kept.get(spans[0].path):
            return found
        subjects = [distinct_ids(Shard(span.path).subjects) for span in spans]
        tables = [
            read_known(span.path, moments)
            for span, own in zip(spans, subjects, strict=True)
            if moments.window(own).count().any()
        ]
        histories = Histories(Shard(pa.concat_tables(tables))) if tables else None
        held = sum(len(kept or ()) for _, kept in [*self._kept.values(), (subjects, histories)])
        if moments is self._moments and held <= MAX_EVENTS_KEPT:
            self._kept[spans[0].path] = subjects, histories
        return subjects, histories

    def walk(
        self,
        samples: Samples,
        vocabulary: Sequence[str] | None,
        function: Callable[[Iterator[Block]], Result],
        width: int = 1,
    ) -> list[Result]:
        """Apply the function to the blocks of each portion with samples. No vocabulary means every code."""
        moments, names = samples.moments, None if vocabulary is None else strings(vocabulary)

        def visit(spans: list[Span]) -> tuple[Ints, list[Result]]:
            subjects, histories = self._read(spans, self._moments or moments)
            positions = np.sort(moments.window(np.concatenate(subjects)).members()[1])
            if histories is None or not len(positions):
                return positions, []
            return positions, [function(histories.blocks(samples, positions, names, width))]

        visited = _over_portions(self._work, visit)
        if np.bincount(np.concatenate([positions for positions, _ in visited])).max(initial=0) > 1:
            raise MedOmniError(
                f"{self.dataset} has a subject in two shards, which MEDS forbids. Mend its ETL."
            )
        return [result for _, results in visited for result in results]
