"""Runs a group's steps at one size, as commands in one workspace and as functions in another."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import chdir, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import Template
from unittest.mock import patch

from benchmarks.commands.floors import Floor
from benchmarks.commands.steps import Group, Step
from benchmarks.measure import Measured, installed, measure
from medomni.core.workspace import Workspace

INTERFACES = ("command", "function")
_CALL, _FIRST_ANSWER = (
    (sys.executable, "-P", Path(__file__).resolve().with_name(name))
    for name in ("call.py", "first_answer.py")
)


@dataclass
class Timing:
    size: int
    runs: dict[tuple[Step, str], list[Measured]] = field(default_factory=dict)  # Cold and warm, by interface.
    floors: dict[Floor, Measured] = field(default_factory=dict)
    failed: list[str] = field(default_factory=list)


def _run(step: Step, interface: str, **values: int) -> Measured:
    if interface == "function":
        command = [*_CALL, Template(step.call).substitute(values)]
    else:
        program, *words = shlex.split(Template(f"{step.command} {step.arguments}").substitute(values))
        command = [installed(program), *words]
    if step.question:
        command = [*_FIRST_ANSWER, step.question, *command]
    run = measure(*command, env={"MEDOMNI_HOME": Path("home").resolve()}, code=step.code)
    if interface == "command" and not step.question:
        return run
    return replace(run, seconds=float(Path("ended").read_text()) - float(Path("started").read_text()))


def _cold_and_warm(step: Step, interface: str, size: int, seed: int) -> list[Measured]:
    for kind in Path("home/cache").glob("*/"):
        if kind.name != "events":
            shutil.rmtree(kind)
    return [_run(step, interface, size=size, seed=seed, n=n) for n in (1, 2)]


def _time_step(step: Step, interface: str, seed: int, timing: Timing) -> None:
    """A failure is told and kept, so that a long run still gives its other figures."""
    try:
        runs = timing.runs[step, interface] = _cold_and_warm(step, interface, timing.size, seed)
        if step.floor not in timing.floors:
            timing.floors[step.floor] = measure(sys.executable, "-c", step.floor.program)
        outcome = " / ".join(f"{run.seconds:.2f}" for run in runs)
    except SystemExit as failure:
        timing.failed.append(f"{step.title}, as a {interface}")
        outcome = str(failure)
    print(f"{timing.size:,}: {step.title}, as a {interface}: {outcome}", file=sys.stderr, flush=True)


def time_size(group: Group, size: int, seed: int, interfaces: Sequence[str]) -> Timing:
    timing = Timing(size)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        first = folder / interfaces[0]
        workspace = Workspace.open(first / "home")
        with (
            patch.dict(os.environ, MEDOMNI_HOME=str(workspace.home), HF_HUB_OFFLINE="1"),
            group.prepare(folder, workspace, size, seed) or nullcontext(),
        ):
            for other in interfaces[1:]:
                subprocess.run(["cp", "-a", first, folder / other], check=True)
            os.sync()  # Or the first steps would share the machine with the writing of their input.
            for step in group.steps:
                for interface in interfaces:
                    if interface == "command" or step.call:
                        with chdir(folder / interface):
                            _time_step(step, interface, seed, timing)
    return timing
