"""A model that is trained on one dataset's task, and predicts the same task on another dataset."""

import logging
from collections.abc import Callable

import numpy as np

from medomni.bench.models import predicting
from medomni.bench.models.built_in import SAMPLED, UNTUNED
from medomni.bench.models.folds import Folds
from medomni.bench.models.runner import ModelRunner, refusing
from medomni.bench.models.training import Trained, train_on
from medomni.bench.outside.same_persons import same_persons
from medomni.bench.runners.base import Batch, Predictions
from medomni.core.built import BuiltTask
from medomni.core.contracts.built_task import Target
from medomni.core.contracts.records import TABLES_ONLY, TrainingTask
from medomni.core.errors import MedOmniError, UsageError
from medomni.core.files import atomic_folder, json_sha256
from medomni.core.meds.predictions import CAVEAT
from medomni.core.timeline.series import Floats
from medomni.core.workspace import Workspace, private_folder

_log = logging.getLogger(__name__)

SAME_PERSONS = "trained on some of the same persons"
LACKS_FEATURES = "the data lacks most of what the model learned from"
_WORTH_A_FLAG = 0.01  # Of the importance.
# A task by its name, if a new run may use it, with what its leak checks make a score say.
Opener = Callable[[str], tuple[BuiltTask, tuple[str, ...]]]


class TransferRunner(ModelRunner):
    def __init__(
        self,
        workspace: Workspace,
        reference: str,
        origin: str,
        open_task: Opener,
        *,
        allow_same_persons: bool = False,
        allow_missing_codes: bool = False,
    ) -> None:
        """`origin` is a task, or a dataset on which each portable task is built too."""
        super().__init__(workspace, reference)
        if not self.is_built_in:
            raise UsageError(
                f"--trained-on takes a built-in model, and {self.model.name} is a recipe. Use --leave-out, "
                "or run its stages with meds-dev-model and give the predictions as --predictor."
            )
        self._origin, self._open = origin, open_task
        self._allow_same_persons, self._allow_missing_codes = allow_same_persons, allow_missing_codes
        self._sources: dict[str, tuple[BuiltTask, tuple[str, ...]]] = {}
        self.rename(f"from-{origin}")

    def refusal(self, batch: Batch) -> None:
        """What would make the score mislead is raised, before anything is fitted."""
        if batch.measured:
            raise UsageError("With --trained-on a model reads tables only. Leave out --arm.")
        self._source(batch.task)

    def encoders(self, batch: Batch) -> str:
        """A hash of what it learns from, so that it is fitted again once that task is rebuilt."""
        source, flags = self._source(batch.task)
        return json_sha256([Batch(source, None).config_hash, flags])

    def _source(self, task: BuiltTask) -> tuple[BuiltTask, tuple[str, ...]]:
        """The task to learn from, and what the score must say of it."""
        if task.name not in self._sources:
            own_name = task.name.removeprefix(f"{task.content.dataset}_")
            source, checks = self._open(self._origin if "@" in self._origin else f"{self._origin}_{own_name}")
            for target in task.content.targets:
                _counterpart(source, task, target)
            flags = [f"trained on {source.name}", *(f"{source.name}: {flag}" for flag in checks)]
            if sign := same_persons(source, task):
                if not self._allow_same_persons:
                    raise MedOmniError(
                        f"{source.name} and {task.name} seem to hold the same persons: {sign}. The scores "
                        "would be too good. Train on another dataset, or use --leave-out. If this is meant, "
                        "add --allow-same-persons, which flags every score."
                    )
                flags.append(SAME_PERSONS)
            self._sources[task.name] = source, tuple(flags)
        return self._sources[task.name]

    def predict(self, batch: Batch) -> Predictions:
        (source, told), task = self._source(batch.task), batch.task
        learned, asked = source.training(), task.training()
        values, flags = {}, [*told, TABLES_ONLY]
        for target in task.content.targets:
            folder = private_folder(self.folder(task)) / f"rep-{batch.rep}" / target.name
            with atomic_folder(folder) as partial:
                with refusing(target):
                    folds = self.folds(source, learned, _counterpart(source, task, target))
                    trained = train_on(
                        self.model.name,
                        folds.events,
                        target.kind,
                        *folds.learning(None),
                        partial / "train",
                        seed=batch.rep - 1,
                        shares=folds.pool_shares,
                        refit=True,
                    )
                values[target.name], own = self._apply(
                    trained, Folds.read(task, asked, target, take_turns=False)
                )
            flags += own + [UNTUNED] * (not trained.saved.n_tuning) + [SAMPLED] * bool(trained.left_out)
        origin = TrainingTask(task=source.name, dataset=source.content.dataset, policy=source.content.policy)
        return Predictions(values, tuple(dict.fromkeys(flags)), origin)

    def _apply(self, trained: Trained, asked: Folds) -> tuple[Floats, list[str]]:
        task, (anchors, samples) = asked.task, asked.held_out(None)
        try:
            rows, coverage = predicting.apply_model(
                trained.saved,
                trained.weights,
                asked.events,
                samples,
                allow_missing_codes=self._allow_missing_codes,
                allow_training_split=True,  # `same_persons` has judged that.
            )
        except MedOmniError as error:
            raise MedOmniError(
                f"{self.intelligence.name} cannot predict {task.name}. {error}\n"
                f"`medomni studio concepts {task.content.dataset}` shows the concepts that it lacks."
            ) from None
        flags = []
        if coverage.missing_importance:
            _log.warning(
                f"{task.name}: {coverage.sentence()} First: {', '.join(coverage.missing_codes[:5])}."
            )
        if coverage.missing_importance >= _WORTH_A_FLAG:
            flags.append(f"lacks codes with {coverage.missing_importance:.0%} of the model's importance")
        if CAVEAT in rows and self._allow_missing_codes and "importance" in rows[CAVEAT][0]:
            flags.append(LACKS_FEATURES)
        values = np.full(task.anchors.height, np.nan)
        column = next(name for name in asked.prediction_columns if name in rows)
        values[anchors] = rows[column].to_numpy()
        return values, flags


def _counterpart(source: BuiltTask, task: BuiltTask, target: Target) -> Target:
    """The source's target that asks the same."""
    asked = {"name", "kind", "question", "classes", "horizon", "competing"}
    for other in source.content.targets:
        if other.model_dump(include=asked) == target.model_dump(include=asked):
            return other
    raise MedOmniError(
        f"{source.name} does not ask what {task.name} asks as {target.name!r}. "
        "Build one portable task on both datasets."
    )
