"""A model as an intelligence: any MEDS-DEV model recipe, trained on a built task's training set."""

import logging
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from medomni import __version__
from medomni.bench.meds_dev.run import run_model
from medomni.bench.models import store
from medomni.bench.models.objectives import TooFewPatients, require_enough
from medomni.bench.models.predicting import IF_BALANCED, leading_features
from medomni.bench.models.samples import LABEL_COLUMNS, labelled, with_splits
from medomni.bench.runners.base import Attempt, Batch, Outcome, Runner, TaskRefused
from medomni.bench.stats.probability import shift_odds
from medomni.core.built import BuiltTask
from medomni.core.content import SHIPPED
from medomni.core.contracts.built_task import Target
from medomni.core.contracts.records import Intelligence
from medomni.core.contracts.saved_model import SavedModel, TargetKind
from medomni.core.errors import MedOmniError
from medomni.core.files import atomic_folder, folder_sha256, json_sha256
from medomni.core.meds.labels import read_labels
from medomni.core.meds.tables import read_rows, table_files
from medomni.core.recipes.folders import find_model, recipe_sha256
from medomni.core.workspace import Workspace, private_folder

_log = logging.getLogger(__name__)

TABLES_ONLY = "tables only"
UNTUNED = "not tuned or calibrated"
PREDICTION_COLUMNS: dict[TargetKind, tuple[str, ...]] = {
    "binary": ("predicted_boolean_probability", "predicted_boolean_value"),
    "ordinal": ("predicted_float_value", "predicted_integer_value"),
    "numeric": ("predicted_float_value",),
}


@dataclass(frozen=True)
class _Fitted:
    predictions: dict[int, float]  # By the atom's index.
    flags: tuple[str, ...]


class ModelRunner(Runner):
    def __init__(self, workspace: Workspace, reference: str) -> None:
        self.workspace = workspace
        self.model = find_model(workspace, reference)
        if not self.model.recipe.commands.command("supervised", "predict"):
            raise MedOmniError(f"{self.model.name} has no supervised predict command. Choose another model.")
        # A shipped recipe is only the name of code, which changes with the release.
        self.is_shipped = self.model.folder.is_relative_to(SHIPPED)
        fingerprint = json_sha256([recipe_sha256(self.model.folder), self.is_shipped and __version__])
        self.intelligence = Intelligence(kind="model", name=self.model.name, fingerprint=fingerprint)
        self._fitted: dict[tuple[str, int], dict[str, _Fitted]] = {}

    def folder(self, task: BuiltTask) -> Path:
        """Holds `rep-<n>/<target>/{train,predict}/`."""
        name = f"{self.model.name.replace('/', '-')}-{self.intelligence.fingerprint[:8]}"
        return self.workspace.runs / "_models" / name / task.name

    async def prepare(self, batch: Batch) -> None:
        task = batch.task
        training = task.training()
        prevalences = [_check_labels(training, target) for target in task.content.targets]
        if not self.is_shipped:
            training = self._copy(task, training)
        self._fitted[task.name, batch.rep] = {
            target.name: self._fit(batch, training, target, prevalence)
            for target, prevalence in zip(task.content.targets, prevalences, strict=True)
        }

    def _copy(self, task: BuiltTask, training: Path) -> Path:
        """An outside recipe gets a copy: the original lies beside the answers, and must not be changed."""
        copy = private_folder(self.folder(task)) / "training"
        if not copy.is_dir() or folder_sha256(copy) != task.manifest.training_hash:
            with atomic_folder(copy) as partial:
                shutil.copytree(training, partial, dirs_exist_ok=True)
        return copy

    def _fit(self, batch: Batch, training: Path, target: Target, prevalence: float) -> _Fitted:
        try:
            *earlier, predicted = run_model(
                self.model.name,
                training,
                self.folder(batch.task),
                labels_dir=training / "labels" / target.name,
                dataset_name=f"rep-{batch.rep}",
                task_name=target.name,
                seed=batch.rep - 1,
                workspace=self.workspace,
            )
            predictions = _read_predictions(
                predicted, _kind(target), batch.task.content.balanced_on == target.name
            )
        except MedOmniError as error:
            raise TaskRefused(f"{target.name}: {error}") from None
        if batch.task.content.balanced_on and _kind(target) == "binary" and target.pool_counts:
            predictions = _at_pool_prevalence(predictions, prevalence, target.pool_counts)
        flags: tuple[str, ...] = (TABLES_ONLY,)
        if self.is_shipped and earlier and (earlier[-1] / store.FILE_NAMES[SavedModel]).is_file():
            saved, _ = store.load(earlier[-1], SavedModel)
            flags += () if saved.n_tuning else (UNTUNED,)
            if batch.rep == 1:
                leading = "; ".join(str(row["feature"]) for row in leading_features(saved, 3)) or "none"
                _log.info(
                    f"{self.model.name} on {batch.task.name}, {target.name}. Leading features: {leading}"
                )
        return _Fitted(predictions, flags)

    async def run(self, attempt: Attempt) -> Outcome:
        fitted = self._fitted[attempt.batch.task.name, attempt.batch.rep]
        flags = tuple(dict.fromkeys(flag for fit in fitted.values() for flag in fit.flags))
        if missing := [name for name, fit in fitted.items() if attempt.index not in fit.predictions]:
            error = f"The model gave no finite prediction of {', '.join(missing)}."
            return Outcome(error_kind="agent", error=error, cause="no answer", flags=flags)
        return Outcome({name: fit.predictions[attempt.index] for name, fit in fitted.items()}, flags=flags)


def _kind(target: Target) -> TargetKind:
    return "numeric" if target.classes is None else "binary" if target.classes == (0, 1) else "ordinal"


def _check_labels(training: Path, target: Target) -> float:
    """Refuse labels that are too few or that give the cohort away; return their mean."""
    rows, kind = with_splits(read_labels(training / "labels" / target.name), training), _kind(target)
    cohort = rows.filter(split="held_out")
    if any(cohort[name].count() for name in (*LABEL_COLUMNS.values(), "categorical_value") if name in cohort):
        raise MedOmniError(
            f"{training} holds the cohort's labels. Report this to the task builder's authors."
        )
    try:
        require_enough(kind, labelled(rows, "train", kind))
    except TooFewPatients as error:
        raise TaskRefused(f"{target.name}: {error}") from None
    return float(rows.select(pl.col(LABEL_COLUMNS[kind]).cast(pl.Float64).mean()).item())


def _read_predictions(folder: Path, kind: TargetKind, balanced: bool) -> dict[int, float]:
    rows, wanted = read_rows(table_files(folder)), PREDICTION_COLUMNS[kind]
    # Kappa depends on the mix of classes, and agents are told that a balanced cohort's is even.
    offered = (IF_BALANCED, *wanted) if balanced else wanted
    column = next((name for name in offered if name in rows and rows[name].count()), None)
    if column is None:
        raise MedOmniError(f"{folder} has no {' or '.join(wanted)}. Does the model take {kind} targets?")
    if rows["subject_id"].is_duplicated().any():
        raise MedOmniError(f"{folder} has several predictions for one patient. Mend the model.")
    values = rows.select("subject_id", value=pl.col(column).cast(pl.Float64, strict=False))
    return dict(values.filter(pl.col("value").is_finite()).iter_rows())


def _at_pool_prevalence(
    probabilities: dict[int, float], trained_at: float, pool_counts: tuple[int, ...]
) -> dict[int, float]:
    """A balanced cohort takes more than its share of the rare class, and the training set is what is left."""
    given = np.array(list(probabilities.values()))
    moved = shift_odds(given.clip(0, 1), trained_at, pool_counts[1] / sum(pool_counts))
    # What is no probability stays a failure.
    return dict(zip(probabilities, np.where(given == given.clip(0, 1), moved, given).tolist(), strict=True))
