"""A task's patients as examples: what untrained encoders measure in each one's file, and the answers."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from medomni.core.built import BuiltTask
from medomni.core.contracts.container_api import Outputs
from medomni.core.contracts.model_card import encoder_name
from medomni.core.errors import MedOmniError
from medomni.core.meds.labels import read_labels
from medomni.core.splits import HELD_OUT
from medomni.core.standing import staged_files
from medomni.core.workspace import Workspace
from medomni.perception.encoders.trained import Features, features_of
from medomni.perception.measuring import outputs_of

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Examples:
    task: BuiltTask
    root: Path
    files: pl.DataFrame

    @classmethod
    def of(cls, workspace: Workspace, task: BuiltTask) -> "Examples":
        return cls(task, *staged_files(workspace, task))

    @property
    def targets(self) -> list[str]:
        return [target.name for target in self.task.content.targets if target.kind == "binary"]

    def _latest(self, family: str) -> pl.DataFrame:
        files = self.files.filter(family=family).sort("subject_id", "end_hours", "path")
        return files.unique("subject_id", keep="last", maintain_order=True)

    def training(self, family: str, held_out: pl.Series) -> pl.DataFrame:
        """The file of each training anchor whose person is not `held_out`, with the answers."""
        files = self._latest(family).filter(pl.col("split") != HELD_OUT)
        files = files.join(held_out.to_frame("person"), on="person", how="anti", maintain_order="left")
        folder = self.task.training() / "labels"
        for target in self.targets:
            labels = read_labels(folder / target).select(
                "subject_id", pl.col("boolean_value").alias(answer(target))
            )
            files = files.join(labels, on="subject_id", how="left", maintain_order="left")
        return files

    def held_out(self, family: str) -> pl.DataFrame:
        """The file of each scored anchor that has one. Its `subject_id` is the anchor's number."""
        return self._latest(family).filter(split=HELD_OUT)

    def measure(
        self, workspace: Workspace, files: pl.DataFrame, encoder_ids: Sequence[str]
    ) -> list[Features | None]:
        """Each file's features, or None where one of the encoders could measure nothing."""
        names = list(map(encoder_name, encoder_ids))
        calls = [(encoder_id, path) for path in files["path"] for encoder_id in encoder_ids]
        replies, found = outputs_of(workspace, self.root, calls), list[Features | None]()
        while outputs := dict(zip(names, replies, strict=False)):
            found.append(None if Outputs() in outputs.values() else features_of(outputs))
        if lost := sum(features is None for features in found):
            _log.info(f"{self.task.name}: {lost:,} of {len(found):,} files could not be measured.")
        return found


def answer(target: str) -> str:
    """The column of a target's answers, apart from any other that could have the target's name."""
    return f"answer/{target}"


def choose_family(examples: Sequence[Examples], given: str | None) -> str:
    shared = sorted(set.intersection(*(set(one.files["family"].unique()) for one in examples)))
    if not shared:
        names = " and ".join(one.task.name for one in examples)
        raise MedOmniError(f"The evidence of {names} holds no files of one family. Choose a task with files.")
    if given in shared or (given is None and len(shared) == 1):
        return given or shared[0]
    raise MedOmniError(f"Give --family, as one of the families of the evidence: {', '.join(shared)}.")
