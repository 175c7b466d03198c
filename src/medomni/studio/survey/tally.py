"""Counts every code's events, subjects, times and values in one pass over a MEDS dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from medomni.core.timeline.dataset import in_parallel
from medomni.core.timeline.series import NO_TIME, Ints
from medomni.core.timeline.shard import Shard, distinct_ids, open_parquet, reading

BATCH_ROWS = 1 << 17
NEVER = np.iinfo(np.int64).max
_COLUMNS = ("subject_id", "patient_id", "time", "code", "numeric_value")

# How each measure is merged, and what it is before any event.
_MEASURES: dict[str, tuple[np.ufunc, Any]] = {
    "events": (np.add, 0),
    "first": (np.minimum, NEVER),
    "last": (np.maximum, NO_TIME),
    "values": (np.add, 0),
    "sum": (np.add, 0.0),
    "lowest": (np.minimum, np.inf),
    "highest": (np.maximum, -np.inf),
}
Measures = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Tally:
    """Each measure, and `subjects`, by position in `names`."""

    names: list[str]
    measures: Measures


@dataclass(frozen=True)
class DatasetTally:
    subjects: int
    codes: Tally
    groups: Tally  # Of codes, by their first part.


def _merged(places: NDArray[Any], size: int, parts: Measures) -> Measures:
    merged = {}
    for name, values in parts.items():
        merge, empty = _MEASURES[name]
        merged[name] = np.full(size, empty)
        merge.at(merged[name], places, values)
    return merged


def _numbered(names: Sequence[str], numbers: dict[str, int]) -> Ints:
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)


def _measure(batch: Shard, codes: Ints, size: int) -> Measures:
    times, has_value = batch.times("time"), np.flatnonzero(np.isfinite(batch.values))
    values, valued = batch.values[has_value].astype(np.float64), codes[has_value]
    return {
        "events": np.bincount(codes, minlength=size),
        **_merged(codes, size, {"first": np.where(times == NO_TIME, NEVER, times), "last": times}),
        "values": np.bincount(valued, minlength=size),
        **_merged(valued, size, {"sum": values, "lowest": values, "highest": values}),
    }


def _pairs(owners: Ints, keys: Ints, size: int) -> tuple[Ints, Ints]:
    """Each distinct owner and key. Keys are below `size`. The narrowest type sorts fastest."""
    pairs = owners * size + keys
    pairs = pairs.astype(np.min_scalar_type(pairs.max(initial=1 << 16)))
    pairs.sort()
    distinct = np.append(pairs[np.flatnonzero(pairs[1:] != pairs[:-1])], pairs[-1:])
    return np.divmod(distinct.astype(np.int64), max(size, 1))


def _group(code: str) -> str:
    return code.partition("//")[0]


def _tally(shards: Sequence[Path]) -> tuple[Ints, Tally, Tally]:
    """The subjects, codes and groups of these shards. Memory holds one batch, and each subject's codes."""
    numbers, owners, groups = dict[str, int](), dict[int, int](), dict[str, int]()
    total = {name: np.full(0, empty) for name, (_, empty) in _MEASURES.items()}
    dictionary, places = None, np.empty(0, np.int64)
    pairs = [(places, places)]
    for path in shards:
        with reading(path), open_parquet(path) as file:
            columns = [name for name in _COLUMNS if name in file.schema_arrow.names]
            for rows in filter(len, file.iter_batches(BATCH_ROWS, columns=columns, use_threads=False)):
                batch = Shard(rows, path)
                if dictionary is None or not batch.codes.equals(dictionary):
                    dictionary, places = batch.codes, _numbered(batch.codes.to_pylist(), numbers)
                codes = places.take(batch.code_indices)
                for name, values in _measure(batch, codes, len(numbers)).items():
                    before = values[: len(total[name])]
                    _MEASURES[name][0](before, total[name], out=before)
                    total[name] = values
                starts = np.flatnonzero(np.append(True, batch.subjects[1:] != batch.subjects[:-1]))
                runs = np.array(
                    [owners.setdefault(one, len(owners)) for one in batch.subjects[starts].tolist()]
                )
                pairs.append(_pairs(runs.repeat(np.diff(starts, append=len(codes))), codes, len(numbers)))
    owner, code = (np.concatenate(column) for column in zip(*pairs, strict=True))
    owner, code = _pairs(owner, code, len(numbers))
    group_of = _numbered(list(map(_group, numbers)), groups)
    by_group = {"subjects": np.bincount(_pairs(owner, group_of[code], len(groups))[1], minlength=len(groups))}
    return (
        np.array(list(owners), np.int64),
        Tally(list(numbers), total | {"subjects": np.bincount(code, minlength=len(numbers))}),
        Tally(list(groups), _merged(group_of, len(groups), total) | by_group),
    )


def _added(tallies: Sequence[Tally]) -> Tally:
    numbers: dict[str, int] = {}
    places = np.concatenate([_numbered(tally.names, numbers) for tally in tallies])
    parts = {name: np.concatenate([tally.measures[name] for tally in tallies]) for name in _MEASURES}
    subjects = np.zeros(len(numbers), np.int64)
    np.add.at(subjects, places, np.concatenate([tally.measures["subjects"] for tally in tallies]))
    return Tally(list(numbers), _merged(places, len(numbers), parts) | {"subjects": subjects})


def tally_dataset(shards: Sequence[Path]) -> DatasetTally:
    parts = in_parallel(_tally, [[shard] for shard in shards])
    subjects = len(distinct_ids(np.concatenate([part[0] for part in parts])))
    if subjects < sum(len(part[0]) for part in parts):  # MEDS forbids a subject in two shards, yet it occurs.
        parts = [_tally(shards)]
    return DatasetTally(subjects, _added([part[1] for part in parts]), _added([part[2] for part in parts]))
