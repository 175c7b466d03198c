"""A predictor that is not trained here: a clinical score, a column of the data, or a file of predictions."""

from hashlib import sha256
from pathlib import Path

import polars as pl

from medomni.bench.outside.files import PredictionFile
from medomni.bench.outside.values import Values, as_predictions, known_by_t
from medomni.bench.runners.base import Batch, Predictions, TableRunner
from medomni.core import standing
from medomni.core.built import BuiltTask
from medomni.core.contracts.records import Intelligence
from medomni.core.errors import MedOmniError, did_you_mean
from medomni.core.files import json_sha256
from medomni.core.storage.cells import without_false_digits
from medomni.core.storage.readers import SAVED_BY_USERS
from medomni.core.workspace import Workspace

READS_HIDDEN = "reads what the task hides"
_TABLE_ENDINGS = (*SAVED_BY_USERS, ".parquet")


class UnknownPredictor(MedOmniError):
    """The name is no attribute, score or code of the task."""


def file_of(reference: str) -> tuple[Path, str | None] | None:
    """The path and the column of `FILE` or `FILE#COLUMN`; None if it names no table."""
    start, _, column = reference.rpartition("#")
    for path, named in ((reference, None), (start, column)):
        if path.lower().endswith(_TABLE_ENDINGS):
            return Path(path).expanduser().resolve(), named
    return None


class PredictorRunner(TableRunner):
    def __init__(self, workspace: Workspace, reference: str, *, allow_later: bool = False) -> None:
        self._workspace, self._reference, self._allow_later = workspace, reference, allow_later
        self._file, name, identity = file_of(reference), reference, reference
        if self._file:
            path, column = self._file
            if not path.is_file():
                raise MedOmniError(f"There is no file {path}. Check the path of the predictions.")
            name, identity = path.name + (f"#{column}" if column else ""), f"{path}#{column}"
        name += "-with-later-values" * allow_later
        fingerprint = json_sha256(["predictor", identity, allow_later])
        self.intelligence = Intelligence(kind="model", name=name, fingerprint=fingerprint)
        self._read: dict[str, Predictions] = {}

    def refusal(self, batch: Batch) -> str | None:
        """A fault in the values is raised, before any other side starts."""
        try:
            self.predict(batch)
        except UnknownPredictor as error:
            return str(error)
        return None

    def encoders(self, batch: Batch) -> str:
        """A hash of the values, so that an edited file is recorded again under its name."""
        given = self.predict(batch)
        return json_sha256(
            [given.flags, [sha256(one.tobytes()).hexdigest() for one in given.values.values()]]
        )

    def predict(self, batch: Batch) -> Predictions:
        task = batch.task
        if task.name not in self._read:
            values, flags = {}, list[str]()
            for target, given in zip(task.content.targets, self._values(task), strict=True):
                values[target.name], own = as_predictions(given, target, self._reference)
                flags += own
            self._read[task.name] = Predictions(values, tuple(dict.fromkeys(flags)))
        return self._read[task.name]

    def _values(self, task: BuiltTask) -> list[Values]:
        """For each target."""
        targets = task.content.targets
        if self._file:
            file = PredictionFile(*self._file, task, standing.event_table(self._workspace, task))
            return [file.values(target, allow_later=self._allow_later) for target in targets]
        values = self._of_the_data(task)
        if not values.column.dtype.is_numeric():
            raise MedOmniError(f"{self._reference} is no number. Give its attribute `take: value`.")
        if standing.reads_the_answer(self._workspace, task, self._reference):
            values = Values(values.column, (*values.flags, READS_HIDDEN))
        return [values] * len(targets)

    def _of_the_data(self, task: BuiltTask) -> Values:
        name = self._reference
        if name in task.attributes:
            return Values(task.anchors[name])
        if (score := standing.score_of_anchors(self._workspace, task, name)) is not None:
            return Values(score)
        table = standing.event_table(self._workspace, task)
        codes = table.codes["code"].to_list() if table else []
        if table and name in codes:
            events = table.scan(task.anchors["subject"].unique().to_list()).filter(code=name)
            value = without_false_digits(pl.col("numeric_value"))
            rows = events.select("time", subject="subject_id", value=value).collect()
            return known_by_t(task.anchors, rows, name, allow_later=self._allow_later)
        hint = did_you_mean(name, [*task.attributes, *codes])
        connect = "" if table else f" Scores and codes need a connected copy of {task.content.dataset}."
        raise UnknownPredictor(
            f"{name!r} is no attribute, score or code of {task.name}, and no table.{hint}{connect}"
        )
