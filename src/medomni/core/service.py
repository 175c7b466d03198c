"""How one project starts another's server without importing it."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

import polars as pl

from medomni.core.workspace import Workspace

# `kind` is label, probability, events (the value counts them) or embedding (the label is the place).
MEASUREMENTS = pl.Schema(
    {"call": pl.Int64, "kind": pl.String, "label": pl.String, "source": pl.String, "value": pl.Float64}
)


class Service(Protocol):
    """Registered in `medomni.services` as a class that takes no arguments."""

    def serve(self, workspace: Workspace, data_root: Path, socket: Path) -> AbstractContextManager[None]:
        """Answer HTTP on the unix socket, reading files under `data_root` only, while the block runs."""
        ...


class Encoders(Service, Protocol):
    """The service `perception`, which also measures files in bulk for models."""

    def versions(self, workspace: Workspace, families: Collection[str]) -> dict[str, str]:
        """By id, each encoder of these families that can run here, with a hash of its code and weights."""
        ...

    def measure(self, workspace: Workspace, root: Path, calls: Sequence[tuple[str, str]]) -> pl.DataFrame:
        """The `MEASUREMENTS` of each call: an encoder's id, and the path of a file under `root`."""
        ...
