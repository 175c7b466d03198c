"""Divides a dataset into equal portions of work, whether it is one huge shard or thousands of small ones."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq

from medomni.core.timeline.shard import reading

PORTION_ROWS = 4_000_000


class Span(NamedTuple):
    """Some row groups of a shard. Where the shard is cut, a subject's rows can lie on both sides."""

    path: Path
    row_groups: tuple[int, ...] | None = None  # None is all.
    cut_before: bool = False
    cut_after: bool = False
    rows: int = 0


def portions(shards: Sequence[Path], rows: int | None = None, *, cut: bool = True) -> list[list[Span]]:
    """Every row once, in order, up to about `rows` at a time. Without `cut`, each span is a whole shard."""
    sizes = {path: _row_group_sizes(path) for path in shards}
    total = sum(map(sum, sizes.values()))
    # A power of two keeps 2, 4 or 8 cores equally busy.
    count = 1 << (total // (rows or PORTION_ROWS)).bit_length()
    found: dict[int, list[Span]] = {}
    before = 0
    for path, groups in sizes.items():
        homes = []
        for size in groups:
            homes.append((before + size // 2) * count // (total + 1))
            before += size
        if groups and not cut:
            homes = [homes[len(homes) // 2]] * len(homes)
        for home, members in groupby(range(len(groups)), homes.__getitem__):
            chosen = tuple(members)
            cuts = chosen[0] > 0, chosen[-1] < len(groups) - 1
            found.setdefault(home, []).append(Span(path, chosen, *cuts, sum(groups[i] for i in chosen)))
        if not groups:
            found.setdefault(0, []).append(Span(path))
    return list(found.values())


def _row_group_sizes(path: Path) -> list[int]:
    with reading(path):
        metadata = pq.read_metadata(path)
    return [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]
