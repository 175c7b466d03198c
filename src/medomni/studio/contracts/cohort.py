"""The cohort file: who is eligible for a task, and who of them is scored."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from medomni.core.contracts.base import Contract, Format, Name, OneOrMore
from medomni.core.contracts.built_task import TaskVersion
from medomni.core.contracts.reading import read_yaml
from medomni.studio.contracts.recipe import Anchor, Guard, Inputs, Requirement, TestPatients

DUMMY_SUFFIX = "-dummy"  # <cohort>-dummy is that cohort on generated data.


class AcesSource(Contract):
    """Files beside the template, whose task gives the anchors and the label `aces`."""

    task: Name
    predicates: Name | None = None


class SourcePopulation(Contract):
    fraction: float = Field(1, gt=0, le=1)
    salt: str = "medomni-v0.3"


class Select(Contract):
    n: int = Field(ge=2)
    by: Name | None = Field(None, description="The target to balance on; by default the first.")
    balance: bool = True
    also_by: Requirement | None = Field(None, description="True for half of each class, so it tells nothing.")
    seed: int = 7
    one_per_person: bool = True


class Cohort(Contract):
    version: TaskVersion
    source: SourcePopulation = Field(default_factory=SourcePopulation)
    anchor: Anchor | None = None
    aces: AcesSource | None = None
    require: tuple[Requirement, ...] = ()
    converts: OneOrMore[Name] = Field((), description="Families that must each give a usable file by T.")
    select: Select
    input: Inputs | None = Field(None, description="Narrows the template's.")
    guard: Guard = Field(default_factory=Guard, description="Beside the template's and the labels'.")
    ladder: dict[Name, Inputs] = Field(default_factory=dict, description="What each rung adds to the last.")

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.anchor is None) == (self.aces is None):
            raise ValueError("give `anchor` or `aces`, and not both.")
        return self


def _check_cohort_file(path: Path) -> object:
    return read_yaml(path, TestPatients if path.name.endswith(".tests.yaml") else Cohort)


FORMATS = (Format("cohort", Cohort, ("datasets/*/tasks/*/cohorts/*.yaml",), _check_cohort_file),)
