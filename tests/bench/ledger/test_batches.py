"""A model answers a task's anchors at once."""

import math

import pytest
from sklearn.metrics import roc_auc_score

from medomni.bench.runners.base import TaskRefused
from medomni.bench.scoring.frames import predictions_frame, runs_frame
from medomni.bench.scoring.score import score
from medomni.core.errors import MedOmniError
from medomni.core.selection import select
from tests.bench.built import write_task
from tests.bench.ledger.conftest import SAID, TASK, TRUTH
from tests.in_process import medomni

OTHER = "toy_other@n10"


def test_each_batch_is_fitted_once_and_all_lie_in_one_file(workspace, model):
    write_task(workspace, {"death": TRUTH}, OTHER)
    model.run()
    summary = model.run([TASK, OTHER], reps=2)
    assert (summary.finished, summary.planned, model.calls) == (40, 40, 4)
    assert [path.name for path in summary.folder.glob("predictions.*")] == ["predictions.parquet"]
    assert len((summary.folder / "batches.jsonl").read_text().splitlines()) == 4
    records = score(workspace, select(workspace, task=[TASK, OTHER])).records
    assert [record.value for record in records] == pytest.approx([roc_auc_score(TRUTH, SAID)] * 4)
    assert all("tables only" in record.flags for record in records)


def test_what_is_no_valid_answer_fails_that_patient_alone(workspace, model):
    model.said = [math.nan, 1.5, math.inf, *SAID[3:]]
    assert model.run().failed == 3
    (record,) = score(workspace, select(workspace, task=TASK)).records
    assert (record.n_failed, record.failure_causes) == (3, ("no answer: 3",))
    assert predictions_frame().select("anchor", "value").rows() == list(enumerate(SAID))[3:]
    assert runs_frame()["error_kind"].to_list() == ["agent"] * 3 + [None] * 7
    assert runs_frame().join(predictions_frame(), on=("run_id", "atom", "intelligence_name")).height == 7


def test_too_few_predictions_stop_the_run(model):
    model.said = SAID[1:]
    with pytest.raises(MedOmniError, match="9 predictions of death for the 10 anchors"):
        model.run()


def second_task_raises(error):
    def said(batch):
        if batch.task.name == OTHER:
            raise error
        return SAID

    return said


def test_a_refused_task_leaves_the_others(workspace, model):
    write_task(workspace, {"death": TRUTH}, OTHER)
    model.said = second_task_raises(TaskRefused("Too few."))
    summary = model.run([OTHER, TASK])
    assert summary.complete and summary.refused == {OTHER: "Too few."}


def test_ctrl_c_in_a_fit_exits_130_and_keeps_the_batches_before(workspace, model):
    write_task(workspace, {"death": TRUTH}, OTHER)
    model.said, line = (
        second_task_raises(KeyboardInterrupt),
        f"bench run --model m --task {TASK} --task {OTHER}",
    )
    assert "resumes" in medomni(line, code=130).err
    model.said = SAID
    assert medomni(line, "--json").json["finished"] == 20 and model.calls == 3
