"""How one project starts another's server without importing it."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from medomni.core.workspace import Workspace


class Service(Protocol):
    """Registered in `medomni.services` as a class that takes no arguments."""

    def serve(self, workspace: Workspace, data_root: Path, socket: Path) -> AbstractContextManager[None]:
        """Answer HTTP on the unix socket, reading files under `data_root` only, while the block runs."""
        ...
