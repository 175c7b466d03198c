"""A model as an intelligence: a built-in one or any MEDS-DEV recipe, trained on a built task."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from medomni import __version__
from medomni.bench.models.built_in import fit_and_predict
from medomni.bench.models.folds import Folds
from medomni.bench.models.measurements import Measurements, Opinion
from medomni.bench.models.recipes import RecipeOnTask
from medomni.bench.models.training import LEARNERS, find_learner
from medomni.bench.runners.base import Batch, Predictions, TableRunner, TaskRefused
from medomni.bench.sandbox.recipes import RecipeSandbox
from medomni.core.built import BuiltTask
from medomni.core.content import SHIPPED
from medomni.core.contracts.built_task import Target
from medomni.core.contracts.records import ENCODER_WITHHELD, TABLES_ONLY, Intelligence
from medomni.core.encoder_training import encoders_training, training_of
from medomni.core.errors import MedOmniError
from medomni.core.files import json_sha256
from medomni.core.recipes.folders import find_model, recipe_sha256
from medomni.core.training_set import plain_training
from medomni.core.workers import ClusterError
from medomni.core.workspace import Workspace, private_folder

NO_SANDBOX = "ran with no sandbox"


class ModelRunner(TableRunner):
    def __init__(self, workspace: Workspace, reference: str) -> None:
        self.workspace = workspace
        self.model = model = find_model(workspace, reference)
        if not model.recipe.commands.command("supervised", "predict"):
            raise MedOmniError(f"{model.name} has no supervised predict command. Choose another model.")
        is_shipped = model.folder.is_relative_to(SHIPPED)
        self.is_built_in = is_shipped and model.name in LEARNERS
        if self.is_built_in:
            find_learner(model.name)  # A missing package stops the run before anything starts.
        # A shipped recipe with packages of its own, such as meds_tab, runs other people's code too.
        self._is_outside = not is_shipped or (model.folder / "requirements.txt").exists()
        fingerprint = json_sha256([recipe_sha256(model.folder), __version__])
        self.intelligence = Intelligence(kind="model", name=model.name, fingerprint=fingerprint)
        self._measured: dict[str, Measurements] = {}
        self._from_tables: dict[tuple[str, str, int], Predictions] = {}

    def rename(self, how: str) -> None:
        """Make it a side of its own, whose name says how it was trained."""
        name, fingerprint = f"{self.model.name}-{how}", json_sha256([self.intelligence.fingerprint, how])
        self.intelligence = Intelligence(kind="model", name=name, fingerprint=fingerprint)

    @staticmethod
    def of_side(workspace: Workspace, side: Intelligence) -> "ModelRunner | None":
        """The model that ran as this side, renamed or not; None if its recipe is gone or has changed."""
        words = side.name.split("-")
        for count in range(len(words), 0, -1):
            with suppress(MedOmniError):
                runner = ModelRunner(workspace, "-".join(words[:count]))
                if how := "-".join(words[count:]):
                    runner.rename(how)
                if runner.intelligence == side:
                    return runner
        return None

    @property
    def _is_unconfined(self) -> bool:
        return self._is_outside and self.no_sandbox

    @cached_property
    def _sandbox(self) -> RecipeSandbox | None:
        return RecipeSandbox(self.workspace) if self._is_outside and not self.no_sandbox else None

    def folder(self, task: BuiltTask, *, measured: bool = False) -> Path:
        """Holds what was fitted. What ran unconfined lies apart, so that no confined run reuses it."""
        name = f"{self.model.name.replace('/', '-')}-{self.intelligence.fingerprint[:8]}"
        name += "-encoders" * measured + "-no-sandbox" * self._is_unconfined
        return self.workspace.runs / "_models" / name / task.name

    def _measurements(self, batch: Batch) -> Measurements | None:
        if not batch.measured:
            return None
        if batch.task.name not in self._measured:
            with refusing():
                self._measured[batch.task.name] = Measurements(self.workspace, batch.task)
        return self._measured[batch.task.name]

    def encoders(self, batch: Batch) -> str | None:
        measurements = self._measurements(batch)
        return measurements.digest if measurements else None

    def folds(self, task: BuiltTask, training: Path, target: Target) -> Folds:
        # An outside recipe is handed answers of anchors only where the task itself asks for that.
        return Folds.read(task, training, target, take_turns=self.is_built_in or task.content.cross_validated)

    def predict(self, batch: Batch) -> Predictions:
        measurements = self._measurements(batch)
        if measurements and measurements.versions:
            predicted = self._fit_and_predict(batch, measurements)
        else:  # With nothing to measure the two arms are the same, and share one fit.
            if (key := (batch.task.name, batch.config_hash, batch.rep)) not in self._from_tables:
                self._from_tables[key] = self._fit_and_predict(batch, None)
            predicted = self._from_tables[key]
        withheld = [ENCODER_WITHHELD] if measurements and measurements.withheld else []
        training = (
            training_of(measurements.versions, encoders_training(self.workspace)) if measurements else ()
        )
        return Predictions(predicted.values, (*withheld, *predicted.flags), encoders_trained_on=training)

    def _fit_and_predict(self, batch: Batch, measurements: Measurements | None) -> Predictions:
        task, sandbox, flags = batch.task, self._sandbox, list[str]()
        training, opinions = task.training(), dict[str, Opinion | None]()
        if measurements:
            with refusing():
                training = measurements.training
            if self.is_built_in:
                opinions = {target.name: measurements.opinion(target) for target in task.content.targets}
        else:
            flags.append(TABLES_ONLY)
            if not self.is_built_in:
                training = plain_training(self.workspace, task)
        flags += [NO_SANDBOX] * self._is_unconfined
        targets = [self.folds(task, training, target) for target in task.content.targets]
        for folds in targets:
            if not (folds.has_nobody_to_learn_from and opinions.get(folds.target.name)):
                with refusing(folds.target):
                    folds.require_enough()
        values, folder = {}, private_folder(self.folder(task, measured=bool(measurements)))
        for folds in targets:
            name = folds.target.name
            with refusing(folds.target):
                if self.is_built_in:
                    fitted, seed = folder / f"rep-{batch.rep}" / name, batch.rep - 1
                    values[name], own = fit_and_predict(
                        self.model.name, folds, fitted, seed, opinions.get(name)
                    )
                    flags += own
                else:
                    recipe = RecipeOnTask(self.workspace, self.model.name, folder, sandbox)
                    values[name] = recipe.predict(folds, batch.rep)
        return Predictions(values, tuple(dict.fromkeys(flags)))


@contextmanager
def refusing(target: Target | None = None) -> Iterator[None]:
    """A model that cannot be fitted loses this task, and the rest of the set goes on."""
    try:
        yield
    except ClusterError:
        raise
    except MedOmniError as error:
        raise TaskRefused(f"{target.name}: {error}" if target else str(error)) from None
