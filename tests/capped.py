"""Runs a process under a cap on memory and time, to show that a refusal is quick and small."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

_HUNG_SECONDS = 180


def capped(*command, code=1, megabytes=500, seconds=10, **options):
    """Run a program of this environment, such as `medomni` or `python`, and return all that it printed.

    `seconds` are of CPU, so that a loaded machine passes. Resident memory is watched, since a limit
    on address space would stop polars from starting.
    """
    program = [Path(sys.executable).with_name(command[0]), *map(str, command[1:])]
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(program, stdout=output, stderr=subprocess.STDOUT, **options)
        hung = time.monotonic() + _HUNG_SECONDS
        try:
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    assert process.memory_info().rss < megabytes * 1e6, f"over {megabytes} MB"
                    assert sum(process.cpu_times()[:2]) < seconds, f"over {seconds} s of CPU"
                assert time.monotonic() < hung, "hung"
                time.sleep(0.02)
        finally:
            if process.poll() is None:
                process.kill()
                process.wait()
        output.seek(0)
        printed = output.read()
    assert process.returncode == code, printed
    assert "Traceback" not in printed, printed
    return printed


def refusal_of(statements, **caps):
    """The message of the MedOmniError that these Python statements raise, under the same caps."""
    guarded = "from medomni.core.cli.running import as_command\nwith as_command(): exec(%r)"
    return capped("python", "-c", guarded % statements, **caps)
