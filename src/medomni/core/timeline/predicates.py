"""Which events a question is about."""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Match:
    """Rows whose code is listed or fits the pattern, and which pass every other test given."""

    codes: tuple[str, ...] = ()
    pattern: str | None = None  # A regular expression, found anywhere in the code.
    low: float | None = None  # Bounds compare in float32, as values are stored. A null value fails them.
    high: float | None = None
    low_inclusive: bool = False
    high_inclusive: bool = False
    columns: tuple[tuple[str, str], ...] = ()  # Other columns, each with the value it must equal.
    nan_is_highest: bool = (
        False  # ACES ranks a stored NaN above every number. Otherwise it fails both bounds.
    )


@dataclass(frozen=True)
class AllOf:
    """One event at each timestamp where every part has one."""

    parts: tuple["Predicate", ...]


@dataclass(frozen=True)
class AnyOf:
    """One event at each timestamp where some part has one."""

    parts: tuple["Predicate", ...]


@dataclass(frozen=True)
class AnyEvent:
    """One event at each distinct timestamp."""


@dataclass(frozen=True)
class RecordEdge:
    """One event at a subject's first timestamp, or last."""

    last: bool


Predicate = Match | AllOf | AnyOf | AnyEvent | RecordEdge


def leaves(predicate: Predicate) -> Iterator[Match | AnyEvent | RecordEdge]:
    if isinstance(predicate, AllOf | AnyOf):
        for part in predicate.parts:
            yield from leaves(part)
    else:
        yield predicate
