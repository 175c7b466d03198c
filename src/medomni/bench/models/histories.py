"""Reads a shard's events as histories, and gives them out with a block of samples at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from medomni.bench.models.blocks import Block
from medomni.bench.models.samples import Samples
from medomni.core.timeline.arrays import strings, take, to_arrow, to_numpy
from medomni.core.timeline.excerpt import batch_rows
from medomni.core.timeline.series import (
    EARLIEST,
    Ints,
    Series,
    distinct_ids,
    is_run_start,
    ranges,
    run_starts,
)
from medomni.core.timeline.shard import Shard, open_parquet, reading

# In pairs of a sample and a code. With less, threads wait on each other; with more, it leaves the cache.
BLOCK_WORK = 1 << 19
CHEAPER = 6  # So many events, or cells of a matrix, cost as much as a pair.
SORTED_TOGETHER = 1 << 16  # Events: few enough to stay in the processor's cache.
MAX_CATEGORY_LENGTH = 80  # Longer text is prose, which these models do not read.


def _texts(shard: Shard) -> pa.ChunkedArray:
    if "text_value" in shard.column_names:
        return shard.column("text_value").cast(pa.large_string())
    return pa.chunked_array([pa.nulls(len(shard.subjects), pa.large_string())])


def _events(shard: Shard) -> pa.Table:
    """The columns that models read, in types that all shards share."""
    columns = {
        "subject_id": to_arrow(shard.subjects),
        "time": to_arrow(shard.times("time")).view(pa.timestamp("us")),
        "code": pa.DictionaryArray.from_arrays(to_arrow(shard.code_indices), shard.codes, safe=False),
        "numeric_value": to_arrow(shard.values),
        "text_value": _texts(shard),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _categories(shard: Shard) -> tuple[pa.Array, NDArray[np.int32] | None]:
    """A short text without a number is also an event of the code `<code> = <text>`.

    These are the names of such codes, and each row's place among them, or -1.
    """
    text = _texts(shard)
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
    parts = shard.codes.take(to_arrow(code_of)), texts.dictionary.take(to_arrow(text_of)).cast(pa.string())
    return pc.binary_join_element_wise(*parts, strings([" = "])[0]), places


def names_in_use(shard: Shard) -> pa.Array:
    """A stored dictionary can hold codes that no row has."""
    used = shard.codes.take(pc.unique(to_arrow(shard.code_indices)))
    return pa.concat_arrays([used, _categories(shard)[0]])


def _known_rows(shard: Shard, moments: Series) -> Ints:
    """Those known by their subject's last moment."""
    subjects = shard.subjects
    starts = run_starts(subjects)
    lengths, own = np.diff(starts, append=len(subjects)), moments.window(subjects[starts])
    in_time = shard.times("time") <= np.repeat(own.last_time(), lengths)
    return np.flatnonzero(in_time & np.repeat(own.count() > 0, lengths))


def read_known(path: Path, moments: Series) -> pa.Table:
    """What models read of the rows known by their subject's last moment. No more is held at once."""
    with reading(path), open_parquet(path) as file:
        header = Shard(pa.Table.from_batches([], file.schema_arrow), path)
        columns = [*map(header.stored_name, ("subject_id", "time", "code"))]
        columns += [name for name in ("numeric_value", "text_value") if name in header.column_names]
        batches = file.iter_batches(batch_rows(file), columns=columns, use_threads=False)
        known = [take(batch, _known_rows(Shard(batch, path), moments)) for batch in batches]
    return _events(Shard(pa.Table.from_batches(known), path))


def _by_small_key(keys: NDArray[np.integer]) -> Ints:
    """NumPy sorts 16-bit keys in linear time."""
    return np.argsort(keys.astype(np.min_scalar_type(keys.max(initial=0))), kind="stable")


class Histories:
    """A history is one subject's events of one code, in order of time. These lie in order of subject."""

    def __init__(self, shard: Shard) -> None:
        categories, category_of = _categories(shard)
        coded = pc.dictionary_encode(pa.concat_arrays([shard.codes, categories]))
        self._names, code_of = coded.dictionary, to_numpy(coded.indices, np.int32)

        def in_order(rows: Ints, subjects: Ints) -> tuple[NDArray[np.generic], ...]:
            codes = code_of.take(shard.code_indices[rows])
            places = np.cumsum(np.diff(subjects, prepend=subjects[:1]) != 0)
            if category_of is not None:
                has_text = category_of[rows] >= 0
                codes = np.r_[codes, code_of[len(shard.codes) + category_of[rows[has_text]]]]
                rows, places = np.r_[rows, rows[has_text]], np.r_[places, places[has_text]]
            order = _by_small_key(codes)
            order = order[_by_small_key(places[order])]
            rows, owners = rows[order], (places * len(self._names) + codes)[order]
            times, values = np.maximum(shard.times("time")[rows], EARLIEST), shard.values[rows]
            values[np.isinf(values)] = np.nan
            events = Series.sort(owners, times, values, rows)
            starts = run_starts(events.owners)
            lengths, firsts = np.diff(starts, append=len(rows)), order[starts]
            return events.times, events.values, codes[firsts], lengths, shard.subjects[events.rows[starts]]

        rows = np.argsort(shard.subjects, kind="stable")
        subjects = shard.subjects[rows]
        cuts = np.unique(np.searchsorted(subjects, subjects[SORTED_TOGETHER::SORTED_TOGETHER]))
        pieces = map(in_order, np.split(rows, cuts), np.split(subjects, cuts))
        self._times, self._values, self._codes, lengths, owners = map(
            np.concatenate, zip(*pieces, strict=True)
        )
        self._starts = np.append(0, np.cumsum(lengths))
        self._subjects = distinct_ids(owners)
        self._first_of_subject = np.append(np.searchsorted(owners, self._subjects), len(owners))

    def __len__(self) -> int:
        """The number of events."""
        return len(self._times)

    def blocks(
        self, samples: Samples, positions: Ints, vocabulary: pa.Array | None, width: int
    ) -> Iterator[Block]:
        """Of about equal work, where each sample fills `width` cells."""
        names = self._names if vocabulary is None else vocabulary
        code_of = to_numpy(pc.index_in(self._names, names), np.int32, -1).astype(np.int64)
        subjects = samples.subjects[positions]
        first, end = self._histories_of(subjects)
        # A subject's first sample pays for going through its record, and any other only for the codes wanted.
        record = end - first + (self._starts[end] - self._starts[first]) / CHEAPER
        wanted = np.flatnonzero((code_of >= 0).take(self._codes))
        pairs = wanted.searchsorted(end) - wanted.searchsorted(first)
        work = np.cumsum(np.where(is_run_start(subjects), record, pairs) + width / CHEAPER)
        for chosen in np.split(positions, run_starts(work // BLOCK_WORK)[1:]):
            yield self._block(samples.take(chosen), chosen, names, code_of)

    def _histories_of(self, subjects: Ints) -> tuple[Ints, Ints]:
        """The first of each subject, and the one after the last."""
        first, end = (self._subjects.searchsorted(subjects, side) for side in ("left", "right"))
        return self._first_of_subject[first], self._first_of_subject[end]

    def _block(self, samples: Samples, positions: Ints, names: pa.Array, code_of: Ints) -> Block:
        subjects = distinct_ids(samples.subjects)
        first, end = self._histories_of(subjects)
        counts = end - first
        histories = ranges(first, counts)
        codes = code_of.take(self._codes.take(histories))
        wanted = np.flatnonzero(codes >= 0)
        histories, owners = histories[wanted], np.repeat(np.arange(len(subjects)), counts)[wanted]
        moments = samples.moments.window(subjects).take(owners)
        spans = self._starts[histories], self._starts[histories + 1]
        return Block(
            names, positions, samples.ages, codes[wanted], moments, *spans, self._times, self._values
        )
