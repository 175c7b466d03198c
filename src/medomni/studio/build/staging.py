"""Stages the evidence of chosen patients: their events, and their files cropped at T."""

import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from medomni.core.cache import Cache
from medomni.core.contracts.dataset import FILE_PREFIX
from medomni.core.loading.event_table import EventTable
from medomni.core.workspace import Workspace
from medomni.studio.build.atoms import StagedFile, events_csv
from medomni.studio.build.compiled import CompiledTask
from medomni.studio.build.contracts.recipe import Inputs
from medomni.studio.build.evidence import AGE, EvidenceRules, cut
from medomni.studio.build.instruction import summarise
from medomni.studio.build.recordings import stage_files


@dataclass(frozen=True)
class Evidence:
    """All that one atom shows of its patient."""

    summary: str
    events_csv: bytes
    files: tuple[StagedFile, ...]

    @property
    def references(self) -> list[dict[str, object]]:
        return [file.reference for file in self.files]

    @property
    def families(self) -> set[object]:
        return {file.reference["family"] for file in self.files}


class Stager:
    """Reads the records of `anchors` (subject, time) once, for all arms. Files go under `scratch`."""

    def __init__(
        self,
        workspace: Workspace,
        task: CompiledTask,
        table: EventTable,
        anchors: pl.DataFrame,
        scratch: Path,
    ) -> None:
        self._cache, self._task, self._table = Cache(workspace), task, table
        self._count, self._scratch = len(anchors), scratch
        events = table.scan(anchors["subject"].to_list()).collect()
        timed = events.filter(pl.col("code").str.starts_with(FILE_PREFIX)).join(
            anchors, left_on="subject_id", right_on="subject", suffix="_t"
        )
        t = pl.col("time_t").cast(pl.Datetime("us"))
        self._begun = timed.filter(pl.col("occurred_at") <= t)["code"]
        self._known = cut(events, anchors["subject"].to_numpy(), anchors["time"].to_numpy())

    def evidence(self, rules: EvidenceRules) -> list[Evidence]:
        shown = rules.apply(self._known, self._table.codes).with_columns(
            is_file=pl.col("code").str.starts_with(FILE_PREFIX)
        )
        parts, nothing = shown.partition_by("anchor", "is_file", as_dict=True), shown.clear()
        last = self._task.definition.template.input.last
        evidence = []
        for anchor in range(self._count):
            events, folder = parts.get((anchor, False), nothing), self._scratch / str(anchor)
            files = stage_files(self._table, parts.get((anchor, True), nothing), last, folder, self._cache)
            summary = summarise(events, [str(file.reference["family"]) for file in files])
            evidence.append(Evidence(summary, events_csv(events), files))
        return evidence

    def files_withheld(self, rules: EvidenceRules, evidence: list[Evidence]) -> dict[str, int]:
        """Files stamped by T but not staged: too near T for their clock, or with nothing usable by then."""
        stamped = self._begun.filter(self._begun.is_in(rules.visible(self._table.codes)["code"].implode()))
        staged = Counter(str(reference["family"]) for shown in evidence for reference in shown.references)
        withheld = Counter(stamped.str.strip_prefix(FILE_PREFIX)) - staged
        # Where the template asks only for the last stretch, earlier files are not wanted.
        unwanted = self._task.definition.template.input.last
        return {family: count for family, count in sorted(withheld.items()) if family not in unwanted}

    def subgroups(self) -> list[tuple[str | None, float | None]]:
        """Each patient's sex and age, guarded or not: they go to the scorer alone."""
        code = pl.col("code")
        sexes = self._known.filter(code.str.starts_with("GENDER//")).select(
            "anchor", code.str.strip_prefix("GENDER//")
        )
        sex, age = (
            dict(sexes.iter_rows()),
            dict(self._known.filter(code == AGE).select("anchor", "value").iter_rows()),
        )
        return [(sex.get(anchor), age.get(anchor)) for anchor in range(self._count)]


def converts_check(
    workspace: Workspace, task: CompiledTask, table: EventTable
) -> Callable[[int, int], bool] | None:
    """The cohort's `converts` requirement, as a test of (subject, time). What it converts stays cached."""
    families = task.definition.cohort.converts
    rules = replace(task.evidence, inputs=(*task.evidence.inputs, Inputs(families=families)))

    def converts(subject: int, time: int) -> bool:
        anchor = pl.DataFrame({"subject": [subject], "time": [time]})
        with tempfile.TemporaryDirectory(dir=workspace.scratch) as scratch:
            return Stager(workspace, task, table, anchor, Path(scratch)).evidence(rules)[0].families >= set(
                families
            )

    return converts if families else None
