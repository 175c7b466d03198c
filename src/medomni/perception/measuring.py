"""Runs encoders on many files at once, and gives what they measure as a table of numbers."""

import logging
from collections import Counter
from collections.abc import Collection, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path

import polars as pl

from medomni.core import cluster
from medomni.core.contracts.container_api import Outputs
from medomni.core.errors import MedOmniError
from medomni.core.files import json_sha256
from medomni.core.progress import Progress
from medomni.core.service import MEASUREMENTS
from medomni.core.workspace import Workspace
from medomni.perception.catalogue import Catalogue
from medomni.perception.gateway.core import Gateway
from medomni.perception.refusals import Crashed

_log = logging.getLogger(__name__)

_CALLS_TOGETHER = 500
_FEWEST_JOBS = 32  # On a cluster. Each starts a worker of its own, which takes about a second.
_MOST_CRASHES = 0.01  # Of an encoder's files.

Calls = Sequence[tuple[str, str]]  # An encoder's id, and the path of a file under the root.
_Replies = Generator[Outputs | str, None, None]  # A text says why the call crashed.
_Row = tuple[str, str | None, str | None, float]  # Kind, label, source and value.


def versions(workspace: Workspace, families: Collection[str]) -> dict[str, str]:
    """By id, each encoder of these families that can run here, with a hash of its code and weights."""
    return {
        card.id: json_sha256(encoder.runtime().model_dump())
        for encoder in Catalogue(workspace).all()
        for family, card in encoder.cards.items()
        if family in families and not encoder.obstacle()
    }


def measure(workspace: Workspace, root: Path, calls: Calls) -> pl.DataFrame:
    """The `MEASUREMENTS` of each call, on this machine's cores or on a cluster's workers."""
    tables, found = [pl.DataFrame(schema=MEASUREMENTS)], enumerate(outputs_of(workspace, root, calls))
    while some := list(islice(found, _CALLS_TOGETHER)):
        rows = [(number, *row) for number, outputs in some for row in _rows(outputs)]
        tables.append(pl.DataFrame(rows, MEASUREMENTS, orient="row"))
    return pl.concat(tables)


def outputs_of(workspace: Workspace, root: Path, calls: Calls) -> Iterator[Outputs]:
    """The outputs of each call in turn, which are empty where nothing could be measured."""
    if not calls:
        return
    crashes: dict[int, str] = {}
    replies = (_on_cluster if cluster.scheduler() else _here)(workspace, root, calls)
    with closing(replies), Progress("Encoding files") as progress:
        for number, reply in enumerate(replies):
            if isinstance(reply, str):
                crashes[number] = reply
            yield Outputs() if isinstance(reply, str) else reply
            progress.show(f"{number + 1:,} of {len(calls):,} calls")
            if (number + 1) % _CALLS_TOGETHER == 0 or number + 1 == len(calls):
                _require_few(crashes, calls)
    if crashes:
        _log.warning(f"Nothing was measured in {len(crashes):,} calls. The first: {crashes[min(crashes)]}")


def _here(workspace: Workspace, root: Path, calls: Calls, workers: int | None = None) -> _Replies:
    workers = workers or cluster.cores()
    with ThreadPoolExecutor(workers + 1) as pool, Gateway(workspace, root, workers=workers) as gateway:

        def reply(call: tuple[str, str]) -> Outputs | str:
            try:
                return gateway.outputs(*call)
            except Crashed as error:
                return str(error)

        for start in range(0, len(calls), _CALLS_TOGETHER):
            yield from pool.map(reply, calls[start : start + _CALLS_TOGETHER])


def _on_cluster(workspace: Workspace, root: Path, calls: Calls) -> _Replies:
    home, root = workspace.home.resolve(), root.resolve()
    size = min(-(-len(calls) // _FEWEST_JOBS), _CALLS_TOGETHER)

    def job(some: Calls) -> list[Outputs | str]:
        return list(_here(Workspace.open(home), root, some, workers=1))

    with cluster.executor(workspace.scratch) as pool:
        for replies in pool.map(job, (calls[start : start + size] for start in range(0, len(calls), size))):
            yield from replies


def _require_few(crashes: dict[int, str], calls: Calls) -> None:
    for encoder, count in Counter(calls[number][0] for number in crashes).items():
        if count > _MOST_CRASHES * sum(called == encoder for called, _ in calls):
            cause = next(cause for number, cause in sorted(crashes.items()) if calls[number][0] == encoder)
            raise MedOmniError(f"{encoder} failed on {count:,} files. Mend or remove it. {cause}")


def _rows(outputs: Outputs) -> Iterator[_Row]:
    if outputs.labels:
        kind = "probability" if outputs.labels.scale == "probability" else "label"
        yield from ((kind, item.label, item.source, item.value) for item in outputs.labels.items)
    for label, count in Counter(event.label for event in outputs.events or ()).items():
        yield "events", label, None, float(count)
    for place, value in enumerate(outputs.embedding.vector if outputs.embedding else ()):
        yield "embedding", str(place), None, value
