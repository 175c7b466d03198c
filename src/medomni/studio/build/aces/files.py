"""ACES task files, and the predicates files that fit them to a dataset."""

import re
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from medomni.core.contracts.base import Contract

Word = Annotated[str, Field(pattern=r"^\w+$")]
Code = Annotated[str, Field(min_length=1)]


def _number(value: Any) -> Any:
    if "nan" in str(value).lower():
        raise ValueError("a bound must be a number, or null for none.")
    return re.sub(r"(?i)\.inf$", "inf", value) if isinstance(value, str) else value  # YAML's infinity


Bound = Annotated[float, Field(allow_inf_nan=True), BeforeValidator(_number)]


class Counts(NamedTuple):
    least: int | None
    most: int | None


def _counts(value: Any) -> Counts:
    parts = value.strip("() ").split(",") if isinstance(value, str) else value
    texts = [str(part).strip() for part in parts] if isinstance(parts, list | tuple) else []
    if len(texts) != 2 or not all(re.fullmatch(r"[0-9]{0,12}|None|null", text) for text in texts):
        raise ValueError("write the counts as (min, max), such as (1, None) or (None, 0).")
    counts = Counts(*(int(text) if text.isdigit() else None for text in texts))
    if counts == (None, None):
        raise ValueError("both counts are open, which tests nothing; give one, or remove the line.")
    if counts.most is not None and (counts.least or 0) > counts.most:
        raise ValueError("the least count is above the most; swap them.")
    return counts


class CodeChoice(Contract):
    regex: Code | None = None
    any: Annotated[tuple[Code, ...], Field(min_length=1)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _one_code(cls, data: Any) -> Any:
        if data is None:
            raise ValueError(
                "give a code, also beside value bounds: null matches nothing. The laboratory tasks of "
                "MEDS-DEV 0.0.14 have this fault; use MedOmni's, or those of a later checkout."
            )
        if isinstance(data, list):
            raise ValueError("write several codes as `{any: [codes]}`.")
        return {"any": [data]} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.regex is None) == (self.any is None):
            raise ValueError("give either `regex` or `any`.")
        return self


class PlainPredicate(Contract):
    """Any other key names a column, and the value that it must equal."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, str]

    code: CodeChoice
    value_min: Bound | None = None
    value_max: Bound | None = None
    value_min_inclusive: bool | None = None
    value_max_inclusive: bool | None = None
    static: bool = False
    other_cols: dict[str, str] = Field(default_factory=dict)


class DerivedPredicate(Contract):
    expr: str
    static: bool = False


class WindowSpec(Contract):
    start: str | None
    end: str | None
    start_inclusive: bool
    end_inclusive: bool
    has: dict[str, Annotated[Counts, BeforeValidator(_counts, json_schema_input_type=str)]] | None = None
    label: str | None = None
    index_timestamp: Literal["start", "end"] | None = None


class PredicatesFile(Contract):
    """A predicate is checked only when a task uses it."""

    description: Any = None
    metadata: Any = None
    predicates: dict[str, Any] | None = None
    patient_demographics: dict[str, Any] | None = None


class TaskFile(PredicatesFile):
    trigger: str
    windows: Annotated[dict[Word, WindowSpec], Field(max_length=60)] | None = None
