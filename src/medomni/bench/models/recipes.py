"""A MEDS-DEV model recipe on a built task. It never holds an answer of the anchors that it predicts."""

import shutil
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from medomni.bench.meds_dev.rounds import Round, in_rounds
from medomni.bench.meds_dev.run import predicts_in_training, run_model
from medomni.bench.models.folds import Folds
from medomni.bench.sandbox.recipes import RecipeSandbox
from medomni.bench.stats.probability import shift_odds
from medomni.core.errors import MedOmniError
from medomni.core.files import atomic_folder, folder_sha256
from medomni.core.meds.tables import KEY, SUBJECT, read_rows, table_files
from medomni.core.recipes.folders import find_model
from medomni.core.splits import HELD_OUT, TRAIN, TUNING
from medomni.core.targets import kind_of
from medomni.core.timeline.series import Floats
from medomni.core.workspace import Workspace


@dataclass(frozen=True)
class RecipeOnTask:
    workspace: Workspace
    model: str
    folder: Path  # Gets `rep-<n>/<target>/{train,predict}/`, or the same beneath `fold-<n>/`.
    sandbox: RecipeSandbox | None

    def predict(self, folds: Folds, rep: int) -> Floats:
        """A prediction for each anchor; NaN where the recipe gave none."""
        values = np.full(folds.task.anchors.height, np.nan)
        for fold in folds.numbers:
            rows = folds.sides(fold)
            folder = self.folder / f"fold-{fold + 1}" if folds.take_turns else self.folder
            with closing(self._rounds(folds, rows, folder)) as rounds:
                for one in rounds:
                    predicted = self._run(one, folds.target.name, folder, rep)
                    anchors, given = _read_predictions(predicted, folds, one.subjects)
                    values[anchors] = _at_pool_prevalence(given, folds, rows)
        return folds.pooled(values)

    def _rounds(self, folds: Folds, rows: pl.DataFrame, folder: Path) -> Generator[Round, None, None]:
        """Round n holds each person's nth anchor."""
        number = pl.col("prediction_time").rank("ordinal").over("person")
        numbers = folds.task.anchors.select(subject_id="anchor", round=number)
        asked = rows.filter(split=HELD_OUT)[SUBJECT]
        if not folds.take_turns and numbers["round"].max() == 1:
            copy = self._copy(folds)
            yield Round(copy, copy, asked)
        else:
            labels = rows.select(*KEY, *kind_of(folds.target).label_columns, "person_id", "split")
            numbers = numbers.filter(pl.col(SUBJECT).is_in(asked.implode()))
            labels = labels.join(numbers, on=SUBJECT, how="left", maintain_order="left")
            yield from in_rounds(folds.training, labels, folds.target.name, folder / "training")

    def _run(self, one: Round, target: str, folder: Path, rep: int) -> Path:
        training = one.present if predicts_in_training(find_model(self.workspace, self.model)) else one.first
        return run_model(
            self.model,
            training,
            folder,
            labels_dir=training / "labels" / target,
            predict_on=(one.present, one.present / "labels" / target),
            dataset_name=f"rep-{rep}",
            task_name=target,
            seed=rep - 1,
            sandbox=self.sandbox,
            workspace=self.workspace,
        )[-1]

    def _copy(self, folds: Folds) -> Path:
        """The original lies beside the answers, and must not be changed."""
        copy = self.folder / "training"
        if not copy.is_dir() or folder_sha256(copy) != folder_sha256(folds.training):
            with atomic_folder(copy) as partial:
                shutil.copytree(folds.training, partial, dirs_exist_ok=True)
        return copy


def _read_predictions(folder: Path, folds: Folds, asked: pl.Series) -> tuple[pl.Series, Floats]:
    """Those of the anchors `asked` that were answered, and their values."""
    rows, kind = read_rows(table_files(folder)), kind_of(folds.target)
    column = next((name for name in folds.prediction_columns if name in rows and rows[name].count()), None)
    if column is None:
        wanted = " or ".join(kind.prediction_columns)
        raise MedOmniError(f"{folder} has no {wanted}. Does the model take {kind.name} targets?")
    if rows[SUBJECT].is_duplicated().any():
        raise MedOmniError(f"{folder} has several predictions for one patient. Mend the model.")
    rows = rows.filter(pl.col(SUBJECT).is_in(asked.implode()))
    return rows[SUBJECT], rows[column].cast(pl.Float64, strict=False).to_numpy()


def _at_pool_prevalence(given: Floats, folds: Folds, rows: pl.DataFrame) -> Floats:
    """Undo what the cohort, or this fold, took from the share of cases that the recipe learned."""
    if folds.target.kind != "binary" or not (shares := folds.pool_shares):
        return given
    # Between folds even a small error reorders patients, so count only the split that recipes fit to.
    sides = [TRAIN] if folds.take_turns else [TRAIN, TUNING]
    learned = rows.filter(pl.col("split").is_in(sides))[kind_of(folds.target).label_column].to_numpy().mean()
    moved = shift_odds(given.clip(0, 1), float(learned), shares[1])
    return np.where(given == given.clip(0, 1), moved, given)  # What is no probability stays a failure.
