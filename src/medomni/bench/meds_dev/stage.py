"""What one stage of a model is given."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Mode = Literal["train", "predict", "full"]
DatasetType = Literal["unsupervised", "supervised", "full"]


@dataclass(frozen=True)
class Stage:
    """The placeholders of a shell template, and the one argument of a `python:` command."""

    dataset_dir: Path
    output_dir: Path  # It exists. A predict stage writes predictions.parquet here.
    model_dir: Path  # The folder of model.yaml.
    labels_dir: Path | None = None  # Only supervised stages have labels.
    model_initialization_dir: Path | None = None  # The output of the training stage before this one.
    split: str | None = None  # Always set for a predict stage.
    demo: bool = False
    seed: int = 0
    allow_missing_codes: bool = False  # These two lift refusals of the built-in models' predict stage.
    allow_training_split: bool = False
