"""A user's copy of a dataset, as its package sees it."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import polars as pl

from medomni.core.contracts.base import canonical
from medomni.core.contracts.event_table import Cause
from medomni.core.contracts.policy import DatasetPolicy
from medomni.core.contracts.workspace import PLACE_FIELDS, DatasetCopy
from medomni.core.errors import MedOmniError, did_you_mean, unknown
from medomni.core.files import json_sha256
from medomni.core.loading.differences import table_states
from medomni.core.loading.editions import recognise
from medomni.core.loading.expressions import roots
from medomni.core.loading.habits import Habits
from medomni.core.loading.layout import Layout, locate, locate_in_database
from medomni.core.loading.package import Package
from medomni.core.loading.rules import Extractor
from medomni.core.loading.sources import TableSource, expected_causes
from medomni.core.loading.trees import tree_columns
from medomni.core.loading.values import FIRST_HASHED_ID, folded_ids, read_ids
from medomni.core.storage.cells import trimmed
from medomni.core.storage.database import Database


@dataclass(frozen=True)
class Copy:
    package: Package
    settings: DatasetCopy
    habits: Mapping[str, Habits] = field(default_factory=dict)  # By table, once a load has learnt them.

    @cached_property
    def layout(self) -> Layout:
        if self.settings.path is None:
            return locate_in_database(self.package, Database(str(self.settings.url)), self.settings.schemas)
        return locate(self.package, self.settings.path, self.settings.spelling_over(self.package.config))

    @property
    def delays(self) -> dict[str, str]:
        own = self.package.config.delays
        for name in self.settings.delays.keys() - own.keys():
            raise unknown(f"delay of {self.package.name}", name, own)
        return own | self.settings.delays

    @property
    def expected(self) -> dict[str, tuple[Cause, ...]]:
        """For each table, the causes of doubt that are normal in it."""
        config = self.package.config
        return {name: expected_causes(config, self.settings, name) for name in config.tables}

    @property
    def rules(self) -> Mapping[str, object]:
        """The package and settings that decide the event table: all that goes into it but the data."""
        for_checks = {"tables": {"__all__": {"misleading_names", "vouched"}}}
        return {
            "package": canonical(self.package.config, for_checks),
            "settings": canonical(self.settings, PLACE_FIELDS),
        }

    def with_habits(self, habits: Mapping[str, Habits]) -> "Copy":
        """This copy with what a load learnt of its tables, so that a few rows read as they did there."""
        other = replace(self)
        other.__dict__.update(self.__dict__, habits=habits)
        return other

    def source(self, name: str) -> TableSource:
        source = TableSource.of(self.package, name, self.layout, self.settings)
        return replace(source, habits=self.habits.get(name, Habits()))

    def table_states(self) -> dict[str, str]:
        """For each table, `found` or why not, and how its files differ from the package's layout."""
        return table_states(self.package.config, self.layout)

    def check(self) -> None:
        """Find a missing column or a faulty rule now, and not after the reading."""
        classes = {c for t in self.package.config.tables.values() if t.tally for c in t.tally.classes}
        for name in self.settings.classes.keys() - classes:
            raise unknown(f"class of {self.package.name}", name, classes)
        for name in self.settings.expect.keys() - self.package.config.tables.keys():
            raise unknown(f"table of {self.package.name}", name, self.package.config.tables)
        for relation in self.layout.relations.values():
            relation.require_readable()
        problems = [p for name in self.layout.files for p in self.source(name).header_problems()]
        if problems := problems or [*self._misnamed_columns()]:
            advice = f"Check the copy against its package, {self.package.folder / 'package.yaml'}."
            raise MedOmniError("\n".join([*problems, advice]))
        tables = self.package.config.tables.keys() & self.layout.files.keys()
        Extractor(self.package, self.delays).extract({name: self.source(name).empty() for name in tables})

    def _columns_of(self, name: str) -> set[str]:
        """All that a rule of this table could name."""
        table = self.package.config.tables[name]
        return {*self.source(name).columns_in_files(), *table.optional, *table.derived}.union(
            tree_columns(table) if table.tree else (), *(lookup.columns for lookup in table.lookups)
        )

    def _misnamed_columns(self) -> Iterator[str]:
        """Slips that no row would show: a `visit` that is nowhere, and a `unit` that lacks its braces."""
        config, columns = self.package.config, cache(self._columns_of)
        tables = {name: table for name, table in config.tables.items() if name in self.layout.files}
        # A table that this copy lacks may be the one that has it.
        is_whole = len(tables) == len(config.tables)
        if config.visit and is_whole and not any(config.visit in columns(name) for name in tables):
            near = did_you_mean(config.visit, {column for name in tables for column in columns(name)})
            yield f"No table has the `visit` column {config.visit!r}.{near}"
        for name, table in tables.items():
            if table.visit and table.visit not in columns(name):
                near = did_you_mean(table.visit, columns(name))
                yield f"{name} has no `visit` column {table.visit!r}.{near}"
            rules = table.rules
            # A column of readings can be named after its unit: `value: days, unit: days`.
            readings = roots(*(rule.value for rule in rules)).union(table.numbers, table.elapsed)
            for unit in sorted({rule.unit for rule in rules if rule.unit}):
                if unit.lower() not in readings and unit.lower() in columns(name):
                    yield (
                        f"In {name}, `unit: {unit}` would give each event the text {unit!r}, and not what "
                        f'that column holds. Write `unit: "{{{unit}}}"`; or, if the column holds no units, '
                        "list it under `numbers`."
                    )

    @cached_property
    def subjects(self) -> pl.DataFrame:
        """subject_id and person_id, in order."""
        config = self.package.config
        source = self.source(config.subjects)
        subject = pl.col(source.subject)
        person = pl.coalesce(config.person, -subject) if config.person else subject
        listed: Iterable[pl.DataFrame]
        if source.paths_name_subjects and config.person in (None, *source.named.columns):
            listed = [
                pl.DataFrame([read_ids(source.named[name]) for name in source.ids & {*source.named.columns}])
            ]
        else:
            listed = source.marked_batches()
        batches = [
            rows.select(subject_id=subject, person_id=person).unique(maintain_order=True)
            for rows in itertools.chain([source.empty()], listed)
        ]
        subjects = pl.concat(batches).drop_nulls().unique("subject_id", keep="first").sort("subject_id")
        if subjects.is_empty():
            raise MedOmniError(f"{source.place} lists no subject. Copy or download it again.")
        self._require_sound_ids(source.place)
        return subjects

    @cached_property
    def _ids_as_written(self) -> pl.DataFrame:
        source = self.source(self.package.config.subjects)
        if source.paths_name_subjects:
            written = [source.named[source.subject]]
        else:
            columns = (batch.rows[source.subject] for batch in source.raw_batches([source.subject]))
            written = [column.unique() for column in columns if column.dtype == pl.String]
        texts = trimmed(pl.concat([pl.Series(dtype=pl.String), *written])).unique().sort()
        return pl.DataFrame({"subject_id": read_ids(texts), "source_id": texts}).drop_nulls()

    def _require_sound_ids(self, path: str) -> None:
        ids = self._ids_as_written.filter(pl.col("source_id").str.contains(r"^\d+$"))
        words = self._ids_as_written.join(ids, on="source_id", how="anti")["source_id"]
        if len(words) in (1, 2) and len(ids) > len(words) and not words.str.contains(r"\d").any():
            raise MedOmniError(
                f"{path} lists {words[0]!r} among ids that are numbers. Remove any row of totals or units."
            )
        # A spreadsheet drops leading zeros, so 007 is 7 in other tables. Here they could be two subjects.
        same = ids.filter(pl.col("subject_id").is_duplicated()).sort("subject_id", "source_id")["source_id"]
        if len(same):
            raise MedOmniError(
                f"{path} lists both {same[0]!r} and {same[1]!r}, which are one number. If they are one "
                "subject, write them alike; if not, put a letter before every id, in every table."
            )

    @cached_property
    def subjects_by_folded_id(self) -> dict[str, int]:
        """For finding whose row it is, where an id is written in another way."""
        ids = self._ids_as_written
        folded = ids.select("subject_id", folded=folded_ids(ids["source_id"])).unique()
        return dict(folded.unique("folded", keep="none").select("folded", "subject_id").iter_rows())

    def text_ids(self) -> pl.DataFrame:
        """subject_id and source_id, for the subjects whose id in the copy is not a number."""
        ids = self._ids_as_written.filter(
            pl.col("subject_id") >= FIRST_HASHED_ID,
            pl.col("subject_id").cast(pl.String) != pl.col("source_id"),
        )
        return ids.join(self.subjects, on="subject_id", how="semi").sort("subject_id")

    @cached_property
    def subjects_sha256(self) -> str:
        return json_sha256(self.subjects.rows())

    @cached_property
    def edition_and_policy(self) -> tuple[str, DatasetPolicy]:
        return recognise(self.package, self.layout, self.subjects_sha256, self.settings.edition)
