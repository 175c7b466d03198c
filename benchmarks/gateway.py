"""The gateway's cost on a warm call, its speed on an ECG against NeuroKit2, and its losses under load.

python -m benchmarks.gateway --record /path/to/mitdb/100.hea
"""

import argparse
import itertools
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
from uv import find_uv_bin

from benchmarks.measure import installed
from medomni.core.families.formats.wfdb import write_channels
from medomni.core.families.reading import read_signals
from medomni.core.workspace import Workspace
from medomni.perception.catalogue import Catalogue, checked_options
from medomni.perception.encoder import Job

DEFAULT_RECORD = Path(os.environ.get("MEDOMNI_TEST_DATA", "."), "mitdb/100.hea")
FAMILY = "ecg-monitor-3to5lead-250hz-continuous"
ENCODER = f"{FAMILY}__rhythm"
PEER = "neurokit2==0.3.0"
# Times the second call alone, so that the peer is as warm as we are and pays for no import or reading.
PEER_PROGRAM = """\
import sys, time, neurokit2, numpy
values, rate = numpy.load(sys.argv[1]), round(float(sys.argv[2]))
neurokit2.ecg_process(values[: 20 * rate], sampling_rate=rate)
start = time.perf_counter()
_, found = neurokit2.ecg_process(values, sampling_rate=rate)
print(time.perf_counter() - start, len(found["ECG_R_Peaks"]))
"""


class Recording:
    """Lead II of a record, in copies that differ by a header comment, so that the cache cannot answer."""

    def __init__(self, record, seconds, folder):
        folder.mkdir()
        self.lead = read_signals(FAMILY, record, until=seconds).channels["ii"]
        self.header = write_channels(folder / "ecg", [self.lead])
        self._numbers = itertools.count()

    def fresh(self):
        number = next(self._numbers)
        copy = Path(shutil.copyfile(self.header, self.header.with_stem(f"copy{number}")))
        with copy.open("a") as file:
            file.write(f"# {number}\n")
        return copy


@contextmanager
def gateway(root, home):
    command = [installed("medomni"), "perception", "up", "--data-root", root, "--port", "0"]
    environment = os.environ | {"MEDOMNI_HOME": str(home)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            url = process.stdout.readline().split()[-1]
            with httpx.Client(base_url=url, timeout=600, trust_env=False) as client:
                yield (
                    process.pid,
                    lambda path: client.post("/encode", json={"encoder_id": ENCODER, "path": str(path)}),
                )
        finally:
            process.terminate()


def timed(function, argument):
    start = time.perf_counter()
    function(argument)
    return time.perf_counter() - start


def beats(reply):
    items = reply.raise_for_status().json()["outputs"]["labels"]["items"]
    return next(int(item["value"]) for item in items if item["label"] == "beats")


def overhead(post, recording, home, repeats):
    encoder = Catalogue(Workspace.open(home)).encoder(ENCODER)
    options = checked_options(encoder.cards[FAMILY], {})
    ways = {
        "the bare function": lambda path: encoder.function(Job(path, FAMILY, options)),
        "through the gateway": lambda path: beats(post(path)),
        "again, from the cache": lambda path: beats(post(path)),
    }
    paths = [recording.fresh() for _ in range(repeats + 1)]
    rounds = [[timed(way, path) for way in ways.values()] for path in paths][1:]  # The first warms up.
    medians = 1000 * np.median(rounds, axis=0)
    for name, milliseconds in zip(ways, medians, strict=True):
        yield f"30 s of ECG, {name}", f"{milliseconds:.1f} ms"
    yield "Added by a warm call (aim: 10 ms)", f"{medians[1] - medians[0]:.1f} ms"


def against_peer(post, recording, python):
    lead, array = recording.lead, recording.header.with_name("lead.npy")
    found = beats(post(recording.fresh()))
    ours = statistics.median(timed(lambda path: beats(post(path)), recording.fresh()) for _ in range(5))
    np.save(array, lead.values)
    isolated = ["run", "--quiet", "--isolated", "--no-project", "--python", sys.executable, "--with", PEER]
    peer = [python] if python else [find_uv_bin(), *isolated, "python"]
    settings = {"UV_SYSTEM_CERTS": "1", "UV_PYTHON_DOWNLOADS": "never"} | os.environ
    command = [*peer, "-W", "ignore", "-c", PEER_PROGRAM, array, str(lead.rate_hz)]
    theirs, their_beats = map(float, subprocess.check_output(command, env=settings).split())
    span = f"{len(lead.values) / lead.rate_hz / 60:.0f} min of ECG"
    yield f"{span}, through the gateway, with reading", f"{ours:.3f} s, {found} beats"
    yield f"{span}, `ecg_process` of {PEER}", f"{theirs:.2f} s, {their_beats:.0f} beats"
    yield "Times faster (aim: 10)", f"{theirs / ours:.0f}"


def under_load(post, pid, recording, callers):
    expected = beats(post(recording.fresh()))

    def outcome(path):
        try:
            reply = post(path)
        except httpx.HTTPError:
            return "lost"
        if reply.status_code != 200:
            return f"refused with {reply.status_code}"
        return "right" if beats(reply) == expected else "wrong"

    paths, start = [recording.fresh() for _ in range(4 * callers)], time.perf_counter()
    with ThreadPoolExecutor(callers) as pool:
        calls = [pool.submit(outcome, path) for path in paths]
        wait(calls, return_when=FIRST_COMPLETED)
        workers = subprocess.check_output(["pgrep", "-P", str(pid)]).split()
        os.kill(int(workers[0]), signal.SIGKILL)
        outcomes = Counter(call.result() for call in calls)
    tally = ", ".join(f"{count} {name}" for name, count in outcomes.items())
    seconds = time.perf_counter() - start
    yield f"{len(paths)} calls by {callers} callers, one worker killed", f"{tally}, in {seconds:.1f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", type=Path, default=DEFAULT_RECORD, help="A recording with ECG lead II.")
    parser.add_argument("--peer-python", type=Path, help=f"A Python with {PEER}; else uv installs it.")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--callers", type=int, default=32)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary).resolve()
        short = Recording(arguments.record, 30, root / "short")
        long = Recording(arguments.record, 60 * arguments.minutes, root / "long")
        with gateway(root, root / "home") as (pid, post):
            rows = [
                *overhead(post, short, root / "home", arguments.repeats),
                *against_peer(post, long, arguments.peer_python),
                *under_load(post, pid, long, arguments.callers),
            ]
    print("| Measure | Result |\n|---|---|")
    for name, result in rows:
        print(f"| {name} | {result} |")


if __name__ == "__main__":
    main()
