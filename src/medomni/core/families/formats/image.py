"""PNG and JPEG."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from medomni.core.families.data import Header, Pixels
from medomni.core.families.limits import check_pixels

_FORMATS = ("PNG", "JPEG")

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # Our own limit is lower.


def read_header(path: Path) -> Header:
    with Image.open(path, formats=_FORMATS):
        return Header()


def read_pixels(path: Path) -> Pixels:
    with Image.open(path, formats=_FORMATS) as file:
        check_pixels(path, *file.size)
        image = ImageOps.exif_transpose(file)
    if not image.mode.startswith("I"):  # More than eight bits.
        image = image.convert("L" if image.mode in ("1", "L", "LA") else "RGB")
    return Pixels(np.array(image))


def write_pixels(stem: Path, pixels: Pixels) -> Path:
    """Write the pixels alone, without loss."""
    path = stem.with_name(f"{stem.name}.png")
    Image.fromarray(pixels.values).save(path, compress_level=1)
    return path
