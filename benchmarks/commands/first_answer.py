"""Starts a server, asks it one question, and stops it. Writes when it started and when it had answered.

A question is JSON. `expect` must be in the answer. Over HTTP it has a `path` beneath the address that the
server prints, and may have a `body`. Over MCP on standard input it has the `tool` call.
"""

import json
import re
import signal
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

_PATIENCE_SECONDS = 600


def over_http(server: subprocess.Popen, question: dict) -> str:
    (address,) = re.findall(r"http://127\.0\.0\.1:\S+", server.stdout.readline())
    body = json.dumps(question["body"]).encode() if "body" in question else None
    request = urllib.request.Request(address + question["path"], body, {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        return answer.read().decode()


def over_mcp(server: subprocess.Popen, question: dict) -> str:
    def send(method: str, **fields: object) -> None:
        print(json.dumps({"jsonrpc": "2.0", "method": method, **fields}), file=server.stdin, flush=True)

    client = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "b", "version": "1"},
    }
    send("initialize", id=1, params=client)
    server.stdout.readline()
    send("notifications/initialized")
    send("tools/call", id=2, params=question["tool"])
    return json.loads(server.stdout.readline())["result"]["content"][0]["text"]


def main() -> None:
    question, command = json.loads(sys.argv[1]), sys.argv[2:]
    signal.signal(
        signal.SIGINT, signal.default_int_handler
    )  # A background job ignores it, as would the server.
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("The server gave no answer."))
    signal.alarm(_PATIENCE_SECONDS)
    Path("started").write_text(str(time.monotonic()))
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        try:
            answer = (over_mcp if "tool" in question else over_http)(server, question)
            ended = time.monotonic()
        finally:
            if "tool" not in question:  # That one ends with its input.
                server.send_signal(signal.SIGINT)
    if question["expect"] not in answer:
        raise SystemExit(f"The answer lacks {question['expect']}: {answer[:1000]}")
    Path("ended").write_text(str(ended))


if __name__ == "__main__":
    main()
