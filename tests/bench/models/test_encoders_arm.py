"""Models in the arm `encoders`, on recordings that tell the answer before T and shout it afterwards."""

import shutil
from datetime import timedelta
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from medomni.bench.agents.doors.encoders import EncoderDoor
from medomni.bench.models import runner
from medomni.bench.models.measurements import Measurements
from medomni.bench.run import run
from medomni.bench.scoring.compare import compare
from medomni.bench.scoring.frames import predictions_frame, runs_frame
from medomni.bench.scoring.score import score
from medomni.core import cluster
from medomni.core.contracts.published import PublishedResults
from medomni.core.encoder_training import encoders_training, note_training, withheld_encoders
from medomni.core.errors import MedOmniError
from medomni.core.selection import select
from medomni.core.standing import staged_files
from medomni.core.workspace import Workspace
from medomni.perception import measuring
from medomni.perception.gateway.core import Gateway
from medomni.studio.data import connect
from medomni.studio.report.publish import publish
from medomni.studio.report.write import write_report
from tests.clinic import TASK, Clinic
from tests.studio.report.paper.test_folder import written

FAMILY = "pressure-nonarterial-125hz-mmhg"
CARD = f"""
code: encode.py:encode
families: {{{FAMILY}: null}}
modality: pressure
summary: For tests.
authors: Tests
intended_use: Tests.
limits: None.
license: CC0
"""
ENCODERS = {
    "level": (
        "{kind: [labels, events, embedding], labels: {peak: Highest value., rise: A rise.}}",
        "found.label('peak', peak, source='CVP'); found.event('rise', 0, 1); found.embed([1, -peak])",
    ),
    "oracle": (
        "{kind: labels, scale: probability, labels: {death: Its risk.}}",
        "found.label('death', peak / 20)",
    ),
}
CODE = """
import wfdb
from medomni.perception.encoder import Findings

def encode(job):
    found, peak = Findings(), wfdb.rdrecord(str(job.path.with_suffix(""))).p_signal.max()
    {}
    return found
"""


@pytest.fixture
def clinic(workspace, tmp_path):
    clinic, random = Clinic(workspace, tmp_path / "clinic", patients=90), np.random.default_rng(0)
    clinic.peaks = {}
    for stay in clinic.stays:
        peak = clinic.peaks[stay["id"]] = 5 + 5 * stay["died"] + int(random.integers(4))
        signal = np.r_[np.tile([1, peak], 500), np.full(500, 40 + 9 * stay["died"])]
        (folder := clinic.path / f"trace/{stay['id']}").mkdir(parents=True)
        start = stay["admitted"] + timedelta(hours=24, seconds=-7)
        (folder / "r.dat").write_bytes((100 * signal).astype("<i2").tobytes())
        header = f"r 1 125 1500 {start:%H:%M:%S %d/%m/%Y}\nr.dat 16 100/mmHg 16 0 0 0 0 CVP\n"
        (folder / "r.hea").write_text(header)
    rule = f"{{code: FILE//{FAMILY}, known: header_start, file: {{}}}}"
    table = f"  trace:\n    tree: trace/{{id}}/*.hea\n    events: [{rule}]\n"
    clinic.edit("package.yaml", "  labs:\n", table + "  labs:\n")
    clinic.edit("template.yaml", '{codes: "*"}', f'{{codes: "*", families: {FAMILY}}}')
    clinic.edit("n10.yaml", "{n: 10}", "{n: all, sample: 10}\nsplit: {held_out: 0.35}")
    return clinic


@pytest.fixture
def in_process(monkeypatch):
    """Starting the workers takes longer than all of a test's encoding."""
    monkeypatch.setattr(measuring, "Gateway", lambda *given, **_: Gateway(*given, workers=0))


def add_encoder(workspace, name, trained_on="[]"):
    (folder := workspace.content / "encoders" / name).mkdir(parents=True, exist_ok=True)
    (folder / "card.yaml").write_text(f"{CARD}outputs: {ENCODERS[name][0]}\ntrained_on: {trained_on}\n")
    (folder / "encode.py").write_text(CODE.format(ENCODERS[name][1]))
    return folder


def train_oracle_on(workspace, task, persons):
    data = note_training(add_encoder(workspace, "oracle"), task, persons, "Some patients.")
    add_encoder(workspace, "oracle", data.model_dump_json())


def measured(workspace, task, name):
    """One encoder's events, each with its person."""
    events = pl.read_parquet(Measurements(workspace, task).training / "data/**/*.parquet")
    persons = staged_files(workspace, task)[1].select("subject_id", "person")
    return events.filter(pl.col("code").str.starts_with(f"ENCODER//{FAMILY}//{name}//")).join(
        persons, on="subject_id"
    )


def test_a_model_gets_what_is_measured_before_t_and_is_compared_with_itself(clinic):
    workspace = clinic.workspace
    add_encoder(workspace, "level")
    task, selection = clinic.build(training=True), select(workspace, task=TASK)
    run(workspace, selection, model="gbm")
    with pytest.raises(MedOmniError, match="'gbm:encoders' has not run"):
        compare(workspace, selection, "gbm:encoders", "gbm:no-perception")
    assert run(workspace, selection, model="gbm", arms=["encoders", "no-perception"]).complete

    events = measured(workspace, task, "level")
    assert set(events["code"].str.strip_prefix(f"ENCODER//{FAMILY}//level//")) == {
        *("peak", "events//rise", "embedding//0", "embedding//1")
    }
    peaks = events.filter(code=f"ENCODER//{FAMILY}//level//peak").select("person", "numeric_value")
    assert dict(peaks.rows()) == pytest.approx(clinic.peaks, abs=0.02)
    rows = {row.arm: row for row in score(workspace, selection).rows}
    assert rows["encoders"].value > 0.95 and rows[None].value < 0.8
    assert "tables only" in rows[None].flags and not {"tables only", "older version"} & {
        *rows["encoders"].flags
    }
    for plain in ("gbm", "gbm:no-perception"):
        (target,) = compare(workspace, selection, "gbm:encoders", plain).targets
        assert target.difference == pytest.approx(rows["encoders"].value - rows[None].value)


def test_no_encoder_speaks_of_its_own_training_patients(clinic, in_process):
    workspace = clinic.workspace
    task, selection = clinic.build(training=True), select(workspace, task=TASK)
    scored = set(task.anchors["person"])
    learners = sorted(clinic.peaks.keys() - scored)

    def flags():
        assert run(workspace, selection, model="logistic", arms=["encoders"]).complete
        return score(workspace, selection).rows[0].flags

    train_oracle_on(workspace, task, learners[3:])
    assert set(measured(workspace, task, "oracle")["person"]) == scored | set(learners[:3])
    assert "averaged with an encoder's probability" in flags()
    assert score(workspace, selection).rows[0].value > 0.8

    train_oracle_on(workspace, task, [min(scored)])  # The finished run is done again.
    assert "an encoder was withheld" in flags()
    assert measured(workspace, task, "oracle").is_empty()
    offered = [{"id": f"{FAMILY}__{name}", "family": FAMILY, "runnable": True} for name in ENCODERS]
    episode = SimpleNamespace(data=workspace.tasks, references=[{"family": FAMILY}], flag=Mock())
    gateway = SimpleNamespace(root=workspace.tasks, encoders=offered)
    assert EncoderDoor(episode, gateway, withheld_encoders(workspace, task)).served == (f"{FAMILY}__level",)
    episode.flag.assert_called_once_with("an encoder was withheld")

    (workspace.content / "encoders/oracle/training-persons.txt").write_text("")
    with pytest.raises(MedOmniError, match="unknown whom oracle was trained on"):
        withheld_encoders(workspace, task)
    for data, expected in [("clinic", {"oracle"}), ("other", set()), ("clinic, dummy: true", set())]:
        add_encoder(workspace, "oracle", f"{{dataset: {data}}}")
        assert withheld_encoders(workspace, task) == expected


def test_a_score_leaves_only_if_the_data_of_its_encoders_allows_it_too(clinic, in_process):
    workspace = clinic.workspace
    clinic.build(training=True)
    selection = select(workspace, task=TASK)

    def published():
        page = publish(workspace, selection, min_count=5, accept_conditions=True)
        return PublishedResults.model_validate_json(page.with_name("published.json").read_text())

    def values():
        return {one.arm: one.value for one in published().scores}

    policy = "{access: open, publish: {aggregate_scores: VERDICT}, attribution: By there.}"
    data = f"{{dataset: there, task: there_death@all, policy: {policy}}}"
    add_encoder(workspace, "oracle", data.replace("VERDICT", "allow"))
    run(workspace, selection, model="logistic", arms=["no-perception", "encoders"])
    assert values()["encoders"] and published().tasks[0].attribution.endswith("By there.")
    methods = written(workspace, TASK, min_count=5, accept_conditions=True)[1] / "methods.txt"
    assert "used the encoder oracle, which had been fitted to there_death@all" in methods.read_text()

    folder = add_encoder(workspace, "level", data.replace("VERDICT", "deny"))
    run(workspace, selection, model="logistic", arms=["encoders"])
    shutil.rmtree(folder)  # What held at the run still counts.
    assert values()["encoders"] is None and values()[None]
    assert "The policy of there lets no score leave." in [one.why for one in published().withheld]
    assert runs_frame(workspace).height


def test_a_card_gives_the_licence_of_what_it_was_trained_on(clinic):
    workspace, task = clinic.workspace, clinic.build()
    train_oracle_on(workspace, task, [1])
    add_encoder(
        workspace, "level", "[{dataset: unheard-of}, {dataset: mimic-iv}, {dataset: eicu, dummy: true}]"
    )
    found = {(one.encoder, one.dataset): one for one in encoders_training(workspace)}
    assert (found["oracle", "clinic"].task, found["oracle", "clinic"].policy) == (TASK, task.content.policy)
    assert found["level", "unheard-of"].policy.access == "unknown" and ("level", "eicu") not in found
    assert found["level", "mimic-iv"].policy.access == "credentialed"
    assert found["diagnosis", "ptb-xl"].policy.publish.aggregate_scores == "allow"


def test_with_nobody_to_learn_from_an_encoders_probability_is_the_prediction(clinic, in_process):
    workspace = clinic.workspace
    add_encoder(workspace, "oracle", "{dataset: other}")
    clinic.edit("n10.yaml", "0.35", "1")
    task, selection = clinic.build(training=True), select(workspace, task=TASK)
    summary = run(workspace, selection, model="gbm", arms=["no-perception", "encoders"])
    assert list(summary.refused) == [TASK]
    risks = predictions_frame(workspace).filter(arm="encoders").sort("anchor")["value"].to_list()
    assert risks == pytest.approx([clinic.peaks[person] / 20 for person in task.anchors["person"]], abs=1e-3)
    (row,) = score(workspace, selection).rows
    assert row.value == pytest.approx(roc_auc_score(task.anchor_answers["death"], risks))
    assert "an encoder's own probability" in row.flags


def test_a_guarded_family_is_not_measured(clinic):
    workspace = clinic.workspace
    add_encoder(workspace, "level")
    clinic.edit("n10.yaml", "select", f"guard: {{families: {FAMILY}}}\nselect")
    task = clinic.build(training=True)
    assert staged_files(workspace, task)[1].is_empty() and not Measurements(workspace, task).versions


def test_an_encoder_is_withheld_from_its_training_data_under_another_name(clinic):
    task = clinic.build()
    shutil.copytree(clinic.folder, other := clinic.folder.with_name("other"), ignore=lambda *_: ["tasks"])
    folder = add_encoder(clinic.workspace, "oracle", "{dataset: other, persons: seen.txt}")
    (folder / "seen.txt").write_text("0123456789ab\n")
    package = (other / "package.yaml").read_text()
    for words, expected in [("id,sex,admitted", {"oracle"}), ("Another hospital", set())]:
        edition = f"editions: [{{name: one, policy: ours, marker: {{file: stays.csv, contains: '{words}'}}}}]"
        (other / "package.yaml").write_text(package + edition)
        assert withheld_encoders(clinic.workspace, task) == expected
    connect(clinic.workspace, "other", clinic.path)
    assert withheld_encoders(clinic.workspace, task) == {"oracle"}


def test_a_task_with_no_files_is_fitted_once_and_has_no_effect_of_encoders(clinic, monkeypatch):
    clinic.edit("template.yaml", f", families: {FAMILY}", "")
    clinic.build(training=True)
    workspace, fit = clinic.workspace, Mock(wraps=runner.fit_and_predict)
    monkeypatch.setattr(runner, "fit_and_predict", fit)
    selection = select(workspace, task=TASK)
    assert run(workspace, selection, model="logistic", arms=["encoders", "no-perception"]).complete
    assert fit.call_count == 1
    one, other = score(workspace, selection).rows
    assert one.value == other.value and one.flags == other.flags and "tables only" in one.flags
    assert "Effect of encoders" not in write_report(workspace, selection).read_text()
    with pytest.raises(MedOmniError, match="differ on none of these tasks"):
        compare(workspace, selection, "logistic:encoders", "logistic:no-perception")


def test_a_cluster_measures_what_this_machine_does(clinic, dask_cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(measuring, "_FEWEST_JOBS", 2)
    monkeypatch.chdir(tmp_path)  # Workers are elsewhere, so relative paths must not reach them.
    root, found = clinic.path.relative_to(tmp_path), []
    calls = [(f"{FAMILY}__level", f"trace/{stay['id']}/r.hea") for stay in clinic.stays[:5]]
    for scheduler in ("local", dask_cluster.address):
        workspace = Workspace.open(tmp_path / f"home-{len(found)}")  # With no replies in its cache.
        add_encoder(workspace, "level")
        with cluster.on(scheduler):
            found.append(measuring.measure(workspace, root, calls))
    assert found[0]["call"].unique().len() == 5
    assert found[0].write_csv() == found[1].write_csv()
    assert dask_cluster.client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) >= 2
