"""What the harness itself costs: scripted episodes of three shell commands against the mock model.

    python -m benchmarks.episodes [--episodes 100] [--wide 256] [--long 5000] [--inspect-env DIR]

Every figure is of a whole process. terminus-2 runs under `medomni bench run`, which spares it Harbor's
own trial and verifier. It needs the environment of scripts/setup_harbor.py.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Measured, installed, measure
from medomni.bench.mock_model import MockModel, Request, Turn
from medomni.core.workspace import Workspace
from tests.bench.built import write_task
from tests.bench.runs.rig import EXTRAS, terminus_turn

INSPECT = "inspect-ai==0.3.299"
COMMANDS = (
    "ls data",
    "wc -l data/events.csv",
    "mkdir -p submission; printf 'target,prediction\\ndeath,0.5\\n' > submission/predictions.csv; "
    "echo fin$((6*7))",
)
CALLS = len(COMMANDS) + 1

INSPECT_RUN = """
import sys
sys.modules["tiktoken"] = None  # It would download its tables.
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import bash

url, episodes, concurrency, logs = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4]
files = {"data/events.csv": "hours,code\\n-1,RISK\\n"}
samples = [Sample(input="Write submission/predictions.csv.", files=files) for _ in range(episodes)]
(log,) = eval(
    Task(dataset=samples, solver=[use_tools(bash()), generate()], sandbox="local"),
    model="openai-api/mock/m", model_base_url=url, display="none", log_dir=logs, ctl_server=False,
    max_samples=concurrency, max_connections=concurrency,
    max_subprocesses=concurrency, max_sandboxes=concurrency,
)
assert log.status == "success", log.error
"""


class Episodes:
    """The mock's script. It counts the episodes in which the last command really ran."""

    def __init__(self) -> None:
        self.delay, self.completed = 0.0, 0

    def __call__(self, request: Request) -> Turn:
        seen = sum("fin42" in text for text in request.texts)
        if request.body.get("tools"):
            self.completed += seen
            return (
                Turn(text="Done.", delay=self.delay)
                if seen
                else Turn(bash=COMMANDS[request.turn], delay=self.delay)
            )
        if seen:
            self.completed += "task_complete" in request.texts[-1]  # terminus-2 asks the model to confirm.
            return terminus_turn(complete=True)
        return terminus_turn(COMMANDS[request.turn] if request.turn < len(COMMANDS) else "", wait=0.05)


class Bench:
    def __init__(self, folder: Path, mock: MockModel, script: Episodes) -> None:
        self.folder, self.mock, self.script = folder, mock, script
        self.workspace, self.runs = Workspace.open(folder / "home"), 0

    def checked(self, episodes: int, *command: object, **env: object) -> Measured:
        self.script.completed = 0
        measured = measure(*command, env=env)
        if self.script.completed != episodes:
            raise SystemExit(f"{command[0]} completed {self.script.completed} of {episodes} episodes.")
        return measured

    def medomni(self, episodes: int, concurrency: int, scaffold: str = "shell", atoms: int = 0) -> Measured:
        """The first episodes of a task of `atoms`, which by default has no more."""
        atoms = atoms or episodes
        task = f"toy_death@n{atoms}"
        if not (self.workspace.tasks / "_content" / task).exists():
            write_task(self.workspace, {"death": [index % 2 for index in range(atoms)]}, task)
        self.runs += 1
        agent = self.folder / "agent.yaml"
        config = {"kind": "agent", "name": f"run{self.runs}", "model": "openai/m", "route": "local"}
        agent.write_text(json.dumps(config | {"settings": {"scaffold": scaffold, "api_base": self.mock.url}}))
        program = installed("medomni") if scaffold == "shell" else EXTRAS / "env" / "bin" / "medomni"
        arguments = ("bench", "run", "--agent", agent, "--task", task, "--concurrency", concurrency)
        return self.checked(
            episodes, program, *arguments, "--limit", episodes, MEDOMNI_HOME=self.workspace.home
        )

    def inspect(self, python: Path, episodes: int, concurrency: int) -> Measured:
        arguments = (self.mock.url, episodes, concurrency, self.folder / "inspect")
        quiet = {"MOCK_API_KEY": "none", "XDG_DATA_HOME": self.folder, "XDG_CACHE_HOME": self.folder}
        return self.checked(episodes, python, "-c", INSPECT_RUN, *arguments, **quiet)


def install_inspect(folder: Path) -> Path:
    uv, python = [sys.executable, "-m", "uv", "--quiet"], folder / "bin" / "python"
    env = {"UV_SYSTEM_CERTS": "1"} | os.environ
    subprocess.run([*uv, "venv", "--allow-existing", "--python", sys.executable, folder], env=env, check=True)
    subprocess.run(
        [*uv, "pip", "install", "--compile-bytecode", "--python", python, INSPECT, "openai"],
        env=env,
        check=True,
    )
    return python


def against_peers(bench: Bench, episodes: int, inspect: Path) -> None:
    harnesses = {
        "`shell`, sandboxed": bench.medomni,
        f"{INSPECT}, `local`, no sandbox": lambda *size: bench.inspect(inspect, *size),
        "terminus-2, sandboxed": lambda *size: bench.medomni(*size, "terminus-2"),
    }
    for harness in harnesses.values():
        harness(2, 2)  # Fills caches, as any earlier run would have.
    print(f"| {episodes} episodes | Concurrency | Time | CPU | Peak | Times as long as `shell` |")
    print("|---|" + "---:|" * 5)
    for concurrency in (1, 8):
        runs = {name: harness(episodes, concurrency) for name, harness in harnesses.items()}
        ours = next(iter(runs.values()))
        for name, run in runs.items():
            figures = f"{run.seconds:.1f} s | {run.cpu_seconds:.1f} s | {run.peak_mb:.0f} MB"
            print(f"| {name} | {concurrency} | {figures} | {run.seconds / ours.seconds:.1f} |", flush=True)


def at_scale(bench: Bench, wide: int, long: int) -> None:
    bench.medomni(2, 2)
    print("\n| `shell` | Result |\n|---|---|")
    bench.script.delay = 1
    ideal, run = math.ceil(wide / 64) * CALLS, bench.medomni(wide, 64)
    result = f"{run.seconds:.1f} s, {run.seconds / ideal:.2f} times the ideal {ideal} s"
    print(f"| {wide} episodes, 64 at once, 1 s a model call | {result} |", flush=True)
    bench.script.delay = 0
    small, short = bench.medomni(long // 10, 8), bench.medomni(long // 10, 8, atoms=long)
    run = bench.medomni(long, 8)
    peaks = f"{short.peak_mb:.0f} and {run.peak_mb:.0f} MB"
    print(f"| Peak over the first {long // 10:,} atoms of a task, and over all {long:,} | {peaks} |")
    print(f"| Peak on a task of only {long // 10:,} | {small.peak_mb:.0f} MB |")
    each = 1000 * (run.cpu_seconds - short.cpu_seconds) / (long - long // 10)
    print(f"| CPU for each further episode, sandbox and commands included | {each:.0f} ms |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=100, help="Against the peers; 0 skips them.")
    parser.add_argument("--wide", type=int, default=256)
    parser.add_argument("--long", type=int, default=5000)
    parser.add_argument("--inspect-env", type=Path, default=EXTRAS / "inspect", help="Made if it is missing.")
    arguments = parser.parse_args()
    script = Episodes()
    with tempfile.TemporaryDirectory() as folder, MockModel(script) as mock:
        bench = Bench(Path(folder), mock, script)
        if arguments.episodes:
            subprocess.run([sys.executable, EXTRAS.parent / "scripts" / "setup_harbor.py"], check=True)
            against_peers(bench, arguments.episodes, install_inspect(arguments.inspect_env))
        at_scale(bench, arguments.wide, arguments.long)


if __name__ == "__main__":
    main()
