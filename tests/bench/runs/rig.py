"""A workspace, a mock model and short ways to run agents on them."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from medomni.bench.mock_model import Turn
from medomni.bench.run import run
from medomni.core.contracts.records import PredictionRecord, RunRecord
from medomni.core.selection import select
from medomni.core.storage.jsonl import read_records
from tests.bench.built import EVENTS_HEADER, write_task

EXTRAS = Path(__file__).parents[3] / ".harbor"  # Filled by scripts/setup_harbor.py.
MEDOMNI = Path(sys.executable).with_name("medomni")
TASK = "toy_death@n4"
SUBMISSION = "/workspace/submission/predictions.csv"
# The toy task's evidence holds its answer, so an agent that reads its own atom is always right.
ANSWER = f"""awk -F, 'NR == 2 {{print "target,prediction\\ndeath," $4}}' data/events.csv > {SUBMISSION}"""
PRICE = {"input": 1000, "output": 1000}  # A mock call of 100 tokens costs $0.10.
LAB_TRENDS = "clinical-measurement-irregular__lab-trends"


def labs(answer):
    """Evidence that `ANSWER` can read, with a trend for the encoder `LAB_TRENDS`."""
    rows = "".join(f"{hour},LAB//1,Creatinine,{10 + hour},mg/dL,\n" for hour in range(-8, 0))
    return {"events.csv": f"{EVENTS_HEADER}-9,RISK,Risk,{answer},,\n{rows}"}


def answer_then_stop(request):
    return Turn(text="Done.") if request.turn else Turn(bash=ANSWER)


def terminus_turn(command=None, *, wait=0.1, complete=False):
    commands = [] if command is None else [{"keystrokes": f"{command}\n", "duration": wait}]
    return Turn(
        text=json.dumps({"analysis": "", "plan": "", "commands": commands, "task_complete": complete})
    )


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def processes_with(word):
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            if word.encode() in Path(f"/proc/{pid}/cmdline").read_bytes():
                found.append(pid)
        except OSError:
            continue
    return found


def say_one(request):
    return Turn(text="death,1")


class Gate:
    """Passes so many requests and holds the rest unanswered, so that a kill finds no reply on its way."""

    def __init__(self, script):
        self.script, self.passes, self.held = script, 0, 0

    def __call__(self, request):
        if self.passes:
            self.passes -= 1
            return self.script(request)
        self.held += 1
        return Turn(delay=3600)

    @contextmanager
    def running(self, agent, passes, concurrency, *flags):
        self.passes, self.held = passes, 0
        command = [MEDOMNI, "bench", "run", "--agent", agent, "--task", TASK, *flags]
        command += ["--concurrency", str(concurrency)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                wait_until(lambda: self.held >= concurrency or process.poll() is not None, 600)
                assert process.poll() is None, process.stderr.read()
                yield process
            finally:
                process.kill()
        self.passes = -1


class Rig:
    def __init__(self, workspace, folder, mock):
        self.workspace, self.folder, self.mock = workspace, folder, mock

    def task(self, atoms=2, **options):
        return write_task(self.workspace, {"death": [index % 2 for index in range(atoms)]}, **options)

    def write(self, config):
        path = self.folder / f"{config['name']}.yaml"
        path.write_text(json.dumps({"kind": "agent"} | config))
        return path

    def agent(self, script=None, *, name="llm", route="local", model="openai/m", top=None, **settings):
        self.mock.script = script or self.mock.script
        settings = {"api_base": self.mock.url, "price": PRICE} | settings
        return self.write({"name": name, "model": model, "route": route, "settings": settings} | (top or {}))

    def command(self, script, *, name="program", program=("bash", "-c"), **settings):
        settings = {"scaffold": "command", "command": [*program, script]} | settings
        return self.write({"name": name, "settings": settings})

    def run(self, agent, task=TASK, **options):
        return run(self.workspace, select(self.workspace, task=task), agent=agent, **options)

    def records(self, name="*"):
        files = sorted(self.workspace.runs.glob(f"agent-{name}-{'?' * 12}/runs.jsonl"))
        return [record for file in files for record in read_records(file, RunRecord)]

    def results(self, name="*"):
        done = [record for record in self.records(name) if record.error_kind != "infra"]
        return sorted(done, key=lambda record: record.atom)

    def values(self, name="*"):
        """The prediction of each result, in the atoms' order."""
        files = self.workspace.runs.glob("*/predictions.jsonl")
        by_run = {one.run_id: one.value for file in files for one in read_records(file, PredictionRecord)}
        return [by_run.get(record.run_id) for record in self.results(name)]

    def transcript(self, record):
        (path,) = self.workspace.runs.glob(f"*/transcripts/{record.run_id}.json")
        return json.loads(path.read_text())

    def output(self, record):
        """What a `command` agent printed."""
        return next(
            step["message"]
            for step in self.transcript(record)["steps"]
            if "exit_code" in step.get("extra", {})
        )

    def assert_paid_what_was_billed(self, summary):
        billed = self.mock.billed.input + self.mock.billed.output
        assert sum(record.input_tokens + record.output_tokens for record in self.records()) == billed
        assert summary.api_cost == pytest.approx(billed / 1000)

    def files_holding(self, text):
        files = [Path(folder, name) for folder, _, names in os.walk(self.workspace.home) for name in names]
        files = list(filter(Path.is_file, files))
        assert files
        holding = []
        for path in files:
            with suppress(FileNotFoundError):  # A run may be under way.
                holding += [path] * (text.encode() in path.read_bytes())
        return holding
