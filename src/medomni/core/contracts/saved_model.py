"""A trained model's `model.json`. Its arrays lie beside it in `weights.npz`."""

from datetime import date
from typing import Literal, Self

from pydantic import Field, model_validator

from medomni import __version__
from medomni.core.contracts.base import Contract, Format, Name
from medomni.core.contracts.built_task import KindName

FeatureSummary = Literal[
    "years",
    "age",
    "last",
    "count",
    "hours_since",
    "mean",
    "min",
    "max",
    "first",
    "change",
    "sum",
    "spread",
    "trend",
]


class Feature(Contract):
    code: str = Field(description="A code, or `<code> = <text>` for a code with a short text value.")
    summary: FeatureSummary = Field(description="`years` is the age in whole years; `age` has a fraction.")
    hours: int | None = Field(None, gt=0, description="The look-back; null is the whole record.")


class Calibration(Contract):
    """Maps a learner's score to log-odds, to the log of a cumulative hazard, or to the target's own scale."""

    slope: float = Field(gt=0)
    intercept: float
    low: float = Field(description="Predictions are clipped to this range.")
    high: float


class TrainingFingerprint(Contract):
    """Recognises the training samples again. It holds no ids."""

    marks: tuple[int, ...] = Field(description="The lowest hashes of a sample's subject, time and features.")
    by_chance: float = Field(ge=0, description="How many would match other patients with the same numbers.")


class SavedFeatures(Contract):
    release: str = __version__
    seed: int
    features: tuple[Feature, ...]
    weights_sha256: str


class SavedEmbeddings(SavedFeatures):
    """embeddings.json: the result of pretraining, which saw no labels."""


class SavedModel(SavedFeatures):
    """model.json"""

    learner: Name = Field(description="gbm, logistic, embed, gru, or `estimator` for one of scikit-learn's.")
    target: Literal["binary", "ordinal", "numeric", "time_to_event"]
    held_out_from: date | None = Field(description="Set if the split was by date.")
    n_train: int
    n_tuning: int
    settings: dict[str, float] = Field(description="What tuning chose.")
    calibration: Calibration
    balanced_calibration: Calibration | None = Field(
        description="Of an ordinal target: for a cohort whose classes are equally common."
    )
    importance: tuple[float, ...] = Field(description="Each feature's share.")
    trained_on: TrainingFingerprint | None = Field(None, description="Null in models of release 0.3.")
    notes: tuple[str, ...] = ()

    @property
    def kind(self) -> KindName:
        return "number" if self.target == "numeric" else self.target

    @model_validator(mode="after")
    def _one_share_a_feature(self) -> Self:
        if len(self.importance) != len(self.features):
            raise ValueError("features and importance differ in length. Copy the model again, unedited")
        return self


FORMATS = (Format("saved-model", SavedModel), Format("saved-embeddings", SavedEmbeddings))
