"""What an image runs: `python -m medomni.perception.runtime.container NAME DATA_ROOT HOST PORT`."""

import signal
import sys
from http.server import ThreadingHTTPServer
from pathlib import Path

from medomni.core.cli.running import as_command
from medomni.core.workspace import Workspace
from medomni.perception.catalogue import Catalogue
from medomni.perception.runtime.server import handler_for


def main(name: str, root: str, host: str, port: str) -> None:
    catalogue = Catalogue(Workspace.open())
    catalogue.encoder(name).runtime()  # Refuses now if it cannot run.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # Process 1 has no default handler.
    ThreadingHTTPServer.request_queue_size = 256
    with ThreadingHTTPServer((host, int(port)), handler_for(catalogue, Path(root), name)) as server:
        print(f"http://{host}:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    with as_command():
        main(*sys.argv[1:])
