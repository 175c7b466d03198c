"""The results that a site may share. No field can hold a patient, a run or an exact count of patients."""

from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field, model_validator

from medomni import __version__
from medomni.core.contracts.base import Contract, Format, Name
from medomni.core.contracts.benchmark import IntelligenceKind, TaskId
from medomni.core.contracts.built_task import ConfigHash, TaskVersion
from medomni.core.contracts.leak_checks import LeakStanding
from medomni.core.contracts.records import fingerprint_suffix
from medomni.core.contracts.releases import is_before

Band = Annotated[tuple[int, int], Field(description="A count lies from the first number to the second.")]


class PublishedStep(Contract):
    step: str
    subjects: Band


class PublishedTask(Contract):
    task: TaskId
    version: TaskVersion
    dataset: Name
    edition: str
    etl: str
    builder: str
    content_hash: str
    attribution: str | None = None
    patients: Band
    sample: Band | None = Field(None, description="The patients that agents are asked about, if not all.")
    split: str | None = Field(None, description="Who is scored, in words. Null before 0.4, or with no split.")
    steps: tuple[PublishedStep, ...] = ()
    rungs: tuple[tuple[Name, str], ...] = Field((), description="What each rung of the ladder adds.")


class PublishedScore(Contract):
    """The mean over finished repetitions."""

    task: TaskId
    target: Name
    intelligence: str
    kind: IntelligenceKind
    fingerprint: str
    arm: Name | None = None
    arm_variant: Name | None = None
    config_hash: ConfigHash | None = None
    metric: Name
    higher_is_better: bool | None = Field(None, description="Null before 0.4.")
    on_sample: bool = Field(False, description="It is of the agents' sample, and not of everyone.")
    reps: int = 0
    value: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    skill: float | None = Field(None, description="The value on a scale of 0 for chance and 1 for perfect.")
    failed: Band | None = Field(None, description="Null where few patients failed, or few did not.")
    api_cost: float | None = None
    flags: tuple[str, ...] = ()
    reason: Literal["not run", "unfinished", "withheld", "training refused"] | None = None
    hue: int | None = Field(None, ge=0, description="Picks its colour, as in the site's other figures.")

    @property
    def name(self) -> str:
        """The side's name, without the fingerprint that is added where one site ran several configs of it."""
        return self.intelligence.removesuffix(fingerprint_suffix(self.fingerprint))

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.value is not None:
            if self.ci_low is None or self.ci_high is None or self.skill is None:
                raise ValueError("a value needs its interval and its skill. Publish the results again.")
            if not self.ci_low <= self.value <= self.ci_high:
                raise ValueError(f"{self.value} is outside its interval {self.ci_low} to {self.ci_high}.")
        return self


class PublishedSummary(Contract):
    """The mean skill over the targets that were scored."""

    intelligence: str
    arm: Name | None = None
    arm_variant: Name | None = None
    targets_scored: int
    targets: int
    skill: float
    ci_low: float
    ci_high: float
    api_cost: float | None = None


class EncoderEffect(Contract):
    """An arm with encoders, minus the same agent without them, on the same patients."""

    intelligence: str
    arm: Name
    task: TaskId | None = Field(description="Null over all targets.")
    target: Name | None
    metric: Name
    difference: float
    ci_low: float
    ci_high: float
    verdict: str
    p_value: float | None = Field(
        None, description="In a bundle, 0.001 stands for any less. Null before 0.4."
    )
    p_adjusted: float | None = Field(None, description="Corrected for the number of targets.")
    partial: bool = Field(False, description="Of a pilot, and so never in a bundle.")


class Withheld(Contract):
    what: str
    why: str


class PublishedResults(Contract):
    """published.json"""

    kind: Literal["published-results"] = "published-results"
    release: str = __version__
    published_at: AwareDatetime
    task_set: str | None
    task_set_hash: str | None
    min_count: int = Field(ge=1, description="Smaller counts are withheld; others are in bands.")
    tasks: tuple[PublishedTask, ...] = Field(min_length=1)
    scores: tuple[PublishedScore, ...]
    summaries: tuple[PublishedSummary, ...] = ()
    effects: tuple[EncoderEffect, ...] = ()
    findings: tuple[str, ...] = Field((), description="The sentences that open the page.")
    withheld: tuple[Withheld, ...] = ()

    def flags_of(self, score: PublishedScore) -> tuple[str, ...]:
        """With the flag that a bundle cannot have if it was made before builds were checked for leaks."""
        is_unchecked = score.value is not None and is_before(self.release, "0.4")
        return (*score.flags, *LeakStanding().flags) if is_unchecked else score.flags

    @model_validator(mode="after")
    def _scores_have_tasks(self) -> Self:
        if strangers := {score.task for score in self.scores} - {task.task for task in self.tasks}:
            raise ValueError(f"{min(strangers)} has scores but is not in `tasks`. Publish the results again.")
        return self


FORMATS = (Format("published-results", PublishedResults),)
