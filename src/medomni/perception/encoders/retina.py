"""Layer thickness from segmented OCT surfaces, and vessel density from OCT angiography, by rule."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from medomni.core.families.reading import read_pixels
from medomni.perception.encoder import Findings, Job, Unusable
from medomni.perception.encoders.image_quality import MIN_SIDE

MIN_COVERAGE = 0.5
# Vessels run on from one pixel to the next. Noise does not, and any threshold would split it in two.
MIN_CORRELATION = 0.15


def _regions(shape: tuple[int, ...]) -> dict[str, NDArray[np.bool_]]:
    """On a 6 mm scan centred on the fovea, these are the ETDRS grid's rings of 1, 3 and 6 mm."""
    rows, columns = ((np.arange(size) + 0.5) / size - 0.5 for size in shape)
    diameter = 2 * np.hypot(rows[:, None], columns)  # As a share of the scan's width.
    return {
        "": np.ones(shape, bool),
        "_centre": diameter <= 1 / 6,
        "_inner": (diameter > 1 / 6) & (diameter <= 1 / 2),
        "_outer": (diameter > 1 / 2) & (diameter <= 1),
    }


def layer_thickness(job: Job) -> Findings:
    pixels = read_pixels(job.family, job.path)
    if not pixels.frames or pixels.planes != 1:
        raise Unusable("A thickness needs a height map of two surfaces or more.")
    depths = np.where(np.isfinite(pixels.values) & (pixels.values > 0), pixels.values, np.nan)
    found = [index for index, surface in enumerate(depths) if np.isfinite(surface).mean() >= MIN_COVERAGE]
    found.sort(key=lambda index: float(np.nanmedian(depths[index])))  # Devices order surfaces differently.
    if len(found) < 2 or not any(np.nanmax(depths[i]) > np.nanmin(depths[i]) for i in found):
        raise Unusable("The surfaces are flat, or fewer than two of them cover half of the scan.")

    findings = Findings()
    scale, unit = job.options.get("depth_um") or 1000 * (pixels.value_mm or 0), "um"
    if not scale:
        scale, unit = 1, "pixels"
        findings.notes.append(
            "The file gives its depths no scale. Give the option `depth_um` for micrometres."
        )
    layers = {"total": (found[0], found[-1])}
    if len(found) > 2:
        layers |= {f"surfaces {a + 1} to {b + 1}": (a, b) for a, b in itertools.pairwise(found)}
    regions = _regions(depths.shape[1:])
    for layer, (top, bottom) in layers.items():
        thickness = (depths[bottom] - depths[top]) * scale
        valid = thickness >= 0  # Where two surfaces cross, the segmentation failed.
        for suffix, region in regions.items():
            if region.any() and valid[region].mean() >= MIN_COVERAGE:
                findings.label(f"thickness{suffix}", thickness[region & valid].mean(), unit, layer)
    return findings


def _otsu(image: NDArray[Any]) -> int:
    """The level above which a pixel is bright: the split with the most variance between its two sides."""
    counts = np.bincount(image.ravel(), minlength=256) / image.size
    share, moment = np.cumsum(counts), np.cumsum(counts * np.arange(256))
    between = (moment[-1] * share - moment) ** 2 / np.maximum(share * (1 - share), 1e-12)
    return int(np.argmax(between))


def _neighbour_correlation(image: NDArray[Any]) -> float:
    """Of the detail alone, since uneven lighting would correlate even noise."""
    detail = image - ndimage.gaussian_filter(image.astype(float), 8)
    across, down = np.mean(detail[:, 1:] * detail[:, :-1]), np.mean(detail[1:] * detail[:-1])
    return float(max(across, down) / np.mean(detail**2))


def vessel_density(job: Job) -> Findings:
    pixels = read_pixels(job.family, job.path)
    image = pixels.values.max(axis=1) if pixels.frames else pixels.values  # A cube is B-scan, depth, column.
    if min(image.shape) < MIN_SIDE:
        raise Unusable(f"The scan is under {MIN_SIDE} pixels wide or high.")
    if not np.ptp(image) or _neighbour_correlation(image) < MIN_CORRELATION:
        raise Unusable("The scan is flat or only noise: it shows no vessels.")
    findings, flow = Findings(), image > _otsu(image)
    for suffix, region in _regions(flow.shape).items():
        findings.label(f"vessel_density{suffix}", 100 * flow[region].mean(), "%")
    return findings
