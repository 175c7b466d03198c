"""Exports the persons that a task's models learn from, as chat examples or as Harbor tasks."""

import json
import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl

from medomni.bench.agents.config import AgentSource
from medomni.bench.agents.prompts.lending import ranges_for
from medomni.bench.agents.prompts.writing import PromptWriter, answer_lines
from medomni.bench.runs.gates import admit, require_accepted
from medomni.core.contracts.agent import AgentSettings
from medomni.core.contracts.policy import Route
from medomni.core.errors import MedOmniError, UsageError
from medomni.core.files import json_sha256
from medomni.core.progress import Progress
from medomni.core.selection import select
from medomni.core.standing import open_current
from medomni.core.storage.outputs import OutputFolder
from medomni.core.workspace import Workspace
from medomni.studio.build.atoms import CHECK_PATH, AtomWriter, task_toml
from medomni.studio.build.builder import RecipeBuilder
from medomni.studio.build.cohorts.pool import answer
from medomni.studio.build.fine_tuning.rewards import Reward, verifier
from medomni.studio.build.instruction import describe_targets, write_instruction
from medomni.studio.build.learners import WEIGHT, Learners, true_answers
from medomni.studio.build.staging import Evidence

_log = logging.getLogger(__name__)

Form = Literal["chat", "harbor"]
_ORDER_SEED = 7
_DOCKERFILE = b"""\
FROM python:3.12-slim
RUN apt-get update && apt-get install -y --no-install-recommends procps tmux
RUN pip install --no-cache-dir numpy pandas scipy wfdb edfio pydicom h5py pillow
RUN mkdir -p /workspace/submission
COPY data /workspace/data
WORKDIR /workspace
"""


@dataclass(frozen=True)
class _TrainingPatient:
    instruction: str
    evidence: Evidence
    answers: dict[str, float]
    weight: float


def export_training(
    workspace: Workspace,
    task: str,
    out: Path,
    *,
    form: Form,
    route: Route,
    agent: str | Path | None = None,
    limit: int | None = None,
    accept_conditions: bool = False,
    allow_failed_checks: bool = False,
) -> int:
    """Write `train.jsonl` or `tasks/` under `out`, and return how many patients that holds.

    Args:
        workspace: Holds the built task.
        task: Its name. Nobody whom it scores, or tunes on, is written.
        out: A new or empty folder, or that of an earlier export.
        form: `chat` for examples to fine-tune on, or `harbor` for tasks with a reward.
        route: Where the training will run. The dataset's policy must allow it.
        agent: A config of the scaffold `prompt`, whose wording and format the chat examples take.
        limit: Write only so many, drawn at random.
        accept_conditions: State that you meet the conditions of the dataset's licence for the route.
        allow_failed_checks: Export a task that failed its leak checks.
    """
    if form not in ("chat", "harbor") or route not in ("local", "cloud"):
        raise UsageError("`form` is chat or harbor, and `route` is local or cloud.")
    if limit is not None and limit < 1:
        raise UsageError("--limit must be at least 1.")
    settings = _settings(workspace, agent, form)
    (built,) = open_current(workspace, select(workspace, task=task))
    conditions = admit(workspace, built, None, route, allow_failed_checks).conditions
    require_accepted(route, conditions, accept_conditions)
    terms = {"task": built.name, "route": route, "accepted_conditions": conditions}
    output = OutputFolder(out, "training export", terms, [built.folder / "manifest.json"])
    output.needs_work(do_overwrite=True)  # It refuses a folder that holds anything else.
    if (learners := RecipeBuilder(workspace).learners(built)) is None:
        raise MedOmniError(
            f"The training patients of {built.name} cannot be staged here. That needs its template and "
            f"cohort, and a connected copy of {built.content.dataset}."
        )
    rows = learners.answered(learners.training, _ORDER_SEED)
    if lost := len(learners.training) - len(rows):
        _log.warning(f"Left out {lost:,} patients who were not followed to the horizon.")
    if rows.is_empty():
        raise MedOmniError(
            f"{built.name} has no training persons outside its cohort, and a model that learned from the "
            "cohort could not be scored on it. Build a cohort with `split: {held_out: 0.2}`, and export that."
        )
    if built.anchors["fold"].n_unique() > 1:
        raise MedOmniError(
            f"The cohort of {built.name} takes so many of a class that the others would teach the wrong "
            "rate. Build a cohort with `split: {held_out: 0.2}`, and export that."
        )
    with output.writing() as folder:
        if form == "chat":
            _write_chat(folder / "train.jsonl", learners, rows[:limit], settings)
        else:
            rewards = [Reward.of(target, rows[answer(target)]) for target in built.content.targets]
            scaled = rows.with_columns(pl.col(WEIGHT) / pl.max(WEIGHT))
            _write_harbor(folder / "tasks", learners, scaled[:limit], rewards)
    return len(rows[:limit])


def _settings(workspace: Workspace, agent: str | Path | None, form: Form) -> AgentSettings:
    if agent is None:
        return AgentSettings(scaffold="prompt")
    if form != "chat":
        raise UsageError("--agent words chat examples, and a Harbor task has its own instruction. Remove it.")
    source = AgentSource.find(workspace, str(agent))
    settings = source.worded.settings
    if settings.scaffold != "prompt":
        raise MedOmniError(f"{source.path}: settings.scaffold: chat examples need `prompt`; set that.")
    for field in ("examples", "pictures"):
        if getattr(settings, field):
            raise MedOmniError(
                f"{source.path}: settings.{field}: a chat example holds one patient's text; remove it."
            )
    return settings


def _patients(learners: Learners, rows: pl.DataFrame) -> Iterator[list[_TrainingPatient]]:
    content, agent, done = learners.built.content, learners.task.definition.template.agent, 0
    questions = describe_targets(content, learners.drawn.known)
    with Progress(f"Exporting {content.task}") as progress:
        for some in learners.staged(rows, learners.task.evidence):
            yield [
                _TrainingPatient(
                    write_instruction(
                        agent, shown.summary, questions, has_files=bool(shown.files), arm_text=""
                    ),
                    shown,
                    true_answers(row, content.targets),
                    row[WEIGHT],
                )
                for row, shown in some
            ]
            progress.show(f"{(done := done + len(some)):,} of {len(rows):,} patients")


def _write_chat(path: Path, learners: Learners, rows: pl.DataFrame, settings: AgentSettings) -> None:
    targets, cut = learners.built.content.targets, 0
    with path.open("w", encoding="utf-8") as file:
        for patients in _patients(learners, rows):
            tables = [patient.evidence.events_csv.decode() for patient in patients]
            ranges = ranges_for(learners.workspace, learners.built, settings, tables)
            for patient, table in zip(patients, tables, strict=True):
                prompt = PromptWriter(settings, targets, ranges).write(patient.instruction, table)
                said = {
                    "system": prompt.system,
                    "user": "".join(prompt.parts),
                    "assistant": answer_lines(patient.answers, targets),
                }
                messages = [{"role": role, "content": text} for role, text in said.items() if text]
                file.write(json.dumps({"messages": messages}) + "\n")
                cut += prompt.is_cut
    if cut:
        _log.warning(f"{cut:,} records were cut to settings.evidence_chars, as `prompt` would cut them.")


def _write_harbor(folder: Path, learners: Learners, rows: pl.DataFrame, rewards: list[Reward]) -> None:
    content, seen = learners.built.content, Counter[str]()
    for patients in _patients(learners, rows):
        for patient in patients:
            # One writer would link alike files, and a verifier that is shared would tell an answer.
            writer = AtomWriter([target.name for target in content.targets], content.limits)
            # From the evidence alone, so that a name tells neither the patient nor the answer.
            seen[digest := writer.sha256(patient.evidence.contents)] += 1
            contents = writer.atom(patient.evidence.contents, patient.instruction) | {
                "task.toml": task_toml(content.limits, is_verified_apart=True),
                "environment/Dockerfile": _DOCKERFILE,
                CHECK_PATH: verifier(rewards, patient.answers, patient.weight),
            }
            writer.write(folder / json_sha256([digest, seen[digest]])[:20], contents)
