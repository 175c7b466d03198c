"""Tells from a code's values that they are in another unit than they were read in, and in which."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from medomni.core.loading.doubts import FEW_ROWS, MOST_IN_DOUBT
from medomni.studio.build.concepts.mapping import ConceptMap
from medomni.studio.contracts.concepts import Concept

FEWEST_VALUES = 10
_FAR = 3  # Where the vocabulary gives no median, one that is this many times another dataset's is suspect.
_CODE = ("concept", "source", "raw_code", "raw_unit")
_GROUP, _ROWS = (*_CODE, "cause"), pl.col("rows")


@dataclass(frozen=True)
class Expectation:
    """Where the median of a concept should lie."""

    concept: Concept
    elsewhere: float | None = None  # Its median in another dataset.

    @property
    def is_informed(self) -> bool:
        return bool(self.concept.median) or (self.elsewhere or 0) > 0

    @property
    def limits(self) -> tuple[float, float]:
        near = (self.elsewhere / _FAR, self.elsewhere * _FAR) if self.elsewhere and self.is_informed else None
        return self.concept.median or near or self.concept.possible or (-math.inf, math.inf)

    def holds(self, median: float) -> bool:
        return self.limits[0] <= median <= self.limits[1]

    def likely_unit(self, raw_median: float) -> str | None:
        """Of the concept's units, the one that brings these values nearest to where they should lie."""
        converted = {u: raw_median * c.times + c.plus for u, c in self.concept.conversions.items()}
        fitting = [unit for unit, median in converted.items() if self.is_informed and self.holds(median)]
        middle = self.elsewhere or sum(self.limits) / 2
        return min(fitting, key=lambda unit: abs(converted[unit] - middle), default=None)


@dataclass(frozen=True)
class UnitFault:
    concept: str
    code: str
    says: str
    likely_unit: str | None
    stops_a_build: bool

    def __str__(self) -> str:
        unit = self.likely_unit
        advice = f"They look like {unit}: if so, give it `unit: {unit}`." if unit else "Check its values."
        return f"{self.concept}: {self.code} {self.says}. {advice}"


def count(readings: pl.DataFrame) -> pl.DataFrame:
    """Rows and medians, for each code and each cause for which its rows gave no event."""
    medians = {"raw_median": pl.col("raw_value").median(), "median": pl.col("numeric_value").median()}
    return readings.group_by(_GROUP).agg(rows=pl.len(), **medians).sort(_GROUP)


def merged(counts: pl.DataFrame) -> pl.DataFrame:
    """Join the counts of several shards. A median of their medians is near enough to tell a unit."""
    return counts.group_by(_GROUP).agg(_ROWS.sum(), pl.col("raw_median", "median").median()).sort(_GROUP)


def unit_faults(
    concepts: ConceptMap, counts: pl.DataFrame, elsewhere: Mapping[str, float] | None = None
) -> Iterator[UnitFault]:
    """The codes whose values point to a wrong unit.

    Each code is judged alone, and its unusable values apart: a wrong unit can be in only some rows.
    """
    groups = (
        counts.filter(pl.col("cause").ne_missing("unreadable_value"))
        .with_columns(
            of_code=_ROWS.sum().over(_CODE),
            of_concept=_ROWS.sum().over("concept"),
            unusable=_ROWS.filter(pl.col("cause").is_not_null()).sum().over("concept"),
        )
        .sort("concept", "rows", descending=[False, True], maintain_order=True)
    )
    named = set()
    for group in groups.iter_rows(named=True):
        name, rows, unit, median = group["concept"], group["rows"], group["raw_unit"], group["median"]
        key, source = tuple(group[column] for column in _CODE), concepts.numbered[group["source"]][1]
        if key in named or name in concepts.expected:
            continue
        expected = Expectation(concepts.vocabulary[name], (elsewhere or {}).get(name))
        likely = None if group["raw_median"] is None else expected.likely_unit(group["raw_median"])
        if group["cause"]:
            stops = group["unusable"] > max(FEW_ROWS, MOST_IN_DOUBT * group["of_concept"])
            is_faulty = stops or rows > max(FEW_ROWS, MOST_IN_DOUBT * group["of_code"])
            why = f"in {unit}, which is no unit of it" if group["cause"] == "other_unit" else "that cannot be"
            says = f"has {rows:,} of {group['of_code']:,} values {why}"
        else:
            is_measured = rows >= FEWEST_VALUES and None not in (group["raw_median"], median)
            is_odd = is_measured and not expected.holds(median)
            # A minor code can be unusual for a good reason, unless another unit explains it.
            is_faulty = is_odd and (bool(likely) or 2 * rows > group["of_concept"])
            stops = is_odd and bool(likely) and not (unit or source.unit or source.is_by_hand)
            low, high = expected.limits
            says = f"gives a median of {median or 0:.3g}, where {low:.3g} to {high:.3g} is usual"
        if is_faulty:
            named.add(key)
            yield UnitFault(name, group["raw_code"], says, likely, stops)
