"""The cohort file: who is eligible for a task, and who of them is scored."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator, model_validator

from medomni.core.built import ANCHOR_COLUMNS
from medomni.core.contracts.base import Contract, Format, Name, OneOrMore
from medomni.core.contracts.built_task import TaskVersion
from medomni.core.contracts.leak_checks import Departure
from medomni.core.contracts.reading import read_yaml
from medomni.core.splits import Split
from medomni.studio.contracts.recipe import Anchor, Guard, Inputs, Requirement, SomeCodes, TestPatients

DUMMY_SUFFIX = "-dummy"  # <cohort>-dummy is that cohort on generated data.
_DEFAULT_SAMPLE, _DEFAULT_FOLDS, _DEFAULT_TRAINING_ANCHORS = 200, 5, 50_000
_RESERVED = {*ANCHOR_COLUMNS, "time", "rank", "split"}

_Size = Annotated[int, Field(ge=2)]


class AcesSource(Contract):
    """Files beside the template, whose task gives the anchors and the label `aces`."""

    task: Name
    predicates: Name | None = None


class SourcePopulation(Contract):
    fraction: float = Field(1, gt=0, le=1)
    salt: str = "medomni-v0.3"


class Select(Contract):
    n: _Size | Literal["all"] = Field(description="How many are scored.")
    sample: _Size | None = Field(
        None, description="At most this many of them are staged for agents. By default `n`, or 200 of `all`."
    )
    train_on: _Size | Literal["all"] | None = Field(
        None, description="At most this many anchors are learned from. By default 50,000, or all if `n` is."
    )
    by: Name | None = Field(None, description="The target to balance on; by default the first.")
    balance: bool = True
    also_by: Requirement | None = Field(None, description="True for half of each class, so it tells nothing.")
    seed: int = 7
    one_per_person: bool = Field(True, description="Only a person's first eligible anchor is scored.")

    @field_validator("n", "train_on", mode="wrap")
    @classmethod
    def _is_a_size(cls, value: object, read: ValidatorFunctionWrapHandler) -> object:
        try:
            return read(value.lower() if isinstance(value, str) else value)
        except ValidationError:
            raise ValueError("give a whole number of 2 or more, or `all`.") from None

    @property
    def atoms(self) -> int:
        """The most that are staged for agents."""
        return (self.sample or _DEFAULT_SAMPLE) if self.n == "all" else min(self.sample or self.n, self.n)

    @property
    def training_limit(self) -> int | None:
        limit = self.train_on or ("all" if self.n == "all" else _DEFAULT_TRAINING_ANCHORS)
        return None if limit == "all" else limit


class Attribute(SomeCodes):
    """A fact of the latest matching event that is known by T."""

    take: Literal["code", "value", "text", "description"] = Field(
        "code", description="Of a code, the parts that all the patterns begin with are left out."
    )


STANDARD = {
    "site": Attribute(if_present=("SITE//*",)),
    "sex": Attribute(if_present=("GENDER//*",)),
    "age": Attribute(if_present=("AGE",), take="value"),
}
# What stands in for a standard attribute in a task on concepts, if the dataset has other codes for it.
CONCEPTS_INSTEAD = {
    STANDARD["sex"]: Attribute(if_present=("CONCEPT//female", "CONCEPT//male")),
    STANDARD["age"]: Attribute(if_present=("CONCEPT//age",), take="value"),
}


class Cohort(Contract):
    version: TaskVersion
    source: SourcePopulation = Field(default_factory=SourcePopulation)
    anchor: Anchor | None = None
    aces: AcesSource | None = None
    require: tuple[Requirement, ...] = ()
    converts: OneOrMore[Name] = Field((), description="Families that must each give a usable file by T.")
    select: Select
    split: Split | None = Field(None, description="Of persons. A cohort of `all` has five folds by default.")
    attributes: dict[Name, Attribute] = Field(
        default_factory=dict,
        description="For `split.by` and subgroup scores, beside `site`, `sex` and `age`.",
    )
    scores: OneOrMore[Name] = Field(
        (), description="Each anchor gets their values, from what was known by T, as attributes."
    )
    input: Inputs | None = Field(None, description="Narrows the template's.")
    guard: Guard = Field(default_factory=Guard, description="Beside the template's and the labels'.")
    departures: tuple[Departure, ...] = Field((), description="Beside the template's.")
    ladder: dict[Name, Inputs] = Field(default_factory=dict, description="What each rung adds to the last.")

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.anchor is None) == (self.aces is None):
            raise ValueError("give `anchor` or `aces`, and not both.")
        if self.anchor and self.anchor.every and self.select.one_per_person:
            raise ValueError(
                "`every` repeats the prediction, but only each person's first would be scored. "
                "Set `select.one_per_person: false`, or leave out `every`."
            )
        return self

    @model_validator(mode="after")
    def _can_be_split(self) -> Self:
        for name in _RESERVED.intersection([*self.attributes, *self.scores]):
            raise ValueError(f"every anchor has a {name!r} of its own. Give that attribute another name.")
        for name in set(self.all_attributes).intersection(self.scores):
            raise ValueError(f"{name!r} is both a score and an attribute. Rename one.")
        if self.all_attributes["age"].take != "value":
            raise ValueError("the attribute `age` is a number of years. Give it `take: value`.")
        if self.split and self.split.by and self.split.by not in self.all_attributes:
            raise ValueError(f"the split is by {self.split.by!r}. Say what that is, under `attributes`.")
        if self.split and self.split.takes_turns and self.select.n != "all":
            raise ValueError("a split that scores each part in turn scores everyone. Set `select.n: all`.")
        return self

    @property
    def scores_subjects_again(self) -> bool:
        """Whether one subject can be scored at several anchors."""
        repeats = self.anchor is None or self.anchor.pick == "all" or self.anchor.every is not None
        return repeats and not self.select.one_per_person

    @property
    def split_in_force(self) -> Split | None:
        return self.split or (Split(folds=_DEFAULT_FOLDS) if self.select.n == "all" else None)

    @property
    def all_attributes(self) -> dict[str, Attribute]:
        return STANDARD | dict(sorted(self.attributes.items()))


def _check_cohort_file(path: Path) -> object:
    return read_yaml(path, TestPatients if path.name.endswith(".tests.yaml") else Cohort)


FORMATS = (
    Format(
        "cohort",
        Cohort,
        ("datasets/*/tasks/*/cohorts/*.yaml", "concepts/tasks/*/cohorts/*.yaml"),
        _check_cohort_file,
    ),
)
