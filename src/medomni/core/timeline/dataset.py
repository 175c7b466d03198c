"""A MEDS dataset on disk, and work spread over its shards."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from medomni.core.errors import MedOmniError
from medomni.core.outputs import files_beneath
from medomni.core.timeline.shard import Shard, open_parquet, reading

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 8  # Each holds a shard in memory.


def shard_paths(root: Path) -> list[Path]:
    if not (paths := files_beneath(root / "data", ".parquet")):
        raise MedOmniError(f"{root} is not a MEDS dataset: name the folder whose data/ holds Parquet files.")
    return paths


def in_parallel(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Results in the order of `items`. Threads do, because Arrow, polars and NumPy release the GIL."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with ThreadPoolExecutor(min(cores, MAX_THREADS)) as pool:
        return list(pool.map(function, items))


def dataset_codes(shards: Sequence[Path]) -> set[str]:
    """Every code in the shards' dictionaries."""
    codes: set[str] = set()
    for path in shards:
        with reading(path), open_parquet(path) as file:
            for batch in file.iter_batches(1 << 20, columns=["code"]):
                codes.update(Shard(batch, path).codes.to_pylist())
    return codes
