"""The gateway itself. HTTP, MCP, the command line and the Python call are thin shells over it."""

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from medomni.core.cluster import cores
from medomni.core.contracts.container_api import ContainerReply, ContainerRequest, Outputs
from medomni.core.contracts.gateway_api import (
    EncoderList,
    EncoderQuery,
    EncoderSummary,
    Evidence,
    FamilyList,
)
from medomni.core.contracts.model_card import ModelCard
from medomni.core.errors import MedOmniError
from medomni.core.workspace import Workspace
from medomni.perception.catalogue import Catalogue, Encoder, checked_options
from medomni.perception.gateway.backends import Backend, Image, InProcess, WorkerPool
from medomni.perception.gateway.listing import family_statuses, matches, summarise
from medomni.perception.refusals import BadPath, Busy, NotRunnable
from medomni.perception.runtime.inputs import inside, open_input
from medomni.perception.runtime.results import FileCall, Results, require_runtime

MAX_WORKERS = 8  # Unless more are asked for.
MAX_CALLS = 128  # Running and waiting.


class Gateway:
    """Checks each request, runs its encoder and keeps the reply. It is safe to call from many threads.

    `workers=0` runs encoders in this process. `routes` gives, by encoder name, the URL of a running image.
    """

    def __init__(
        self,
        workspace: Workspace,
        data_root: Path,
        *,
        workers: int | None = None,
        routes: Mapping[str, str] | None = None,
        max_calls: int = MAX_CALLS,
    ) -> None:
        self.workspace, self.root = workspace, data_root.resolve()
        if not self.root.is_dir():
            raise MedOmniError(f"The data root {data_root} is not a folder. Check the path.")
        self.catalogue = Catalogue(workspace)
        self.max_calls = max_calls
        self._calls = threading.Semaphore(max_calls)
        self._results = Results(workspace)
        self._images = {self.catalogue.encoder(name).name: Image(url) for name, url in (routes or {}).items()}
        size = min(cores(), MAX_WORKERS) if workers is None else workers
        self.local = WorkerPool(workspace, self.root, size) if size else InProcess(workspace, self.root)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.local.close()

    def _backend(self, encoder: Encoder) -> Backend:
        return self._images.get(encoder.name) or self.local

    def _summary(self, card: ModelCard) -> EncoderSummary:
        encoder = self.catalogue.encoder(card.name)
        try:
            return summarise(self._backend(encoder).describe(encoder, card.family)[0], None)
        except NotRunnable as obstacle:
            return summarise(card, str(obstacle))

    def encoders(self, query: EncoderQuery | None = None) -> EncoderList:
        query = query or EncoderQuery()
        cards = [card for encoder in self.catalogue.all() for card in encoder.cards.values()]
        found = (self._summary(card) for card in sorted(cards, key=lambda c: c.id) if matches(card, query))
        return EncoderList(encoders=tuple(one for one in found if query.runnable in (None, one.runnable)))

    def families(self) -> FamilyList:
        return family_statuses(self.workspace, self.encoders().encoders)

    def card(self, encoder_id: str) -> ModelCard:
        return self.catalogue.card(encoder_id)

    def encode(
        self,
        encoder_id: str,
        path: str | Path,
        options: Mapping[str, object] | None = None,
        *,
        scope: str | None = None,
    ) -> Evidence:
        """Measure one file. `scope` is a folder under the data root, which becomes the root of this call."""
        if not self._calls.acquire(blocking=False):
            raise Busy(f"The gateway has {self.max_calls} calls in hand. Call again in a moment.")
        try:
            return self._encode(self.card(encoder_id), str(path), options or {}, scope)
        finally:
            self._calls.release()

    def outputs(self, encoder_id: str, path: str) -> Outputs:
        """For many files. Workers hash them and keep the replies, so they need not wait on this process."""
        card = self.card(encoder_id)
        encoder = self.catalogue.encoder(card.name)
        runtime = encoder.runtime()
        reply = self.local.run(encoder, ContainerRequest(family=card.family, path=path))
        require_runtime(reply, card, runtime)
        return reply.outputs

    def _root_of(self, path: str, scope: str | None) -> Path:
        if scope is None:
            return self.root
        if "\0" in scope or not inside(self.root, self.root / scope):
            raise BadPath("The scope is not a folder under the data root.")
        if path.startswith("/"):  # It would let a caller test guesses at the scope.
            raise BadPath("The path is absolute. Give it from the data root, with no leading slash.")
        return (self.root / scope).resolve()

    def _encode(self, card: ModelCard, path: str, given: Mapping[str, object], scope: str | None) -> Evidence:
        encoder = self.catalogue.encoder(card.name)
        backend = self._backend(encoder)
        card, runtime = backend.describe(encoder, card.family)
        options = checked_options(card, given)
        file = open_input(self._root_of(path, scope), path)
        call = FileCall(card, runtime, file, options)

        def run() -> ContainerReply:
            relative = str(file.path.relative_to(self.root))
            request = ContainerRequest(
                family=card.family, path=relative, options=options, input_sha256=file.sha256
            )
            return backend.run(encoder, request)

        reply = self._results.reply(call, run)
        return Evidence(
            encoder_id=card.id,
            family=card.family,
            healthy=reply.healthy,
            notes=reply.notes,
            outputs=reply.outputs,
            fingerprint=call.fingerprint,
            provenance=call.provenance,
            card=card,
        )
