"""Chest X-ray findings by TorchXRayVision's DenseNet."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

from medomni.core.families.reading import read_pixels
from medomni.perception.encoder import Findings, Job, Unusable
from medomni.perception.encoders.image_quality import frames_of

WEIGHTS = "densenet121-res224-all"
SIDE = 224


@functools.lru_cache(maxsize=1)
def _model(folder: Path) -> Any:
    from torchxrayvision import models

    # The library would download a file that it does not find.
    name = models.model_urls[WEIGHTS]["weights_url"].rpartition("/")[2]
    if not (folder / name).is_file():
        raise RuntimeError(f"This TorchXRayVision wants {name}, which is not the file that was fetched.")
    return models.DenseNet(weights=WEIGHTS, cache_dir=str(folder))


def encode(job: Job) -> Findings:
    assert job.weights
    pixels = read_pixels(job.family, job.path)
    if pixels.frames:
        raise Unusable("This is a volume, not a radiograph.")
    (image,) = frames_of(pixels)
    import torch
    from torchxrayvision import datasets, utils

    square = datasets.XRayCenterCrop()(utils.normalize(image, 255, reshape=True))
    model, findings = _model(job.weights), Findings()
    with torch.inference_mode():
        scores = model(torch.from_numpy(np.float32(datasets.XRayResizer(SIDE)(square)))[None])[0]
    for name, score in zip(model.pathologies, scores.tolist(), strict=True):
        findings.label(name.lower().replace(" ", "_"), score)
    return findings
