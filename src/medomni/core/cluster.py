"""Spreads independent pieces of work over this machine's cores, or over a Dask cluster's workers."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from medomni.core.files import default_home
from medomni.core.workers import is_worker
from medomni.core.workspace import Workspace

Item = TypeVar("Item")
Result = TypeVar("Result")

LOCAL = "local"  # In place of an address: this machine, whatever the workspace says.
MAX_THREADS = 8  # Each holds a shard in memory.

_chosen: str | None = None


@contextmanager
def on(address: str | None) -> Iterator[None]:
    """Use this scheduler inside the block. None changes nothing."""
    global _chosen
    before, _chosen = _chosen, address or _chosen
    try:
        yield
    finally:
        _chosen = before


def chosen() -> str | None:
    """The address given to the innermost `on`, if any."""
    return _chosen


def scheduler() -> str | None:
    """The address in force: the one given to `on`, else the default workspace's."""
    address = LOCAL if is_worker.get() else _chosen or _workspace_scheduler()
    return None if address == LOCAL else address


def _workspace_scheduler() -> str | None:
    """The meds-dev commands need no workspace, so none is made here."""
    return Workspace.open().config.scheduler if (default_home() / "workspace.yaml").is_file() else None


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _threads() -> ThreadPoolExecutor:
    """Threads do, because Arrow, polars and NumPy release the GIL."""
    return ThreadPoolExecutor(min(cores(), MAX_THREADS))


def executor(shared: Path) -> Executor:
    """Dask's workers if a scheduler is in force, else threads. Use it in a `with` block.

    `shared` is a folder that workers also see, and that may hold patient data. The work must name its files
    by absolute paths, and bear being run twice: a worker can die after any step.
    """
    if address := scheduler():
        from medomni.core.dask_executor import DaskExecutor

        return DaskExecutor(address, shared)
    return _threads()


def spread(function: Callable[[Item], Result], items: Iterable[Item], *, shared: Path) -> list[Result]:
    """Results in the order of `items`, from wherever `executor` runs them."""
    with executor(shared) as pool:
        return list(pool.map(function, items))


def on_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Results in the order of `items`, for work that must stay in this process."""
    with _threads() as pool:
        return list(pool.map(function, items))
