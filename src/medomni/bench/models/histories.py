"""Pairs each sample, a block at a time, with the codes that it had by its time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from medomni.bench.models.samples import Samples
from medomni.core.timeline.arrays import strings, to_arrow, to_numpy
from medomni.core.timeline.lazy import lazy
from medomni.core.timeline.series import EARLIEST, NO_TIME, Floats, Ints, Series, Windows
from medomni.core.timeline.shard import Shard

BLOCK_SAMPLES = 1024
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
    ages: Floats | None  # By sample.

    def look_back(self, pairs: Ints, microseconds: int | None) -> Windows:
        """The events in (T - microseconds, T]."""
        end = self.times[pairs]
        start = None if microseconds is None else end - microseconds
        return self.events.window(self.owners[pairs], start, end, start_inclusive=False)


def _texts(shard: Shard) -> pa.ChunkedArray:
    if "text_value" in shard.column_names:
        return shard.column("text_value").cast(pa.large_string())
    return pa.chunked_array([pa.nulls(len(shard.subjects), pa.large_string())])


def _events(shard: Shard) -> pa.Table:
    """The columns that models read, in types that all shards share."""
    columns = {
        "subject_id": to_arrow(shard.subjects),
        "time": shard.typed("time"),
        "code": shard.codes.take(to_arrow(shard.code_indices)),
        "numeric_value": to_arrow(shard.values),
        "text_value": _texts(shard),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))


class Histories:
    """Shards in which a short text without a number is also an event of the code `<code> = <text>`."""

    def __init__(self, shards: Sequence[Shard]) -> None:
        self.shard = shards[0] if len(shards) == 1 else Shard(pa.concat_tables(map(_events, shards)))

    @lazy
    def _categories(self) -> tuple[pa.Array, NDArray[np.int32] | None]:
        """Their names, and each row's place among them, or -1."""
        shard, text = self.shard, _texts(self.shard)
        if text.null_count == len(text):
            return strings([]), None
        lengths = to_numpy(pc.utf8_length(text), np.int64)
        wanted = (lengths > 0) & (lengths <= MAX_CATEGORY_LENGTH) & np.isnan(shard.values)
        if not wanted.any():
            return strings([]), None
        texts = pc.dictionary_encode(text.filter(to_arrow(wanted)).combine_chunks())
        text_of = to_numpy(texts.indices, np.int32).astype(np.int64)
        keys = pc.dictionary_encode(to_arrow(text_of * len(shard.codes) + shard.code_indices[wanted]))
        text_of, code_of = np.divmod(to_numpy(keys.dictionary, np.int64), len(shard.codes))
        places = np.full(len(wanted), -1, np.int32)
        places[wanted] = to_numpy(keys.indices, np.int32)
        parts = (
            shard.codes.take(to_arrow(code_of)),
            texts.dictionary.take(to_arrow(text_of)).cast(pa.string()),
        )
        return pc.binary_join_element_wise(*parts, strings([" = "])[0]), places

    def names_in_use(self) -> pa.Array:
        """A stored dictionary can hold codes that no row has."""
        used = self.shard.codes.take(pc.unique(to_arrow(self.shard.code_indices)))
        return pa.concat_arrays([used, self._categories[0]])

    def blocks(self, samples: Samples, positions: Ints, vocabulary: Sequence[str] | None) -> Iterator[Block]:
        own = pa.concat_arrays([self.shard.codes, self._categories[0]])
        names = pc.unique(own) if vocabulary is None else strings(vocabulary)
        code_of = to_numpy(pc.index_in(own, names), np.int32, -1)
        rows = self._known_rows(samples)
        subjects = self.shard.subjects[rows]
        for start in range(0, len(positions), BLOCK_SAMPLES):
            chosen = positions[start : start + BLOCK_SAMPLES]
            first, last = samples.subjects[chosen[[0, -1]]]
            low, high = np.searchsorted(subjects, first), np.searchsorted(subjects, last, "right")
            yield self._block(samples.take(chosen), chosen, rows[low:high], names, code_of)

    def _known_rows(self, samples: Samples) -> Ints:
        """Those known by their subject's last sample, in order of subject."""
        subjects = self.shard.subjects
        starts = np.flatnonzero(np.append(True, subjects[1:] != subjects[:-1]))
        lengths, own = np.diff(starts, append=len(subjects)), samples.moments.window(subjects[starts])
        in_time = self.shard.times("time") <= np.repeat(own.last_time(), lengths)
        rows = np.flatnonzero(in_time & np.repeat(own.count() > 0, lengths))
        return rows[np.argsort(subjects[rows], kind="stable")]

    def _block(self, samples: Samples, positions: Ints, rows: Ints, names: pa.Array, code_of: Ints) -> Block:
        shard, count = self.shard, len(samples)
        # A subject is known here by the place of its last sample.
        starts = np.searchsorted(shard.subjects[rows], samples.subjects)
        subjects = np.repeat(np.arange(count), np.diff(starts, append=len(rows)))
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
        later = samples.moments.window(samples.subjects[firsts.owners % count], start=firsts.times)
        history, row = later.members()
        owners = firsts.owners[history]
        return Block(names, positions, events, row, owners // count, owners, samples.times[row], samples.ages)
