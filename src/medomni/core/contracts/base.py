"""What all contracts share: they are frozen, and refuse fields that they do not know."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, ClassVar, Literal, NoReturn, Self, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)
from pydantic_core import PydanticCustomError

from medomni.core.contracts.releases import Upgrade
from medomni.core.durations import microseconds
from medomni.core.errors import did_you_mean

T = TypeVar("T")

# Names become folder names, so they can hold no separator and cannot start with a dot.
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]*$"
Name = Annotated[str, Field(pattern=NAME_PATTERN, max_length=120)]
OneOrMore = Annotated[
    tuple[T, ...], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value,))
]


def _is_duration(text: str) -> str:
    if microseconds(text) < 0:
        raise ValueError("this cannot be negative.")
    return text


Duration = Annotated[str, AfterValidator(_is_duration), Field(description="Such as 90min, 24h or 7d.")]


class _FrozenDict(dict[Any, Any]):
    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("A contract cannot be changed after it is read.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return _FrozenDict, (dict(self),)


@functools.cache
def _keywords(model: type[BaseModel]) -> dict[str, dict[str, str]]:
    """For each field that is one of some fixed words, those words by their lower case."""
    found = {}
    for name, field in model.model_fields.items():
        kinds = get_args(field.annotation) if NoneType in get_args(field.annotation) else [field.annotation]
        if words := [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]:
            found[field.alias or name] = {word.lower(): word for word in words if isinstance(word, str)}
    return found


@functools.cache
def _field_names(model: type[BaseModel]) -> frozenset[str]:
    return frozenset(model.model_fields)


class Contract(BaseModel):
    # Validators are built on first use, so that a command pays only for the contracts it reads.
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        validate_by_name=True,
        serialize_by_alias=True,
        allow_inf_nan=False,
        protected_namespaces=(),
    )
    # What brings an older file's fields up to each minor release that changed this contract.
    upgrades: ClassVar[Mapping[str, Upgrade]] = {}

    @model_validator(mode="before")
    @classmethod
    def _suggest_near_field(cls, data: Any) -> Any:
        strangers = data.keys() - _field_names(cls) if isinstance(data, dict) else None
        if strangers and cls.model_config["extra"] == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in sorted(strangers.difference(known), key=str):
                hint = did_you_mean(str(key), known) or f" The fields here are: {', '.join(known)}."
                raise PydanticCustomError(
                    "unknown_field", "unknown field.{hint}", {"field": key, "hint": hint}
                )
        return data

    @model_validator(mode="before")
    @classmethod
    def _take_keywords_in_any_case(cls, data: Any) -> Any:
        for name, words in _keywords(cls).items() if isinstance(data, dict) else ():
            if isinstance(given := data.get(name), str) and words.get(given.lower(), given) != given:
                data = data | {name: words[given.lower()]}
        return data

    @model_validator(mode="after")
    def _freeze(self) -> Self:
        fields = vars(self)
        for name, value in fields.items():
            if type(value) is dict:
                fields[name] = _FrozenDict(value)
        return self


def canonical(contract: Contract, without: Any = None) -> dict[str, Any]:
    """What a hash takes of a contract. Defaults are left out, so that a new field changes no old hash."""
    return contract.model_dump(mode="json", exclude_defaults=True, exclude=without)


@dataclass(frozen=True)
class Format:
    """A contract as `medomni contracts check` knows it."""

    name: str
    model: Any  # A Contract class, or a union of them.
    files: tuple[str, ...] = ()  # Glob patterns, relative to a content folder.
    check: Callable[[Path], object] | None = None  # Replaces the plain read, for rules that span files.
