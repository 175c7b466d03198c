"""Streams a shard and keeps only the rows that some predicates can see, so that memory follows those."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from medomni.core.timeline.arrays import take, to_arrow
from medomni.core.timeline.codes import fewest_searches, match_codes, rows_with
from medomni.core.timeline.portions import Span
from medomni.core.timeline.predicates import AnyEvent, Match, Predicate, RecordEdge, leaves
from medomni.core.timeline.series import NO_TIME, Ints, Mask, distinct_ids, is_run_start, run_starts
from medomni.core.timeline.shard import Shard, open_parquet, reading

BATCH_ROWS = 1 << 17  # Few enough to stay in the processor's cache.
_LONG_DICTIONARY_BYTES = 50_000


@dataclass(frozen=True)
class Excerpt:
    table: pa.Table
    subjects: Ints  # All that the span holds, with or without a row here.
    at_cuts: tuple[int, ...]  # Those whose rows may go on beyond the span.


class ExcerptReader:
    """A `Shard` of an excerpt gives the same events for these predicates as one of all its span's rows.

    `optional` names those of `numeric_value`, `occurred_at` and `visit` that will be asked for.
    """

    def __init__(self, predicates: Iterable[Predicate], optional: Collection[str]) -> None:
        parts = list(dict.fromkeys(leaf for predicate in predicates for leaf in leaves(predicate)))
        self.matches = [part for part in parts if isinstance(part, Match)]
        self._by_code = fewest_searches(self.matches)
        self._required = [
            "subject_id",
            "time",
            "code",
            *(name for m in self.matches for name, _ in m.columns),
        ]
        self._optional = set(optional)
        if any(match.low is not None or match.high is not None for match in self.matches):
            self._optional.add("numeric_value")
        self._every_timestamp = AnyEvent() in parts
        self._edges = any(isinstance(part, RecordEdge) for part in parts)

    @property
    def columns(self) -> set[str]:
        return {*self._required, *self._optional}

    def read(self, span: Span, *, threads: bool = False) -> Excerpt:
        """With `threads`, columns are decoded side by side: for when there is nothing else to read."""
        path = span.path
        with reading(path), open_parquet(path) as file:
            header = Shard(pa.Table.from_batches([], file.schema_arrow), path)
            stored = {name: header.stored_name(name) for name in self._required}
            stored |= {name: name for name in sorted(self._optional) if name in header.column_names}
            if "occurred_at" in self._optional:
                stored.setdefault("occurred_at", "time")
            columns = list(dict.fromkeys(stored.values()))
            batches = file.iter_batches(batch_rows(file), span.row_groups, columns, use_threads=threads)
            pairs = ((batch, Shard(batch, path)) for batch in batches)
            tables, subjects, ends = [], [], []
            for codes, alike in groupby(pairs, lambda pair: pair[1].codes):
                wanted = np.any([match_codes(codes, match) for match in self._by_code], axis=0)
                kept, indices = [], []
                for batch, shard in alike:
                    rows = self._kept_rows(shard, wanted)
                    kept.append(take(batch.drop_columns("code"), rows))
                    indices.append(shard.code_indices.take(rows))
                    subjects.append(distinct_ids(shard.subjects))
                    ends += shard.subjects[[0, -1]].tolist()
                others = Shard(pa.Table.from_batches(kept), path)
                tables.append(_table(others, _only_used(codes, np.concatenate(indices)), stored))
        if not tables:
            table = _table(header, _only_used(header.codes, header.code_indices), stored)
            return Excerpt(table, np.arange(0), ())
        at_cuts = (*ends[: span.cut_before], *ends[len(ends) - span.cut_after :])
        return Excerpt(pa.concat_tables(tables), distinct_ids(np.concatenate(subjects)), at_cuts)

    def _kept_rows(self, shard: Shard, wanted_codes: Mask) -> Ints:
        keep = rows_with(wanted_codes, shard.code_indices)
        if self._every_timestamp or self._edges:
            keep = keep.copy()
            keep[self._timestamp_rows(shard)] = True
        return np.flatnonzero(keep)

    def _timestamp_rows(self, shard: Shard) -> Ints:
        """A row for each timestamp; or, for edges alone, for each that is not between its neighbours'."""
        owners = [shard.subjects, *([shard.visits] if "visit" in self._optional else [])]
        clocks = [
            shard.times("time"),
            *([shard.times("occurred_at")] if "occurred_at" in self._optional else []),
        ]
        rows = run_starts(*owners, *clocks)
        if self._every_timestamp:
            return rows
        new_owner = is_run_start(*(owner[rows] for owner in owners))[1:]
        is_inner = ~(new_owner[:-1] | new_owner[1:])
        for clock in clocks:
            times = clock[rows]
            is_inner &= (times[:-2] != NO_TIME) & (times[:-2] < times[1:-1]) & (times[1:-1] < times[2:])
        return np.delete(rows, np.flatnonzero(is_inner) + 1)


def batch_rows(file: pq.ParquetFile) -> int:
    """Arrow copies the code dictionary for each batch, so a long one calls for larger batches."""
    if not file.num_row_groups:
        return BATCH_ROWS
    codes = file.metadata.row_group(0).column(file.reader.column_name_idx("code"))
    stored_bytes = codes.data_page_offset - (codes.dictionary_page_offset or 0)
    return BATCH_ROWS * (8 if stored_bytes > _LONG_DICTIONARY_BYTES else 1)


def _only_used(codes: pa.Array, indices: NDArray[np.int32]) -> pa.DictionaryArray:
    positions = indices.astype(np.intp)
    is_used = np.zeros(len(codes), bool)
    is_used[positions] = True
    renumbered = (np.cumsum(is_used, dtype=np.int32) - np.int32(1)).take(positions)
    return pa.DictionaryArray.from_arrays(
        to_arrow(renumbered), take(codes, np.flatnonzero(is_used)), safe=False
    )


def _table(others: Shard, codes: pa.DictionaryArray, stored: dict[str, str]) -> pa.Table:
    """In MEDS's own names and types."""
    sources = {name: "time" if source == "time" else name for name, source in stored.items()}
    columns = [codes if name == "code" else others.typed(source) for name, source in sources.items()]
    return pa.Table.from_arrays(columns, names=list(stored))
