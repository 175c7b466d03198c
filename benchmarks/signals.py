"""A whole night, staged as each of its families and then encoded. Every step is a whole process."""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.measure import installed, measure
from medomni.core.families.probe import probe
from medomni.core.families.registry import list_families
from medomni.core.workspace import Workspace
from medomni.perception.api import list_encoders
from medomni.studio.preview.dummy_files import Patient, write_bedside, write_psg

STAGE = """\
import sys
from pathlib import Path
from medomni.core.families.staging import stage
stage(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), "0").path
"""


def figures(run):
    return f"{run.seconds:.1f} | {run.peak_mb:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=8)
    parser.add_argument("--only", default="", help="Only the encoders whose id holds this text.")
    arguments = parser.parse_args()
    seconds, patient = round(3600 * arguments.hours), Patient(seed=1, severity=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Written by a child, since a process inherits its parent's peak memory.
        with ProcessPoolExecutor(1) as pool:
            jobs = (write_bedside, folder / "monitor"), (write_psg, folder / "night.h5")
            files = [pool.submit(write, path, patient, seconds).result() for write, path in jobs]
        sources = {family: file for file in files for family in probe(file, list_families()).supplies}
        print(f"| Encoder, on {arguments.hours:g} h | Staging, s | MB | Encoding, s | MB |")
        print("|---|--:|--:|--:|--:|")
        for encoder in list_encoders(workspace=Workspace.open(folder / "home")).encoders:
            if encoder.family not in sources or arguments.only not in encoder.id:
                continue
            out = folder / encoder.id
            staging = measure(sys.executable, "-c", STAGE, encoder.family, sources[encoder.family], out)
            (staged,) = (path for path in out.iterdir() if path.suffix != ".dat")
            encoding = "needs its extra | "
            if encoder.runnable:
                command = (installed("medomni"), "perception", "encode", staged, "--encoder", encoder.id)
                encoding = figures(measure(*command, env={"MEDOMNI_HOME": folder / "home"}))
            print(f"| {encoder.id} | {figures(staging)} | {encoding} |", flush=True)


if __name__ == "__main__":
    main()
