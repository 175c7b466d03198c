"""Small files that ask for much, and damaged ones: each gets a reason, within a cap on memory and time."""

import contextlib
import gzip
import json
import random
import struct
import warnings
import zlib

import h5py
import numpy as np
import polars as pl
import pytest
from pydicom import uid

from medomni.core.errors import MedOmniError
from medomni.core.families.data import Pixels
from medomni.core.families.formats.dicom import dataset_of
from medomni.core.families.probe import probe
from medomni.core.families.staging import stage
from medomni.studio.preview.dummy_files import Patient, write_family, write_vital
from tests.capped import capped
from tests.core.families import sources
from tests.core.families.sources import ABP, CGM, LIMB

CXR = "cxr-radiograph-2d"
REASONS = """\
import json, sys
from pathlib import Path
from medomni.core.families.staging import why_not
print(json.dumps([why_not(family, Path(path)) for family, path in json.loads(sys.argv[1])]))
"""


def bomb(path, first, filler):
    """Over 1 GB, as gzip members one after the other."""
    path.write_bytes(gzip.compress(first) + gzip.compress(filler * 2**21) * 65)
    return path


def png(path, side):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    size = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + size + chunk(b"IDAT", zlib.compress(b"")) + chunk(b"IEND", b""))
    return path


def dicom(path, syntax=uid.ExplicitVRLittleEndian, **tags):
    file = dataset_of(Pixels(np.zeros((2, 2), np.uint8)))
    file.update(tags)
    file.file_meta.TransferSyntaxUID = syntax
    file.save_as(path, enforce_file_format=True)
    return path


def hdf5(path, shape, rate=200):
    with h5py.File(path, "w") as file:
        file.create_dataset("signals/lat", shape, "f4", compression="gzip").attrs.update(fs=rate, unit="uV")
    return path


def test_a_bomb_is_refused_before_it_is_unpacked(tmp_path):
    pl.select(seconds=pl.repeat(0, 20_000_000, dtype=pl.Int64)).write_parquet(tmp_path / "a.parquet")
    (tmp_path / "r.hea").write_text("r 1 125 9000000000\nr.dat 212 200/mmHg 12 0 0 0 0 ABP\n")
    huge_packet = b"VITA\3\0\0\0\12\0" + bytes(10) + struct.pack("<BI", 1, 2**32 - 1)
    cases = [
        (ABP, bomb(tmp_path / "a.vital", huge_packet, bytes(8)), "unpacks to over"),
        (CGM, bomb(tmp_path / "a.csv.gz", b"time,glucose\n", b"0,90.00\n"), "unpacks to over"),
        (CGM, tmp_path / "a.parquet", "unpacks to over"),
        (ABP, tmp_path / "r.hea", "shorter span"),
        (CXR, png(tmp_path / "a.png", 12_000), "too large"),
        (CXR, png(tmp_path / "b.png", 100_000), "exceeds limit"),
        (CXR, dicom(tmp_path / "a.dcm", Rows=60_000, Columns=60_000), "too large"),
        (CXR, dicom(tmp_path / "b.dcm", Rows=1000, Columns=1000, NumberOfFrames=10**6), "too large"),
        (CXR, dicom(tmp_path / "c.dcm", uid.DeflatedExplicitVRLittleEndian), "deflated"),
        (LIMB, hdf5(tmp_path / "a.h5", (10**12,)), "shorter span"),
        (LIMB, hdf5(tmp_path / "b.h5", (400_000_000,)), "unpacks to over"),
        (LIMB, hdf5(tmp_path / "c.h5", (10, 10**9)), "unpacks to over"),
        (LIMB, hdf5(tmp_path / "d.h5", (2000,)), "never written"),
        (LIMB, hdf5(tmp_path / "e.h5", (2000,), rate=-200), "no sampling rate"),
    ]
    files = json.dumps([(family, str(path)) for family, path, _ in cases])
    printed = capped("python", "-c", REASONS, files, code=0, megabytes=600, seconds=15)
    for reason, (_, path, expected) in zip(json.loads(printed), cases, strict=True):
        assert expected in reason, path.name


def test_no_library_warns_the_user_or_quotes_a_header(tmp_path):
    edf = sources.to_edf(tmp_path, {"lat": np.ones(2000)}, 200, "uV")
    edf.write_bytes(edf.read_bytes().replace(b"02.03.20", b"03.03.20")[:-100])
    image = dicom(tmp_path / "a.dcm", SpecificCharacterSet="ISO_IR 100")
    image.write_bytes(image.read_bytes().replace(b"ISO_IR 100", b"SMITH JOHN"))
    files = [(LIMB, edf), (CXR, image), (ABP, sources.to_flac(tmp_path, {"ABP": np.ones(250)}, 125, "mmHg"))]
    program = """\
import sys
from pathlib import Path
from medomni.core.families.probe import probe
from medomni.core.families.staging import why_not
for family, path in zip(sys.argv[1::2], map(Path, sys.argv[2::2])):
    assert probe(path, [family]).supplies and why_not(family, path, until=1) is None
"""
    arguments = [part for pair in files for part in pair]
    assert capped("python", "-c", program, *arguments, code=0, seconds=15) == ""


def table(folder):
    (folder / "a.csv").write_text(
        "time,glucose [mg/dL]\n" + "2020-03-04 10:00,90\n2020-03-04 10:05,Low\n" * 3
    )
    return folder / "a.csv"


SOUND_FILES = {
    "vital": (ABP, lambda folder: write_vital(folder / "a.vital", Patient(1), 4, tracks=["SNUADC/ART"])),
    "wfdb": (ABP, lambda folder: write_family(ABP, folder / "a", Patient(1), 4)),
    "segments": (ABP, lambda folder: sources.to_segments(folder, {"ABP": np.ones(750)}, 125, "mmHg")),
    "edf": (LIMB, lambda folder: write_family(LIMB, folder / "a", Patient(1), 4)),
    "omh": (CGM, lambda folder: write_family(CGM, folder / "a", Patient(1), 900)),
    "table": (CGM, table),
    "dicom": (CXR, lambda folder: dicom(folder / "a.dcm", AcquisitionDateTime="20200304101112")),
}


@pytest.mark.parametrize("name", SOUND_FILES)
def test_a_mutated_file_is_staged_within_its_span_or_refused(tmp_path, name):
    family, write = SOUND_FILES[name]
    path, chance, staged = write(tmp_path), random.Random(name), 0
    sound = gzip.decompress(path.read_bytes()) if name == "vital" else path.read_bytes()
    for _ in range(150):
        data = bytearray(sound)
        for _ in range(chance.randint(1, 2)):
            at = chance.randrange(min(len(data), 200 if name == "vital" else 800))
            byte = chance.choice([b"0", b"9", b"-", b" ", b"\n", b"e", chance.randbytes(1)])
            data[at : at + chance.choice([0, 1, 1, 1, 3])] = byte
        path.write_bytes(gzip.compress(data, 0) if name == "vital" else data)
        with warnings.catch_warnings(action="ignore"):
            with contextlib.suppress(MedOmniError):
                probe(path, [family])
            outcome = stage(family, path, tmp_path / "staged", "0", start=0, until=3)
        if not hasattr(outcome, "reason"):
            staged += 1
            assert 0 <= outcome.start <= outcome.end <= 3
    assert 0 < staged < 150
