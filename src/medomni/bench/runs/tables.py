"""Takes a plan's unfinished batches through a model, which answers each task's anchors at once."""

import os
import time
from collections import Counter
from datetime import UTC, datetime

import numpy as np

from medomni.bench.ledger import Ledger, batch_key
from medomni.bench.prediction_table import batch_rows, checksum
from medomni.bench.runners.base import Batch, TableRunner, TaskRefused
from medomni.bench.runs.plan import Plan
from medomni.bench.runs.summary import RunSummary
from medomni.bench.scoring.repetitions import valid_or_nan
from medomni.core.contracts.records import BatchRecord
from medomni.core.errors import MedOmniError
from medomni.core.progress import Progress


class TableRun:
    """It works in the calling thread, so Ctrl-C breaks off a fit. Each batch is kept as it ends."""

    def __init__(self, plan: Plan, runner: TableRunner, ledger: Ledger) -> None:
        self._plan, self._runner, self._ledger = plan, runner, ledger
        self._batches, self._refused = list(plan.batches), dict(plan.refused)
        self._errors: Counter[str] = Counter()
        self.progress = Progress(runner.intelligence.name, long=True)

    def drive(self) -> None:
        self._ledger.note_goal(self._batches)
        for batch in list(self._batches):
            try:
                done, encoders = self._ledger.batches.get(batch_key(batch)), self._runner.encoders(batch)
                if not done or done.encoders != encoders:
                    self.progress.show(f"{self.summary().describe()}; fitting on {batch.label}")
                    self._predict(batch, encoders)
            except TaskRefused as refusal:
                self._refused[batch.label] = str(refusal)
                self._batches.remove(batch)
                self._ledger.note_goal(self._batches)

    def _predict(self, batch: Batch, encoders: str | None) -> None:
        task, start, anchors = batch.task, time.monotonic(), batch.task.anchors
        predicted, values = self._runner.predict(batch), {}
        for target in task.content.targets:
            given = np.asarray(predicted.values.get(target.name, ()), dtype=np.float64)
            if given.shape != (len(anchors),):
                raise MedOmniError(
                    f"{self._runner.intelligence.name} gave {given.size:,} predictions of {target.name} for "
                    f"the {len(anchors):,} anchors of {task.name}. Report this to the runner's authors."
                )
            values[target.name] = valid_or_nan(target, given)
        failed = int(np.isnan(list(values.values())).any(axis=0).sum())
        if failed:
            self._errors[f"The model gave no valid prediction on {task.name}."] += failed
        run_id = os.urandom(6).hex()
        rows = batch_rows(run_id, anchors["atom"], values)
        record = BatchRecord(
            run_id=run_id,
            task_set=self._plan.terms[task.name].set_name,
            task=task.name,
            task_version=task.content.version,
            config_hash=batch.config_hash,
            content_hash=task.manifest.content_hash,
            rep=batch.rep,
            intelligence=self._runner.intelligence,
            arm=batch.arm_and_variant[0],
            encoders=encoders,
            trained_on=predicted.trained_on,
            encoders_trained_on=predicted.encoders_trained_on,
            n_anchors=len(anchors),
            n_failed=failed,
            checksum=checksum(rows),
            flags=predicted.flags,
            leak_flags=self._plan.terms[task.name].leak_flags,
            seconds=round(time.monotonic() - start, 3),
            finished_at=datetime.now(UTC),
        )
        self._ledger.commit_batch(record, rows)

    def summary(self) -> RunSummary:
        done = [record for batch in self._batches if (record := self._ledger.batches.get(batch_key(batch)))]
        return RunSummary(
            folder=self._ledger.folder,
            intelligence=self._runner.intelligence,
            planned=sum(len(batch.task.anchors) for batch in self._batches),
            finished=sum(record.n_anchors for record in done),
            failed=sum(record.n_failed for record in done),
            refused=self._refused,
            errors=dict(self._errors.most_common(3)),
        )
