"""The sidecar of a Docker sandbox: it passes requests from the internal network to the doors on the host.

Usage: relay.py ADDRESS HOST, with DOORS set to JSON such as {"8899": [port on the host, token]}.
It runs in a container, so it imports only the standard library.
"""

import json
import os
import sys
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_PASSED = ("Content-Type", "anthropic-version", "anthropic-beta")


def _handler(host: str, port: int, token: str) -> type[BaseHTTPRequestHandler]:
    class Relay(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: self.headers[name] for name in _PASSED if name in self.headers}
            door = HTTPConnection(host, port)
            door.request(self.command, self.path, body, headers | {"MedOmni-Token": token})
            reply = door.getresponse()
            content = reply.read()
            door.close()
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.getheader("Content-Type", "text/plain"))
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST

        def log_message(self, format: str, *args: object) -> None:
            """Docker would keep the log outside the workspace."""

    return Relay


def main(address: str, host: str) -> None:
    for inside, (port, token) in json.loads(os.environ["DOORS"]).items():
        server = ThreadingHTTPServer((address, int(inside)), _handler(host, port, token))
        threading.Thread(target=server.serve_forever, daemon=True).start()
    print("ready", flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
