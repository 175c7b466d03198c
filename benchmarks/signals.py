"""How long each signal encoder takes on a whole night, as one command from start to end."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.measure import installed, measure
from medomni.core.families.registry import get_family
from medomni.core.workspace import Workspace
from medomni.perception.api import list_encoders
from medomni.studio.preview.dummy_files import Patient, write_family


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=8)
    parser.add_argument("--only", default="", help="Only the encoders whose id holds this text.")
    arguments = parser.parse_args()
    print(f"| Encoder, on {arguments.hours:g} h | Seconds | CPU seconds | Peak MB |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        for number, encoder in enumerate(list_encoders(workspace=Workspace.open(home)).encoders):
            continuous = get_family(encoder.family).kind == "signals" and "12lead" not in encoder.family
            if not (continuous and encoder.runnable and arguments.only in encoder.id):
                continue
            with tempfile.TemporaryDirectory() as files:
                stem, seconds = Path(files, f"night{number}"), round(3600 * arguments.hours)
                path = write_family(encoder.family, stem, Patient(seed=1, severity=1), seconds)
                command = (installed("medomni"), "perception", "encode", path, "--encoder", encoder.id)
                run = measure(*command, env={"MEDOMNI_HOME": home})
            print(
                f"| {encoder.id} | {run.seconds:.1f} | {run.cpu_seconds:.1f} | {run.peak_mb:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
