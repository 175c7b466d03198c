"""A trained model's prediction, as a tool of an agent.

It is the very prediction that the model is scored on, so it comes from a fit that never saw that person.
"""

import json
import math
from pathlib import Path

from filelock import FileLock

from medomni.bench.runners.base import Attempt, Batch, TableRunner
from medomni.core import plugins
from medomni.core.built import BuiltTask
from medomni.core.errors import MedOmniError
from medomni.core.files import write_atomically
from medomni.core.workspace import Workspace, private_folder

BASELINE = (
    "A trained model's prediction of each target for this patient, on the scale that you are asked for. "
    "It learned from other patients' tables of events, and saw no recording or image."
)


class BaselineTool:
    """Fits the model, and keeps its predictions with the run for resumed atoms and a cluster's workers."""

    def __init__(self, workspace: Workspace, model: str) -> None:
        self._runner: TableRunner = plugins.load("runners", "model")(workspace, model)
        self.intelligence = self._runner.intelligence
        self.flag = f"given the baseline {self.intelligence.name}"
        self._read: dict[Path, dict[str, list[float]]] = {}

    def fit(self, task: BuiltTask, run: Path) -> None:
        """Raises `TaskRefused` if the model cannot take the task."""
        path = _path(task, run)
        with FileLock(private_folder(path.parent) / "fitting.lock"):
            if not path.exists():
                values = self._runner.predict(Batch(task, None)).values
                of_atoms = {target: given[task.sample].tolist() for target, given in values.items()}
                write_atomically(path, json.dumps(of_atoms))

    def prediction(self, attempt: Attempt, run: Path) -> dict[str, float | None]:
        """By target; None where the model gave none."""
        if (path := _path(attempt.batch.task, run)) not in self._read:
            try:
                self._read[path] = json.loads(path.read_bytes())
            except ValueError:
                raise MedOmniError(f"{path} is damaged. Delete it, and run again.") from None
        own = {target: values[attempt.index] for target, values in self._read[path].items()}
        return {target: float(f"{one:.4g}") if math.isfinite(one) else None for target, one in own.items()}


def _path(task: BuiltTask, run: Path) -> Path:
    return run / "baseline" / f"{Batch(task, None).file_stem}.json"
