"""Walks a dataset in blocks of samples, pairing each sample with the codes that it had by its time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from medomni.bench.models.samples import Samples
from medomni.core.errors import MedOmniError
from medomni.core.timeline.dataset import in_parallel, shard_paths
from medomni.core.timeline.series import EARLIEST, NO_TIME, Ints, Series, Windows
from medomni.core.timeline.shard import Shard

Result = TypeVar("Result")

BLOCK_SAMPLES = 1024
MAX_BYTES_AT_ONCE = 200_000_000  # Of Parquet files open together; about 40 million events.
MAX_CATEGORY_LENGTH = 80  # Longer text is prose, which these models do not read.


@dataclass(frozen=True)
class Block:
    """Pair i is the code `codes[i]` in the record of the sample `samples[rows[i]]`."""

    names: pa.Array  # What `codes` index.
    samples: Ints  # Positions among all the samples of the walk.
    events: Series  # Owned by a subject's code. A static fact's time is EARLIEST.
    rows: Ints
    codes: Ints
    owners: Ints
    times: Ints

    def look_back(self, pairs: Ints, microseconds: int | None) -> Windows:
        """The events in (T - microseconds, T]."""
        end = self.times[pairs]
        start = None if microseconds is None else end - microseconds
        return self.events.window(self.owners[pairs], start, end, start_inclusive=False)


class Histories:
    """A shard in which a short text without a number is also an event of the code `<code> = <text>`."""

    def __init__(self, path: Path) -> None:
        self.shard = Shard(path)

    @cached_property
    def _categories(self) -> tuple[pa.Array, NDArray[np.int32] | None]:
        """Their names, and each row's place among them, or -1."""
        shard = self.shard
        text = shard.column("text_value") if "text_value" in shard.column_names else pa.nulls(0)
        if text.null_count == len(text):
            return pa.array([], pa.string()), None
        text = text.cast(pa.large_string())
        lengths = np.asarray(pc.utf8_length(text).fill_null(0))
        wanted = (lengths > 0) & (lengths <= MAX_CATEGORY_LENGTH) & np.isnan(shard.values)
        texts = pc.dictionary_encode(text.filter(wanted).combine_chunks())
        keys = pc.dictionary_encode(
            np.asarray(texts.indices, np.int64) * len(shard.codes) + shard.code_indices[wanted]
        )
        text_of, code_of = np.divmod(np.asarray(keys.dictionary), len(shard.codes))
        places = np.full(len(wanted), -1, np.int32)
        places[wanted] = keys.indices
        parts = shard.codes.take(code_of), texts.dictionary.take(text_of).cast(pa.string())
        return pc.binary_join_element_wise(*parts, " = "), places

    @cached_property
    def names(self) -> pa.Array:
        return pa.concat_arrays([self.shard.codes, self._categories[0]])

    def names_in_use(self) -> pa.Array:
        """A stored dictionary can hold codes that no row has."""
        used = self.shard.codes.take(pc.unique(self.shard.code_indices))
        return pa.concat_arrays([used, self._categories[0]])

    def blocks(self, samples: Samples, positions: Ints, vocabulary: Sequence[str] | None) -> Iterator[Block]:
        names = pc.unique(self.names) if vocabulary is None else pa.array(vocabulary, pa.string())
        code_of = np.asarray(pc.index_in(self.names, names).fill_null(-1))
        subjects = self.shard.subjects
        order = np.argsort(subjects, kind="stable")
        for start in range(0, len(positions), BLOCK_SAMPLES):
            chosen = positions[start : start + BLOCK_SAMPLES]
            first, last = samples.subjects[chosen[[0, -1]]]
            low, high = np.searchsorted(subjects, [first, last + 1], sorter=order)
            yield self._block(samples.take(chosen), chosen, order[low:high], names, code_of)

    def _block(self, samples: Samples, positions: Ints, rows: Ints, names: pa.Array, code_of: Ints) -> Block:
        shard, count = self.shard, len(samples)
        # A subject is known here by the place of its last sample, whose time no event that is read passes.
        subjects = np.searchsorted(samples.subjects, shard.subjects[rows], "right") - 1
        times = shard.times("time")[rows]
        known = (samples.subjects[subjects] == shard.subjects[rows]) & (times <= samples.times[subjects])
        rows, subjects = rows[known], subjects[known]
        codes = code_of[shard.code_indices[rows]]
        if (places := self._categories[1]) is not None:
            has_text = places[rows] >= 0
            codes = np.r_[codes, code_of[len(shard.codes) + places[rows[has_text]]]]
            rows, subjects = np.r_[rows, rows[has_text]], np.r_[subjects, subjects[has_text]]
        wanted = np.flatnonzero(codes >= 0)
        # NumPy sorts 16-bit keys in linear time, and that leaves the kernel nothing to sort.
        wanted = wanted[np.argsort(codes[wanted].astype(np.min_scalar_type(len(names))), kind="stable")]
        rows = rows[wanted]
        times, values = shard.times("time")[rows], shard.values[rows]
        events = Series.sort(
            codes[wanted].astype(np.int64) * count + subjects[wanted],
            np.where(times == NO_TIME, EARLIEST, times),
            np.where(np.isfinite(values), values, np.float32("nan")),
            rows,
        )
        firsts = events.edges(last=False)
        moments = Series(samples.subjects, samples.times, np.zeros(count, np.float32), positions)
        history, row = moments.window(samples.subjects[firsts.owners % count], start=firsts.times).members()
        owners = firsts.owners[history]
        return Block(names, positions, events, row, owners // count, owners, samples.times[row])


def over_shards(dataset: Path, function: Callable[[Histories], Result]) -> list[Result]:
    """In parallel, as far as memory allows."""
    waves: list[list[Path]] = [[]]
    size = 0
    for path in shard_paths(dataset):
        size += path.stat().st_size
        if size > MAX_BYTES_AT_ONCE:
            waves.append([])
            size = path.stat().st_size
        waves[-1].append(path)
    return [result for wave in waves for result in in_parallel(lambda path: function(Histories(path)), wave)]


def walk(
    dataset: Path,
    samples: Samples,
    vocabulary: Sequence[str] | None,
    function: Callable[[Iterator[Block]], Result],
) -> list[Result]:
    """Apply the function to the blocks of each shard that holds samples. No vocabulary means every code."""

    def visit(histories: Histories) -> tuple[Ints, list[Result]]:
        positions = np.flatnonzero(np.isin(samples.subjects, pc.unique(histories.shard.subjects)))
        blocks = histories.blocks(samples, positions, vocabulary)
        return positions, [function(blocks)] if len(positions) else []

    visited = over_shards(dataset, visit)
    if np.bincount(np.concatenate([positions for positions, _ in visited])).max(initial=0) > 1:
        raise MedOmniError(f"{dataset} has a subject in two shards, which MEDS forbids. Mend its ETL.")
    return [result for _, results in visited for result in results]
