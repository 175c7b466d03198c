"""Replies kept by the content of their input."""

from pathlib import Path

from pydantic import ValidationError

from medomni.core.contracts.container_api import ContainerReply, RuntimeInfo
from medomni.core.files import write_atomically
from medomni.core.storage.cache import Cache
from medomni.core.workspace import Workspace


class Results:
    """One cache entry for each version of an encoder: one a reply would cost more than many encoders take."""

    def __init__(self, workspace: Workspace) -> None:
        self._cache = Cache(workspace)
        self._folders: dict[RuntimeInfo, Path] = {}

    def _path(self, runtime: RuntimeInfo, key: str) -> Path:
        if runtime not in self._folders:
            settings = runtime.model_dump()
            self._folders[runtime] = self._cache.folder("evidence", settings, lambda _: None, sealed=False)
        return self._folders[runtime] / f"{key}.json"

    def get(self, runtime: RuntimeInfo, key: str) -> ContainerReply | None:
        try:
            return ContainerReply.model_validate_json(self._path(runtime, key).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def put(self, key: str, reply: ContainerReply) -> None:
        """An unhealthy reply is not kept: its cause, such as a missing codec, may be mended."""
        if reply.healthy:
            write_atomically(self._path(reply.runtime, key), reply.model_dump_json())
