"""The raw rows of some patients, read in one pass for all the tasks of a command: a pass can take minutes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from medomni.core.loading.copy import Copy
from medomni.core.loading.sources import TableSource
from medomni.core.loading.trees import columns_of_paths
from medomni.core.loading.values import read_ids
from medomni.core.progress import Progress
from medomni.core.storage.readers import RowFilter, read_batches

MOST_ROWS = 150_000  # Of one table, for one task.
_FEWEST_SUBJECTS = 20
_UNUSED, _WRITTEN = "unused:", "written:"


@dataclass(frozen=True)
class RawTable:
    """All the rows of the first `covered` subjects of a sample."""

    used: pl.DataFrame  # What the package reads, as it types it.
    unused: pl.DataFrame  # Row for row, every other column of the files, as text.
    written_ids: pl.DataFrame  # Row for row, ids as the files spell them; only for the table of subjects.
    order: tuple[str, ...]  # Of the columns in the files.
    covered: int


@dataclass
class RawRows:
    """`samples_of` gives, for a copy, the subjects that each task wants, the most wanted first."""

    samples_of: Callable[[Copy], Sequence[pl.Series]]
    scratch: Path
    progress: Progress
    _parked: dict[tuple[Path, str, str], tuple[Path, tuple[str, ...], pl.DataFrame]] = field(
        default_factory=dict
    )

    def of(self, copy: Copy, name: str, subjects: pl.Series) -> RawTable:
        key, source = (copy.settings.path, copy.package.name, name), copy.source(name)
        if key not in self._parked:
            rows, counts = self._read(copy, name, source)
            path = self.scratch / f"raw-{len(self._parked)}.arrow"
            rows.write_ipc(path)
            order = [
                c for file in source.files[: bool(source.source.file)] for c in source.header(file).columns
            ]
            self._parked[key] = path, tuple(order), counts
        path, columns, counts = self._parked[key]
        covered = _affordable(subjects, counts)
        rows = pl.read_ipc(path).filter(pl.col(source.subject).is_in(covered.implode()))

        def part(prefix: str) -> pl.DataFrame:
            return rows.select(pl.col(f"^{prefix}.*$").name.map(lambda name: name.removeprefix(prefix)))

        used = rows.drop(f"^({_UNUSED}|{_WRITTEN}).*$")
        return RawTable(used, part(_UNUSED), part(_WRITTEN), columns, len(covered))

    def _read(self, copy: Copy, name: str, source: TableSource) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The rows, and how many each subject has. Subjects are let go as soon as no task can afford them."""
        samples, subject = self.samples_of(copy), pl.col(source.subject)
        wanted, parts = pl.concat(samples).unique(), [source.empty()]
        counts = pl.DataFrame(schema={"subject": pl.Int64, "rows": pl.Int64})

        def is_wanted(ids: pl.Series) -> pl.Series:
            return read_ids(ids).is_in(wanted.implode())

        batches = _of_files(source, is_wanted, name == copy.package.config.subjects)
        for batch in batches if source.source.file else _of_tree(copy, name, is_wanted):
            self.progress.show(f"reading {name}")
            parts.append(batch.filter(subject.is_in(wanted.implode())))
            more = parts[-1].select(subject=subject, rows=pl.lit(1, pl.Int64))
            counts = pl.concat([counts, more]).group_by("subject").sum()
            if sum(map(len, parts)) > MOST_ROWS * (len(samples) + 1):
                wanted = pl.concat(_affordable(sample, counts) for sample in samples).unique()
                parts = [part.filter(subject.is_in(wanted.implode())) for part in parts]
        return pl.concat(parts, how="diagonal"), counts


def _affordable(subjects: pl.Series, counts: pl.DataFrame) -> pl.Series:
    rows = subjects.replace_strict(counts["subject"], counts["rows"], default=0, return_dtype=pl.Int64)
    return subjects.head(max(_FEWEST_SUBJECTS, int((rows.cum_sum() <= MOST_ROWS).sum())))


def _of_files(
    source: TableSource, is_wanted: Callable[[pl.Series], pl.Series], with_ids: bool
) -> Iterator[pl.DataFrame]:
    used = source.required | source.ids
    for path in source.files:
        header = source.header(path)
        unused = [name for name in dict.fromkeys(header.columns) if name and name not in used]
        only = RowFilter(source.subject, is_wanted)
        for batch in read_batches(
            path, header, {*used, *unused}, plain_tabs=source.source.plain_tabs, only=only
        ):
            others = [batch[name].alias(_UNUSED + name) for name in unused]
            others += [batch[name].alias(_WRITTEN + name) for name in sorted(source.ids) if with_ids]
            as_text = [c.cast(pl.String) for c in others if not c.dtype.is_nested() and c.dtype != pl.Binary]
            yield source.typed(batch.select(sorted(used)).hstack(as_text), path, header)


def _of_tree(copy: Copy, name: str, is_wanted: Callable[[pl.Series], pl.Series]) -> Iterator[pl.DataFrame]:
    """A file whose path names another patient is not opened."""
    source, table = copy.source(name), copy.package.config.tables[name]
    named = columns_of_paths(table, source.files, copy.layout.modules[table.module])
    theirs = is_wanted(pl.Series([row.get(source.subject) for row in named], dtype=pl.String)).fill_null(True)
    if files := [path for path, wanted in zip(source.files, theirs, strict=True) if wanted]:
        yield from replace(source, files=files).batches()
