"""Maps over a dataset's shards, on this machine's cores or on a cluster's workers."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from threading import Semaphore
from typing import TypeVar

import numpy as np

from medomni.bench.models.histories import Block, Histories
from medomni.bench.models.samples import Samples
from medomni.core import cluster
from medomni.core.errors import MedOmniError
from medomni.core.meds.dataset import shard_paths
from medomni.core.timeline.series import Ints
from medomni.core.timeline.shard import Shard, distinct_ids
from medomni.core.workspace import Workspace

Result = TypeVar("Result")

MAX_BYTES_AT_ONCE = 200_000_000  # Of Parquet files open together; about 40 million events.
BUNDLE_BYTES = 4_000_000  # Smaller shards are handled together, so that their number costs little.


def _bundles(dataset: Path) -> tuple[list[list[Path]], int]:
    """Runs of shards, and the bytes of the largest run."""
    bundles: list[list[Path]] = []
    sizes: list[int] = []
    for path in shard_paths(dataset.resolve()):
        size = path.stat().st_size
        if not bundles or sizes[-1] + size > BUNDLE_BYTES:
            bundles.append([])
            sizes.append(0)
        bundles[-1].append(path)
        sizes[-1] += size
    return bundles, max(*sizes, 1)


def over_shards(dataset: Path, function: Callable[[list[Shard]], Result]) -> list[Result]:
    """Apply the function to each bundle of shards. The bundles are the same wherever it runs."""
    bundles, largest = _bundles(dataset)

    def apply(paths: list[Path]) -> Result:
        return function([Shard(path) for path in paths])

    if cluster.scheduler():
        return cluster.spread(apply, bundles, shared=Workspace.open().scratch)
    memory = Semaphore(max(MAX_BYTES_AT_ONCE // largest, 1))

    def in_turn(paths: list[Path]) -> Result:
        with memory:
            return apply(paths)

    return cluster.on_threads(in_turn, bundles)


def walk(
    dataset: Path,
    samples: Samples,
    vocabulary: Sequence[str] | None,
    function: Callable[[Iterator[Block]], Result],
) -> list[Result]:
    """Apply the function to the blocks of each bundle that holds samples. No vocabulary means every code."""

    def visit(shards: list[Shard]) -> tuple[Ints, list[Result]]:
        moments = samples.moments
        found = [moments.window(distinct_ids(shard.subjects)).members()[1] for shard in shards]
        positions = np.sort(np.concatenate(found))
        if not len(positions):
            return positions, []
        histories = Histories([shard for shard, own in zip(shards, found, strict=True) if len(own)])
        return positions, [function(histories.blocks(samples, positions, vocabulary))]

    visited = over_shards(dataset, visit)
    if np.bincount(np.concatenate([positions for positions, _ in visited])).max(initial=0) > 1:
        raise MedOmniError(f"{dataset} has a subject in two shards, which MEDS forbids. Mend its ETL.")
    return [result for _, results in visited for result in results]
