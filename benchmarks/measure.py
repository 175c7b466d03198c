"""Times whole processes, as a user meets them."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

# A child's peak memory starts from its parent's, so the parent must be a small process.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
_, status, usage = os.wait4(child, 0)
seconds = time.perf_counter() - start
print(os.waitstatus_to_exitcode(status), seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    peak_mb: float  # Of the largest single process.

    def __add__(self, then: "Measured") -> "Measured":
        peak = max(self.peak_mb, then.peak_mb)
        return Measured(self.seconds + then.seconds, self.cpu_seconds + then.cpu_seconds, peak)


def installed(program: str) -> Path:
    return Path(sys.executable).with_name(program)


def measure(*command: object, env: dict[str, object] | None = None, code: int = 0) -> Measured:
    # With bytecode, as pip leaves an installation.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    environment |= {name: str(value) for name, value in (env or {}).items()}
    with tempfile.TemporaryFile("w+") as log:
        launcher = [sys.executable, "-S", "-I", "-c", _LAUNCHER, *map(str, command)]
        done = subprocess.run(launcher, stdout=subprocess.PIPE, stderr=log, env=environment)
        status, *figures = map(float, done.stdout.split() or [-1])
        if status != code:
            log.seek(0)
            raise SystemExit(f"{command} failed:\n{log.read()[-4000:]}")
    return Measured(*figures)


def middle(runs: Iterable[Measured]) -> Measured:
    ordered = sorted(runs, key=lambda run: run.seconds)
    return ordered[len(ordered) // 2]


def median_of(repeats: int, *command: object, env: dict[str, object] | None = None) -> Measured:
    return middle(measure(*command, env=env) for _ in range(repeats))
