"""A loopback server that publishes files as PhysioNet does, and fails on request."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, unquote(self.path)
        server.requests.append((path, self.headers["Range"], self.headers["Authorization"]))
        faults = server.faults.get(path)
        fault = faults.pop(0) if faults else None
        body, status, headers = server.files.get(path), 200, {}
        if server.authorization and self.headers["Authorization"] != server.authorization:
            body, status = b"", 403
        elif server.redirect_to:
            body, status, headers = b"", 302, {"Location": server.redirect_to + self.path}
        elif body is None or isinstance(fault, int):
            body, status = b"", fault or 404
        elif self.headers["Range"] and server.ranges:
            body = body[int(self.headers["Range"].removeprefix("bytes=").rstrip("-")) :]
            status = 206 if body else 416
        if path.endswith(".gz"):
            headers["Content-Encoding"] = "gzip"
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write({"cut": body[: len(body) // 2], "garbled": body[::-1]}.get(fault, body))

    def log_message(self, *_):
        pass


class Publisher(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.requests = {}, []
        self.faults = {}  # By path, what goes wrong with the next requests: a status, "cut" or "garbled".
        self.ranges, self.authorization, self.redirect_to = True, None, None

    def publish(self, folder, files):
        listing = "".join(f"{hashlib.sha256(data).hexdigest()} {name}\n" for name, data in files.items())
        self.files |= {
            folder + name: data for name, data in (files | {"SHA256SUMS.txt": listing.encode()}).items()
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
