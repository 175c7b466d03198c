"""Window features, as a sparse matrix with a row for each sample.

An entry is absent when its window holds nothing to summarise. A stored zero is a measured zero.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from medomni.bench.models.blocks import Block, Stretches
from medomni.bench.models.histories import names_in_use
from medomni.bench.models.samples import Samples
from medomni.bench.models.walking import Walker, over_shards
from medomni.core.age import age_in_years
from medomni.core.cluster import on_threads
from medomni.core.contracts.event_table import BIRTH
from medomni.core.contracts.saved_model import Feature, FeatureSummary
from medomni.core.timeline.arrays import to_arrow
from medomni.core.timeline.series import EARLIEST, HOUR, NO_TIME, Floats, Ints, ranges
from medomni.core.timeline.shard import Shard

Matrix: TypeAlias = sparse.csr_array
Result = TypeVar("Result")
Shape = tuple[FeatureSummary, int | None]  # A feature without its code.
Entries = tuple[Ints, Ints, Floats]  # Rows, columns and values. NaN is no entry.

LOOK_BACKS = (None, 6, 24, 7 * 24, 30 * 24, 365 * 24)
# Of features that turn out equal, the first is kept.
SHAPES: tuple[Shape, ...] = (
    ("last", None),
    *(("count", hours) for hours in LOOK_BACKS),
    ("hours_since", None),
    *((summary, hours) for hours in LOOK_BACKS for summary in ("mean", "min", "max")),
    ("first", None),
    ("change", None),
    *((summary, hours) for hours in (None, 24) for summary in ("spread", "trend", "sum")),
)
EMBEDDING_SHAPES = (("last", None), ("mean", None))  # Any other would repeat itself for each component.
AGE = Feature(code="AGE", summary="years")
AGE_SUMMARIES = ("years", "age")  # Models saved by release 0.3 learned from an age with a fraction.
MEASURED, EMBEDDING = "ENCODER", "embedding"  # Parts of the codes of what encoders measure.
HOURS_A_YEAR = 365.25 * 24
MIN_PERSONS = 5  # Also keeps one patient's text out of a saved model.
MAX_VOCABULARY_PERSONS = 50_000


def fit_vocabulary(walker: Walker, train: Samples, size: int, seed: int) -> list[str]:
    """The commonest codes, commonest first, by the persons who had them at their last prediction time."""

    def count(blocks: Iterator[Block]) -> Counter[str]:
        persons: Counter[str] = Counter()
        for block in blocks:
            counts = np.bincount(block.codes_known())
            codes = np.flatnonzero(counts)
            names = block.names.take(to_arrow(codes)).to_pylist()
            persons.update(dict(zip(names, counts[codes].tolist(), strict=True)))
        return persons

    persons: Counter[str] = Counter()
    latest = train.latest_of_each(train.persons).at_most(MAX_VOCABULARY_PERSONS, seed)
    for counted in walker.walk(latest, None, count):
        persons.update(counted)
    common = [code for code, n in persons.items() if n >= MIN_PERSONS and code not in (AGE.code, BIRTH)]
    return sorted(common, key=lambda code: (-persons[code], code))[:size]


class Columns:
    """Which summaries of which codes to compute, and the column that each goes to."""

    def __init__(
        self,
        codes: Sequence[str],
        places: dict[Shape, Ints],
        age: tuple[int, FeatureSummary] | None,
        width: int,
    ) -> None:
        self.codes = [*codes, AGE.code, BIRTH]
        self.look_backs: dict[int | None, dict[FeatureSummary, Ints]] = {}  # The longest first.
        for summary, hours in sorted(places, key=lambda shape: -(shape[1] or np.inf)):
            self.look_backs.setdefault(hours, {})[summary] = np.append(places[summary, hours], [-1, -1])
        # For each look-back, the codes that it or a shorter one is wanted of.
        own = [np.max(list(columns.values()), axis=0) >= 0 for columns in self.look_backs.values()]
        self._wanted = np.logical_or.accumulate(own[::-1])[::-1]
        self.age = age
        self.width = width

    @classmethod
    def of(cls, features: Sequence[Feature]) -> "Columns":
        windowed = [
            (column, feature)
            for column, feature in enumerate(features)
            if feature.summary not in AGE_SUMMARIES
        ]
        codes = {code: i for i, code in enumerate(dict.fromkeys(feature.code for _, feature in windowed))}
        shapes = dict.fromkeys((feature.summary, feature.hours) for _, feature in windowed)
        places = {shape: np.full(len(codes), -1) for shape in shapes}
        for column, feature in windowed:
            places[feature.summary, feature.hours][codes[feature.code]] = column
        ages = ((column, f.summary) for column, f in enumerate(features) if f.summary in AGE_SUMMARIES)
        return cls(list(codes), places, next(ages, None), len(features))

    @classmethod
    def every(cls, codes: Sequence[str]) -> "Columns":
        """Column `i * len(SHAPES) + j` is shape j of code i."""
        places = {shape: np.arange(len(codes)) * len(SHAPES) + j for j, shape in enumerate(SHAPES)}
        is_embedding = np.array([c.startswith(f"{MEASURED}//") and f"//{EMBEDDING}//" in c for c in codes])
        for shape in places.keys() - EMBEDDING_SHAPES:
            places[shape][is_embedding] = -1
        return cls(codes, places, None, len(codes) * len(SHAPES))

    def entries(self, block: Block) -> Iterator[Entries]:
        if self.age is not None:
            column, summary = self.age
            rows = np.arange(len(block.samples))
            yield rows, np.full_like(rows, column), self._ages(block, summary)
        spans = (hours and hours * HOUR for hours in self.look_backs)
        seen = block.stretches(list(zip(spans, self._wanted, strict=True))) if self.look_backs else ()
        for stretches, places in zip(seen, self.look_backs.values(), strict=True):
            valued = stretches.seeing(stretches.windows.valued)
            for summary, columns in places.items():
                own = (stretches if summary in ("count", "hours_since") else valued).only(columns >= 0)
                own = own.one_by_one() if summary == "hours_since" else own
                if len(own.codes):
                    yield (
                        own.rows,
                        own.each(columns.take(own.codes)),
                        own.each(_summarise(own, summary, block)),
                    )

    def _ages(self, block: Block, summary: FeatureSummary) -> Floats:
        """A stated age, or else the years since birth."""
        from_end = np.arange(len(self.codes), 0, -1)
        (both,) = block.stretches([(None, from_end <= 2)])
        stated, born = (both.only(from_end == place).one_by_one() for place in (2, 1))
        stated = stated.seeing(stated.windows.valued)
        years = np.full(len(block.samples), np.nan if block.ages is None else block.ages)
        years[born.rows] = _summarise(born, summary, block)
        years[stated.rows] = stated.windows.summarise("last")
        return years

    def matrix(self, block: Block) -> Matrix:
        """Laid out in full at first, which puts the entries in order with no sort."""
        count = len(block.samples)
        cells = np.full((count, self.width), np.nan, np.float32)
        for rows, columns, values in self.entries(block):
            cells.ravel()[rows * self.width + columns] = values.astype(np.float32)
        is_filled = ~np.isnan(cells)
        starts = np.append(0, np.cumsum(np.count_nonzero(is_filled, axis=1))).astype(np.int32)
        columns = np.broadcast_to(np.arange(self.width, dtype=np.int32), cells.shape)
        return Matrix((cells[is_filled], columns[is_filled], starts), cells.shape)


def _summarise(stretches: Stretches, summary: FeatureSummary, block: Block) -> Floats:
    """A summary of the time gone by needs a stretch for each sample."""
    windows = stretches.windows
    if summary == "count":
        return windows.count().astype(np.float64)
    if summary in ("hours_since", "years", "age"):
        last, now = windows.last_time(), block.times.take(stretches.rows)
        if summary == "years":
            return age_in_years(np.where(last > EARLIEST, last, NO_TIME), now)
        hours = np.where(last > EARLIEST, (now - last) / HOUR, np.nan)
        return hours / HOURS_A_YEAR if summary == "age" else hours
    if summary in ("spread", "trend"):
        return windows.spread_and_trend[summary == "trend"]
    if summary == "change":
        change = windows.summarise("last") - windows.summarise("first")
        return np.where(windows.count_values() > 1, change, np.nan)
    return windows.summarise(summary)


def map_features(
    walker: Walker, samples: Samples, features: Sequence[Feature], function: Callable[[Matrix], Result]
) -> tuple[list[Result], Ints]:
    """Apply the function to the matrix, a few rows at a time; and say where each sample's row went."""
    columns = Columns.of(features)

    def apply(blocks: Iterator[Block]) -> list[tuple[Ints, Result]]:
        return [(block.samples, function(columns.matrix(block))) for block in blocks]

    parts = [part for shard in walker.walk(samples, columns.codes, apply, columns.width) for part in shard]
    without_events = np.ones(len(samples), bool)
    for positions, _ in parts:
        without_events[positions] = False
    empty = Matrix((int(without_events.sum()), len(features)), dtype=np.float32)
    if empty.shape[0] or not parts:
        parts.append((np.flatnonzero(without_events), function(empty)))
    return [result for _, result in parts], np.argsort(np.concatenate([positions for positions, _ in parts]))


def feature_matrix(walker: Walker, samples: Samples, features: Sequence[Feature]) -> Matrix:
    def packed(part: Matrix) -> tuple[NDArray[Any], ...]:
        return part.data, part.indices.astype(np.min_scalar_type(len(features))), np.diff(part.indptr)

    parts, order = map_features(walker, samples, features, packed)
    counts = [part[2] for part in parts]
    starts = np.append(0, np.cumsum(np.concatenate(counts)[order]))
    starts = starts.astype(sparse.get_index_dtype(maxval=starts[-1]))
    values, columns = np.empty(starts[-1], np.float32), np.empty(starts[-1], starts.dtype)

    def move(rows: Ints, part: tuple[NDArray[Any], ...]) -> None:
        first, end = starts[rows[0]], starts[rows[-1] + 1]
        places = slice(first, end) if end - first == len(part[0]) else ranges(starts[rows], part[2])
        values[places], columns[places] = part[:2]

    homes = np.split(np.argsort(order), np.cumsum([len(own) for own in counts[:-1]], dtype=int))
    on_threads(lambda both: move(*both), [both for both in zip(homes, parts, strict=True) if len(both[0])])
    return Matrix((values, columns, starts), (len(samples), len(features)))


def missing_codes(dataset: Path, features: Sequence[Feature]) -> set[str]:
    """The features' codes that occur nowhere in the dataset."""
    missing = {feature.code for feature in features}

    def look(shard: Shard) -> set[str]:
        """On this machine all shards share `missing`, so the rest are not read once it is empty."""
        if missing:
            names = names_in_use(shard).to_pylist()
            missing.difference_update(names, [AGE.code] * (BIRTH in names))
        return missing

    return set.intersection(*over_shards(dataset, look))


def describe(feature: Feature) -> str:
    if feature.summary in AGE_SUMMARIES:
        return "age"
    name = f"{feature.code}: {feature.summary.replace('_', ' ')}"
    if feature.hours is None:
        return name
    return f"{name} in {feature.hours} h" if feature.hours <= 24 else f"{name} in {feature.hours // 24} d"
