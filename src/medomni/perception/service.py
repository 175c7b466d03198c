"""Perception as Bench uses it: a gateway on a unix socket for agents, and measurements for models."""

import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from socket import AF_UNIX
from socket import socket as Socket

import polars as pl

from medomni.core.workspace import Workspace


class PerceptionService:
    def versions(self, workspace: Workspace, families: Collection[str]) -> dict[str, str]:
        from medomni.perception import measuring

        return measuring.versions(workspace, families)

    def measure(self, workspace: Workspace, root: Path, calls: Sequence[tuple[str, str]]) -> pl.DataFrame:
        from medomni.perception import measuring

        return measuring.measure(workspace, root, calls)

    @contextmanager
    def serve(self, workspace: Workspace, data_root: Path, socket: Path) -> Iterator[None]:
        from medomni.perception.gateway.core import Gateway

        with Gateway(workspace, data_root) as gateway, Socket(AF_UNIX) as listener:
            # Imported only now, while the first worker starts.
            from medomni.perception.gateway.http import create_app, create_server

            server = create_server(create_app(gateway, openapi_url=None))
            listener.bind(str(socket))
            socket.chmod(0o600)
            listener.listen(1024)  # Calls queue here until the server's thread takes them.
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            try:
                yield
            finally:
                server.should_exit = True
                gateway.local.close()  # Ends the calls that the server would wait for.
                thread.join()
                socket.unlink(missing_ok=True)
