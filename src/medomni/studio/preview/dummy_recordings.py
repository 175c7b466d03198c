"""Writes the recordings and images of a dummy table's rows."""

from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from medomni.core.files import stable_rank
from medomni.studio.contracts.dummy import CANARY, DummyFile
from medomni.studio.preview import dummy_files


def write_recordings(file: DummyFile, rows: pl.DataFrame, folder: Path, zero: datetime, seed: int) -> None:
    for row in rows.iter_rows(named=True):
        name = file.path.format(**row)
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        patient = dummy_files.Patient(
            stable_rank(seed, name), row[file.severity] if file.severity else 0, CANARY
        )
        start = zero + timedelta(minutes=round(60 * row[file.start])) if file.start else None
        match file.writer:
            case "vital":
                silent_for = row[file.silent_for] if file.silent_for else 0
                tracks = file.tracks or dummy_files.TRACKS
                dummy_files.write_vital(path, patient, file.seconds, start, tracks, silent_for=silent_for)
            case "psg":
                dummy_files.write_psg(path, patient, file.seconds, start)
            case "bedside":
                dummy_files.write_bedside(path, patient, file.seconds, start)
            case family:
                header = dummy_files.write_family(family, path, patient, file.seconds, start)
                if file.comments:
                    with header.open("a", encoding="utf-8", newline="\n") as text:
                        text.writelines(f"#{line.format(**row)}\n" for line in file.comments)
