"""DICOM images and volumes. A staged file is built anew from the pixels, so no tag can slip through."""

import hashlib
import re
import warnings
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.filereader import read_file_meta_info
from pydicom.pixels.processing import apply_color_lut
from pydicom.valuerep import DT, DSfloat

from medomni.core.families.data import Header, Pixels, UnreadableFile
from medomni.core.families.limits import check_pixels

warnings.filterwarnings("ignore", module="pydicom")  # Its warnings quote the values of tags.


def _open(path: Path, *, header_only: bool = False) -> Dataset:
    if read_file_meta_info(path).get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        # pydicom would unpack it whole, with no limit, before a tag can be read.
        raise UnreadableFile(f"{path.name} is deflated as a whole. Save it in another transfer syntax.")
    return pydicom.dcmread(path, stop_before_pixels=header_only)


def read_header(path: Path) -> Header:
    file = _open(path, header_only=True)
    stamp = file.get("AcquisitionDateTime")
    for source in ("Acquisition", "Content", "Series", "Study"):
        if not stamp and (date := file.get(f"{source}Date")):
            stamp = f"{date}{file.get(f'{source}Time') or ''}"
    if not stamp:
        return Header()
    # A time can stop after the day, the hour or the minute. The image is known at the end of that.
    digits = re.split("[+-]", str(stamp).replace(":", ""))[0]
    time = DT(digits + "YYYYMMDD235959"[len(digits) :])
    return Header(datetime.combine(time.date(), time.time()))


def _places(file: Dataset, sequence: str) -> list[Dataset]:
    """A volume keeps in functional groups what an image keeps at its top."""
    places = [file, *file.get(sequence, [])]
    for groups in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        for group in file.get(groups, [])[:1]:
            places += group.get(sequence, [])
    return places


def _measure(file: Dataset, keyword: str, sequence: str = "PixelMeasuresSequence") -> Any:
    return next((place.get(keyword) for place in _places(file, sequence) if place.get(keyword)), None)


def _value_mm(file: Dataset) -> float | None:
    for mapping in _places(file, "RealWorldValueMappingSequence")[1:]:
        for code in mapping.get("MeasurementUnitsCodeSequence", []):
            if (size := {"mm": 1, "um": 0.001}.get(code.get("CodeValue"))) and mapping.get(
                "RealWorldValueSlope"
            ):
                return size * abs(float(mapping.RealWorldValueSlope))
    return None


def read_pixels(path: Path) -> Pixels:
    file = _open(path)
    frames = int(file.get("NumberOfFrames") or 1)
    check_pixels(path, file.Rows, file.Columns, frames * file.SamplesPerPixel)
    values = file.pixel_array  # pydicom turns every YBR form into RGB.
    if file.PhotometricInterpretation == "MONOCHROME1":
        values = ~values if values.dtype.kind == "i" else (1 << file.BitsStored) - 1 - values
    elif file.PhotometricInterpretation == "PALETTE COLOR":
        values = apply_color_lut(values, file)
    if (padding := file.get("FloatPixelPaddingValue")) is not None and values.dtype.kind == "f":
        values = np.where(values == padding, np.nan, values)
    spacing = _measure(file, "PixelSpacing") or _measure(file, "ImagerPixelSpacing")
    between = _measure(file, "SpacingBetweenSlices") or _measure(file, "SliceThickness")
    side = file.get("ImageLaterality") or file.get("Laterality")
    side = side or _measure(file, "FrameLaterality", "FrameAnatomySequence")
    return Pixels(
        values,
        spacing_mm=(float(spacing[0]), float(spacing[1])) if spacing else None,
        frame_spacing_mm=float(between) if between else None,
        laterality=side if side in ("L", "R") else None,
        frames=frames > 1,
        burned_in_text=file.get("BurnedInAnnotation") == "YES",
        value_mm=_value_mm(file),
    )


def dataset_of(pixels: Pixels) -> Dataset:
    values, file = pixels.values, Dataset()
    data = values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    file.file_meta.ImplementationVersionName = "MEDOMNI"  # Otherwise pydicom writes its own version.
    file.SOPClassUID = uid.SecondaryCaptureImageStorage
    # The format needs one UID. This one says nothing that the pixels do not.
    file.SOPInstanceUID = f"2.25.{int.from_bytes(hashlib.sha256(data).digest()[:16]) | 1 << 127}"
    file.Rows, file.Columns = values.shape[pixels.frames : pixels.frames + 2]
    file.SamplesPerPixel = pixels.planes
    file.PhotometricInterpretation = "RGB" if pixels.planes == 3 else "MONOCHROME2"
    file.BitsAllocated = values.itemsize * 8
    if pixels.planes == 3:
        file.PlanarConfiguration = 0
    if pixels.frames:
        file.NumberOfFrames = len(values)
    if values.dtype == np.float32:
        file.FloatPixelData = data
    else:
        file.BitsStored, file.HighBit = file.BitsAllocated, file.BitsAllocated - 1
        file.PixelRepresentation = int(values.dtype.kind == "i")
        file.add_new("PixelData", "OB" if values.itemsize == 1 else "OW", data + b"\0" * (len(data) % 2))
    if pixels.spacing_mm:
        file.PixelSpacing = [DSfloat(size, auto_format=True) for size in pixels.spacing_mm]
    if pixels.frame_spacing_mm:
        file.SpacingBetweenSlices = DSfloat(pixels.frame_spacing_mm, auto_format=True)
    if pixels.laterality:
        file.ImageLaterality = pixels.laterality
    if pixels.value_mm:
        code, mapping = Dataset(), Dataset()
        code.CodeValue, code.CodingSchemeDesignator, code.CodeMeaning = "mm", "UCUM", "millimeter"
        mapping.RealWorldValueIntercept, mapping.RealWorldValueSlope = 0.0, pixels.value_mm
        mapping.MeasurementUnitsCodeSequence = [code]
        file.RealWorldValueMappingSequence = [mapping]
    return file


def write_pixels(stem: Path, pixels: Pixels) -> Path:
    path = stem.with_name(f"{stem.name}.dcm")
    dataset_of(pixels).save_as(path, enforce_file_format=True)
    return path
