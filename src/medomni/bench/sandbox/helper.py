"""Does one thing for the host inside a Docker sandbox, and prints the result as a line of JSON.

It runs in a container, so it imports only the standard library.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from base64 import b64decode, b64encode
from pathlib import Path
from typing import IO

_INPUT = Path("/tmp/.input")
_SUBMISSION = Path("/workspace/submission/predictions.csv")


def add_input(piece: str) -> None:
    with _INPUT.open("ab") as file:
        file.write(b64decode(piece))


def _ends(file: IO[bytes], half: int) -> tuple[str, str, int]:
    total = os.fstat(file.fileno()).st_size
    tail_at = max(half, total - half)
    head, tail = (
        os.pread(file.fileno(), min(half, total), 0),
        os.pread(file.fileno(), max(0, total - tail_at), tail_at),
    )
    return b64encode(head).decode(), b64encode(tail).decode(), total


def run(timeout: str, keep: str, *arguments: str) -> list[object]:
    _INPUT.touch()
    with _INPUT.open("rb") as stdin, tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        _INPUT.unlink()
        code: int | None = 127
        started = False
        try:
            process = subprocess.Popen(arguments, stdin=stdin, stdout=stdout, stderr=stderr, process_group=0)
            started = True
            code = process.wait(float(timeout) or None)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            code = None
        except OSError as error:
            os.write(stderr.fileno(), str(error).encode())
        return [code, started, _ends(stdout, int(keep) // 2), _ends(stderr, int(keep) // 2)]


def submission(limit: str) -> tuple[str | None, str | None]:
    """A problem, and the content, which is None if there is no such file."""
    if not os.path.lexists(_SUBMISSION):
        return None, None
    if _SUBMISSION.is_symlink() or _SUBMISSION.parent.is_symlink() or not _SUBMISSION.is_file():
        return "predictions.csv is not a plain file.", ""
    with _SUBMISSION.open("rb") as file:
        return None, b64encode(file.read(int(limit))).decode()


def main(action: str, *arguments: str) -> object:
    if action == "input":
        add_input(*arguments)
        return None
    return run(*arguments) if action == "run" else submission(*arguments)


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
