"""What every check looks at: a built task, and a bounded sample of the patients that it can show."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl

from medomni.core.built import BuiltTask
from medomni.core.contracts.built_task import ATOM_DATA
from medomni.core.durations import microseconds
from medomni.core.loading.after_death import DEATH
from medomni.core.loading.copy import Copy
from medomni.core.loading.event_table import EventTable
from medomni.core.timeline.days import DAY
from medomni.core.timeline.series import Mask
from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts.compiled import CompiledTask
from medomni.studio.build.cohorts.datasets import Datasets
from medomni.studio.build.cohorts.evidence import cut
from medomni.studio.build.cohorts.pool import answer, find_pool
from medomni.studio.build.leaks.facts import Fact, FactFinder
from medomni.studio.build.leaks.features import KIND_OF_CODE, LONGEST_TEXT
from medomni.studio.build.leaks.raw_rows import RawRows
from medomni.studio.build.leaks.records import WAIT, SampleRecords
from medomni.studio.build.leaks.row_times import as_floats
from medomni.studio.build.leaks.signs import Future
from medomni.studio.build.leaks.tables import SampledCopy, SampledTable

MOST_SAMPLED = 3_000
_MOST_ATOMS_FIRST, _MOST_MILESTONES = 200, 6


class NotApplicable(Exception):
    """The check proved nothing; its message says why."""


class OwnBuilder(Protocol):
    """What the checks ask of MedOmni's own builder, which made the tasks that they check."""

    datasets: Datasets

    def copy_has_changed(self, built: BuiltTask) -> bool: ...


@dataclass(frozen=True)
class Checked:
    workspace: Workspace
    builder: OwnBuilder
    built: BuiltTask
    task: CompiledTask
    table: EventTable
    scratch: Path  # Shared by the tasks of one command, as is `raw_rows`.
    raw_rows: RawRows

    @property
    def is_hidden_fact(self) -> bool:
        return self.task.definition.template.hidden_fact

    @cached_property
    def anchors(self) -> pl.DataFrame:
        """subject and time, in the order of the atoms."""
        atoms = self.built.content.atoms
        times = pl.Series([atom.prediction_time for atom in atoms]).cast(pl.Int64)
        return pl.DataFrame({"subject": [atom.subject for atom in atoms], "time": times})

    @cached_property
    def data_folders(self) -> list[tuple[int, Path]]:
        """Each atom's position, with its evidence as built, under every arm."""
        return [
            (position, self.built.atom_folder(arm, atom.atom) / ATOM_DATA)
            for arm in self.built.manifest.arms
            for position, atom in enumerate(self.built.content.atoms)
        ]

    @cached_property
    def pool(self) -> pl.DataFrame:
        return find_pool(self.workspace, self.task, self.table).rows

    @cached_property
    def sample(self) -> pl.DataFrame:
        """One anchor each of some of the pool's subjects: atoms first, then the classes in turn.

        So it holds anchors that only models see, and any first part of it has patients of a rare class.
        """
        target = self.task.balanced_on or self.task.targets[0]
        staged = self.anchors.head(_MOST_ATOMS_FIRST).with_columns(_turn=-1)
        rows = self.pool.join(staged, on=["subject", "time"], how="left", maintain_order="left")
        rows = rows.sort("_turn", nulls_last=True, maintain_order=True)
        rows = rows.unique("subject", keep="first", maintain_order=True)
        turn = pl.int_range(pl.len()).over(answer(target)) if target.classes else pl.int_range(pl.len())
        return rows.sort(pl.coalesce("_turn", turn), "rank").head(MOST_SAMPLED).drop("_turn")

    @cached_property
    def is_positive(self) -> Mask:
        """The first target's answers, as two classes."""
        answers = as_floats(self.sample[answer(self.task.targets[0])])
        return answers > min(np.median(answers), np.unique(answers)[-2:][0])

    @cached_property
    def records(self) -> SampleRecords:
        return SampleRecords(self.table, self.sample, Path(tempfile.mkdtemp(dir=self.scratch)))

    def sample_known(self) -> Iterator[pl.DataFrame]:
        """What was known by each sampled anchor's T, guarded or not."""
        subjects, times = (self.sample[name].to_numpy() for name in ("subject", "time"))
        return (cut(events, subjects, times) for _, events in self.records.known())

    @cached_property
    def _digest(self) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
        """From the sample's records: `summary`, `prose` and what followed T."""
        value, text, wait = map(pl.col, ("value", "text", "wait"))
        summaries, prose, later = [], [], []
        for known in self.sample_known():
            shown = self.task.evidence.apply(known, self.table.codes)
            is_short = text.str.len_chars() < LONGEST_TEXT
            groups = shown.group_by("code", "unit", patient="anchor", text=pl.when(is_short).then(text))
            summaries.append(
                groups.agg(
                    count=pl.len(),
                    value=value.drop_nulls().last(),
                    highest=value.max(),
                    lowest=value.min(),
                    offset=pl.col("offset").max(),
                )
            )
            # Prose is kept only for the ids that it could hold.
            words = text.str.extract_all(r"\S*\s?\S*\d\S*").list.join(" ")
            prose.append(shown.filter(~is_short).select("code", patient="anchor", text=words).unique())
        for _, events in self.records.whole():
            # By code first, so that each code's kind is found once.
            after = events.select("patient", "code", wait=WAIT).filter(wait > 0)
            waits = after.group_by("patient", "code").agg(first=wait.min(), last=wait.max(), count=pl.len())
            kinds = waits.cast({"code": pl.String}).group_by("patient", kind=KIND_OF_CODE)
            later.append(kinds.agg(pl.min("first"), pl.max("last"), pl.sum("count")).collect())
        summary = pl.concat(summaries).sort("patient", "offset", "code", "unit", "text")
        return summary, pl.concat(prose), pl.concat(later)

    @property
    def summary(self) -> pl.DataFrame:
        """By patient, code, unit and short text shown: count, last value, highest, lowest, last offset."""
        return self._digest[0]

    @property
    def prose(self) -> pl.DataFrame:
        """patient, code and text: of each longer text that is shown, the words that hold a digit."""
        return self._digest[1]

    @cached_property
    def future(self) -> Future:
        size, later = len(self.sample), self._digest[2]
        classes = {}
        # A hidden fact was true before T, so what goes only with it need not come from after T.
        for target in () if self.is_hidden_fact else self.task.targets:
            answers = as_floats(self.sample[answer(target)])
            for edge in (target.classes or ())[1:]:
                classes[target.name if target.kind == "binary" else f"{target.name} of {edge} or more"] = (
                    answers >= edge
                )
        dies = np.isin(np.arange(size), later.filter(kind=DEATH)["patient"].to_numpy())
        if dies.any() and not any(np.array_equal(dies, members) for members in classes.values()):
            classes["a later death"] = dies

        # Milestones are what most patients have once after T, such as a discharge.
        kinds = later.group_by("kind").agg(patients=pl.len(), usual=pl.col("count").median())
        kinds = kinds.filter(pl.col("patients") >= size / 2).sort("usual", "kind").head(_MOST_MILESTONES)
        ends = {
            f"the time until {kind}": later.filter(kind=kind).select("patient", "first")
            for kind, _, usual in kinds.iter_rows()
            if usual <= 3
        }
        ends["the time until the record ends"] = later.group_by("patient").agg(pl.col("last").max())
        anchor = self.task.definition.cohort.anchor
        durations: dict[str, np.ndarray] = {}
        for name, rows in ends.items():
            wait = np.full(size, np.nan)
            wait[rows["patient"].to_numpy()] = as_floats(rows[:, 1])
            # Over years, the wait for the data's end follows from the calendar, which is no secret.
            if len(rows) and np.nanmin(wait) < np.nanmax(wait) and np.nanmedian(wait) <= 90 * DAY:
                wait += microseconds(anchor.plus) if anchor else 0
                if not any(np.array_equal(wait, other, equal_nan=True) for other in durations.values()):
                    durations[name] = wait
        return Future(classes, durations, self.is_positive.astype(np.int64))

    def require_raw_rows(self) -> Copy:
        if self.table.copy is None:
            raise NotApplicable("a MEDS folder has no raw files, so its times are taken as they are")
        return self.table.copy

    @cached_property
    def tables(self) -> SampledCopy:
        copy, subjects = self.require_raw_rows(), self.sample["subject"]
        raw = self.raw_rows.of(copy, subjects)
        return SampledCopy(copy, raw, subjects.to_numpy(), as_floats(self.sample["time"]))

    @cached_property
    def _finder(self) -> FactFinder:
        anchor, evidence = self.task.definition.cohort.anchor, self.task.evidence
        anchors = self.pool.select("subject", "time").join(self.sample, on="subject", how="semi")
        visible = evidence.raw_codes_shown(self.table.codes)
        return FactFinder(
            self.tables, evidence, visible, evidence.raw_patterns(anchor.event if anchor else ()), anchors
        )

    @property
    def stays(self) -> tuple[SampledTable, ...]:
        return self._finder.stays.tables

    @cached_property
    def facts(self) -> list[Fact]:
        """In a MEDS folder, each kind of code is a fact, and all are asserted."""
        if self.table.copy:
            return list(self._finder.facts())
        everyone, kinds = np.ones(len(self.sample), bool), self.summary.with_columns(kind=KIND_OF_CODE)
        return [
            Fact(
                kind if (rows["code"] == kind).all() else f"{kind}//*",
                "another ETL gave it its time",
                rows,
                everyone,
                rows,
            )
            for (kind,), rows in sorted(kinds.partition_by("kind", as_dict=True).items(), key=lambda p: p[0])
        ]


# A check yields a sentence for each fault that it finds, and raises NotApplicable if it proved nothing.
Check = Callable[[Checked], Iterator[str]]
