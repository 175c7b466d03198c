"""Where a request is run: in this process, in a warm worker, or in a running image."""

import contextlib
import http.client
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

from packaging.version import Version
from pydantic import TypeAdapter, ValidationError

from medomni.core.contracts.container_api import (
    LAST_CHANGED,
    ContainerReply,
    ContainerRequest,
    Health,
    RuntimeInfo,
)
from medomni.core.contracts.gateway_api import Problem
from medomni.core.contracts.model_card import ModelCard
from medomni.core.errors import UsageError
from medomni.core.storage.cache import Cache
from medomni.core.workspace import Workspace
from medomni.perception.catalogue import Encoder
from medomni.perception.refusals import BadPath, Crashed, NotRunnable
from medomni.perception.runtime.callers import image_key
from medomni.perception.runtime.execute import respond
from medomni.perception.runtime.inputs import open_input
from medomni.perception.runtime.results import Results

OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}
LOG = "perception.log"
_LOST = (OSError, http.client.HTTPException)


class Backend(Protocol):
    def describe(self, encoder: Encoder, family: str) -> tuple[ModelCard, RuntimeInfo]:
        """The card and the runtime of what would run, or NotRunnable."""
        ...

    def run(self, encoder: Encoder, request: ContainerRequest) -> ContainerReply: ...


class InProcess:
    """Runs an encoder in this process, for one call: no time limit, and a crash shows its traceback."""

    def __init__(self, workspace: Workspace, root: Path) -> None:
        self.root, self._kept = root, Results(workspace)

    def describe(self, encoder: Encoder, family: str) -> tuple[ModelCard, RuntimeInfo]:
        return encoder.cards[family], encoder.runtime()

    def run(self, encoder: Encoder, request: ContainerRequest) -> ContainerReply:
        return respond(encoder, request, open_input(self.root, request.path), self._kept)

    def close(self) -> None:
        """It holds nothing."""


def _encode(
    connection: http.client.HTTPConnection, prefix: str, encoder: Encoder, request: ContainerRequest
) -> ContainerReply:
    headers = {"Authorization": key} if (key := image_key()) else {}
    connection.request("POST", f"{prefix}/encode", request.model_dump_json().encode(), headers)
    reply = connection.getresponse()
    body = reply.read()
    try:
        if reply.status == 200:
            return ContainerReply.model_validate_json(body)
        detail = Problem.model_validate_json(body).detail
    except ValidationError:
        raise Crashed(f"{encoder.name} gave a reply that does not follow the Container API.") from None
    if reply.status == 400 and request.input_sha256 is None:
        raise BadPath(detail)
    if reply.status == 400:
        raise BadPath(
            f"{encoder.name} does not see the gateway's file. Call again if it was being written; "
            "for an image, mount the data root at /data."
        )
    if reply.status in (403, 404, 409):
        raise NotRunnable(detail)
    raise Crashed(f"{encoder.name} crashed with {detail}. The cause is in {LOG}, or in its image's log.")


def _timed_out(encoder: Encoder) -> Crashed:
    limit = encoder.file.runtime.timeout_seconds
    return Crashed(f"{encoder.name} ran past its card's limit of {limit:g} s. Try a shorter file.")


class _Worker:
    def __init__(self, workspace: Workspace, root: Path) -> None:
        self.loaded: set[str] = set()
        self.socket, theirs = socket.socketpair()
        self.connection = http.client.HTTPConnection("localhost")
        self.connection.sock = self.socket
        self.connection.auto_open = 0  # Never anything but this socket.
        module = "medomni.perception.runtime.server"
        environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ, **OFFLINE, "TMPDIR": str(workspace.scratch)}
        cache = Cache(workspace).root  # A worker is killed, so it could not clear away one of its own.
        with theirs, (workspace.home / LOG).open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, workspace.home, root, cache, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=environment,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def kill(self) -> None:
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)  # With whatever its encoder started.
            self.process.wait()

    def close(self) -> None:
        self.kill()
        self.connection.close()


class WorkerPool(InProcess):
    """Up to `size` processes, each started when all the others are busy and replaced when it is lost."""

    def __init__(self, workspace: Workspace, root: Path, size: int) -> None:
        super().__init__(workspace, root)
        self._workspace = workspace
        self._slots = threading.Semaphore(size)
        self._lock = threading.Lock()
        self._idle = [_Worker(workspace, root)]
        self._workers = set(self._idle)
        self._closed = False

    @property
    def pids(self) -> list[int]:
        with self._lock:
            return [worker.process.pid for worker in self._workers]

    def run(self, encoder: Encoder, request: ContainerRequest) -> ContainerReply:
        with self._slots:
            for _ in range(2):  # A second try tells a worker killed from outside from a deadly input.
                try:
                    with self._worker_for(encoder.name) as worker:
                        worker.socket.settimeout(encoder.file.runtime.timeout_seconds)
                        return _encode(worker.connection, f"/{encoder.name}", encoder, request)
                except TimeoutError:
                    raise _timed_out(encoder) from None
                except _LOST:
                    continue
        raise Crashed(f"The process of {encoder.name} died twice on this file. The cause may be in {LOG}.")

    @contextlib.contextmanager
    def _worker_for(self, name: str) -> Iterator[_Worker]:
        with self._lock:
            if self._closed:
                raise Crashed("The gateway is stopping. Call again once it is up.")
            for dead in [worker for worker in self._idle if worker.process.poll() is not None]:
                self._idle.remove(dead)
                self._discard(dead)
            if self._idle:
                worker = max(self._idle, key=lambda idle: (name in idle.loaded, len(idle.loaded)))
                self._idle.remove(worker)
            else:
                worker = _Worker(self._workspace, self.root)
                self._workers.add(worker)
        worker.loaded.add(name)
        answered = False
        try:
            yield worker
            answered = True
        except (BadPath, Crashed, NotRunnable):
            answered = True
            raise
        finally:
            with self._lock:
                if answered and not self._closed:
                    self._idle.append(worker)
                else:
                    self._discard(worker)

    def _discard(self, worker: _Worker) -> None:
        self._workers.discard(worker)
        worker.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._workers:
                worker.kill()
            while self._idle:
                self._discard(self._idle.pop())


class Image:
    """A running container. Restarting it is its engine's job."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        try:
            if parts.scheme != "http" or not parts.hostname or parts.path.strip("/"):
                raise ValueError
            self._host, self._port = parts.hostname, parts.port
        except ValueError:
            raise UsageError(f"{url!r} is no image's address. Write it as http://127.0.0.1:8080.") from None

    def _connect(self, timeout: float) -> contextlib.closing[http.client.HTTPConnection]:
        return contextlib.closing(http.client.HTTPConnection(self._host, self._port, timeout=timeout))

    def _get(self, route: str) -> bytes:
        with self._connect(5) as connection:
            connection.request("GET", route)
            return connection.getresponse().read()

    def describe(self, encoder: Encoder, family: str) -> tuple[ModelCard, RuntimeInfo]:
        subject = f"The image of {encoder.name}"
        rebuild = f"Run `medomni perception image {encoder.name} --out DIR`, and build it again."
        try:
            runtime = Health.model_validate_json(self._get("/healthz")).runtime
            if "release" not in runtime.model_fields_set:
                raise NotRunnable(f"{subject} does not say which release built it. {rebuild}")
            if Version(runtime.release) < Version(LAST_CHANGED):
                raise NotRunnable(
                    f"{subject} was built by release {runtime.release}, "
                    f"and the Container API changed in {LAST_CHANGED}. {rebuild}"
                )
            cards = TypeAdapter(list[ModelCard]).validate_json(self._get("/card"))
        except _LOST:
            raise NotRunnable(f"{subject} does not answer. Start its container.") from None
        except ValueError:
            raise NotRunnable(f"{subject} does not speak this Container API. {rebuild}") from None
        for card in cards:
            if card.id == encoder.cards[family].id:
                return card, runtime
        raise NotRunnable(f"{subject} does not serve {encoder.cards[family].id}. Check its --route.")

    def run(self, encoder: Encoder, request: ContainerRequest) -> ContainerReply:
        try:
            with self._connect(encoder.file.runtime.timeout_seconds) as connection:
                return _encode(connection, "", encoder, request)
        except TimeoutError:
            raise _timed_out(encoder) from None
        except _LOST:
            raise Crashed(f"The image of {encoder.name} stopped in mid-call. Start it again.") from None
