"""Clinical concepts, and how a dataset's codes and units map to them."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from medomni.core.contracts.base import Contract, Format, OneOrMore
from medomni.studio.contracts.recipe import CodePatterns, Words

CONCEPT_PREFIX = "CONCEPT//"
ANY_DATASET = "any"  # The `dataset` of a template that is written on concepts alone.


def _rises(limits: tuple[float, float]) -> tuple[float, float]:
    if limits[0] > limits[1]:
        raise ValueError("give the lower limit first.")
    return limits


ConceptName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$", max_length=60)]
Limits = Annotated[tuple[float, float], AfterValidator(_rises)]
Spellings = Annotated[
    dict[str, OneOrMore[str]], Field(default_factory=dict, description="Other ways to write each unit.")
]


class Conversion(Contract):
    times: float = Field(1, gt=0)
    plus: float = Field(0, description="Added after the multiplication.")


class Concept(Contract):
    """A measure, if it has a possible range; else an event with no value."""

    description: str
    loinc: str | None = Field(None, pattern=r"^\d{1,6}-\d$")
    rxnorm: int | None = None
    unit: str | None = None
    possible: Limits | None = Field(None, description="A value outside it gives no event.")
    reference: Limits | None = Field(None, description="Of healthy adults. Agents are told it.")
    median: Limits | None = Field(None, description="Where a hospital's median lies, if its unit is right.")
    units: dict[str, float | Conversion] = Field(
        default_factory=dict, description="What a value in each other unit is multiplied by."
    )
    monitored: bool = Field(
        False, description="It is read so often that an impossible value leaves no patient in doubt."
    )
    names: OneOrMore[Annotated[str, Field(pattern=r"^\w")]] = Field((), description="What datasets call it.")

    @property
    def conversions(self) -> dict[str, Conversion]:
        others = {u: c if isinstance(c, Conversion) else Conversion(times=c) for u, c in self.units.items()}
        return {self.unit: Conversion(), **others} if self.unit else {}

    @model_validator(mode="after")
    def _is_a_measure_or_an_event(self) -> Self:
        if self.possible is None and (self.unit or self.reference or self.median):
            raise ValueError("a concept with values needs their `possible` range.")
        if self.units and not (self.unit and self.conversions):
            raise ValueError("`units` are converted to the concept's own. Give its `unit`.")
        return self


class Vocabulary(Contract):
    """concepts/vocabulary.yaml"""

    spellings: Spellings
    concepts: dict[ConceptName, Concept] = Field(default_factory=dict)


class Companion(Contract):
    """Another event of the same moment that says what kind an event is, as of which blood a gas."""

    codes: CodePatterns = Field(min_length=1)
    text: CodePatterns = Field(min_length=1)


class ConceptSource(Contract):
    """Events of a dataset that give a concept. Of a concept's sources, an event takes the first that fits."""

    codes: CodePatterns = Field(min_length=1)
    by_name: bool = Field(False, description="Only codes that mention one of the concept's `names`.")
    not_mentions: Words = Field((), description="Leave out codes that mention one of these.")
    text: CodePatterns = Field((), description="Only events with such a text.")
    not_text: CodePatterns = ()
    beside: Companion | None = Field(None, description="Only events with this, and known no sooner.")
    above: float | None = Field(None, description="Only events whose own value is above this.")
    at_most: float | None = None
    unit: str | None = Field(None, description="The unit that the values are in, whatever the events say.")
    times: float | None = Field(None, description="Converts by hand, whatever unit the events have.")
    plus: float | None = None
    value: float | Literal["age"] | None = Field(
        None, description="Stands for the events' own: a number, or the age at each event, from the birth."
    )

    @model_validator(mode="before")
    @classmethod
    def _take_a_bare_code(cls, data: object) -> object:
        return {"codes": data} if isinstance(data, str) else data

    @property
    def is_by_hand(self) -> bool:
        return self.times is not None or self.plus is not None

    @model_validator(mode="after")
    def _has_one_value(self) -> Self:
        if (self.unit is not None) + self.is_by_hand + (self.value is not None) > 1:
            raise ValueError("give only one of `unit`, `value`, and `times` with `plus`.")
        if self.times == 0:
            raise ValueError("`times` cannot be 0. For a constant, give `value`.")
        return self


class ConceptMapping(Contract):
    """A dataset's concepts.yaml."""

    concepts: dict[ConceptName, OneOrMore[ConceptSource]] = Field(
        default_factory=dict, description="An empty list says that the dataset does not record the concept."
    )
    related: dict[ConceptName, CodePatterns] = Field(
        default_factory=dict, description="Codes that give no event, but that a guard on the concept hides."
    )
    spellings: Spellings
    expect: OneOrMore[ConceptName] = Field(
        (), description="Concepts whose many unusable values are normal here, and stop no build."
    )


FORMATS = (
    Format("concept-vocabulary", Vocabulary, ("concepts/vocabulary.yaml",)),
    Format("concept-mapping", ConceptMapping, ("datasets/*/concepts.yaml",)),
)
