"""An encoder that does what its input file says, and servers to call it through."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx

FAMILY = "clinical-record-table"
PROBE = f"{FAMILY}__probe"

CARD = f"""\
code: encoder.py:encode
families: {{{FAMILY}: , numeric-observation: {{summary: Sums numbers., limits: Only for tests.}}}}
modality: test
summary: Adds up the numbers in a file.
authors: Tests
intended_use: Testing the gateway.
limits: It measures nothing medical.
outputs: {{kind: labels, labels: {{total: The sum.}}}}
options: {{scale: {{type: number, default: 1, min: 0, max: 10, description: Multiplies the sum.}}}}
license: Apache-2.0
"""

CODE = """\
import os
import time

from medomni.perception.encoder import Findings, Unusable


def encode(job):
    order, *numbers = job.path.read_text(errors="replace").split()
    with open(f"{job.path}.runs", "a") as runs:
        runs.write(f"{os.getpid()}\\n")
    findings = Findings()
    if order == "raise":
        raise RuntimeError(f"failed on {job.path}")
    if order == "die":
        os._exit(1)
    if order == "refuse":
        raise Unusable(f"{job.path} is flat; so are {job.path.parent}/other.dat and /var/elsewhere/x.")
    if order == "stray":
        findings.label("undeclared", 1)
    while order == "wait" and not os.path.exists(f"{job.path}.go"):
        time.sleep(0.01)
    findings.label("total", job.options["scale"] * sum(map(float, numbers)))
    return findings
"""


def install(workspace, name="probe", card=CARD, code=CODE):
    folder = workspace.content / "encoders" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "card.yaml").write_text(card)
    (folder / "encoder.py").write_text(code)
    return folder


def total(evidence):
    return evidence["outputs"]["labels"]["items"][0]["value"]


def runs(path):
    """The process id of each time that the encoder read this file."""
    log = Path(f"{path}.runs")
    return [int(line) for line in log.read_text().split()] if log.exists() else []


@contextmanager
def started(*arguments, **options):
    """A Python program that prints its URL last on its first line, and a client for it."""
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True, **options
    ) as process:
        try:
            url = process.stdout.readline().split()[-1]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                client.process = process
                yield client
        finally:
            process.terminate()
