"""A long run holds only the attempts that are under way."""

import gc
import subprocess
import sys

import pytest

from medomni.bench.agents.doors.transcript import Transcript
from tests.bench.runs.rig import ANSWER, TASK, answer_then_stop, say_one


def transcripts_in_memory():
    return sum(type(thing) is Transcript for thing in gc.get_objects())


@pytest.mark.parametrize("scaffold", ["shell", "prompt", "command"])
def test_a_transcript_is_freed_when_its_attempt_ends(rig, scaffold):
    rig.task(3)
    script = answer_then_stop if scaffold == "shell" else say_one
    agent = rig.command(ANSWER) if scaffold == "command" else rig.agent(script, scaffold=scaffold)
    gc.collect()
    gc.disable()  # The collector reaches old objects too rarely to be relied on.
    try:
        before = transcripts_in_memory()
        summary = rig.run(agent)
        assert transcripts_in_memory() == before
    finally:
        gc.enable()
    assert (summary.finished, summary.failed) == (3, 0)


def test_the_command_collects_garbage_as_usual_once_its_run_starts(rig):
    rig.task(1)
    program = """
import atexit, gc
from medomni.core.cli.root import main
usual = gc.get_threshold()
atexit.register(lambda: print(gc.get_threshold() == usual))
main()
"""
    command = [sys.executable, "-c", program, "bench", "run", "--agent", rig.command(ANSWER), "--task", TASK]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.endswith("True\n")
