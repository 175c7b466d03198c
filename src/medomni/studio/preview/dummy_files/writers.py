"""Writes dummy files as datasets hold them, with names, dates and identifiers in their headers."""

import csv
import gzip
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from medomni.core.contracts.event_table import STAGED_COLUMNS
from medomni.core.contracts.family import Family
from medomni.core.errors import MedOmniError
from medomni.core.families.data import Pixels
from medomni.core.families.digital import GAP, quantize
from medomni.core.families.formats import module, omh, wfdb
from medomni.core.families.registry import get_family
from medomni.studio.preview.dummy_files import contents
from medomni.studio.preview.dummy_files.patient import Patient

_START = datetime(2020, 1, 1)

# Each key of a sleep study's file, with its canonical channel and its rate.
_PSG = {
    **{
        name: (name, 200) for name in ("f3-m2", "f4-m1", "c3-m2", "c4-m1", "o1-m2", "o2-m1", "e1-m2", "e2-m1")
    },
    **{name: (name, 200) for name in ("chin1-chin2", "ecg", "snore")},
    **{name: (name, 10) for name in ("spo2", "position")},
    "hr": ("pulse", 10),
    "pwave": ("pleth", 100),
    "lat": ("leg-left", 200),
    "rat": ("leg-right", 200),
    "chest": ("thorax", 50),
    "abd": ("abdomen", 50),
    "ptaf": ("nasal-pressure", 20),
    "airflow": ("thermistor", 20),
}

_FRAME_RATE, _TICKS_IN_FRAME = 62.4725, 16
# Each signal of a bedside record, with its canonical channel and its samples to a frame.
_BEDSIDE = {
    "II": ("ii", 4),
    "V": ("v", 4),
    "Pleth": ("pleth", 2),
    "Resp": ("Resp", 1),
    "ABP": ("ABP", 2),
    "CVP": ("CVP", 2),
}
_NUMERICS = {
    "HR [bpm]": "heart-rate",
    "SpO2 [%]": "spo2",
    "RR [rpm]": "resp-rate",
    "ABPm [mmHg]": "mean-pressure",
}


def _beside(stem: Path, ending: str) -> Path:
    return stem.with_name(stem.name + ending)


def write_family(
    family: Family | str,
    stem: Path,
    patient: Patient,
    seconds: float | None = None,
    start: datetime | None = None,
) -> Path:
    """Write `<stem>.<suffix>` in the family's usual raw format. By default it is long enough to measure."""
    family, start = get_family(family), start or _START
    protocol = family.protocol
    stem.parent.mkdir(parents=True, exist_ok=True)
    if family.id in contents.PIXELS:
        write = _write_jpeg if protocol.format[0] == "image" else _write_dicom
        return write(stem, contents.PIXELS[family.id](patient), patient, start)
    if family.kind == "series":
        name = protocol.names[0] if protocol.names else "step_count"
        one = contents.series(patient, name, seconds or (3 * 86400 if name == "cgm" else 86400))
        return omh.write_series(stem, [one], start, patient_id=patient.canary, uuid=patient.canary)
    if family.kind == "table":
        return _write_events(_beside(stem, ".csv"), patient, seconds or 3 * 86400)
    names = [name for name in protocol.names if name in contents.CHANNELS]
    if not names or not protocol.rate_hz:
        raise MedOmniError(f"There is no generator of dummy files for {family.id}. Use a real file.")
    if protocol.format[0] == "wfdb":
        seconds = seconds or (10 if len(names) == 12 else 3600 if protocol.timing == "held" else 60)
        channels = [contents.channel(patient, name, seconds, protocol.rate_hz) for name in names]
        return wfdb.write_channels(stem, channels, start, patient.canary)
    channels = [contents.channel(patient, name, round(seconds or 600), protocol.rate_hz) for name in names]
    path: Path = module("edf").write_channels(stem, channels)
    with path.open("r+b") as file:
        file.seek(8)  # The patient, the recording, and the start's date and time.
        who, when = f"{patient.canary or 'X'} X X X", f"Startdate {start.strftime('%d-%b-%Y').upper()} X X X"
        file.write(f"{who:80.80}{when:80}{start:%d.%m.%y%H.%M.%S}".encode("ascii"))
    return path


def write_sample(family_id: str, stem: Path) -> Path:
    """A typical patient's file, for checking an encoder."""
    return write_family(family_id, stem, Patient(seed=1))


def write_psg(path: Path, patient: Patient, seconds: float, start: datetime | None = None) -> Path:
    """A sleep study in HDF5, which supplies 13 families. Without `start` it has no date, as some have not."""
    import h5py

    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.attrs["patient"] = patient.canary
        if start:
            file.attrs["meas_date"] = f"{start:%Y-%m-%d %H:%M:%S}"
        for key, (name, rate) in _PSG.items():
            channel = contents.channel(patient, name, seconds, rate)
            samples, step = quantize(channel.values)
            file.create_dataset(f"signals/{key}", data=samples).attrs.update(
                fs=rate,
                unit=channel.unit,
                dig_min=GAP,
                dig_max=32767,
                phys_min=GAP * step,
                phys_max=32767 * step,
            )
    return path


def write_bedside(stem: Path, patient: Patient, seconds: float, start: datetime | None = None) -> Path:
    """A monitor's WFDB record in two segments around a gap, with its numerics in `<stem>n.csv.gz`.

    The rates are mixed, and the pressures begin only with the second segment.
    """
    stem.parent.mkdir(parents=True, exist_ok=True)
    frames = round(seconds * _FRAME_RATE)
    first, pause = frames // 4, frames // 50
    whole = {
        label: (contents.channel(patient, name, frames / _FRAME_RATE, _FRAME_RATE * per_frame), per_frame)
        for label, (name, per_frame) in _BEDSIDE.items()
    }
    for number, begin, end in ((1, 0, first), (2, first + pause, frames)):
        channels = [
            replace(channel, name=label, values=channel.values[begin * per_frame : end * per_frame])
            for label, (channel, per_frame) in whole.items()
            if number == 2 or channel.unit != "mmHg"
        ]
        wfdb.write_channels(_beside(stem, f"_000{number}"), channels, comment=patient.canary)
    counter = _FRAME_RATE * _TICKS_IN_FRAME
    shape = f"{len(whole)} {_FRAME_RATE}/{counter:g}"
    layout = [f"{stem.name}_0000 {shape} 0"] + [
        f"~ 0x{per_frame} 200/{channel.unit or 'NU'} 16 0 0 0 0 {label}"
        for label, (channel, per_frame) in whole.items()
    ]
    master = [
        f"{stem.name}/4 {shape} {frames} {start or _START:%H:%M:%S %d/%m/%Y}",
        f"{stem.name}_0000 0",
        f"{stem.name}_0001 {first}",
        f"~ {pause}",
        f"{stem.name}_0002 {frames - first - pause}",
        f"# subject_id {patient.canary}",
    ]
    _beside(stem, "_0000.hea").write_text("\n".join(layout) + "\n")
    _beside(stem, ".hea").write_text("\n".join(master) + "\n")
    numerics = [contents.series(patient, name, seconds) for name in _NUMERICS.values()]
    rows = np.column_stack([numerics[0].seconds * counter, *(one.values for one in numerics)])
    lines = [",".join(["time", *_NUMERICS]), *(",".join(f"{value:.0f}" for value in row) for row in rows)]
    _beside(stem, "n.csv.gz").write_bytes(gzip.compress("\n".join(lines).encode() + b"\n", mtime=0))
    return _beside(stem, ".hea")


def _write_jpeg(stem: Path, pixels: Pixels, patient: Patient, start: datetime) -> Path:
    from PIL import ExifTags, Image

    exif, path = Image.Exif(), _beside(stem, ".jpg")
    exif[ExifTags.Base.ImageDescription] = patient.canary
    exif[ExifTags.Base.DateTime] = f"{start:%Y:%m:%d %H:%M:%S}"
    Image.fromarray(pixels.values).save(path, quality=90, exif=exif, comment=patient.canary)
    return path


def _write_dicom(stem: Path, pixels: Pixels, patient: Patient, start: datetime) -> Path:
    file, path = module("dicom").dataset_of(pixels), _beside(stem, ".dcm")
    file.PatientName = file.PatientID = file.ImageComments = patient.canary
    file.AcquisitionDateTime = f"{start:%Y%m%d%H%M%S}"
    file.StudyInstanceUID = f"2.25.{abs(patient.seed) + 1}"
    file.private_block(0x0009, "DUMMY", create=True).add_new(0x01, "LO", patient.canary)
    file.save_as(path, enforce_file_format=True)
    return path


def _write_events(path: Path, patient: Patient, seconds: float) -> Path:
    """The clinical tables reach an encoder only as a patient's events, up to the prediction time."""
    rows = [
        (round((second - seconds) / 3600, 3), f"LAB//{one.name}", one.name, value, one.unit, "")
        for one in contents.labs(patient, seconds)
        for second, value in zip(one.seconds.tolist(), one.values.tolist(), strict=True)
    ]
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [
                STAGED_COLUMNS,
                *sorted(rows),
                (0, "NOTE", "Progress note", "", "", contents.note(patient)),
            ]
        )
    return path
