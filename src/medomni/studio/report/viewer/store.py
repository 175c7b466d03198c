"""What the viewer knows of the workspace. It is read again only after a run or a build has changed it."""

import threading
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from medomni.bench.scoring.targets import Question
from medomni.bench.stored import BATCHES, RUNS
from medomni.core.built import content_folder
from medomni.core.errors import unknown
from medomni.core.files import file_identity, json_sha256
from medomni.core.workspace import Workspace
from medomni.studio.report.analysis import Analysis, Records, analyse_all
from medomni.studio.report.viewer.attempts import current_attempts
from medomni.studio.report.viewer.transcripts import find_transcripts


@dataclass(frozen=True)
class Snapshot:
    state: str
    analyses: list[Analysis]
    problems: list[str]
    attempts: pl.DataFrame
    predictions: pl.DataFrame
    workspace: Workspace

    @cached_property
    def transcripts(self) -> dict[str, str]:
        return find_transcripts(self.workspace.runs.iterdir())

    def question(self, task: str, target: str | None, ran: pl.Expr) -> tuple[Analysis, Question]:
        """On the build of the attempts that `ran` picks, if any. With no target, the task's first."""
        builds = set(self.attempts.filter(pl.col("task") == task, ran)["content_hash"].unique())
        known = [(analysis, question) for analysis in self.analyses for question in analysis.questions]
        known.sort(key=lambda one: one[1].task.manifest.content_hash not in builds)
        for analysis, question in known:
            if question.task.name == task and target in (None, question.target.name):
                return analysis, question
        names = {f"{question.target.name} of {question.task.name}" for _, question in known}
        raise unknown("target that has run", f"{target or 'any'} of {task}", names)

    def results(self, *where: pl.Expr) -> pl.DataFrame:
        """For each side, atom and repetition, the attempt that counts; failing that, one that was lost."""
        attempts = self.attempts.filter(*where)
        attempts = attempts.sort(~pl.col("is_result"), maintain_order=True)
        return attempts.unique(("side", "task", "atom", "rep"), keep="first", maintain_order=True)


class Store:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None

    def state(self) -> str:
        workspace = self.workspace
        manifests = content_folder(workspace.tasks, "").glob("*/manifest.json")
        records = (path for name in (RUNS, BATCHES) for path in workspace.runs.glob(f"*/{name}"))
        files = sorted([*records, *manifests])
        return json_sha256([file_identity(file) for file in files])[:16]

    def current(self) -> Snapshot:
        with self._lock:
            state, workspace = self.state(), self.workspace
            if self._snapshot is None or self._snapshot.state != state:
                records = Records.read(workspace)
                analyses, problems = analyse_all(records)
                attempts = current_attempts(records.runs, analyses)
                self._snapshot = Snapshot(state, analyses, problems, attempts, records.predictions, workspace)
            return self._snapshot
