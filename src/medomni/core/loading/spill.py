"""Rows parked on disk by shard, so that memory holds one batch or one shard and never a table."""

import io
import os
from collections import defaultdict
from typing import IO

import polars as pl

SHARD = "_shard"


class Spill:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._spans: defaultdict[tuple[str, int], list[tuple[int, int]]] = defaultdict(list)

    def add(self, table: str, batch: pl.DataFrame) -> None:
        for (shard,), rows in batch.partition_by(SHARD, as_dict=True, include_key=False).items():
            buffer = io.BytesIO()
            rows.write_ipc(buffer, compression="lz4", compat_level=pl.CompatLevel.oldest())
            self._spans[table, shard].append((self._file.tell(), buffer.tell()))
            self._file.write(buffer.getbuffer())
        self._file.flush()

    def read(self, table: str, shard: int) -> list[pl.DataFrame]:
        """In the order added."""
        spans = self._spans.get((table, shard), [])
        return [pl.read_ipc(os.pread(self._file.fileno(), size, start)) for start, size in spans]
