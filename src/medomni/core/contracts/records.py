"""Prediction and result records. They name patients, so they stay in the workspace."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from medomni import __version__
from medomni.core.contracts.base import Contract, Format, Name
from medomni.core.contracts.benchmark import IntelligenceKind, TaskId
from medomni.core.contracts.built_task import ConfigHash, TaskVersion
from medomni.core.contracts.leak_checks import LeakStanding
from medomni.core.contracts.policy import DatasetPolicy, Route


class Intelligence(Contract):
    kind: IntelligenceKind
    name: str
    fingerprint: str = Field(description="A hash of its config: runs of different configs never mix.")


def fingerprint_suffix(fingerprint: str) -> str:
    """What is added to a name to tell its configs apart. The folder of a run ends in the same digits."""
    return f"#{fingerprint[-8:]}"


TABLES_ONLY = "tables only"  # The flag of a model that was given nothing by an encoder.
ENCODER_WITHHELD = "an encoder was withheld"  # It may have been trained on a scored patient.
PARTIAL = "partial: a pilot"  # Scored on the sample that `--limit` drew. It is never published or ranked.


def outranked(target: str) -> str:
    """The flag of a model that ranks the patients worse than one of its features does."""
    return f"one feature ranks {target} better"


def ranks_only(target: str) -> str:
    """The flag of a side whose predictions are percentiles of a score, and so say nothing of calibration."""
    return f"no probability of {target}: scored by its ranks only"


class PredictionRecord(Contract):
    """Counts only once the run record with its `run_id` is written."""

    release: str = __version__
    run_id: str
    atom: Name
    target: Name
    value: float
    intelligence: Intelligence


# A call that the door or the gateway turned away reached no encoder; one that crashed did.
REACHED_AN_ENCODER = (200, 502)
# Read from events.csv, so every atom is served their encoders.
TABLE_FAMILIES = ("clinical-measurement-irregular", "clinical-free-text")


class EncoderCall(Contract):
    encoder_id: str
    path: str
    status: int
    healthy: bool | None = None


class EncoderUse(Contract):
    """Shares from 0 to 1: of one run (0 or 1), or of a score's atoms."""

    called: float = Field(description="An encoder was called.")
    surfaced: float | None = Field(None, description="A healthy result reached the agent.")
    cited: float | None = Field(None, description="The agent's own words or commands then referred to it.")
    relevant: float | None = Field(None, description="Of a score: one of a relevant family was called.")
    not_relevant: float | None = Field(None, description="Of a score: one of another family was called.")


class TrainingTask(Contract):
    """What a model or an encoder learned from. Its dataset's licence holds for the scores too."""

    task: TaskId | None = Field(description="Null where an encoder's card names only the dataset.")
    dataset: str
    policy: DatasetPolicy
    encoder: str | None = Field(None, description="The encoder that learned from it; null for the model.")


class AgentBlock(Contract):
    arm: Name
    arm_variant: Name | None = None
    encoders_served: tuple[str, ...] = ()
    encoder_calls: tuple[EncoderCall, ...] = ()
    encoder_use: EncoderUse | None = None
    encoders_trained_on: tuple[TrainingTask, ...] = Field((), description="Of those that gave it a result.")
    files_opened: tuple[str, ...] | None = Field(None, description="Null where it cannot be observed.")


Cause = Literal[
    "out of time",
    "out of turns",
    "out of tokens",
    "token cap",
    "content filter",
    "over a sandbox limit",
    "request rejected",
    "no encoder run",
    "no answer",
    "invalid answer",
]


class Predicted(Contract):
    target: Name
    value: float


class _Work(Contract):
    """Who worked on which build of a task, and when it ended."""

    release: str = __version__
    run_id: str
    task_set: str | None
    task: TaskId
    task_version: TaskVersion
    config_hash: ConfigHash
    content_hash: str
    rep: int = Field(1, ge=1)
    intelligence: Intelligence
    flags: tuple[str, ...] = Field((), description="Caveats that the score must show.")
    leak_flags: tuple[str, ...] = Field(
        LeakStanding().flags, description="What the task's leak checks make every score say."
    )
    seconds: float = 0
    finished_at: datetime


class RunRecord(_Work):
    """One attempt at one atom. `infra` attempts are retried; the first other attempt is the result."""

    kind: Literal["run"] = "run"
    atom: Name
    agent: AgentBlock | None = Field(None, description="Null for a model.")
    route: Route | None = None
    accepted_conditions: tuple[str, ...] = ()
    model_served: str | None = None
    error_kind: Literal["agent", "infra"] | None = None
    error: str | None = None
    cause: Cause | None = Field(None, description="Of an `agent` error, where the runner names one.")
    predictions: tuple[Predicted, ...] = Field((), description="A copy, which shows and mends damage.")
    api_cost: float | None = Field(None, description="US dollars; null when the price is unknown.")
    input_tokens: int = 0
    output_tokens: int = 0
    turns: int = 0


class BatchRecord(_Work):
    """A model's predictions of all the anchors of one task, in one repetition. The newest one counts."""

    arm: Name | None = Field(None, description="`encoders`, or null where the model read tables only.")
    encoders: str | None = Field(None, description="A hash of the encoders, or other inputs from outside.")
    trained_on: TrainingTask | None = Field(None, description="Null if it learned from this task, or none.")
    encoders_trained_on: tuple[TrainingTask, ...] = Field((), description="Of those that measured for it.")
    n_anchors: int
    n_failed: int = Field(description="Anchors with no valid prediction of some target.")
    checksum: str = Field(description="The SHA-256 of its targets and values in predictions.parquet.")


# Task, content hash, config hash, arm, variant and repetition: a result counts only where all of these agree.
Key = tuple[str, str, str, str | None, str | None, int]


def record_key(record: RunRecord | BatchRecord) -> Key:
    if isinstance(record, BatchRecord):
        arm, variant = record.arm, None
    else:
        arm, variant = (record.agent.arm, record.agent.arm_variant) if record.agent else (None, None)
    return record.task, record.content_hash, record.config_hash, arm, variant, record.rep


class ScoreRecord(Contract):
    """One task, target, intelligence, arm and repetition."""

    kind: Literal["score"] = "score"
    release: str = __version__
    run_id: str
    task_set: str | None
    task_set_hash: str | None
    task: TaskId
    target: Name
    task_version: TaskVersion
    config_hash: ConfigHash
    content_hash: str
    edition: str
    etl: str
    intelligence: Intelligence
    arm: Name | None = None
    arm_variant: Name | None = None
    rep: int = 1
    n_atoms: int
    n_failed: int
    failure_causes: tuple[str, ...] = Field((), description="Each with its count, as in `no answer: 3`.")
    metric: Name
    value: float | None
    ci_low: float | None
    ci_high: float | None
    value_worst: float | None = Field(description="With every failure counted as wrong.")
    reason: str | None = Field(None, description="Why the value is null.")
    flags: tuple[str, ...] = ()
    api_cost: float | None = None
    encoder_use: EncoderUse | None = None
    subgroup: str | None = Field(None, description="Such as `sex=F`; null for the whole cohort.")
    n_persons: int | None = None
    skill: float | None = Field(None, description="The value on a scale of 0 for chance and 1 for perfect.")
    prevalence: float | None = None
    auprc: float | None = None
    auprc_ci: tuple[float, float] | None = None
    auprc_reason: str | None = Field(None, description="Why `auprc` is null.")
    min_sensitivity_precision: float | None = Field(
        None, description="At the threshold that is best on these patients. Null where `auprc` is."
    )
    min_sensitivity_precision_ci: tuple[float, float] | None = None
    brier: float | None = None
    brier_ci: tuple[float, float] | None = None
    calibration_error: float | None = None
    calibration_error_ci: tuple[float, float] | None = None
    time_dependent_auc: float | None = Field(None, description="Of a time to event, at its horizon.")
    time_dependent_auc_ci: tuple[float, float] | None = None
    alarm_threshold: float | None = Field(None, description="From training data; with folds, their mean.")
    utility: float | None = Field(None, description="Of the alarms, as the PhysioNet Challenge 2019 has it.")
    utility_ci: tuple[float, float] | None = None
    alarms_per_day: float | None = Field(None, description="Anchors that alarm, for each patient-day.")
    alarms_per_day_ci: tuple[float, float] | None = None
    warned: float | None = Field(None, description="The share of onsets that an alarm came before.")
    warned_ci: tuple[float, float] | None = None
    lead_hours: float | None = Field(
        None, description="The mean time from the first such alarm to the onset."
    )
    lead_hours_ci: tuple[float, float] | None = None


ResultRecord = Annotated[RunRecord | ScoreRecord, Field(discriminator="kind")]

FORMATS = (
    Format("prediction-record", PredictionRecord),
    Format("batch-record", BatchRecord),
    Format("result-record", ResultRecord),
)
