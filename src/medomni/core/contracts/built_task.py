"""The built task: all that Bench knows of a task, whichever builder wrote it."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from medomni import __version__
from medomni.core.contracts.base import Contract, Format, Name
from medomni.core.contracts.benchmark import TaskId
from medomni.core.contracts.policy import DatasetPolicy
from medomni.core.contracts.relevance import RelevanceTable

ConfigHash = Annotated[str, Field(pattern=r"^cfg1:[0-9a-f]{64}$")]
TaskVersion = Annotated[str, Field(pattern=r"^[1-9]\d*\.\d+$", description="N.X")]

# Every prediction time in a training set. Records are shifted to it, so no real date reaches a model.
TRAINING_PREDICTION_TIME = datetime(2200, 1, 1)


class Target(Contract):
    name: Name
    metric: Name
    question: str = ""
    classes: tuple[int, ...] | None = Field(None, description="In order; null for a numeric target.")
    pool_counts: tuple[int, ...] | None = Field(None, description="Eligible patients in each class.")
    unscorable: str | None = Field(None, description="Why this cohort cannot score the target, if it cannot.")


class Atom(Contract):
    atom: Name
    subject: int
    prediction_time: datetime
    person: int | None = Field(None, description="Shared by one person's subjects; null means the subject.")
    weight: float = Field(1, gt=0, description="How many eligible patients this one stands for.")
    sex: str | None = Field(None, description="For subgroup scores; never staged.")
    age: float | None = Field(None, description="Years at the prediction time, for subgroup scores.")


class Limits(Contract):
    cpus: int = Field(4, ge=1)
    memory_mb: int = Field(8192, ge=64)
    agent_timeout_sec: float = Field(1200, gt=0)
    verifier_timeout_sec: float = Field(300, gt=0)


class TaskContent(Contract):
    """content.json"""

    release: str = __version__
    task: TaskId
    version: TaskVersion
    dataset: Name
    targets: tuple[Target, ...] = Field(min_length=1)
    balanced_on: Name | None = None
    limits: Limits = Field(default_factory=Limits)
    policy: DatasetPolicy
    atoms: tuple[Atom, ...] = Field(min_length=1)


class StepCount(Contract):
    step: str
    anchors: int
    subjects: int


class BuiltArm(Contract):
    """The atoms of one arm, or of one of its variants."""

    arm: Name
    variant: Name | None = None
    adds: tuple[str, ...] = Field((), description="The families and code patterns that a rung adds.")
    config_hash: ConfigHash
    atom_hashes: dict[Name, str] = Field(description="Each atom folder's `folder_sha256`.")


class Manifest(Contract):
    """manifest.json"""

    release: str = __version__
    builder: Name
    builder_version: str
    edition: str = Field(description="Which edition of the dataset; `dummy` for generated data.")
    etl: str
    steps: tuple[StepCount, ...]
    arms: tuple[BuiltArm, ...]
    content_hash: str = Field(description="Covers patients, answers and evidence; not arms or training set.")
    files: dict[str, str] = Field(description="SHA-256 of content.json and answers.csv.")
    files_withheld: dict[Name, int] = Field(default_factory=dict, description="Stamped by T, but not staged.")
    training_hash: str | None = Field(None, description="`folder_sha256` of training/, if it was built.")
    relevance: RelevanceTable | None = Field(None, description="Scoring splits encoder use by it.")


FORMATS = (Format("built-task-content", TaskContent), Format("built-task-manifest", Manifest))
