"""The task proposal: what a clinician asked for, and how far its review has come."""

import datetime
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, StringConstraints, model_validator

from medomni import __version__
from medomni.core.contracts.base import Contract, Format, Name
from medomni.core.contracts.built_task import ConfigHash, TaskVersion

State = Literal["draft", "under-review", "signed-off", "frozen"]
STATES: tuple[State, ...] = get_args(State)
Person = Annotated[str, StringConstraints(strip_whitespace=True, min_length=2, max_length=200)]


class Draft(Contract):
    template_id: Name
    statement: str = ""
    targets: tuple[str, ...] = ()
    streams: tuple[str, ...] = ()
    prediction_time_note: str = ""
    fingerprint: str = Field(description="Of the intake row, so that the same row is never taken twice.")
    unresolved: tuple[str, ...] = Field((), description="Delete each line once it is settled.")


class SignOff(Contract):
    clinician: Person
    maintainer: Person
    date: datetime.date

    @model_validator(mode="after")
    def _takes_two(self) -> Self:
        if self.clinician.casefold().split() == self.maintainer.casefold().split():
            raise ValueError("the clinician and the maintainer must be two people.")
        return self


class TaskProposal(Contract):
    """proposals/<name>.yaml. It holds no patient data."""

    release: str = __version__
    title: str = Field(min_length=1)
    by: Person
    org: str = ""
    at: datetime.date | None = None
    mode: str = Field("", description="In the proposer's words, such as diagnosis or prognosis.")
    dataset: Name
    state: State = "draft"
    draft: Draft
    changes: dict[Name, TaskVersion] = Field(
        default_factory=dict, description="For a change to a template: each cohort's version before it."
    )
    reviewed: dict[Name, ConfigHash] = Field(
        default_factory=dict, description="Each cohort's config as it went to review."
    )
    sign_off: SignOff | None = None

    @model_validator(mode="after")
    def _state_is_earned(self) -> Self:
        reached = STATES.index(self.state)
        if bool(self.reviewed) != (reached >= 1) or bool(self.sign_off) != (reached >= 2):
            raise ValueError(
                f"the state {self.state} does not fit `reviewed` and `sign_off`. "
                "Put it back, and move it with `medomni studio proposal`."
            )
        return self


FORMATS = (Format("task-proposal", TaskProposal, ("proposals/*.yaml",)),)
