"""The cohort plan: an immutable tree of moments and quantities, each with one value for every anchor.

A moment can be missing, and a quantity undefined. Truth is a quantity too: 1, 0 or undefined.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, is_dataclass, replace
from datetime import datetime
from typing import Literal, NamedTuple, TypeVar, cast

from medomni.core.timeline.predicates import Match, Predicate
from medomni.core.timeline.series import Summary
from medomni.core.timeline.shard import Clock

Part = TypeVar("Part")
Operator = Literal["<", "<=", "==", "!=", ">=", ">"]


@dataclass(frozen=True)
class Trigger:
    """The time of the event that made the anchor."""


@dataclass(frozen=True)
class Now:
    """The time of one anchor of a repeated trigger; or, within a trial, the time that is being tried."""


@dataclass(frozen=True)
class Horizon:
    """Within a trial, its `horizon`."""


@dataclass(frozen=True)
class Shift:
    origin: "Moment"
    microseconds: int


@dataclass(frozen=True)
class Seek:
    """The time of the next or previous matching event; missing if there is none."""

    origin: "Moment | None"  # None starts from the record's edge.
    predicate: Predicate
    forward: bool
    inclusive: bool
    clock: Clock = "time"
    same_visit: bool = False


@dataclass(frozen=True)
class Closing:
    """What `found` gives, unless that event ends a later stay than the anchor's; then it is missing.

    It does if an `opener` lies between them, and their visits differ; or, lacking visits, if `is_paired`.
    """

    found: Seek
    opener: Predicate
    is_paired: bool  # Each opener is known to have at most one such event of its own.


@dataclass(frozen=True)
class Handover:
    """The trigger's time; or just after it if an earlier stay is still open, and so may end at that time."""

    opener: Predicate
    closer: Predicate


@dataclass(frozen=True)
class DayEdge:
    """The first or last microsecond of the day that a moment stands for; itself if it has a time of day."""

    origin: "Moment"
    last: bool


@dataclass(frozen=True)
class Clip:
    """The earlier of two moments, or the later. A missing limit limits nothing."""

    origin: "Moment | None"  # None is unbounded.
    limit: "Moment"
    earlier: bool


@dataclass(frozen=True)
class Reached:
    """The moment, if it is no later than `by`; else missing."""

    origin: "Moment"
    by: "Moment"


@dataclass(frozen=True)
class Onset:
    """The first time at which a trial is true; missing if it never is."""

    trial: "CompiledTrial"


Moment = Trigger | Now | Horizon | Shift | Seek | Closing | Handover | DayEdge | Clip | Reached | Onset


@dataclass(frozen=True)
class Window:
    start: Moment | None = None  # None is unbounded.
    end: Moment | None = None
    start_inclusive: bool = True
    end_inclusive: bool = True
    clock: Clock = "time"
    same_visit: bool = False  # Only events of the trigger's visit.


@dataclass(frozen=True)
class CompiledTrial:
    """A quantity, worked out at many times in a window. Within it, `Now` is each of them in turn."""

    part: "Quantity"
    at: Predicate | int  # The times of such events; or every so many microseconds from the trigger.
    window: Window
    horizon: Moment | None = None  # For a part that looks ahead, and must not see past this.


@dataclass(frozen=True)
class Constant:
    value: float


@dataclass(frozen=True)
class Count:
    """How many events the window holds. Undefined where a bound of the window is missing."""

    predicate: Predicate
    window: Window


@dataclass(frozen=True)
class Value:
    """A summary of the events' values. Undefined where the window holds no value."""

    predicate: Predicate
    window: Window
    summary: Summary
    known_by: Moment | None = None  # Events that became known later are passed over, whatever the clock.


@dataclass(frozen=True)
class Across:
    """A summary of a trial's values. Undefined where it has none."""

    trial: CompiledTrial
    summary: Summary


@dataclass(frozen=True)
class Elapsed:
    """The time between two moments. Undefined where either moment is missing."""

    start: Moment
    end: Moment
    unit: int  # Microseconds.


@dataclass(frozen=True)
class Rate:
    """A total for each hour that its entries cover. Each covers the time since the entry before it.

    Where there is none before it from `since` on, it covers an hour.
    """

    total: Value
    since: Moment | None
    least: int = 0  # Undefined unless the entries cover this many microseconds,
    under: int | None = None  # and fewer than this.


@dataclass(frozen=True)
class Combined:
    """Several parts as one number. A sum or product needs every part. The others pass over undefined ones."""

    parts: tuple["Quantity", ...]
    how: Literal["sum", "product", "max", "min", "first"]


@dataclass(frozen=True)
class Logistic:
    log_odds: "Quantity"


@dataclass(frozen=True)
class Difference:
    left: "Quantity"
    right: "Quantity"


@dataclass(frozen=True)
class Change:
    """A later value less its baseline; or, if `relative`, divided by it, which needs a baseline above 0.

    Both are taken as the decimals that they were written as, so that from 1.0 to 1.3 is 0.3. Nor does a
    change of unit keep from 64 to 96 being 1.5.
    """

    later: "Quantity"
    baseline: "Quantity"
    relative: bool


@dataclass(frozen=True)
class BaselinePart:
    """The part, marked as one that a label means to read from before T."""

    part: "Quantity"


@dataclass(frozen=True)
class Bounded:
    """The part, with results such as `<0.01` read as bounds. Undefined where they leave it open."""

    part: "Quantity"


@dataclass(frozen=True)
class LeftOpen:
    """Whether the part depends on what value such a bound stands for."""

    part: "Quantity"


@dataclass(frozen=True)
class Compare:
    """A quantity against a threshold, in float32, as values are stored, so that a stored 1.3 equals 1.3."""

    quantity: "Quantity"
    operator: Operator
    threshold: float


@dataclass(frozen=True)
class Bins:
    """How many of the rising edges the quantity has reached."""

    quantity: "Quantity"
    edges: tuple[float, ...]


@dataclass(frozen=True)
class CompiledBand:
    limits: tuple[tuple[Operator, float], ...]
    then: float


@dataclass(frozen=True)
class Bands:
    """The `then` of the first band whose limits the quantity meets, compared as `Compare` does."""

    quantity: "Quantity"
    bands: tuple[CompiledBand, ...]
    otherwise: float


@dataclass(frozen=True)
class All:
    parts: tuple["Quantity", ...]


@dataclass(frozen=True)
class Some:
    parts: tuple["Quantity", ...]


@dataclass(frozen=True)
class Not:
    part: "Quantity"


@dataclass(frozen=True)
class Defined:
    part: "Quantity"


@dataclass(frozen=True)
class Occurs:
    """Whether a moment is there."""

    moment: Moment
    by: Moment | None = None  # If given, it must also be there, and no earlier.


@dataclass(frozen=True)
class Cases:
    """The value of the first case that is true. An undefined test before it makes the whole undefined."""

    cases: tuple[tuple["Quantity", "Quantity"], ...]
    otherwise: "Quantity"


@dataclass(frozen=True)
class Sampled:
    """True for a fixed share of subjects, chosen by hash."""

    salt: str
    fraction: float


class Event(NamedTuple):
    """What a hook sees of one row. `time` is on the clock of the hook's window, and None if static."""

    time: datetime | None
    code: str
    value: float | None


HookFunction = Callable[[Sequence[Event], datetime], float | None]


@dataclass(frozen=True)
class Hook:
    """A dataset's own function of the matching static facts and window events, and of the moment `at`."""

    function: HookFunction
    match: Match
    window: Window
    at: Moment


Quantity = (
    Constant
    | Count
    | Value
    | Across
    | Elapsed
    | Rate
    | Combined
    | Logistic
    | Difference
    | Change
    | BaselinePart
    | Bounded
    | LeftOpen
    | Compare
    | Bins
    | Bands
    | All
    | Some
    | Not
    | Defined
    | Occurs
    | Cases
    | Sampled
    | Hook
)


@dataclass(frozen=True)
class Step:
    """Keeps the anchors for which the condition is true."""

    name: str
    condition: Quantity


@dataclass(frozen=True)
class Repeat:
    """Makes many anchors of a trigger, from `first` to `last` microseconds after it. `Now` is their time."""

    first: int
    every: int
    last: int
    ends: tuple[Moment, ...] = ()  # There is no anchor at or after any of these. A missing one ends nothing.


@dataclass(frozen=True)
class CohortPlan:
    trigger_name: str
    trigger: Predicate
    prediction_time: Moment
    steps: tuple[Step, ...] = ()
    outputs: tuple[tuple[str, Quantity], ...] = ()
    pick: Literal["first", "last", "all"] = "all"  # Of each subject's triggers, before any step.
    repeat: Repeat | None = None


def walk(node: object) -> Iterator[object]:
    """Every node and predicate in a plan, a part of one, or a tuple of them. A shared one comes once."""
    pending, seen = [node], set()
    while pending:
        node = pending.pop()
        if isinstance(node, tuple):
            pending += reversed(node)
        elif is_dataclass(node) and id(node) not in seen:
            seen.add(id(node))
            yield node
            pending += reversed(vars(node).values())


def rewritten(node: Part, change: Callable[[object], object]) -> Part:
    """A copy of a part of a plan. `change` gives a node's replacement, or None to look inside the node."""
    if (changed := change(node)) is not None:
        return cast(Part, changed)
    if isinstance(node, tuple):
        return cast(Part, tuple(rewritten(part, change) for part in node))
    if is_dataclass(node) and not isinstance(node, type):
        return replace(node, **{name: rewritten(part, change) for name, part in vars(node).items()})
    return node
