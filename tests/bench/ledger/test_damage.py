"""Whatever a run's files lose, scoring names it, and running again brings the same score back."""

import random
import shutil

import pytest
from sklearn.metrics import roc_auc_score

from medomni.bench.scoring.frames import predictions_frame, runs_frame
from medomni.bench.scoring.score import score
from medomni.core.selection import select
from tests.bench.built import write_task
from tests.bench.ledger.conftest import SAID, TASK, TRUTH
from tests.bench.scoring.recorded import FAILED, INFRA, NOT_RUN, write_run

AUC = roc_auc_score(TRUTH, SAID)


def on_lines(change):
    return lambda path: path.write_bytes(b"".join(change(path.read_bytes().splitlines(keepends=True))))


def on_bytes(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


LOSSES = {
    "deleted": lambda path: path.unlink(),
    "emptied": on_bytes(lambda whole: b""),
    "cut anywhere": on_bytes(lambda whole: whole[: len(whole) // 2 - 7]),
    "cut between repetitions": on_lines(lambda lines: lines[: len(lines) // 2]),
    "a line gone": on_lines(lambda lines: lines[:1] + lines[2:]),
    "a block zeroed": on_bytes(lambda whole: whole[:150] + bytes(200) + whole[350:]),
}


def scored(workspace):
    return score(workspace, select(workspace, task=TASK), save=False)


def assert_whole(workspace, reps):
    report = scored(workspace)
    assert [record.value for record in report.records] == pytest.approx([AUC] * reps)
    assert not report.refusals and not any(record.n_failed for record in report.records)


def assert_named(workspace, name):
    report = scored(workspace)
    assert report.refusals and all(name in refusal for refusal in report.refusals)
    assert all(
        record.value in (None, pytest.approx(AUC)) and not record.n_failed for record in report.records
    )


@pytest.mark.parametrize("name", ["predictions.jsonl", "runs.jsonl"])
@pytest.mark.parametrize("loss", LOSSES)
def test_an_agents_loss_is_named_and_made_good(workspace, agent, name, loss):
    LOSSES[loss](agent.run(reps=2).folder / name)
    assert_named(workspace, name)
    assert agent.run(reps=2).complete
    assert_whole(workspace, 2)
    # Lost predictions come back from their run records, at no cost.
    assert (agent.calls == 2 * len(TRUTH)) == (name == "predictions.jsonl")


@pytest.mark.parametrize("name", ["predictions.parquet", "batches.jsonl"])
@pytest.mark.parametrize("loss", ["deleted", "emptied", "cut anywhere", "a block zeroed"])
def test_a_models_loss_is_named_and_made_good(workspace, model, name, loss):
    LOSSES[loss](model.run(reps=2).folder / name)
    assert_named(workspace, name)
    assert model.run(reps=2).complete
    assert_whole(workspace, 2)


def test_no_changed_byte_of_a_models_predictions_changes_its_score(workspace, model):
    path = model.run().folder / "predictions.parquet"
    whole, refused = path.read_bytes(), 0
    for place in random.Random(1).sample(range(len(whole)), 25):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :])
        (record,) = scored(workspace).records
        assert record.value in (None, pytest.approx(AUC))
        refused += record.value is None
    assert refused


@pytest.mark.parametrize("keep_the_original", [False, True])
def test_a_changed_prediction_is_named_and_asked_again(workspace, agent, keep_the_original):
    path = agent.run().folder / "predictions.jsonl"
    whole = path.read_text()
    path.write_text(whole * keep_the_original + whole.replace('"value":0.9,', '"value":0.0,'))
    assert_named(workspace, "predictions of 1 of 10 atoms")
    agent.run()
    assert_whole(workspace, 1)
    assert agent.calls == len(TRUTH) + 1 and predictions_frame(workspace).height == len(TRUTH)


def test_what_is_there_twice_counts_once(workspace, agent):
    folder = agent.run().folder
    for name in ("runs.jsonl", "predictions.jsonl"):
        on_bytes(lambda whole: whole * 2)(folder / name)
    shutil.copytree(folder, folder.with_name("a copy"))
    assert_whole(workspace, 1)
    assert agent.run().api_cost == scored(workspace).records[0].api_cost == len(TRUTH) == agent.calls


def test_records_with_no_copy_of_their_predictions_show_a_loss_too(workspace):
    task = write_task(workspace, {"death": TRUTH, "stay": TRUTH})
    LOSSES["a line gone"](write_run(workspace, task, "old", SAID) / "predictions.jsonl")
    assert_named(workspace, "predictions of 1 of 10 atoms")
    write_run(workspace, task, "old", [SAID[0], *[NOT_RUN] * 9])
    assert_whole(workspace, 2)


def test_a_folder_with_no_tally_shows_its_loss_by_the_predictions_that_are_left(workspace, agent):
    folder = agent.run().folder
    for name in ("runs.jsonl", "tally.json"):
        (folder / name).unlink()
    assert_named(workspace, "runs.jsonl")


def test_a_retried_attempt_is_no_failure(workspace):
    task = write_task(workspace, {"death": TRUTH})
    write_run(workspace, task, "a", [INFRA] * 10)
    write_run(workspace, task, "a", [FAILED, FAILED, *SAID[2:]], cause="token cap")
    (record,) = scored(workspace).records
    assert (record.n_failed, record.failure_causes) == (2, ("token cap: 2",))
    assert runs_frame(workspace).filter("is_result")["error_kind"].count() == 2


LABS, ECG = "clinical-measurement-irregular", "ecg-12lead"


@pytest.mark.parametrize(
    ("first", "second", "all_have_an_ecg", "mixed"),
    [
        ([f"{LABS}__a"], [f"{LABS}__a", f"{LABS}__b"], False, LABS),
        ([f"{LABS}__a"], [], False, LABS),
        ([f"{ECG}__a"], [f"{ECG}__b"], False, ECG),
        ([f"{ECG}__a"], [], True, ECG),
        ([f"{ECG}__a"], [], False, None),
    ],
)
def test_no_score_mixes_encoders(workspace, first, second, all_have_an_ecg, mixed):
    evidence = [
        {"references.jsonl": f'{{"family": "{ECG}"}}\n' * (i < 5 or all_have_an_ecg)} for i in range(10)
    ]
    task = write_task(workspace, {"death": TRUTH}, arms=["encoders"], evidence=evidence)
    for served, said in ((first, SAID[:5] + [NOT_RUN] * 5), (second, [NOT_RUN] * 5 + SAID[5:])):
        write_run(workspace, task, "a", said, arm="encoders", agent={"encoders_served": served})
    if mixed:
        assert_named(workspace, f"different encoders of {mixed}")
    else:
        assert_whole(workspace, 1)
