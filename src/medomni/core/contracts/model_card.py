"""The model card of one encoder, and the file that gives the cards of one implementation."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from medomni.core.contracts.base import Contract, Format, OneOrMore
from medomni.core.contracts.benchmark import TaskId
from medomni.core.contracts.policy import DatasetPolicy

SLUG_PATTERN = r"^[a-z0-9]+(-[a-z0-9]+)*$"
Slug = Annotated[str, Field(pattern=SLUG_PATTERN, max_length=60)]
EncoderId = Annotated[str, Field(pattern=r"^[a-z0-9-]+__[a-z0-9-]+$", description="<family>__<name>")]
OutputKind = Literal["labels", "events", "text", "embedding"]
Scale = Literal["physical", "probability", "logit", "score"]
OptionValue = bool | int | float | str

MAX_OPTION_TEXT = 2000
_OPTION_TYPES: dict[str, Any] = {
    "boolean": bool,
    "integer": int,
    "number": Annotated[float, Field(allow_inf_nan=False)],
    "text": Annotated[str, Field(max_length=MAX_OPTION_TEXT)],
}


class Option(Contract):
    """A setting that any caller, an agent included, may give. So it never names a model or a file."""

    type: Literal["boolean", "integer", "number", "text"]
    description: str
    default: OptionValue | None = None
    min: float | None = None
    max: float | None = None
    choices: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _typed_default(self) -> Self:
        if self.default is not None:
            self.__dict__["default"] = self.convert(self.default)  # YAML gave it as text.
        return self

    def convert(self, given: object) -> OptionValue:
        """The value in the option's type, or a ValueError that says what is allowed."""
        try:
            value: Any = TypeAdapter(_OPTION_TYPES[self.type]).validate_python(given)
        except ValidationError as error:
            raise ValueError(f"{error.errors()[0]['msg']}.") from None
        if self.choices and str(value) not in self.choices:
            raise ValueError(f"give one of {', '.join(self.choices)}.")
        if self.type != "text" and self.min is not None and value < self.min:
            raise ValueError(f"give {self.min:g} or more.")
        if self.type != "text" and self.max is not None and value > self.max:
            raise ValueError(f"give {self.max:g} or less.")
        return value  # type: ignore[no-any-return]


_FROM = "Seconds from the recording's start, or back from its end if negative."
WINDOW_OPTIONS = {
    "start": Option(type="number", description=f"Measure from here. {_FROM}"),
    "until": Option(type="number", description=f"Measure up to here. {_FROM}"),
}


class DeclaredOutputs(Contract):
    kind: OneOrMore[OutputKind] = Field(min_length=1)
    scale: Scale = "physical"
    labels: dict[str, str] = Field(default_factory=dict, description="Each label and event, and its meaning.")
    dim: int | None = Field(None, ge=1, description="Null where the user's choice of model decides it.")


class Reliability(Contract):
    status: Literal["measured", "unmeasured"] = "unmeasured"
    evidence: str | None = Field(None, description="The data, the reference and the figures.")

    @model_validator(mode="after")
    def _measured_needs_evidence(self) -> Self:
        if self.status == "measured" and not self.evidence:
            raise ValueError("`measured` needs `evidence`: the data, the reference and the figures.")
        return self


class Source(Contract):
    url: str
    rev: str | None = None


class Weights(Contract):
    """Fetched only by `medomni perception fetch`."""

    uri: str | None = Field(
        None,
        pattern=r"^(hf|https)://",
        description="hf://<owner>/<model> or an https URL; null if the user chooses the model.",
    )
    sha256: str | None = Field(
        None, pattern=r"^[0-9a-f]{64}$", description="Of weights that are a single file."
    )
    files: tuple[str, ...] = Field((), description="Glob patterns of the files to take from a hub model.")


class Runtime(Contract):
    modules: tuple[str, ...] = Field((), description="Modules that it imports and MedOmni does not install.")
    extra: str | None = Field(None, description="The extra of MedOmni that installs them.")
    timeout_seconds: float = Field(120, gt=0)
    image: str | None = None
    digest: str | None = None


class TrainingData(Contract):
    """Patients that an encoder was trained or tuned on. It is withheld from tasks that score any of them."""

    dataset: str = Field(min_length=1, description="The name that tasks know the dataset by.")
    description: str = Field("", description="Which part of it, in words.")
    persons: str | None = Field(
        None,
        pattern=r"^\w[\w.-]*$",
        description="A file beside the card, with a hash of each person. Null means anyone in the dataset.",
    )
    dummy: bool = Field(False, description="It was the dataset's dummy data, and no real patient.")
    task: TaskId | None = Field(None, description="The built task that it learned from.")
    policy: DatasetPolicy | None = Field(
        None, description="What that data's licence allowed. Null means what every edition of it allows."
    )


class _CardText(Contract):
    modality: Slug
    summary: str = Field(min_length=1, max_length=240)
    authors: OneOrMore[str] = Field(min_length=1)
    intended_use: str
    limits: OneOrMore[str] = Field(min_length=1)
    outputs: DeclaredOutputs
    options: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")], Option] = Field(default_factory=dict)
    reliability: Reliability = Field(default_factory=Reliability)
    trained_on: OneOrMore[TrainingData] = Field((), description="Empty if it learned from no patients.")
    non_training: str | None = Field(None, description="Data that it was neither trained nor tuned on.")
    license: str
    source: Source | None = None
    weights: Weights | None = None
    runtime: Runtime = Field(default_factory=Runtime)
    acceptance: Literal["pending", "accepted"] = "pending"


def encoder_name(encoder_id: str) -> str:
    """An id is a family and a name."""
    return encoder_id.partition("__")[2]


class ModelCard(_CardText):
    id: EncoderId
    family: Slug

    @property
    def name(self) -> str:
        return encoder_name(self.id)


class FamilyText(Contract):
    """What one family's card says differently. Its `limits` are added to the shared ones."""

    modality: Slug | None = None
    summary: str | None = Field(None, min_length=1, max_length=240)
    limits: OneOrMore[str] = ()
    reliability: Reliability | None = None


class CardFile(_CardText):
    """`encoders/<name>/card.yaml`: one implementation, and a card for each family that it reads."""

    code: str = Field(
        pattern=r"^(\w+\.py|\w+(\.\w+)*):\w+$",
        description="`<file beside the card>.py:<function>` or `<module>:<function>`.",
    )
    families: dict[Slug, FamilyText | None] = Field(min_length=1)
    window: bool = Field(False, description="It reads `job.window`, so it has the options start and until.")
    builds_on: OneOrMore[Slug] = Field((), description="Encoders whose replies it gets as `job.inputs`.")
    data: str | None = Field(
        None, pattern=r"^\w[\w.-]*$", description="A file beside the card that it gets as `job.data`."
    )

    def cards(self, name: str) -> list[ModelCard]:
        shared = {field: getattr(self, field) for field in _CardText.model_fields}
        if self.window:
            shared["options"] = self.options | WINDOW_OPTIONS
        cards = []
        for family, text in self.families.items():
            own = {field: value for field, value in text or () if value}
            own["limits"] = (*self.limits, *own.get("limits", ()))
            cards.append(ModelCard(id=f"{family}__{name}", family=family, **shared | own))
        return cards


FORMATS = (Format("model-card", ModelCard), Format("card-file", CardFile, ("encoders/*/card.yaml",)))
