"""The raw rows of some patients, read in one pass for all the tasks of a command: a pass can take minutes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from medomni.core.loading.copy import Copy
from medomni.core.loading.sources import TableSource
from medomni.core.loading.values import read_ids
from medomni.core.progress import Progress
from medomni.core.storage.readers import RowFilter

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
    _parked: dict[tuple[str, str, str], tuple[Path, tuple[str, ...], pl.DataFrame]] = field(
        default_factory=dict
    )

    def of(self, copy: Copy, name: str, subjects: pl.Series) -> RawTable:
        key, source = (copy.settings.model_dump_json(), copy.package.name, name), copy.source(name)
        if key not in self._parked:
            rows, counts = self._read(copy, name, source)
            path = self.scratch / f"raw-{len(self._parked)}.arrow"
            rows.write_ipc(path)
            self._parked[key] = path, tuple(source.columns_in_files()), counts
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
        wanted, parts = pl.concat(samples).unique(), list[pl.DataFrame]()
        counts = pl.DataFrame(schema={"subject": pl.Int64, "rows": pl.Int64})

        def is_wanted(ids: pl.Series) -> pl.Series:
            return read_ids(ids).is_in(wanted.implode())

        only = RowFilter(source.subject, is_wanted)
        for batch in _typed(source, only, name == copy.package.config.subjects):
            self.progress.show(f"reading {name}")
            parts.append(batch.filter(subject.is_in(wanted.implode())))
            more = parts[-1].select(subject=subject, rows=pl.lit(1, pl.Int64))
            counts = pl.concat([counts, more]).group_by("subject").sum()
            if sum(map(len, parts)) > MOST_ROWS * (len(samples) + 1):
                wanted = pl.concat(_affordable(sample, counts) for sample in samples).unique()
                parts = [part.filter(subject.is_in(wanted.implode())) for part in parts]
        return pl.concat(parts or [source.empty()], how="diagonal"), counts


def _affordable(subjects: pl.Series, counts: pl.DataFrame) -> pl.Series:
    rows = subjects.replace_strict(counts["subject"], counts["rows"], default=0, return_dtype=pl.Int64)
    return subjects.head(max(_FEWEST_SUBJECTS, int((rows.cum_sum() <= MOST_ROWS).sum())))


def _typed(source: TableSource, only: RowFilter, with_ids: bool) -> Iterator[pl.DataFrame]:
    used = source.required | source.ids
    unused = [name for name in source.columns_in_files() if name and name not in used]
    for raw in source.raw_batches({*used, *unused}, only):
        batch = raw.rows
        others = [batch[name].alias(_UNUSED + name) for name in unused]
        others += [batch[name].alias(_WRITTEN + name) for name in sorted(source.ids) if with_ids]
        as_text = [c.cast(pl.String) for c in others if not c.dtype.is_nested() and c.dtype != pl.Binary]
        yield source.typed(replace(raw, rows=batch.drop(unused).hstack(as_text)))
