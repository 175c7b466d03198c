"""Results that are only a bound, such as `<0.01`, and the values that they could stand for."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from medomni.core.contracts.event_table import BOUND
from medomni.core.timeline.predicates import Match
from medomni.core.timeline.series import Floats, Ints
from medomni.core.timeline.shard import Shard
from medomni.studio.build.plan import nodes as n

TEXT = "text_value"
DIGITS = r"\d+(?:\.\d+)?"  # A text that has these may be a result.
_FAR = 1000  # How many times its limit a bound can be off, short of overflowing a hook's arithmetic.


def read_by_value(quantity: object) -> list[Match]:
    """The events whose values, and not just whose presence, a quantity or a plan depends on."""
    matches = []
    for node in n.walk(quantity):
        if isinstance(node, n.Value):
            matches += [part for part in n.walk(node.predicate) if isinstance(part, Match)]
        elif isinstance(node, n.Hook):
            matches.append(node.match)
        elif isinstance(node, Match) and (node.low is not None or node.high is not None):
            matches.append(node)
    return [match for match in dict.fromkeys(matches) if match.codes or match.pattern]


def bounded(quantity: n.Quantity) -> n.Quantity:
    """The quantity, with a result such as `<0.01` read for what it says, and for no more."""
    return n.Bounded(quantity) if read_by_value(quantity) else quantity


def with_bounds(plan: n.CohortPlan) -> n.CohortPlan:
    """The plan with bounds read as such, and without the anchors of which they leave something open."""
    steps = [replace(step, condition=bounded(step.condition)) for step in plan.steps]
    for name, quantity in plan.outputs:
        steps += settled_by_bounds(name, quantity)
    return replace(plan, steps=tuple(steps), outputs=tuple((name, bounded(q)) for name, q in plan.outputs))


def settled_by_bounds(name: str, quantity: n.Quantity) -> list[n.Step]:
    """The step, if one is needed, that leaves out those whose answer a bound leaves open."""
    step = n.Step(f"no bound leaves {name} open", n.Not(n.LeftOpen(quantity)))
    return [step] if read_by_value(quantity) else []


def _thresholds(quantity: n.Quantity) -> Iterator[float]:
    for node in n.walk(quantity):
        if isinstance(node, n.Compare) and not isinstance(node.quantity, n.Count):
            yield node.threshold
        elif isinstance(node, n.Bins):
            yield from node.edges
        elif isinstance(node, n.Bands):
            yield from (edge for band in node.bands for _, edge in band.limits)
        elif isinstance(node, Match):
            yield from (edge for edge in (node.low, node.high) if edge is not None)


def _beside(values: Floats, towards: Floats | float) -> Floats:
    """The next value that an event can hold."""
    return np.nextafter(values.astype(np.float32), np.float32(towards)).astype(float)


@dataclass(frozen=True)
class Bounds:
    rows: Ints
    limits: Floats  # The nearest value that each allows.
    sides: Floats  # 1 for above the limit, and -1 for below it.

    @classmethod
    def find(cls, shard: Shard, matches: Iterable[Match]) -> "Bounds":
        rows = np.unique(np.concatenate([np.arange(0), *map(shard.rows_by_code, matches)]))
        texts = shard.column(TEXT).take(rows) if TEXT in shard.column_names else pa.nulls(len(rows))
        texts = texts.cast(pa.string())
        is_signed = pc.fill_null(pc.match_substring_regex(texts, "^[<>]"), False)
        found = [re.match(BOUND, text) for text in texts.filter(is_signed).to_pylist()]
        rows, signs = rows[np.asarray(is_signed)], np.array([m[1] if m else "" for m in found], str)
        with np.errstate(over="ignore"):
            limits = np.array([m[2] if m else "nan" for m in found], float).astype(np.float32).astype(float)
        sides = np.where(np.isin(signs, (">", ">=")), 1.0, -1.0)
        limits = np.where(np.isin(signs, ("<", ">")), _beside(limits, sides * np.inf), limits)
        is_bound = np.isfinite(limits)
        return cls(rows[is_bound], limits[is_bound], sides[is_bound])

    def readings(self, quantity: n.Quantity) -> Floats:
        """Rows of values for the bounds: their extremes, and what they allow around each threshold.

        A result below a positive limit is not taken to be negative.
        """
        stops_at_zero = (self.sides < 0) & (self.limits > 0)
        far = self.limits + self.sides * _FAR * np.maximum(1, np.abs(self.limits))
        far = np.where(stops_at_zero, self.limits / _FAR, far)
        low = np.where(self.sides > 0, self.limits, np.where(stops_at_zero, 0, -np.inf))
        high = np.where(self.sides > 0, np.inf, self.limits)
        edges = np.array(list(_thresholds(quantity)), float)
        around = np.concatenate([_beside(edges, -np.inf), edges, _beside(edges, np.inf)])
        extremes = [np.minimum(self.limits, far), np.maximum(self.limits, far)]
        return np.unique([*extremes, *(np.clip(value, low, high) for value in around)], axis=0)

    def shards(self, shard: Shard, rows: Ints, quantity: n.Quantity) -> Iterator[Shard]:
        """For each reading, those sorted `rows` of the shard, which must hold the bounds."""
        columns = {name: shard.column(name).take(rows) for name in shard.column_names}
        for reading in self.readings(quantity):
            values = shard.values[rows]
            values[np.searchsorted(rows, self.rows)] = reading
            yield Shard(pa.table(columns | {"numeric_value": pa.array(values, from_pandas=True)}))
