"""Some patients' raw rows, read once for all the tasks of a command: a full copy takes minutes to read."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from medomni.core.loading.copy import Copy
from medomni.core.loading.sources import TableSource
from medomni.core.loading.trees import columns_of_paths
from medomni.core.loading.values import read_ids
from medomni.core.storage.readers import RowFilter, read_batches


@dataclass(frozen=True)
class RawTable:
    """Row for row: what the package loads, as it types it, and every other column of the files, as text."""

    used: pl.DataFrame
    unused: list[pl.Series]


@dataclass(frozen=True)
class RawRows:
    subjects: Collection[int]
    _read: dict[tuple[Path, str, str], RawTable] = field(default_factory=dict)

    def of(self, copy: Copy, name: str, subjects: pl.Series) -> RawTable:
        """`subjects` must be among those that this was made for."""
        key, source = (copy.settings.path, copy.package.name, name), copy.source(name)
        if key not in self._read:
            self._read[key] = self._of_files(source) if source.source.file else self._of_tree(copy, name)
        table = self._read[key]
        theirs = table.used[source.subject].is_in(subjects.implode())
        return RawTable(table.used.filter(theirs), [column.filter(theirs) for column in table.unused])

    def _of_files(self, source: TableSource) -> RawTable:
        used, parts, others = source.required | source.ids, [source.empty()], []
        theirs = RowFilter(source.subject, lambda ids: read_ids(ids).is_in(list(self.subjects)))
        for path in source.files:
            header = source.header(path)
            unused = sorted(set(header.columns) - used - {""})
            for batch in read_batches(
                path, header, {*used, *unused}, plain_tabs=source.source.plain_tabs, only=theirs
            ):
                typed = source.typed(batch.with_columns(pl.col(unused).cast(pl.String)), path, header)
                parts.append(typed.select(sorted(used)))
                others.append(typed.select(source.subject, *unused))
        rest = pl.concat(others, how="diagonal").drop(source.subject) if others else pl.DataFrame()
        return RawTable(pl.concat(parts), rest.get_columns())

    def _of_tree(self, copy: Copy, name: str) -> RawTable:
        """A file whose path names another patient is not opened."""
        source, table = copy.source(name), copy.package.config.tables[name]
        named = columns_of_paths(table, source.files, copy.layout.modules[table.module])
        owners = read_ids(pl.Series([row.get(source.subject) for row in named], dtype=pl.String))
        is_wanted = owners.is_in(list(self.subjects)).fill_null(True)
        files = [path for path, wanted in zip(source.files, is_wanted, strict=True) if wanted]
        theirs = replace(source, files=files).batches() if files else ()
        return RawTable(pl.concat([source.empty(), *theirs]), [])
