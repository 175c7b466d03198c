"""Recipes: the rules that pick anchors, evidence and labels, and the invented patients that test them."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from medomni.core.contracts.base import Contract, Duration, Format, Name, OneOrMore
from medomni.core.durations import microseconds
from medomni.studio.contracts.code_patterns import checked_cost, checked_pattern


def split_moment(text: str) -> tuple[str, int]:
    """`discharge + 30d` as its origin and microseconds. A bare length, such as `-24h`, counts from T."""
    origin = re.match(r"\s*([A-Za-z_]\w*)", text)
    offset = text[origin.end() if origin else 0 :].strip()
    if origin and offset and offset[0] not in "+-":
        raise ValueError(
            f"{text!r} is not a moment. Write T, anchor or a moment's name, then + or - a length."
        )
    if origin and offset and origin[1] in ("start", "end"):
        raise ValueError(f"the record's {origin[1]} takes no offset. Count from T, anchor or a named moment.")
    return origin[1] if origin else "T", microseconds(offset) if offset or not origin else 0


def _is_moment(text: str) -> str:
    split_moment(text)
    return text


MomentText = Annotated[
    str,
    AfterValidator(_is_moment),
    Field(description="T, anchor or a named moment, with an optional offset; or the record's start or end."),
]
CodePattern = Annotated[str, Field(min_length=1, max_length=500), AfterValidator(checked_pattern)]
CodePatterns = Annotated[OneOrMore[CodePattern], AfterValidator(checked_cost)]


class Codes(Contract):
    """In a code, `*` stands for any text, `?` for one character and `[5-9]` for one of a range."""

    codes: CodePatterns = Field((), description="Each must match a code of the dataset.")
    if_present: CodePatterns = Field((), description="Rare codes, which a small copy can lack.")

    @property
    def patterns(self) -> tuple[str, ...]:
        return self.codes + self.if_present


class SomeCodes(Codes):
    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if not self.patterns:
            raise ValueError("say which events, with `codes`.")
        return self


def _is_one_phrase(text: str) -> str:
    if not re.fullmatch(r"\s*\w[^,;*?]+\*?", text):
        raise ValueError(
            "give each word or phrase as an item of a list, with no wildcard inside it: [sepsis, septic]."
        )
    return text


Words = Annotated[
    OneOrMore[Annotated[str, Field(max_length=100), AfterValidator(_is_one_phrase)]], Field(max_length=200)
]


class Guard(Codes):
    """What evidence must not show."""

    mentions: Words = Field(
        (),
        description="Words that begin a word of a row's code, description or text, in any letter case. "
        "One of up to three characters, such as BUN, must be the whole word, unless `*` follows it.",
    )
    families: OneOrMore[Name] = ()


class Events(SomeCodes):
    """Events in a window. A label's is the whole record unless bounded; a requirement's ends at T."""

    start: MomentText | None = Field(None, alias="from")
    end: MomentText | None = Field(None, alias="to")
    include_from: bool = False
    include_to: bool = True
    same_visit: bool = False
    at_least: float | None = None
    at_most: float | None = None
    above: float | None = None
    below: float | None = None

    @model_validator(mode="after")
    def _has_one_bound_a_side(self) -> Self:
        if None not in (self.at_least, self.above) or None not in (self.at_most, self.below):
            raise ValueError("give one of `at_least` and `above`, and one of `at_most` and `below`.")
        return self


class CountedEvents(Events):
    other_visit: bool = Field(False, description="Leave out the events of the anchor's visit.")
    count: int = Field(1, ge=1, description="How many events it takes.")


Pick = Literal["first", "last", "min", "max", "sum", "mean"]


class ValueRule(Events):
    pick: Pick = "last"
    op: Literal["<", "<=", "==", "!=", ">=", ">"] | None = None
    x: float | None = None
    bins: tuple[float, ...] = Field((), description="Rising edges; a value at an edge is in the class above.")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (self.op is None) != (self.x is None) or (self.op and self.bins):
            raise ValueError("give `op` with `x`, or `bins`, or neither.")
        if list(self.bins) != sorted(set(self.bins)):
            raise ValueError("`bins` must rise.")
        return self


class Baseline(Contract):
    """A value of the same codes that was known by T."""

    start: MomentText | None = Field(None, alias="from")
    end: MomentText = Field("T", alias="to")
    pick: Pick = "last"


class ChangeRule(ValueRule):
    """How a value differs from its baseline. Its window starts where the baseline's ends, unless bounded."""

    baseline: Baseline = Field(default_factory=Baseline)
    measure: Literal["ratio", "difference"] = Field(description="The value over the baseline, or less it.")

    @property
    def later(self) -> Self:
        return self.model_copy(update={"start": self.start or self.baseline.end})

    @property
    def before(self) -> Self:
        """The baseline, as a rule for a value."""
        return self.model_copy(update={**dict(self.baseline), "include_from": False, "include_to": True})


class HookRule(Events):
    function: Name = Field(
        description="In the dataset's hooks.py: (events, prediction_time) -> number or None."
    )
    context: CodePatterns = Field((), description="Also given to it, but not guarded: age or sex.")
    classes: tuple[int, ...] | None = None


class Case(Contract):
    when: "Rule"
    then: int


class Rule(Contract):
    """Exactly one way to get a number, or true or false, for a patient."""

    exists: CountedEvents | None = None
    any: CountedEvents | None = Field(None, description="The same as `exists`.")
    none: CountedEvents | None = None
    value: ValueRule | None = None
    change: ChangeRule | None = None
    cases: tuple[Case, ...] | None = None
    hook: HookRule | None = None
    all_of: tuple["Rule", ...] | None = None
    one_of: tuple["Rule", ...] | None = None
    occurs: MomentText | None = None
    otherwise: int | None = Field(None, alias="else")
    default: float | None = Field(None, description="Stands in where the rule gives no value.")

    @property
    def counted(self) -> CountedEvents | None:
        return self.exists or self.any or self.none

    @property
    def kinds(self) -> list[str]:
        modifiers = {"otherwise", "default", "name", "question", "guard", "follow_up"}
        return [name for name, value in self if value is not None and name not in modifiers]

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if len(self.kinds) != 1:
            given = " and ".join(self.kinds) or "none"
            raise ValueError(f"give exactly one rule, such as `exists`, `none` or `value`; this has {given}.")
        if (self.cases is None) != (self.otherwise is None):
            raise ValueError("`cases` and `else` go together.")
        return self


class Requirement(Rule):
    name: str | None = Field(None, description="What the attrition table calls this step.")
    definition: Name | None = None
    has_label: Name | None = None
    files: OneOrMore[Name] | None = Field(None, description="Families that each have a file by T.")


class FollowUp(Contract):
    """A patient who is not observed this long has no label, and is excluded and counted."""

    until: MomentText
    observed_by: SomeCodes | None = Field(
        None,
        description="Such an event, at or after `until`, is the proof. Null: the data misses no outcome.",
    )
    same_visit: bool = Field(False, description="The proof must be of the anchor's visit.")
    death: Literal["positive", "negative", "exclude", "ignore"] = Field(
        description="What a death before `until` means; `ignore` if the outcome is recorded all the same."
    )
    death_on_the_day: Literal["before", "after"] = Field(
        "before",
        description="When a death came that has only a date, if a named `until` is on that day.",
    )


class Label(Rule):
    question: str
    follow_up: FollowUp | None = Field(None, description="Required if the rule can look past T.")
    guard: Guard = Field(default_factory=Guard)


class NamedMoment(SomeCodes):
    """When a matching event happened, counted from the anchor event."""

    pick: Literal["next", "previous", "last"] = "next"
    same_visit: bool = False


class LabelLibrary(Contract):
    """labels.yaml"""

    moments: dict[Name, NamedMoment] = Field(default_factory=dict)
    definitions: dict[Name, tuple[Requirement, ...]] = Field(default_factory=dict)
    labels: dict[Name, Label] = Field(default_factory=dict)


class Anchor(Contract):
    event: CodePatterns = Field(min_length=1)
    pick: Literal["first", "last", "all"] = "first"
    plus: Duration = Field("0", description="From the anchor event to the prediction time, T.")


class Inputs(Codes):
    families: OneOrMore[Name] = ()


def _is_length(text: str) -> str:
    microseconds(text)
    return text


_Offset = Annotated[str, AfterValidator(_is_length)]


class TestEvent(Contract):
    code: str
    at: _Offset | None = Field(None, description="When it became known, such as 24h; leave out if static.")
    occurred: _Offset | None = None
    description: str | None = None
    value: float | None = None
    text: str | None = None
    visit: int | None = 1


class TestPatient(Contract):
    """An invented record, and what the task must make of it."""

    name: str
    events: tuple[TestEvent, ...] = Field(min_length=1)
    labels: dict[Name, float] | None = None
    excluded_by: str | None = Field(None, description="Part of the name of the step that drops the patient.")
    shown: OneOrMore[str] = ()
    hidden: OneOrMore[str] = ()

    @model_validator(mode="after")
    def _expects_one_thing(self) -> Self:
        if (self.labels is None) == (self.excluded_by is None):
            raise ValueError("give `labels` or `excluded_by`, and not both.")
        for code in {*self.shown, *self.hidden} - {"AGE", *(event.code for event in self.events)}:
            raise ValueError(f"{code!r} is under `shown` or `hidden`, but is not one of the events.")
        return self


class TestPatients(Contract):
    patients: tuple[TestPatient, ...] = Field(min_length=1)


FORMATS = (
    Format(
        "label-library",
        LabelLibrary,
        ("datasets/*/labels.yaml", "datasets/*/tasks/*/labels.yaml", "concepts/**/labels.yaml"),
    ),
    Format("test-patients", TestPatients),
)
