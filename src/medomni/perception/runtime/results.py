"""Replies kept by the content of their input."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from medomni.core.contracts.container_api import ContainerReply, RuntimeInfo
from medomni.core.contracts.gateway_api import Provenance
from medomni.core.contracts.model_card import ModelCard, OptionValue
from medomni.core.files import json_sha256, write_atomically
from medomni.core.storage.cache import Cache
from medomni.core.workspace import Workspace
from medomni.perception.refusals import BadPath, NotRunnable
from medomni.perception.runtime.inputs import Input


class FileCall:
    """One encoder on one file."""

    def __init__(
        self, card: ModelCard, runtime: RuntimeInfo, file: Input, options: dict[str, OptionValue]
    ) -> None:
        self.card, self.runtime, self.file = card, runtime, file
        self.provenance = Provenance(**dict(runtime), input_sha256=file.sha256, options=options)
        self.fingerprint = json_sha256([card.id, self.provenance.model_dump(mode="json")])


def require_runtime(reply: ContainerReply, card: ModelCard, runtime: RuntimeInfo) -> None:
    if reply.runtime != runtime:
        raise NotRunnable(f"{card.name} has changed. Start the gateway again.")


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

    def reply(self, call: FileCall, run: Callable[[], ContainerReply]) -> ContainerReply:
        """The kept one, or else a new one from `run`."""
        card, runtime, file = call.card, call.runtime, call.file
        key = json_sha256([call.fingerprint, file.path.suffixes[-2:]])  # The suffix picks the reader.
        path = self._path(runtime, key)
        with suppress(FileNotFoundError, ValidationError):
            return ContainerReply.model_validate_json(path.read_bytes())
        reply = run()
        require_runtime(reply, card, runtime)
        if file.changed():
            raise BadPath("The file changed while it was being read. Call again.")
        if reply.healthy:  # The cause of an unhealthy one, such as a missing codec, may be mended.
            write_atomically(path, reply.model_dump_json())
        return reply
