"""The Container API's server, on the standard library so that a worker starts quickly.

An image serves one encoder at `/`. A worker serves each encoder at `/<name>/`, to its gateway alone: so
the libraries that encoders share are imported once a worker, not once an encoder.
"""

import json
import os
import secrets
import select
import signal
import socket
import sys
import threading
import traceback
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from medomni.core.contracts.container_api import MAX_REQUEST_BYTES, ContainerRequest, Health
from medomni.core.contracts.reading import parse_json
from medomni.core.errors import ContractError
from medomni.core.storage.cache import with_cache_at
from medomni.core.workspace import Workspace
from medomni.perception.catalogue import Catalogue, Encoder
from medomni.perception.refusals import BadOptions, BadPath, NotRunnable, Stranger, UnknownEncoder
from medomni.perception.runtime.callers import KEY_VARIABLE, image_key, is_own_user
from medomni.perception.runtime.execute import respond
from medomni.perception.runtime.inputs import open_input
from medomni.perception.runtime.origins import FOREIGN, is_foreign
from medomni.perception.runtime.results import Results


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1  # One write a reply.
    one_at_a_time = threading.Lock()  # An encoder need not be thread-safe.
    catalogue: Catalogue
    root: Path
    only: str | None = None
    kept: Results | None = None  # An image keeps nothing.

    def do_GET(self) -> None:
        try:
            self._reply(200, self._answer())
        except (BadOptions, BadPath, ContractError) as error:
            self._refuse(400, str(error))
        except (NotRunnable, Stranger, UnknownEncoder) as error:
            self._refuse(error.status, str(error))
        except Exception as error:
            traceback.print_exc()
            self._refuse(500, type(error).__name__)  # Its message can hold a path.

    do_POST = do_GET

    def _answer(self) -> str:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > MAX_REQUEST_BYTES:
            self.close_connection = True
            raise ContractError(f"A request may hold {MAX_REQUEST_BYTES:,} bytes.")
        body = self.rfile.read(int(length))
        if is_foreign(self.headers["Host"], self.headers["Origin"]):
            raise ContractError(FOREIGN)
        name, _, route = (f"/{self.only}{self.path}" if self.only else self.path)[1:].partition("/")
        encoder = self.catalogue.encoder(name)
        match self.command, route:
            case "GET", "healthz":
                return Health(runtime=encoder.runtime()).model_dump_json()
            case "GET", "card":
                return f"[{','.join(card.model_dump_json() for card in encoder.cards.values())}]"
            case "POST", "encode":
                if not self._admitted():
                    raise Stranger(
                        f"The image of {encoder.name} answers only the user who started it. "
                        f"Give the image and the gateway the same secret in {KEY_VARIABLE}."
                    )
                return self._encode(encoder, parse_json(body, ContainerRequest, "The request"))
        raise UnknownEncoder("The Container API is GET /healthz, GET /card and POST /encode.")

    def _admitted(self) -> bool:
        if self.connection.family == socket.AF_UNIX:  # A worker's has no name: only its gateway holds it.
            return True
        if key := image_key():
            return secrets.compare_digest(self.headers.get("Authorization", "").encode(), key.encode())
        return is_own_user(self.client_address[:2], self.connection.getsockname()[:2])

    def _encode(self, encoder: Encoder, request: ContainerRequest) -> str:
        if request.family not in encoder.cards:
            raise ContractError(f"{encoder.name} reads only {', '.join(encoder.cards)}.")
        file = open_input(self.root, request.path)
        if request.input_sha256 not in (None, file.sha256):
            raise BadPath("The encoder sees another file at that path than the gateway does.")
        with self.one_at_a_time:
            return respond(encoder, request, file, self.kept).model_dump_json()

    def _refuse(self, status: int, detail: str) -> None:
        self._reply(status, json.dumps({"detail": detail}))

    def _reply(self, status: int, text: str) -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """No access log."""


def handler_for(catalogue: Catalogue, root: Path, only: str | None = None) -> type[_Handler]:
    return type("Handler", (_Handler,), {"catalogue": catalogue, "root": root.resolve(), "only": only})


def _end_with_gateway(descriptor: int) -> None:
    """Even in mid-call, and even if the gateway was killed: its end of the socket then closes."""
    watch = select.poll()
    watch.register(descriptor, select.POLLHUP)
    watch.poll()
    os.killpg(os.getpid(), signal.SIGKILL)  # A worker leads its own process group.


def _work(home: str, root: str, cache: str, descriptor: str) -> None:
    threading.Thread(target=_end_with_gateway, args=(int(descriptor),), daemon=True).start()
    workspace = with_cache_at(Workspace.open(Path(home)), Path(cache))
    handler: Any = handler_for(Catalogue(workspace), Path(root))
    handler.kept = Results(workspace)
    handler(socket.socket(fileno=int(descriptor)), ("", 0), None)


if __name__ == "__main__":
    _work(*sys.argv[1:])
