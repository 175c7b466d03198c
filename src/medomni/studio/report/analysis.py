"""Reads a selection's runs once, and has the scoring package say all that is shown of them."""

import logging
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from medomni.bench.arms import ENCODERS, ENCODERS_REQUIRED, NO_PERCEPTION
from medomni.bench.scoring.compare import Comparison, are_one_model, compare_sides
from medomni.bench.scoring.frames import by_atom
from medomni.bench.scoring.score import ScoreReport, ScoreRow, score_sides
from medomni.bench.scoring.sides import (
    OLDER_VERSION,
    Side,
    generations,
    open_stored,
    refused_training,
    side_label,
    sides_of,
)
from medomni.bench.scoring.targets import Question, questions_of
from medomni.bench.stored import WHO, StoredRuns, pass_of, run_folders
from medomni.core.built import BuiltTask, unbuilt
from medomni.core.contracts.published import EncoderEffect
from medomni.core.contracts.records import Intelligence, ScoreRecord
from medomni.core.errors import MedOmniError
from medomni.core.selection import Selection, select
from medomni.core.workspace import Workspace
from medomni.studio.report.plots.looks import DASH_DOTTED, DASHED, DOTTED, SOLID, Look

_log = logging.getLogger(__name__)

NOTHING_RUN = "Nothing has run yet. Run `medomni bench run` or `medomni demo`."


def title_of(set_name: str | None, tasks: Sequence[str]) -> str:
    return set_name or tasks[0] + f" and {len(tasks) - 1} more" * (len(tasks) > 1)


def look_of(hue: int, arm: str | None) -> Look:
    """An intelligence has a colour and a marker, and an arm has a dash. Without encoders it is dashed."""
    dashes = {None: DASHED, NO_PERCEPTION.name: DASHED, ENCODERS.name: SOLID, ENCODERS_REQUIRED.name: DOTTED}
    return Look(hue, dashes.get(arm, DASH_DOTTED))


@dataclass(frozen=True)
class WorkspaceRecords:
    """The workspace's attempts and predictions. Reading them is most of the work, so it is done once."""

    workspace: Workspace
    stored: StoredRuns
    runs: pl.DataFrame
    predictions: pl.DataFrame

    @classmethod
    def read(
        cls, workspace: Workspace, *, pilots: bool = False, folders: Sequence[Path] | None = None
    ) -> "WorkspaceRecords":
        """Of all runs, or those in `folders`. Unless `pilots` are wanted, each is an unfinished run."""
        stored = StoredRuns.read(workspace) if folders is None else StoredRuns.of(folders)
        stored = stored if pilots else replace(stored, pilots={})
        return cls(workspace, stored, *by_atom(stored))

    @cached_property
    def hues(self) -> dict[Intelligence, int]:
        """Numbered as they first ran, so that neither a later run nor the choice of tasks moves a colour."""
        is_all = set(self.stored.folders) >= set(run_folders(self.workspace))
        stored = self.stored if is_all else StoredRuns.read(self.workspace)
        firsts = stored.attempts.unique(WHO, keep="first", maintain_order=True)
        ran = [(row["finished_at"], pass_of(row)[0]) for row in firsts.iter_rows(named=True)]
        ran += [(batch.finished_at, batch.intelligence) for batch in stored.batches.values()]
        in_order = [one for _, one in sorted(ran, key=lambda pair: (pair[0], pair[1].name))]
        everyone = dict.fromkeys([*in_order, *(one for one, _ in stored.tallies)])
        return {one: number for number, one in enumerate(everyone)}


@dataclass(frozen=True)
class Analysis:
    selection: Selection
    tasks: list[BuiltTask]
    sides: dict[str, Side]  # By label.
    scores: ScoreReport
    hues: Mapping[str, int]  # By a side's name.
    untrained: Mapping[tuple[str, str], str]  # By task and side's label, why a model's training was refused.
    generation: int = 0  # Above 0 for the runs on builds that other runs have left behind.
    _compared: dict[tuple[str, str], Comparison | None] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, records: WorkspaceRecords, selection: Selection) -> list["Analysis"]:
        """One, and then more if the sides ran different builds of a task."""
        built = open_stored(records.workspace, selection)
        if not (everyone := sides_of(records.workspace, records.stored, built, selection)):
            raise MedOmniError(f"Nothing has run yet. Run `medomni bench run {selection.as_arguments}`.")
        analyses = []
        for number, (tasks, sides) in enumerate(generations(built, everyone)):
            untrained = {} if number else refused_training(records.workspace, tasks, sides)
            scores = score_sides(selection, tasks, sides, untrained=untrained)
            shown = {side_label(row.intelligence, row.arm, row.arm_variant) for row in scores.rows}
            by_label = {side.label: side for side in sides if side.label in shown}
            hues = {side.name: records.hues[side.intelligence] for side in sides}
            analyses.append(cls(selection, tasks, by_label, scores, hues, untrained, number))
        return analyses

    @property
    def title(self) -> str:
        name = title_of(self.selection.set_name, self.selection.tasks)
        return f"{name} ({OLDER_VERSION} {self.generation})" if self.generation else name

    def look(self, label: str) -> Look:
        """How the side of that label is drawn, in every figure of the workspace."""
        side = self.sides[label]
        return look_of(self.hues[side.name], side.arm)

    @cached_property
    def questions(self) -> list[Question]:
        return questions_of(self.tasks)

    @cached_property
    def asked(self) -> dict[tuple[str, str, str], Question]:
        """By task, target and side's label, the question on the patients that this side is scored on."""
        return {
            (question.task.name, question.target.name, label): question.as_asked_of(side)
            for question in self.questions
            for label, side in self.sides.items()
        }

    @cached_property
    def _records(self) -> dict[tuple[str, str, str], list[ScoreRecord]]:
        labels = {(one.intelligence, one.arm, one.variant): label for label, one in self.sides.items()}
        found = defaultdict(list)
        for one in self.scores.records:
            if one.value is not None:
                found[one.task, one.target, labels[one.intelligence, one.arm, one.arm_variant]].append(one)
        return found

    def records_of(self, row: ScoreRow) -> list[ScoreRecord]:
        """One for each repetition that has a score, in order."""
        label = side_label(row.intelligence, row.arm, row.arm_variant)
        return sorted(self._records.get((row.task, row.target, label), ()), key=lambda one: one.rep)

    def skill_of(self, row: ScoreRow) -> float | None:
        """The mean over its repetitions."""
        skills = [one.skill for one in self.records_of(row) if one.skill is not None]
        return statistics.fmean(skills) if skills else None

    def compared(self, a: str, b: str) -> Comparison | None:
        """Two sides by label, on the targets that both have finished. None if there is no such target."""
        if (a, b) not in self._compared:
            pair = self.sides[a], self.sides[b]
            # A side that is still running on one task does not hide the difference on the others.
            shared = [
                question
                for question in self.questions
                if all(one.finished(question.task.name) for one in pair)
                and not question.as_asked_of(*pair).undefined
                and not are_one_model(*pair, question.task.name)
            ]
            self._compared[a, b] = compare_sides(self.selection, shared, *pair) if shared else None
        return self._compared[a, b]

    @property
    def encoder_pairs(self) -> Iterator[tuple[str, str]]:
        """The label of each side with encoders, and that of the same side without."""
        for label, side in self.sides.items():
            without = side_label(
                side.name, NO_PERCEPTION.name if side.intelligence.kind == "agent" else None, None
            )
            if without in self.sides and side.arm in (ENCODERS.name, ENCODERS_REQUIRED.name):
                yield label, without

    @cached_property
    def effects(self) -> list[EncoderEffect]:
        effects, measured = [], EncoderEffect.model_fields.keys() - {"intelligence", "arm"}
        for label, without in self.encoder_pairs:
            if comparison := self.compared(label, without):
                who = {"intelligence": self.sides[label].name, "arm": self.sides[label].arm}
                effects += [
                    EncoderEffect.model_validate({name: getattr(one, name) for name in measured} | who)
                    for one in [*comparison.targets, *[comparison.overall] * (len(comparison.targets) > 1)]
                ]
        return effects


def analyse_all(records: WorkspaceRecords) -> tuple[list[Analysis], list[str]]:
    """Each set that has run, then each task that ran outside them; and why any task is left out."""
    runs, analyses, problems = records.runs, [], []
    for name in runs.select(pl.col("task_set").drop_nulls().unique().sort())["task_set"]:
        with suppress(MedOmniError):  # The tasks of a set that is gone or has changed are shown alone.
            analyses += Analysis.of(records, select(records.workspace, name))
    covered = {task.name for analysis in analyses for task in analysis.tasks}
    for task in sorted({*runs["task"].unique(), *(key[0] for _, key in records.stored.tallies)} - covered):
        try:
            analyses += Analysis.of(records, Selection((task,)))
        except MedOmniError as error:
            problems.append(f"Left out {task}. {error}")
    return analyses, problems


def _analyse_parts(records: WorkspaceRecords, selection: Selection) -> tuple[list[Analysis], list[str]]:
    analyses, problems = [], []
    for part in selection.parts:
        try:
            analyses += Analysis.of(records, part)
        except MedOmniError as error:
            if not selection.joined:
                raise
            problems.append(f"Left out {title_of(part.set_name, part.tasks)}. {error}")
    return analyses, problems


def analyse(records: WorkspaceRecords, selection: Selection | None) -> tuple[list[Analysis], list[str]]:
    """Each set of the selection, then its other tasks; with no selection, everything."""
    analyses, problems = _analyse_parts(records, selection) if selection else analyse_all(records)
    if not analyses:
        raise MedOmniError("\n".join(problems) or NOTHING_RUN)
    for problem in problems:
        _log.warning(problem)
    skipped = (why for one in analyses for why in unbuilt(records.workspace, one.selection).values())
    return analyses, [*problems, *dict.fromkeys(skipped)]
