"""Counts every code's events and subjects, and finds its time span, in one pass over a MEDS dataset."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from medomni.core.cluster import on_threads
from medomni.core.timeline.series import NO_TIME, Ints
from medomni.core.timeline.shard import Shard, distinct_ids, open_parquet, reading

BATCH_ROWS = 1 << 17
NEVER = np.iinfo(np.int64).max
_COLUMNS = ("subject_id", "patient_id", "time", "code")
_CODE_BITS = 32
_CODE = (1 << _CODE_BITS) - 1  # A pair is one number: the subject's above these bits, and the code's in them.

# How each measure is merged, and what it is before any event.
_MEASURES: dict[str, tuple[np.ufunc, int]] = {
    "events": (np.add, 0),
    "subjects": (np.add, 0),
    "first": (np.minimum, NEVER),
    "last": (np.maximum, NO_TIME),
}
Measures = dict[str, Ints]


@dataclass(frozen=True)
class Tally:
    """Each measure, by position in `names`."""

    names: list[str]
    measures: Measures


@dataclass(frozen=True)
class DatasetTally:
    subjects: int
    codes: Tally
    groups: Tally


def group_of(code: str) -> str:
    return code.partition("//")[0]


def _merged(places: Ints, size: int, parts: Measures) -> Measures:
    merged = {}
    for name, values in parts.items():
        merge, empty = _MEASURES[name]
        merged[name] = np.full(size, empty, np.int64)
        merge.at(merged[name], places, values)
    return merged


def _numbered(names: Iterable[Any], numbers: dict[Any, int]) -> Ints:
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)


def _run_starts(values: NDArray[Any]) -> Ints:
    return np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])


def _pairs(batch: Shard, places: Ints, subjects: dict[int, int]) -> Ints:
    """Each run of one subject's rows, with each of its codes once."""
    starts, bits = _run_starts(batch.subjects), len(places).bit_length()
    owners = _numbered(batch.subjects[starts].tolist(), subjects) << _CODE_BITS
    narrow = np.int32 if len(starts) << bits < 1 << 31 else np.int64  # It sorts twice as fast.
    keys = (np.arange(len(starts), dtype=narrow) << bits).repeat(np.diff(starts, append=len(batch.subjects)))
    keys |= batch.code_indices
    keys.sort()
    keys = keys[_run_starts(keys)]
    pairs: Ints = owners.take(keys >> bits) | places.take(keys & ((1 << bits) - 1))
    return pairs


def _subjects_by_code(pairs: Ints, size: int) -> Measures:
    pairs.sort(kind="stable")  # They come nearly in order, which this sort makes use of.
    return {"subjects": np.bincount(pairs[_run_starts(pairs)] & _CODE, minlength=size)}


def _tally(shards: Sequence[Path]) -> tuple[Ints, Tally, Tally]:
    """The subjects, codes and groups of these shards. Memory holds one batch, and each subject's codes."""
    numbers, subjects, groups = dict[str, int](), dict[int, int](), dict[str, int]()
    dictionary, places, in_group = None, np.empty(0, np.int64), np.empty(0, np.int64)
    total = dict.fromkeys(("events", "first", "last"), places)
    by_code, by_group = [places], [places]
    for path in shards:
        with reading(path), open_parquet(path) as file:
            columns = [name for name in _COLUMNS if name in file.schema_arrow.names]
            for rows in filter(len, file.iter_batches(BATCH_ROWS, columns=columns, use_threads=False)):
                batch = Shard(rows, path)
                if dictionary is None or not batch.codes.equals(dictionary):
                    dictionary, places = batch.codes, _numbered(batch.codes.to_pylist(), numbers)
                    new = map(group_of, list(numbers)[len(in_group) :])
                    total = _merged(np.arange(len(in_group)), len(numbers), total)
                    in_group = np.append(in_group, _numbered(new, groups))
                codes, times = places.take(batch.code_indices), batch.times("time")
                total["events"] += np.bincount(codes, minlength=len(numbers))
                np.minimum.at(total["first"], codes, np.where(times == NO_TIME, NEVER, times))
                np.maximum.at(total["last"], codes, times)
                by_code.append(pairs := _pairs(batch, places, subjects))
                pairs = pairs & ~_CODE | in_group.take(pairs & _CODE)
                by_group.append(pairs[_run_starts(pairs)])
    of_groups = _merged(in_group, len(groups), total)
    return (
        np.array(list(subjects), np.int64),
        Tally(list(numbers), total | _subjects_by_code(np.concatenate(by_code), len(numbers))),
        Tally(list(groups), of_groups | _subjects_by_code(np.concatenate(by_group), len(groups))),
    )


def _added(tallies: Sequence[Tally]) -> Tally:
    numbers: dict[str, int] = {}
    places = np.concatenate([_numbered(tally.names, numbers) for tally in tallies])
    parts = {name: np.concatenate([tally.measures[name] for tally in tallies]) for name in _MEASURES}
    return Tally(list(numbers), _merged(places, len(numbers), parts))


def tally_dataset(shards: Sequence[Path]) -> DatasetTally:
    parts = on_threads(_tally, [[shard] for shard in shards])
    subjects = len(distinct_ids(np.concatenate([part[0] for part in parts])))
    if subjects < sum(len(part[0]) for part in parts):  # MEDS forbids a subject in two shards, yet it occurs.
        parts = [_tally(shards)]
    return DatasetTally(subjects, _added([part[1] for part in parts]), _added([part[2] for part in parts]))
