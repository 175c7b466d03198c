"""DICOM images and volumes. A staged file is built anew from the pixels, so no tag can slip through."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.pixels.processing import apply_color_lut
from pydicom.valuerep import DT, DSfloat

from medomni.core.families.data import Header, Pixels


def read_header(path: Path) -> Header:
    file = pydicom.dcmread(path, stop_before_pixels=True)
    stamp = file.get("AcquisitionDateTime")
    for source in ("Acquisition", "Content", "Study"):
        if not stamp and (date := file.get(f"{source}Date")):
            stamp = f"{date}{file.get(f'{source}Time') or '235959'}"
    time = DT(stamp) if stamp else None
    return Header(time.combine(time.date(), time.time()) if time else None)


def _measure(file: Dataset, keyword: str) -> Any:
    """A volume keeps its measures in a functional group."""
    places = [file]
    for groups in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        for group in file.get(groups, [])[:1]:
            places += group.get("PixelMeasuresSequence", [])
    return next((place.get(keyword) for place in places if place.get(keyword)), None)


def read_pixels(path: Path) -> Pixels:
    file = pydicom.dcmread(path)
    values = file.pixel_array  # pydicom turns every YBR form into RGB.
    if file.PhotometricInterpretation == "MONOCHROME1":
        values = ~values if values.dtype.kind == "i" else (1 << file.BitsStored) - 1 - values
    elif file.PhotometricInterpretation == "PALETTE COLOR":
        values = apply_color_lut(values, file)
    spacing = _measure(file, "PixelSpacing") or _measure(file, "ImagerPixelSpacing")
    between = _measure(file, "SpacingBetweenSlices") or _measure(file, "SliceThickness")
    side = file.get("ImageLaterality") or file.get("Laterality")
    return Pixels(
        values,
        spacing_mm=(float(spacing[0]), float(spacing[1])) if spacing else None,
        frame_spacing_mm=float(between) if between else None,
        laterality=side if side in ("L", "R") else None,
        frames=int(file.get("NumberOfFrames") or 1) > 1,
        burned_in_text=file.get("BurnedInAnnotation") == "YES",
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
        file.BitsStored, file.HighBit, file.PixelRepresentation = (
            file.BitsAllocated,
            file.BitsAllocated - 1,
            0,
        )
        file.add_new("PixelData", "OB" if values.itemsize == 1 else "OW", data + b"\0" * (len(data) % 2))
    if pixels.spacing_mm:
        file.PixelSpacing = [DSfloat(size, auto_format=True) for size in pixels.spacing_mm]
    if pixels.frame_spacing_mm:
        file.SpacingBetweenSlices = DSfloat(pixels.frame_spacing_mm, auto_format=True)
    if pixels.laterality:
        file.ImageLaterality = pixels.laterality
    return file


def write_pixels(stem: Path, pixels: Pixels) -> Path:
    path = stem.with_name(f"{stem.name}.dcm")
    dataset_of(pixels).save_as(path, enforce_file_format=True)
    return path
