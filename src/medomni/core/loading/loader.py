"""Loads a copy in two passes: rows are parked on disk by shard, then each shard becomes events.

So memory holds a batch or a shard, whatever the size of the copy, and every join is within a shard.
"""

import math
import tempfile
from collections import Counter
from pathlib import Path

import polars as pl

from medomni.core.contracts.event_table import LoadReport, TableReport
from medomni.core.errors import MedOmniError
from medomni.core.files import stable_rank
from medomni.core.loading.codes import describe_codes
from medomni.core.loading.copy import Copy
from medomni.core.loading.rules import Extracted, Extractor
from medomni.core.loading.sources import TableSource
from medomni.core.loading.spill import SHARD, Spill
from medomni.core.loading.writing import SPLITS, write_metadata, write_parquet
from medomni.core.progress import Progress
from medomni.core.timeline.dataset import in_parallel

VERSION = 1  # Raise it when the same copy and package would give other events.
SHARD_BYTES = 100_000_000  # Of uncompressed input.
_COMPRESSION = 8
_UNLISTED, _FEW_ROWS = "no listed subject: row dropped", 20
_SPLIT_ENDS = (0.8, 0.9)


def _assign_shards(copy: Copy, shard_bytes: int) -> pl.DataFrame:
    """Splits go by person. A shard is a run of ids, so a few subjects are found without reading them all."""
    size = sum(
        path.stat().st_size * (1 if path.suffix.lower() in (".csv", ".tsv") else _COMPRESSION)
        for name, paths in copy.layout.files.items()
        if name in copy.package.config.tables and not copy.package.config.tables[name].tree
        for path in paths
    )
    per_shard = math.ceil(len(copy.subjects) / max(1, math.ceil(size / shard_bytes)))
    ranks = (stable_rank("split", person) / 2**64 for person in copy.subjects["person_id"])
    splits = [SPLITS[sum(rank >= end for end in _SPLIT_ENDS)] for rank in ranks]
    return (
        copy.subjects.with_columns(split=pl.Series(splits))
        .with_columns(
            file=pl.format("{}/{}.parquet", "split", pl.int_range(pl.len()).over("split") // per_shard)
        )
        .with_columns((pl.col("file").rank("dense") - 1).alias(SHARD))
    )


def _park(name: str, source: TableSource, subjects: pl.DataFrame, spill: Spill, progress: Progress) -> None:
    shards = subjects.select(pl.col("subject_id").alias(source.subject), SHARD)
    kept = 0
    for batch in source.batches():
        listed = batch.join(shards, on=source.subject, maintain_order="left")
        source.problems[_UNLISTED] += len(batch) - len(listed)
        spill.add(name, listed)
        kept += len(listed)
        progress.show(f"reading {name}, {source.rows:,} rows")
    if not kept and source.problems[_UNLISTED] > _FEW_ROWS:
        raise MedOmniError(
            f"No row of {source.files[0]} is of a listed subject. Write its {source.subject!r} as the table "
            "of subjects does; or, if it holds only other patients, move it out of the copy."
        )


def load(copy: Copy, out: Path, *, shard_bytes: int = SHARD_BYTES) -> LoadReport:
    """Write the event table into the empty folder `out`."""
    config = copy.package.config
    copy.check()
    subjects = _assign_shards(copy, shard_bytes)
    files = subjects["file"].unique().sort().to_list()
    sources = {name: copy.source(name) for name in config.tables if name in copy.layout.files}
    empty = {name: source.empty() for name, source in sources.items()}
    extractor = Extractor(copy.package, copy.delays)
    total = Extracted()

    with tempfile.TemporaryFile(dir=out) as file, Progress(f"Loading {copy.package.name}") as progress:
        spill = Spill(file)
        for name, source in sources.items():
            _park(name, source, subjects, spill, progress)

        def write_shard(shard: int) -> None:
            raw = {name: pl.concat([empty[name], *spill.read(name, shard)], rechunk=True) for name in sources}
            events, found = extractor.extract(raw)
            del raw
            write_parquet(events, out / "data" / files[shard])
            total.absorb(found)
            progress.show(f"writing shard {shard + 1} of {len(files)}")

        in_parallel(write_shard, range(len(files)))

    edition, _ = copy.edition_and_policy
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
    tables = tuple(_report(copy, name, sources.get(name), total) for name in sorted(config.tables))
    report = LoadReport(dataset=copy.package.name, edition=edition, subjects=len(subjects), tables=tables)
    (out / "metadata/load.json").write_text(report.model_dump_json(indent=2), encoding="utf-8")
    return report


def _report(copy: Copy, name: str, source: TableSource | None, total: Extracted) -> TableReport:
    if source is None:
        return TableReport(table=name)
    problems = source.problems + Counter(
        {why: n for (table, why), n in total.problems.items() if table == name}
    )
    module = copy.layout.modules[source.source.module]
    return TableReport(
        table=name,
        files=copy.package.config.tables[name].tree
        or tuple(path.relative_to(module).as_posix() for path in source.files),
        rows=source.rows,
        events=total.events[name],
        problems=dict(sorted(problems.items())),
    )
