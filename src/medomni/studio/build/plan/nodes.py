"""The cohort plan: an immutable tree of moments and quantities, each with one value for every anchor.

A moment can be missing, and a quantity undefined. Truth is a quantity too: 1, 0 or undefined.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

from medomni.core.timeline.node import Node
from medomni.core.timeline.predicates import Match, Predicate

if TYPE_CHECKING:  # A plan is compiled without NumPy and Arrow.
    from medomni.core.timeline.series import Summary
    from medomni.core.timeline.shard import Clock


class Trigger(Node):
    """The time of the event that made the anchor."""


class Shift(Node):
    origin: "Moment"
    microseconds: int


class Seek(Node):
    """The time of the next or previous matching event; missing if there is none."""

    origin: "Moment | None"  # None starts from the record's edge.
    predicate: Predicate
    forward: bool
    inclusive: bool
    clock: "Clock" = "time"
    same_visit: bool = False


Moment = Trigger | Shift | Seek


class Window(Node):
    start: Moment | None = None  # None is unbounded.
    end: Moment | None = None
    start_inclusive: bool = True
    end_inclusive: bool = True
    clock: "Clock" = "time"
    same_visit: bool = False  # Only events of the trigger's visit.


class Constant(Node):
    value: float


class Count(Node):
    """Undefined where a bound of the window is missing."""

    predicate: Predicate
    window: Window


class Value(Node):
    """Undefined where the window holds no value."""

    predicate: Predicate
    window: Window
    summary: "Summary"


class Difference(Node):
    left: "Quantity"
    right: "Quantity"


class Compare(Node):
    """In float32, as values are stored, so that a stored 1.3 equals 1.3."""

    quantity: "Quantity"
    operator: Literal["<", "<=", "==", "!=", ">=", ">"]
    threshold: float


class Bins(Node):
    """How many of the rising edges the quantity has reached."""

    quantity: "Quantity"
    edges: tuple[float, ...]


class All(Node):
    parts: tuple["Quantity", ...]


class Some(Node):
    parts: tuple["Quantity", ...]


class Not(Node):
    part: "Quantity"


class Defined(Node):
    part: "Quantity"


class Occurs(Node):
    moment: Moment
    by: Moment | None = None  # If given, it must also be there, and no earlier.


class Cases(Node):
    """The value of the first case that is true. An undefined test before it makes the whole undefined."""

    cases: tuple[tuple["Quantity", "Quantity"], ...]
    otherwise: "Quantity"


class Sampled(Node):
    """True for a fixed share of subjects, chosen by hash."""

    salt: str
    fraction: float


class Event(NamedTuple):
    """What a hook sees of one row. `time` is on the clock of the hook's window, and None if static."""

    time: datetime | None
    code: str
    value: float | None


class Hook(Node):
    """A dataset's own function of the matching static facts and window events, and of the moment `at`."""

    function: Callable[[Sequence[Event], datetime], float | None]
    match: Match
    window: Window
    at: Moment


Quantity = (
    Constant
    | Count
    | Value
    | Difference
    | Compare
    | Bins
    | All
    | Some
    | Not
    | Defined
    | Occurs
    | Cases
    | Sampled
    | Hook
)


class Step(Node):
    """Keeps the anchors for which the condition is true."""

    name: str
    condition: Quantity


class CohortPlan(Node):
    trigger_name: str
    trigger: Predicate
    prediction_time: Moment
    steps: tuple[Step, ...] = ()
    outputs: tuple[tuple[str, Quantity], ...] = ()
    pick: Literal["first", "last", "all"] = "all"  # Of each subject's triggers, before any step.


def walk(node: object) -> Iterator[object]:
    """Every node and predicate in a plan, a part of one, or a tuple of them. A shared one comes once."""
    pending, seen = [node], set()
    while pending:
        node = pending.pop()
        if isinstance(node, tuple):
            pending += reversed(node)
        elif isinstance(node, Node) and id(node) not in seen:
            seen.add(id(node))
            yield node
            pending += reversed(vars(node).values())
