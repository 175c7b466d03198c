"""A dataset's event table: loaded from a copy through its package, or a MEDS folder read where it is."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from medomni.core.contracts.event_table import LoadReport
from medomni.core.contracts.policy import DatasetPolicy
from medomni.core.contracts.reading import read_json
from medomni.core.errors import MedOmniError
from medomni.core.loading import loader
from medomni.core.loading.copy import Copy
from medomni.core.loading.doubts import DOUBT_SCHEMA, DOUBTS_FILE
from medomni.core.loading.editions import UNRECOGNISED
from medomni.core.loading.habits import HABITS_FILE, CopyHabits
from medomni.core.loading.rules import EVENT_SCHEMA
from medomni.core.meds.dataset import CODES_FILE, LOAD_FILE, read_metadata, shard_paths
from medomni.core.meds.splits import read_persons
from medomni.core.storage.cache import Cache
from medomni.core.storage.readers import explained
from medomni.core.workspace import Workspace

_SHARDS_AT_ONCE = 64  # Each scan of a query takes a thread, and polars has only 512.


@dataclass(frozen=True)
class EventTable:
    dataset: str
    root: Path
    copy: Copy | None = None  # None for a folder that was already in MEDS.

    @classmethod
    def load(cls, workspace: Workspace, copy: Copy) -> "EventTable":
        checksums = copy.layout.checksums()
        settings = [loader.REVISION, copy.package.name, copy.rules, copy.edition_and_policy[0], checksums]

        def load(out: Path) -> None:
            loader.load(copy, out)
            if copy.layout.checksums() != checksums:
                raise MedOmniError(
                    f"{copy.layout.root} changed while it was being read. Run the command again, "
                    "or connect a snapshot of it."
                )

        root = Cache(workspace).folder("events", settings, load, copy.layout.paths, resumable=True)
        return cls(
            copy.package.name, root, copy.with_habits(read_json(root / HABITS_FILE, CopyHabits).tables)
        )

    @cached_property
    def shards(self) -> list[Path]:
        return shard_paths(self.root)

    @property
    def files(self) -> list[Path]:
        return [*self.shards, *sorted(self.root.glob("metadata/*.*"))]

    @property
    def rules(self) -> object:
        """What the config hash knows of the dataset: how it is loaded, and nothing of its data."""
        return [loader.VERSION, self.copy.rules] if self.copy else self.etl

    @cached_property
    def edition_and_policy(self) -> tuple[str, DatasetPolicy]:
        return self.copy.edition_and_policy if self.copy else (UNRECOGNISED, DatasetPolicy())

    @property
    def report(self) -> LoadReport | None:
        return read_json(self.root / LOAD_FILE, LoadReport) if self.copy else None

    @cached_property
    def doubts(self) -> pl.DataFrame:
        """Each event that may be missing or wrong, as DOUBT_SCHEMA describes. A MEDS folder has none."""
        path = self.root / DOUBTS_FILE
        return pl.read_parquet(path) if self.copy and path.exists() else DOUBT_SCHEMA.to_frame()

    @property
    def etl(self) -> str:
        if self.copy:
            return f"medomni {loader.VERSION}"
        about = read_metadata(self.root)
        return f"{about.get('etl_name') or 'unknown'} {about.get('etl_version') or ''}".strip()

    @cached_property
    def codes(self) -> pl.DataFrame:
        """Each code that has an event, with its description, and `free_text`: null where unknown."""
        path = self.root / CODES_FILE
        if self.copy:
            return pl.read_parquet(path, columns=["code", "description", "free_text"])
        # Another ETL's dictionary often lacks codes, repeats them, or lists ones that never occur.
        with explained(self.root / "data"):
            used = self.scan().select("code").unique().collect(engine="streaming")
        with explained(path):
            listed = pl.read_parquet(path) if path.exists() else used
        description = pl.col("description").min() if "description" in listed.columns else pl.lit(None)
        described = listed.group_by(pl.col("code").cast(pl.String)).agg(
            description=description.cast(pl.String)
        )
        return (
            used.join(described, on="code", how="left")
            .sort("code")
            .with_columns(free_text=pl.lit(None, pl.Boolean))
        )

    @cached_property
    def persons(self) -> dict[int, int]:
        """The person of each subject; empty where subjects are persons."""
        return dict(read_persons(self.root).iter_rows())

    def scan_shard(self, path: Path) -> pl.LazyFrame:
        return _standard_columns(path)

    def scan(self, subjects: list[int] | None = None) -> pl.LazyFrame:
        """The standard columns of every event, or of some subjects' events. No other column is ever read."""
        if subjects is None:
            return self._scan(self.shards)
        homes = self._homes.filter(pl.col("subject").is_in(subjects))["shard"].unique().sort()
        subject = pl.col("subject_id")
        return self._scan([self.shards[number] for number in homes] or self.shards[:1]).filter(
            subject.is_between(min(subjects), max(subjects)), subject.is_in(subjects)
        )

    def record_lengths(self, subjects: pl.Series) -> pl.Series:
        """How many events each of these subjects has."""
        return subjects.replace_strict(*self._lengths, default=0, return_dtype=pl.Int64)

    def in_stored_order(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Rows with a `subject`, sorted so that to scan a few at a time reads each shard about once."""
        homes = self._homes.unique("subject", keep="first")
        shard = pl.col("subject").replace_strict(homes["subject"], homes["shard"], default=0)
        return rows.sort(shard, "subject", maintain_order=True)

    @cached_property
    def _lengths(self) -> pl.DataFrame:
        return self._homes.group_by("subject").agg(pl.sum("events"))

    @cached_property
    def _homes(self) -> pl.DataFrame:
        """How many events each subject has in each shard. Another ETL can deal out its subjects at random."""
        runs = [
            self._scan([path]).select(run=pl.col("subject_id").rle()).unnest("run").with_columns(shard=number)
            for number, path in enumerate(self.shards)
        ]
        homes = (
            pl.concat(runs[first : first + _SHARDS_AT_ONCE])
            .group_by("shard", subject="value")
            .agg(events=pl.sum("len"))
            for first in range(0, len(runs), _SHARDS_AT_ONCE)
        )
        with explained(self.root / "data"):
            return pl.concat(some.collect(engine="streaming") for some in homes)

    def _scan(self, shards: list[Path]) -> pl.LazyFrame:
        if self.copy:
            return pl.scan_parquet(shards, glob=False, hive_partitioning=False)
        return pl.concat(map(_standard_columns, shards))


def part_numbers(events: pl.Series, most_events: int, most_items: int) -> pl.Series:
    """Divides items of so many events each into parts, in order. Only its last item takes a part over."""
    sizes = events.clip(math.ceil(most_events / most_items))
    return ((sizes.cum_sum() - sizes) // most_events).rle_id()


def _standard_columns(path: Path) -> pl.LazyFrame:
    try:
        frame = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        present = frame.collect_schema()
    except pl.exceptions.PolarsError:
        raise MedOmniError(f"{path} is not readable Parquet. Copy it again.") from None
    for name in {"subject_id", "time", "code"} - set(present):
        raise MedOmniError(
            f"{path} has no column {name!r}, so it is not MEDS 0.3 or later. Convert it again."
        )
    stand_ins = {"occurred_at": pl.col("time")}  # A dataset without it has one clock.
    return frame.select(
        (pl.col(name) if name in present else stand_ins.get(name, pl.lit(None)))
        .cast(kind, strict=name != "visit")
        .alias(name)
        for name, kind in EVENT_SCHEMA.items()
    )
