"""Times whole processes, as a user meets them."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    peak_mb: float  # Of the largest single process.


def installed(program: str) -> Path:
    return Path(sys.executable).with_name(program)


def measure(*command: object, env: dict[str, object] | None = None, code: int = 0) -> Measured:
    # With bytecode, as pip leaves an installation.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    environment |= {name: str(value) for name, value in (env or {}).items()}
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if os.waitstatus_to_exitcode(status) != code:
            log.seek(0)
            raise SystemExit(f"{command} failed:\n{log.read()[-4000:]}")
    return Measured(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def median_of(repeats: int, *command: object, env: dict[str, object] | None = None) -> Measured:
    runs = sorted((measure(*command, env=env) for _ in range(repeats)), key=lambda run: run.seconds)
    return runs[repeats // 2]
