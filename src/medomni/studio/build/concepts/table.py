"""A dataset's event table with its concepts' events added, which a task on concepts is built from."""

import logging
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from medomni.core.cluster import executor
from medomni.core.contracts.event_table import Cause, LoadReport, concept_lines
from medomni.core.errors import MedOmniError
from medomni.core.loading.codes import as_code_metadata
from medomni.core.loading.doubts import DOUBT_SCHEMA, DOUBTS_FILE
from medomni.core.loading.event_table import EventTable
from medomni.core.meds.dataset import CODES_FILE
from medomni.core.meds.writing import write_parquet
from medomni.core.progress import Progress
from medomni.core.storage.cache import Cache
from medomni.core.workspace import Workspace
from medomni.studio.build.concepts import units
from medomni.studio.build.concepts.events import joined, readings
from medomni.studio.build.concepts.mapping import ConceptMap
from medomni.studio.build.revision import REVISION
from medomni.studio.contracts.code_patterns import could_match
from medomni.studio.contracts.concepts import CONCEPT_PREFIX

_log = logging.getLogger(__name__)

VERSION = 2  # Raise it when the same mapping would give other events.
_COUNTS_FILE = "metadata/concepts.parquet"
_CONCEPT, _IS_UNUSABLE = pl.col("concept"), pl.col("cause").is_not_null()


def remedy(dataset: str, concept: str) -> str:
    return (
        f"`medomni studio concepts {dataset}` shows the values. In datasets/{dataset}/concepts.yaml of your "
        f"content folder, state the code's `unit`; or, if this is normal here, set `expect: [{concept}]`."
    )


@dataclass(frozen=True)
class ConceptTable(EventTable):
    @classmethod
    def of(cls, workspace: Workspace, table: EventTable, concepts: ConceptMap) -> "ConceptTable":
        def write(folder: Path) -> None:
            _write(folder, table, concepts, workspace.scratch)

        root = Cache(workspace).folder("concepts", [VERSION, REVISION, concepts.rules()], write, table.files)
        made = cls(table.dataset, root, table.copy)
        for line in () if table.copy else concept_lines(made.set_aside):  # A MEDS folder has no load report.
            _log.warning(f"{table.dataset}: {line}")
        return made

    @cached_property
    def doubts(self) -> pl.DataFrame:
        return pl.read_parquet(self.root / DOUBTS_FILE, glob=False)

    @cached_property
    def counts(self) -> pl.DataFrame:
        """The rows and medians of each code that gives a concept, as `units.count` makes them."""
        return pl.read_parquet(self.root / _COUNTS_FILE, glob=False)

    @property
    def set_aside(self) -> dict[str, dict[Cause, int]]:
        unusable = self.counts.filter(_IS_UNUSABLE).group_by("concept", "cause").agg(pl.col("rows").sum())
        set_aside: dict[str, dict[Cause, int]] = {}
        for concept, cause, rows in unusable.sort("concept", "cause").iter_rows():
            set_aside.setdefault(concept, {})[cause] = rows
        return set_aside

    @property
    def report(self) -> LoadReport | None:
        loaded = super().report
        return loaded and loaded.model_copy(update={"concepts": self.set_aside})

    def require_right_units(self, concepts: ConceptMap, names: Iterable[str]) -> None:
        """Stops at many unusable values, and at a code with no unit whose values point to another."""
        found = units.unit_faults(concepts, self.counts.filter(_CONCEPT.is_in(list(names))))
        if faults := [fault for fault in found if fault.stops_a_build]:
            raise MedOmniError("\n".join([*map(str, faults), remedy(self.dataset, faults[0].concept)]))


def _is_artefact(concepts: ConceptMap) -> pl.Expr:
    monitored = [name for name, concept in concepts.vocabulary.items() if concept.monitored]
    return _CONCEPT.is_in(monitored) & (pl.col("cause") == "impossible_value")


@dataclass(frozen=True)
class _ConceptWriter:
    """Writes one shard with its concepts. Holds no more than a worker on another machine needs."""

    concepts: ConceptMap
    links: pl.DataFrame

    def __call__(self, shard: tuple[pl.LazyFrame, Path]) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Returns the counts, and the readings that leave their patient in doubt."""
        events = shard[0].collect()
        found = readings(self.concepts, self.links, events)
        write_parquet(joined(events, found), shard[1])
        return units.count(found), found.filter(_IS_UNUSABLE, ~_is_artefact(self.concepts))


def _write(folder: Path, table: EventTable, concepts: ConceptMap, scratch: Path) -> None:
    if table.codes["code"].str.starts_with(CONCEPT_PREFIX).any():
        raise MedOmniError(
            f"{table.dataset} has codes of its own that start with {CONCEPT_PREFIX}, which only a mapping "
            "may give. Rename them, and map them in its concepts.yaml."
        )
    shards = [(table.scan_shard(path), folder / path.relative_to(table.root)) for path in table.shards]
    parts = []
    with executor(scratch) as workers, Progress(f"Finding the concepts of {table.dataset}") as progress:
        for part in workers.map(_ConceptWriter(concepts, concepts.links(table.codes)), shards):
            parts.append(part)
            progress.show(f"{len(parts):,} of {len(shards):,} shards")
    counts, unusable = (pl.concat(frames) for frames in zip(*parts, strict=True))

    (folder / "metadata").mkdir()
    for path in table.root.glob("metadata/*.*"):
        shutil.copyfile(path, folder / "metadata" / path.name)
    units.merged(counts).write_parquet(folder / _COUNTS_FILE)
    codes = concepts.with_concept_codes(table.codes, set(counts.filter(~_IS_UNUSABLE)["concept"]))
    write_parquet(as_code_metadata(codes.sort("code")), folder / CODES_FILE)
    new = unusable.with_columns(
        earliest=pl.coalesce("occurred_at", "time"),
        latest="time",
        table="code",
        expected=_CONCEPT.is_in(sorted(concepts.expected)),
    )
    doubts = (table.doubts, _inherited(table, concepts), new)
    pl.concat(part.select(DOUBT_SCHEMA.names()) for part in doubts).write_parquet(folder / DOUBTS_FILE)


def _inherited(table: EventTable, concepts: ConceptMap) -> pl.DataFrame:
    """The doubts about concepts that follow from doubts about the events which could have given them."""
    doubted = table.doubts.select("code").unique().join(table.codes, on="code", how="left")
    partial = [
        (code, name)
        for code in doubted["code"].filter(doubted["code"].str.contains("*", literal=True))
        for name, source in concepts.numbered
        if could_match(code.replace("*", "{}"), source.codes)
    ]
    whole = concepts.links(doubted).drop("source")
    pairs = pl.concat([whole, pl.DataFrame(partial, whole.schema, orient="row")]).unique().sort(pl.all())
    inherited = table.doubts.join(pairs, on="code", maintain_order="left_right").filter(
        ~_is_artefact(concepts)
    )
    return inherited.with_columns(code=CONCEPT_PREFIX + _CONCEPT)
