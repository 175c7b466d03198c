"""A model on disk: a JSON description, and plain arrays that it vouches for."""

from pathlib import Path
from typing import TypeVar
from zipfile import BadZipFile

import numpy as np

from medomni.bench.models.learner import Weights
from medomni.core.contracts.reading import read_json
from medomni.core.contracts.saved_model import SavedEmbeddings, SavedFeatures, SavedModel
from medomni.core.errors import MedOmniError
from medomni.core.files import atomic_file, file_sha256, write_atomically

Saved = TypeVar("Saved", bound=SavedFeatures)

WEIGHTS = "weights.npz"
MAX_WEIGHTS_BYTES = 100_000_000  # Once unpacked, where the file is smaller.
FILE_NAMES: dict[type[SavedFeatures], str] = {SavedModel: "model.json", SavedEmbeddings: "embeddings.json"}


def save_weights(folder: Path, weights: Weights) -> str:
    """Return the checksum that the description must carry."""
    with atomic_file(folder / WEIGHTS) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **weights)
    return file_sha256(folder / WEIGHTS)


def save(folder: Path, saved: SavedFeatures) -> None:
    write_atomically(folder / FILE_NAMES[type(saved)], saved.model_dump_json() + "\n")


def load(folder: Path, contract: type[Saved]) -> tuple[Saved, Weights]:
    description, weights = folder / FILE_NAMES[contract], folder / WEIGHTS
    if not description.is_file():
        stage = "supervised" if contract is SavedModel else "unsupervised"
        raise MedOmniError(f"{folder} has no {description.name}. Name the folder of {stage} training.")
    saved = read_json(description, contract)
    if not weights.is_file() or file_sha256(weights) != saved.weights_sha256:
        raise MedOmniError(f"{weights} is missing or is not this model's. Copy it again, or train again.")
    try:
        with np.load(weights, allow_pickle=False) as arrays:
            if sum(member.file_size for member in arrays.zip.infolist()) > max(
                MAX_WEIGHTS_BYTES, weights.stat().st_size
            ):
                raise MedOmniError(f"{weights} unpacks to more than any model's weights. Train again.")
            return saved, dict(arrays)
    except (ValueError, BadZipFile):
        raise MedOmniError(f"{weights} holds something other than plain arrays. Train again.") from None
