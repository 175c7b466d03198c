"""What a DICOM file's stored numbers mean: decoding, then the standard's steps from value to picture."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut, apply_voi, apply_windowing

from medomni.core.families.data import MissingDecoder, UnsupportedField

_GREY = ("MONOCHROME1", "MONOCHROME2")
_COLOUR = ("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT", "PALETTE COLOR")
_DECODERS = {
    uid.JPEGExtended12Bit: "pylibjpeg pylibjpeg-libjpeg",
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "pyjpegls"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "pylibjpeg pylibjpeg-openjpeg"),
}


def frame_count(file: Dataset) -> int:
    return int(file.get("NumberOfFrames") or 1)


def frame_settings(file: Dataset, sequence: str) -> list[Dataset]:
    """For each frame, its own item of this functional group, else the shared one, else the file's top."""
    groups = file.get("SharedFunctionalGroupsSequence") or [Dataset()]
    shared = (groups[0].get(sequence) or file.get(sequence) or [file])[0]
    own = [(group.get(sequence) or [shared])[0] for group in file.get("PerFrameFunctionalGroupsSequence", [])]
    return [*own, *[shared] * frame_count(file)][: frame_count(file)]


def pixel_values(file: Dataset, *, as_picture: bool, mapped: bool) -> NDArray[Any]:
    """Measurements, or `as_picture` brightness: either eight bits, or deeper with NaN where nothing shows.

    Values that the file has `mapped` to a real unit are not rescaled, since that map starts from stored ones.
    """
    stored = _decoded(file)
    if file.PhotometricInterpretation == "PALETTE COLOR":
        stored = apply_color_lut(stored, file)
    if file.PhotometricInterpretation in _COLOUR:
        shut = _shuttered(file) if as_picture else None
        return stored if shut is None else np.where(shut[..., None], 0, stored)
    frames, inverted = stored.reshape(-1, file.Rows, file.Columns), _is_inverted(file)
    values = frames if mapped and not as_picture else _rescaled(file, frames)
    blank = _padding(file, frames)
    if as_picture:
        values = _windowed(file, values)
        if (shut := _shuttered(file)) is not None:
            blank = shut if blank is None else blank | shut
        if inverted:
            values = 255 - values if values.dtype == np.uint8 else -values
    elif inverted:
        if mapped or values is not frames or values.dtype.kind == "f":
            raise UnsupportedField("measured values that are shown inverted", "Save it as MONOCHROME2.")
        values = ~values if values.dtype.kind == "i" else (1 << file.BitsStored) - 1 - values
    if blank is not None and values.dtype.kind == "f":
        values = np.where(blank, np.float32("nan"), values)
    elif blank is not None:
        values = np.where(blank, 0, values)
    return values.reshape(stored.shape)


def _decoded(file: Dataset) -> NDArray[Any]:
    if file.PhotometricInterpretation not in (*_GREY, *_COLOUR):
        raise UnsupportedField(
            f"the Photometric Interpretation {file.PhotometricInterpretation}", "Save it as RGB."
        )
    if file.get("HighBit") is not None and file.HighBit != file.BitsStored - 1:
        raise UnsupportedField("a High Bit that is not Bits Stored less one", "Export it again.")
    syntax = file.file_meta.TransferSyntaxUID
    try:
        plugins = set(get_decoder(syntax).available_plugins)
    except NotImplementedError:
        raise UnsupportedField(f"the transfer syntax {syntax.name}", "Save it without compression.") from None
    if syntax == uid.JPEGExtended12Bit and file.BitsStored > 8:
        plugins &= {"pylibjpeg"}  # The others stop at eight bits.
    if syntax.is_compressed and not plugins:
        raise MissingDecoder(
            f"No decoder is installed for images in {syntax.name}. "
            f"Run `pip install {_DECODERS.get(syntax, 'python-gdcm')}`."
        )
    # pydicom orders the planes, turns YBR into RGB, and clears unused bits with any overlay in them.
    return file.pixel_array


def _is_inverted(file: Dataset) -> bool:
    """MONOCHROME1 and INVERSE are two statements of one inversion."""
    shape, lowest_is_white = file.get("PresentationLUTShape"), file.PhotometricInterpretation == "MONOCHROME1"
    advice = "Export the image as it is shown, as MONOCHROME2."
    if file.get("PresentationLUTSequence"):
        raise UnsupportedField("a Presentation LUT Sequence", advice)
    if shape and shape != "INVERSE" and (lowest_is_white or shape != "IDENTITY"):
        raise UnsupportedField(
            f"Presentation LUT Shape {shape} with {file.PhotometricInterpretation}", advice
        )
    return bool(lowest_is_white or shape == "INVERSE")


def _with_tables(file: Dataset, place: Dataset, sequence: str) -> Dataset:
    """A lookup table by itself, with the byte order in which pydicom must read it."""
    alone = Dataset()
    alone.file_meta = file.file_meta
    alone.set_original_encoding(*file.original_encoding)
    alone[sequence] = place[sequence]
    return alone


def _rescaled(file: Dataset, frames: NDArray[Any]) -> NDArray[Any]:
    values = frames
    for index, place in enumerate(frame_settings(file, "PixelValueTransformationSequence")):
        slope, intercept = float(place.get("RescaleSlope") or 1), float(place.get("RescaleIntercept") or 0)
        if place.get("ModalityLUTSequence"):
            table = _with_tables(file, place, "ModalityLUTSequence")
            frame = apply_modality_lut(frames[index].astype(np.int64), table)
        elif (slope, intercept) != (1, 0):
            frame = frames[index] * slope + intercept
        else:
            continue
        values = frames.astype(np.float32) if values is frames else values
        values[index] = frame
    return values


def _windowed(file: Dataset, values: NDArray[Any]) -> NDArray[Any]:
    """Through the first VOI table or window of each frame."""
    places = frame_settings(file, "FrameVOILUTSequence")
    stated = {bool(place.get("VOILUTSequence") or place.get("WindowWidth")) for place in places}
    if stated == {False}:
        return values if values.dtype == np.uint8 and file.BitsStored == 8 else values.astype(np.float32)
    if False in stated:
        raise UnsupportedField("a VOI window on only some of its frames", "Give every frame one, or none.")
    shown = np.empty(values.shape, np.uint8)
    for index, place in enumerate(places):
        frame = np.nan_to_num(values[index])
        if tables := place.get("VOILUTSequence"):
            looked_up = apply_voi(
                np.rint(frame).astype(np.int64), _with_tables(file, place, "VOILUTSequence")
            )
            levels = looked_up * (255 / (2 ** tables[0].LUTDescriptor[2] - 1))
        else:
            screen = Dataset()  # pydicom takes the range of its result from these.
            screen.PhotometricInterpretation, screen.BitsStored, screen.PixelRepresentation = _GREY[1], 8, 0
            screen.WindowCenter, screen.WindowWidth = place.WindowCenter, place.WindowWidth
            screen.VOILUTFunction = place.get("VOILUTFunction") or "LINEAR"
            levels = apply_windowing(frame, screen)
        shown[index] = np.rint(levels.clip(0, 255))
    return shown


def _padding(file: Dataset, frames: NDArray[Any]) -> NDArray[np.bool_] | None:
    for kind in ("", "Float", "DoubleFloat"):
        if (value := file.get(f"{kind}PixelPaddingValue")) is not None:
            limit = file.get(f"{kind}PixelPaddingRangeLimit")
            ends = [value, value if limit is None else limit]
            if frames.dtype == np.int16:  # Writers often give a negative one as unsigned.
                ends = [end - 2**16 if end >= 2**15 else end for end in ends]
            return np.asarray((frames >= min(ends)) & (frames <= max(ends)))
    return None


def _shuttered(file: Dataset) -> NDArray[np.bool_] | None:
    """What lies outside any display shutter. The standard counts rows and columns from 1."""
    if not file.get("ShutterShape"):
        return None
    shut = np.zeros((file.Rows, file.Columns), bool)
    for shape in np.atleast_1d(file.ShutterShape):
        canvas = Image.new("1", (file.Columns + 1, file.Rows + 1), 1)
        draw = ImageDraw.Draw(canvas)
        if shape == "RECTANGULAR":
            left, right = sorted((file.ShutterLeftVerticalEdge, file.ShutterRightVerticalEdge))
            top, bottom = sorted((file.ShutterUpperHorizontalEdge, file.ShutterLowerHorizontalEdge))
            draw.rectangle((left, top, right, bottom), fill=0)
        elif shape == "CIRCULAR":
            draw.circle(list(file.CenterOfCircularShutter)[::-1], file.RadiusOfCircularShutter, fill=0)
        elif shape == "POLYGONAL":
            draw.polygon(list(file.VerticesOfThePolygonalShutter)[::-1], fill=0)
        else:
            raise UnsupportedField(f"the Shutter Shape {shape}", "Export the image as it is shown.")
        shut |= np.asarray(canvas)[1:, 1:]
    return shut
