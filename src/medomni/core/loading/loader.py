"""Loads a copy in two passes: rows are parked on disk by shard, then each shard becomes events.

So memory holds a batch or a shard, whatever the size of the copy, and every join is within a shard.
Tables and shards are parts that workers can share, and that an interrupted load need not make again.
"""

import functools
import math
import pickle
import shutil
from collections.abc import Callable
from concurrent.futures import as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

import numpy as np
import polars as pl

from medomni.core import cluster
from medomni.core.contracts.event_table import LoadReport, TableReport
from medomni.core.contracts.reading import read_json
from medomni.core.files import atomic_file
from medomni.core.loading.accounts import Account
from medomni.core.loading.codes import describe_codes
from medomni.core.loading.columns import WRITTEN_ID
from medomni.core.loading.copy import Copy
from medomni.core.loading.doubts import DOUBT_SCHEMA, DOUBTS_FILE, DROPPED, require_little_doubt, unmarked
from medomni.core.loading.habits import HABITS_FILE, CopyHabits, HabitCounter, Habits
from medomni.core.loading.long_reads import Wanted, read_ahead
from medomni.core.loading.rules import Extracted, Extractor
from medomni.core.loading.sources import TableSource
from medomni.core.loading.spill import SHARD, Span, Spill, read_spans
from medomni.core.loading.values import folded_ids
from medomni.core.meds.dataset import LOAD_FILE
from medomni.core.meds.splits import SPLITS
from medomni.core.meds.writing import write_metadata, write_parquet
from medomni.core.progress import Progress
from medomni.core.splits import by_hash
from medomni.core.storage.readers import PACKED

Part = TypeVar("Part")

REVISION = 3  # Raise it when any copy and package would give other events, so that they are loaded again.
VERSION = 2  # In every task's config hash. Raise it too when a shipped package would give other events.
SHARD_BYTES = 100_000_000  # Of uncompressed input.
_COMPRESSION = 8
# A table with more rules than usual is wide, and its bytes give so many more events. That levels off, since
# a further column also takes further bytes; and each shard pays for each rule.
_USUAL_RULES, _MOST_RULES = 10, 100
_SPLIT_ENDS = (0.8, 0.9, 1)
_UNFINISHED = ".unfinished"


def table_sizes(copy: Copy) -> dict[str, int]:
    """Roughly, in uncompressed bytes, the largest first so that the longest job starts first.

    Of a tree of recordings only headers are read.
    """
    if contents := copy.layout.contents():
        sizes = {name: contents[name].bytes for name in copy.package.config.tables if name in contents}
    else:
        sizes = {
            name: sum(
                path.stat().st_size * (_COMPRESSION if path.suffix.lower() in PACKED else 1)
                for path in (() if table.tree and not table.stacked else copy.layout.files[name])
            )
            for name, table in copy.package.config.tables.items()
            if name in copy.layout.files
        }
    return dict(sorted(sizes.items(), key=lambda pair: -pair[1]))


def _shard_count(copy: Copy, sizes: dict[str, int], shard_bytes: int) -> int:
    rules = [len(copy.package.config.tables[name].rules) for name in sizes]
    widths = np.clip(rules, _USUAL_RULES, _MOST_RULES) / _USUAL_RULES
    return math.ceil(float(widths @ list(sizes.values())) / shard_bytes)


def _assign_shards(copy: Copy, shards: int) -> pl.DataFrame:
    """Splits go by person. A shard is a run of ids, so a few subjects are found without reading them all."""
    per_shard = math.ceil(len(copy.subjects) / max(1, shards))
    splits = by_hash(copy.subjects["person_id"], dict(zip(SPLITS, _SPLIT_ENDS, strict=True)), "split")
    return (
        copy.subjects.with_columns(split=splits)
        .with_columns(
            file=pl.format("{}/{}.parquet", "split", pl.int_range(pl.len()).over("split") // per_shard)
        )
        .with_columns((pl.col("file").rank("dense") - 1).alias(SHARD))
    )


@dataclass(frozen=True)
class _Parked:
    spans: dict[int, list[Span]]  # By shard.
    account: Account  # Of the rows read, and of those that are of no subject.
    habits: Habits


@dataclass(frozen=True)
class _Parts:
    """Each method makes one part of a load, in any process, unless an earlier attempt finished it."""

    copy: Copy
    folder: Path
    subjects: pl.DataFrame
    progress: Progress

    def _once(self, name: str, file: Path, make: Callable[[Path], Part]) -> Part:
        """`make` writes the part's file, and returns what must be remembered of it."""
        receipt = self.folder / f"{name}.done"
        if receipt.exists() and file.exists():
            return cast(Part, pickle.loads(receipt.read_bytes()))
        with atomic_file(file, durable=True) as partial:
            part = make(partial)
        with atomic_file(receipt, durable=True) as partial:
            partial.write_bytes(pickle.dumps(part))
        return part

    def park(self, table: str) -> _Parked:
        return self._once(
            f"table-{table}", self.folder / f"{table}.rows", functools.partial(self._park, table)
        )

    def _park(self, table: str, path: Path) -> _Parked:
        source = self.copy.source(table)
        counter = HabitCounter.of(self.copy.package.config, table, source.empty().schema)
        with path.open("wb") as file:
            spill = Spill(file)
            for batch in Wanted(self.folder).batches(read_ahead(source.marked_batches())):
                listed = self._with_shards(batch, source)
                counter.add(listed)
                spill.add(listed)
                self.progress.show(f"reading {table}, {source.account.rows:,} rows")
        return _Parked(spill.spans, source.account, counter.habits(table, source.empty()))

    def _with_shards(self, batch: pl.DataFrame, source: TableSource) -> pl.DataFrame:
        """The rows of listed subjects. A misspelt id gives no event, and leaves its subject in doubt."""
        shards = self.subjects.select(pl.col("subject_id").alias(source.subject), SHARD)
        shard = batch[source.subject].replace_strict(*shards, default=None, return_dtype=shards[SHARD].dtype)
        listed = batch.with_columns(shard.alias(SHARD))
        if shard.has_nulls():
            strays, listed = batch.filter(listed[SHARD].is_null()), listed.drop_nulls(SHARD)
            nameless = strays[source.subject].null_count()
            strays = strays.drop_nulls(source.subject)
            meant = folded_ids(strays[WRITTEN_ID]).replace_strict(
                self.copy.subjects_by_folded_id, default=None, return_dtype=pl.Int64
            )
            misspelt = strays.with_columns(
                meant.alias(source.subject), pl.lit("misspelt_subject").alias(DROPPED)
            )
            misspelt = misspelt.join(shards, on=source.subject, maintain_order="left")
            source.account.drop("no_subject", nameless)
            source.account.drop("unlisted_subject", len(strays) - len(misspelt))
            listed = pl.concat([listed, misspelt], how="diagonal") if len(misspelt) else listed
        return listed.drop(WRITTEN_ID, strict=False)

    def write(
        self,
        file: str,
        spans: dict[str, list[Span]],
        empty: dict[str, pl.DataFrame],
        habits: dict[str, Habits],
    ) -> Extracted:
        def write_shard(path: Path) -> Extracted:
            raw, total = {}, Extracted()
            for table, its in spans.items():
                parts = [empty[table], *read_spans(self.folder / f"{table}.rows", its)]
                rows = pl.concat(parts, how="diagonal", rechunk=True)
                account = total.accounts[table] = Account(duplicates=_duplicates(rows))
                raw[table] = habits[table].settle(rows, account.problems)
            extractor = Extractor(self.copy.package, self.copy.delays, habits, self.copy.expected)
            events, found = extractor.extract(raw)
            del raw
            write_parquet(events, path)
            total.absorb(found)
            return total

        return self._once(f"shard-{file.replace('/', '-')}", self.folder / "data" / file, write_shard)


def _duplicates(rows: pl.DataFrame) -> int:
    hashes = np.sort(unmarked(rows).hash_rows().to_numpy())
    return int(np.count_nonzero(hashes[1:] == hashes[:-1]))


def _make_parts(parts: _Parts, tables: list[str]) -> tuple[dict[str, _Parked], Extracted]:
    files = parts.subjects["file"].unique().sort().to_list()
    empty = {table: parts.copy.source(table).empty() for table in tables}
    total = Extracted()
    with cluster.executor(parts.folder) as pool, Wanted(parts.folder):
        park = parts.park  # One object, so that a cluster is sent it once.
        parking = {pool.submit(park, table): table for table in tables}
        # As they finish, so that a fault in a small table need not wait for the largest.
        parked = {parking[future]: future.result() for future in as_completed(parking)}
        spans = ({table: parked[table].spans.get(i, []) for table in tables} for i in range(len(files)))
        write = functools.partial(parts.write, empty=empty, habits={t: parked[t].habits for t in tables})
        for done, found in enumerate(pool.map(write, files, spans), 1):
            total.absorb(found)
            parts.progress.show(f"wrote shard {done} of {len(files)}")
    return parked, total


def load(copy: Copy, out: Path, *, shard_bytes: int = SHARD_BYTES) -> LoadReport:
    """Write the event table into `out`: an empty folder, or an unfinished load of this very copy."""
    folder = out.resolve() / _UNFINISHED
    if not (out / "data").exists():
        copy.check()
        sizes = table_sizes(copy)
        subjects = _assign_shards(copy, _shard_count(copy, sizes, shard_bytes))
        folder.mkdir(exist_ok=True)
        with Progress(f"Loading {copy.package.name}") as progress:
            _describe(copy, out, subjects, *_make_parts(_Parts(copy, folder, subjects, progress), [*sizes]))
        for torn in list(folder.glob("data/*/.*")):
            torn.unlink()
        (folder / "data").rename(out / "data")  # Only now does it look like a MEDS dataset.
    shutil.rmtree(folder, ignore_errors=True)
    return read_json(out / LOAD_FILE, LoadReport)


def _describe(
    copy: Copy, out: Path, subjects: pl.DataFrame, parked: dict[str, _Parked], total: Extracted
) -> None:
    config = copy.package.config
    edition, _ = copy.edition_and_policy
    tables = tuple(_report(copy, name, parked.get(name), total) for name in sorted(config.tables))
    require_little_doubt(copy.package.name, tables)
    write_metadata(
        out,
        subjects,
        describe_codes(copy, total.code_parts),
        dataset_name=copy.package.name,
        dataset_version=edition,
        real_dates=config.real_dates,
        other_extension_columns=["unit", "occurred_at", "visit"],
    )
    if len(text_ids := copy.text_ids()):
        write_parquet(text_ids, out / "metadata/source_ids.parquet")
    pl.concat(total.doubts).unique().sort(DOUBT_SCHEMA.names()).write_parquet(out / DOUBTS_FILE)
    habits = CopyHabits(tables={name: parked[name].habits for name in sorted(parked)})
    (out / HABITS_FILE).write_text(habits.model_dump_json(exclude_defaults=True), encoding="utf-8")
    report = LoadReport(dataset=copy.package.name, edition=edition, subjects=len(subjects), tables=tables)
    (out / LOAD_FILE).write_text(report.model_dump_json(indent=2), encoding="utf-8")


def _report(copy: Copy, name: str, parked: _Parked | None, total: Extracted) -> TableReport:
    if parked is None:
        return TableReport(table=name)
    table = copy.package.config.tables[name]
    files: tuple[str, ...]
    if name in copy.layout.relations:
        files = (str(copy.layout.relations[name]),)
    else:
        module = copy.layout.modules[table.module]
        files = table.tree or tuple(path.relative_to(module).as_posix() for path in copy.layout.files[name])
    account = parked.account + total.accounts[name]
    for rule in (r for r in table.rules if r.where and (name, r.where) not in total.matched):
        test = " ".join(str(rule.where).split())
        account.problems[f"{rule.code}: `where: {test}` fits none of the rows"] = account.rows
    return account.report(name, files, copy.expected[name])
