"""An image's embedding by the vision model that the user fetched, with the image's quality."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from medomni.core.families.reading import read_pixels
from medomni.perception.encoder import Findings, Job
from medomni.perception.encoders.image_quality import frames_of, quality


@functools.lru_cache(maxsize=1)
def _model(folder: Path) -> tuple[Any, Any]:
    from transformers import AutoImageProcessor, AutoModel

    # Neither a repository's own code nor a pickle is ever run.
    safely = {"local_files_only": True, "trust_remote_code": False}
    model, loading = AutoModel.from_pretrained(
        folder, use_safetensors=True, output_loading_info=True, **safely
    )
    missing = [key for key in loading["missing_keys"] if "num_batches_tracked" not in key]
    # What a checkpoint lacks is filled with random numbers. A classifier's often lacks the pooling layer.
    if any(not key.startswith("pooler.") for key in missing):
        raise RuntimeError(f"The fetched model has no weights for {missing[0]}. Fetch another.")
    if missing:
        model.pooler = None
    return AutoImageProcessor.from_pretrained(folder, **safely), model.float().eval()


def encode(job: Job) -> Findings:
    assert job.weights
    frames = frames_of(read_pixels(job.family, job.path))
    import torch

    processor, model = _model(job.weights)
    inputs = processor(
        images=[Image.fromarray(frame).convert("RGB") for frame in frames], return_tensors="pt"
    )
    with torch.inference_mode():
        output = getattr(model, "get_image_features", model)(**inputs)  # The first is CLIP's and its kin's.
    pooled = getattr(output, "pooler_output", None)
    vectors = output.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)
    mean = vectors.numpy().mean(axis=0)
    findings = quality(frames)
    findings.embed(mean / np.linalg.norm(mean))
    return findings
