"""A model that predicts each site, or each value of another attribute, after learning from the others."""

from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from medomni.bench.models.folds import Folds
from medomni.bench.models.runner import ModelRunner
from medomni.bench.runners.base import Batch, Predictions
from medomni.bench.scoring.subgroups import UNKNOWN, divide
from medomni.core.built import BuiltTask
from medomni.core.contracts.built_task import Target
from medomni.core.errors import unknown
from medomni.core.files import json_sha256
from medomni.core.meds.splits import read_splits
from medomni.core.splits import HELD_OUT
from medomni.core.workspace import Workspace


@dataclass(frozen=True)
class _FoldsBySite(Folds):
    unplaced: int | None = None  # The fold of the anchors that have no site.

    def sides(self, fold: int | None) -> pl.DataFrame:
        """Nobody is learned from who was ever at this site, nor an anchor that may have been."""
        own = pl.col("fold")
        is_barred = own.eq_missing(fold).any().over("person") | own.eq_missing(self.unplaced)
        barred = self.task.anchors.filter(is_barred, own.ne_missing(fold))["anchor"]
        is_kept = ~pl.col("subject_id").is_in(barred.implode())
        return super().sides(fold).with_columns(split=pl.when(is_kept).then("split"))

    @property
    def are_random(self) -> bool:
        return False


class LeaveOutRunner(ModelRunner):
    def __init__(self, workspace: Workspace, reference: str, attribute: str = "site") -> None:
        super().__init__(workspace, reference)
        self._attribute = attribute
        self.rename(f"leaving-out-{attribute}")

    def refusal(self, batch: Batch) -> str | None:
        task, by = batch.task, self._attribute
        if by not in task.attributes:
            return f"{unknown('attribute', by, task.attributes)} Add it to the cohort's `attributes`."
        if task.anchors[by].drop_nulls().n_unique() < 2:
            return f"The patients of {task.name} have under two values of {by}. Leave out another attribute."
        if (task.anchors["weight"] != 1).any() or (read_splits(task.training())["split"] != HELD_OUT).any():
            return (
                f"{task.name} scores only some of its patients, and keeps the {by} of no others. "
                "Use a cohort with `select: {n: all}` and no `split`."
            )
        return None

    def encoders(self, batch: Batch) -> str:
        """With each anchor's site, which no hash of a build covers, so that new sites are fitted again."""
        return json_sha256([super().encoders(batch), divide(batch.task, self._attribute)[0].tolist()])

    def folds(self, task: BuiltTask, training: Path, target: Target) -> Folds:
        groups, names = divide(task, self._attribute)
        by_site = task.with_anchors(task.anchors.with_columns(fold=pl.Series(groups, dtype=pl.Int32)))
        rows = Folds.read(task, training, target, take_turns=False).rows
        numbers = tuple(by_site.anchors["fold"].unique().sort())
        return _FoldsBySite(by_site, target, training, rows, numbers, names.index(UNKNOWN))

    def predict(self, batch: Batch) -> Predictions:
        made = super().predict(batch)
        return replace(made, flags=(f"each {self._attribute} left out in turn", *made.flags))
