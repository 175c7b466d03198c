"""A MEDS-DEV model recipe on a built task. It never holds an answer of the anchors that it predicts."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from medomni.bench.meds_dev.run import run_model
from medomni.bench.models.folds import Folds
from medomni.bench.models.predicting import IF_BALANCED
from medomni.bench.sandbox.recipes import RecipeSandbox
from medomni.bench.stats.probability import shift_odds
from medomni.core.errors import MedOmniError
from medomni.core.files import atomic_folder, folder_sha256
from medomni.core.meds.tables import KEY, SUBJECT, read_rows, table_files
from medomni.core.meds.writing import copy_with_splits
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
            if folds.take_turns:
                folder = self.folder / f"fold-{fold + 1}"
                training = self._fold_copy(folds, rows, folder / "training")
            else:
                folder, training = self.folder, self._copy(folds)
            predicted = run_model(
                self.model,
                training,
                folder,
                labels_dir=training / "labels" / folds.target.name,
                dataset_name=f"rep-{rep}",
                task_name=folds.target.name,
                seed=rep - 1,
                sandbox=self.sandbox,
                workspace=self.workspace,
            )[-1]
            if folds.take_turns:
                shutil.rmtree(training)
            anchors, given = _read_predictions(predicted, folds, rows.filter(split=HELD_OUT)[SUBJECT])
            values[anchors] = _at_pool_prevalence(given, folds, rows)
        return folds.pooled(values)

    def _copy(self, folds: Folds) -> Path:
        """The original lies beside the answers, and must not be changed."""
        copy = self.folder / "training"
        if not copy.is_dir() or folder_sha256(copy) != folder_sha256(folds.training):
            with atomic_folder(copy) as partial:
                shutil.copytree(folds.training, partial, dirs_exist_ok=True)
        return copy

    @staticmethod
    def _fold_copy(folds: Folds, rows: pl.DataFrame, copy: Path) -> Path:
        labels = rows.select(*KEY, kind_of(folds.target).label_column, "split").drop_nulls("split")
        with atomic_folder(copy) as partial:
            copy_with_splits(folds.training, labels, partial, partial / "labels" / folds.target.name)
        return copy


def _read_predictions(folder: Path, folds: Folds, asked: pl.Series) -> tuple[pl.Series, Floats]:
    """Those of the anchors `asked` that were answered, and their values."""
    rows, kind = read_rows(table_files(folder)), kind_of(folds.target)
    offered = (IF_BALANCED, *kind.prediction_columns) if folds.is_balanced else kind.prediction_columns
    column = next((name for name in offered if name in rows and rows[name].count()), None)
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
