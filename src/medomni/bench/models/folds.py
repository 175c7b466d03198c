"""Which rows of a built task a model may learn from, for each fold of anchors that it predicts."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from medomni.bench.models.objectives import require_enough, timed_labels
from medomni.bench.models.predicting import IF_BALANCED
from medomni.bench.models.samples import KNOWN, Samples, labelled, with_sides
from medomni.bench.stats.survival import FollowUp
from medomni.core.built import BuiltTask
from medomni.core.contracts.built_task import Target
from medomni.core.errors import MedOmniError
from medomni.core.meds.labels import filled_columns, read_labels
from medomni.core.splits import HELD_OUT, IN_TURN, TRAIN, TUNING, train_or_tuning
from medomni.core.targets import kind_of
from medomni.core.timeline.series import Floats, Ints
from medomni.core.training_set import TrainingSet


@dataclass(frozen=True)
class Folds:
    """One target's label rows. Subject i of `held_out` is anchor i."""

    task: BuiltTask
    target: Target
    training: Path
    rows: pl.DataFrame  # With `person_id` and `split`; no anchor has a label.
    numbers: tuple[int, ...]  # With one fold, nothing is learned from the anchors.

    @classmethod
    def read(cls, task: BuiltTask, training: Path, target: Target, *, take_turns: bool) -> "Folds":
        """Without `take_turns`, all anchors are one fold."""
        rows = with_sides(read_labels(training / "labels" / target.name), training)
        report = f"Report this to the authors of {task.manifest.builder}."
        if filled_columns(rows.filter(split=HELD_OUT)):
            raise MedOmniError(f"{training} holds the cohort's labels. {report}")
        anchors = task.anchors
        if anchors.select("person", "fold").n_unique() > anchors["person"].n_unique():
            raise MedOmniError(f"{task.name} has a person in two folds. {report}")
        numbers = tuple(anchors["fold"].unique().sort()) if take_turns else (0,)
        return cls(task, target, training, rows, numbers)

    @property
    def take_turns(self) -> bool:
        return len(self.numbers) > 1

    def sides(self, fold: int | None) -> pl.DataFrame:
        """The rows with only this fold held out. The other anchors have their answers, and train or tune."""
        if not self.take_turns:
            return self.rows
        kind = kind_of(self.target)
        columns = dict(zip(kind.label_columns, kind.answer_columns(self.target), strict=True))
        answers = (self.task.anchor_answers[name].alias(f"lent {label}") for label, name in columns.items())
        lent = self.task.anchors.select("fold", *answers, subject_id="anchor")
        lent = lent.with_columns(side=train_or_tuning(self.task.anchors["person"]))
        lent = lent.filter(pl.col("fold").ne_missing(fold)).drop("fold")
        rows = self.rows.join(lent, on="subject_id", how="left", maintain_order="left")
        labels = {
            label: pl.coalesce(pl.col(f"lent {label}").cast(rows.schema[label]), label) for label in columns
        }
        return rows.with_columns(**labels, split=pl.coalesce("side", "split")).select(self.rows.columns)

    @cached_property
    def _training_set(self) -> TrainingSet:
        return TrainingSet(self.training)

    @property
    def events(self) -> Path:
        """The dataset in which the samples lie."""
        return self._training_set.events

    def learning(self, fold: int | None) -> tuple[Samples, Samples]:
        """The train and the tuning samples."""
        rows = self._training_set.located(self.sides(fold).filter(pl.col("split").is_in([TRAIN, TUNING])))
        if self.target.horizon and len(rows):
            hours, outcome = (rows[name].to_numpy() for name in kind_of(self.target).label_columns)
            follow_up = FollowUp(hours.astype(np.float64), outcome, np.ones(len(rows)), self.target.horizon)
            labels = pl.Series(kind_of(self.target).label_column, timed_labels(follow_up))
            rows = rows.with_columns(labels, pl.Series(KNOWN, follow_up.known_weight))
        return labelled(rows, TRAIN, self.target.kind), labelled(rows, TUNING, self.target.kind)

    def held_out(self, fold: int | None) -> tuple[Ints, Samples]:
        """The anchors that this fold predicts, and the same as samples."""
        rows = self._training_set.located(self.sides(fold).filter(split=HELD_OUT))
        return rows.sort("subject_id", "prediction_time")["anchor"].to_numpy(), Samples.of(rows)

    @property
    def has_nobody_to_learn_from(self) -> bool:
        return not self.take_turns and (self.rows["split"] == HELD_OUT).all()

    def require_enough(self) -> None:
        for fold in self.numbers:
            require_enough(self.target.kind, self.learning(fold)[0])

    @property
    def are_random(self) -> bool:
        return self.take_turns and not (self.task.content.split or "").endswith(IN_TURN)

    @property
    def pool_shares(self) -> dict[int, float] | None:
        """The classes' shares among all eligible patients, where a model's rows misstate them.

        A balanced cohort takes more than its share of the rare class. And a random fold with many cases
        learns from few, so unless all are set to one level, its risks are lower and the pooled AUC falls.
        Sites are left as they are: the pool includes the site, which a model from elsewhere could not know.
        """
        content, classes, counts = self.task.content, self.target.classes, self.target.pool_counts
        if not (classes and counts and (self.are_random or (content.balanced_on and not content.split))):
            return None
        return {label: count / sum(counts) for label, count in zip(classes, counts, strict=True)}

    def pooled(self, values: Floats) -> Floats:
        """All folds' predictions. Risks are rounded, so that an error of rounding cannot rank equal ones."""
        is_levelled = self.are_random and self.target.kind == "binary"
        return np.round(values, 9) if is_levelled else values

    @property
    def is_balanced(self) -> bool:
        return self.task.is_balanced(self.target, self.task.anchors.height)

    @property
    def prediction_columns(self) -> tuple[str, ...]:
        """The columns of a model's output that can be scored, the best first."""
        usual = kind_of(self.target).prediction_columns
        return (IF_BALANCED, *usual) if self.is_balanced else usual
