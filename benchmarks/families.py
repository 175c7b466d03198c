"""Probing, reading and staging recordings, against the formats' own libraries. CPU time, in one process."""

import argparse
import gzip
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import edfio
import vitaldb
import wfdb

from medomni.core.families.probe import probe
from medomni.core.families.reading import read
from medomni.core.families.staging import stage
from medomni.core.storage.cache import Cache
from medomni.core.workspace import Workspace
from medomni.studio.preview.dummy_files import Patient, write_bedside, write_family, write_vital

ABP, ECG = "abp-waveform-125hz-mmhg", "ecg-monitor-3to5lead-250hz-continuous"
EEG, TWELVE = "eeg-sleep-6ch-200hz-uv", "ecg-12lead-500hz-mv"


def milliseconds(call: Callable[[], object] | None) -> str:
    if call is None:
        return ""
    times = []
    for _ in range(4):  # The first also pays for imports.
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return f"{1000 * sorted(times[1:])[1]:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=180, help="The length of each recording.")
    seconds, patient = 60 * parser.parse_args().minutes, Patient(1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        case = write_vital(folder / "case.vital", patient, seconds)
        case.write_bytes(gzip.compress(gzip.decompress(case.read_bytes()), 6))
        bedside = write_bedside(folder / "bedside", patient, seconds)
        night = write_family(EEG, folder / "night", patient, seconds)
        twelve = write_family(TWELVE, folder / "twelve", patient)
        cache, out = Cache(Workspace.open(folder / "home")), folder / "out"
        jobs = {
            "Probe a 12-lead ECG (wfdb)": (
                lambda: probe(twelve, [TWELVE]),
                lambda: wfdb.rdheader(str(folder / "twelve")),
            ),
            "Read a 12-lead ECG (wfdb)": (
                lambda: read(TWELVE, twelve),
                lambda: wfdb.rdrecord(str(folder / "twelve")),
            ),
            "Read ECG from segments (wfdb)": (
                lambda: read(ECG, bedside),
                lambda: wfdb.rdrecord(
                    str(folder / "bedside"), channel_names=["II", "V"], smooth_frames=False
                ),
            ),
            "Read EEG (edfio)": (
                lambda: read(EEG, night),
                lambda: [signal.data for signal in edfio.read_edf(night).signals],
            ),
            "Probe a case (vitaldb)": (
                lambda: probe(case, [ABP]),
                lambda: vitaldb.VitalFile(str(case), header_only=True),
            ),
            "Read a case's pressure (vitaldb)": (
                lambda: read(ABP, case, channels={"SNUADC/ART": "ART"}),
                lambda: vitaldb.VitalFile(str(case), ["SNUADC/ART"]).to_numpy(["SNUADC/ART"], 1 / 500),
            ),
            "Stage a case's ECG": (lambda: stage(ECG, case, out, "0"), None),
            "Stage it again, from the cache": (lambda: stage(ECG, case, out, "0", cache=cache), None),
            "Write a dummy case of one minute": (lambda: write_vital(out / "a.vital", patient, 60), None),
        }
        print("| Job (peer) | MedOmni, ms | Peer, ms |\n|---|--:|--:|")
        for job, (ours, peer) in jobs.items():
            print(f"| {job} | {milliseconds(ours)} | {milliseconds(peer)} |")


if __name__ == "__main__":
    main()
