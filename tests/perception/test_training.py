"""An encoder that is trained on a task whose recordings tell the answer."""

import gzip
import shutil
from datetime import timedelta

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from medomni.core.encoder_training import persons_seen, withheld_encoders
from medomni.core.errors import MedOmniError
from medomni.core.standing import staged_files
from medomni.perception import measuring
from medomni.perception.api import encode
from medomni.perception.catalogue import Catalogue
from medomni.perception.gateway.core import Gateway
from medomni.perception.refusals import NotRunnable
from medomni.perception.training.encoder import train_encoder
from medomni.perception.training.fitting import auc_with_interval
from medomni.studio.data import connect
from tests.clinic import TASK, Clinic
from tests.in_process import medomni

FAMILY = "pressure-nonarterial-125hz-mmhg"
SPLIT = "split: {held_out: 0.4}"


@pytest.fixture
def clinic(workspace, tmp_path, monkeypatch):
    """The venous pressure is higher in those who die. Every tenth patient's line is flat."""
    monkeypatch.setattr(measuring, "Gateway", lambda *given, **_: Gateway(*given, workers=0))
    clinic, random = Clinic(workspace, tmp_path / "clinic", patients=120), np.random.default_rng(0)
    for number, stay in enumerate(clinic.stays):
        level = 8 + 3 * stay["died"] + random.normal() + np.sin(np.arange(2500) / 20) * bool(number % 10)
        (folder := clinic.path / f"trace/{stay['id']}").mkdir(parents=True)
        (folder / "r.dat").write_bytes((100 * level).astype("<i2").tobytes())
        start = stay["admitted"] + timedelta(hours=23)
        header = f"r 1 125 2500 {start:%H:%M:%S %d/%m/%Y}\nr.dat 16 100/mmHg 16 0 0 0 0 CVP\n"
        (folder / "r.hea").write_text(header)
    rule = f"{{code: FILE//{FAMILY}, known: header_start, file: {{}}}}"
    clinic.edit(
        "package.yaml",
        "  labs:\n",
        f"  trace:\n    tree: trace/{{id}}/*.hea\n    events: [{rule}]\n  labs:\n",
    )
    clinic.edit("template.yaml", '{codes: "*"}', f'{{codes: "*", families: {FAMILY}}}')
    clinic.edit("n10.yaml", "{n: 10}", f"{{n: all, sample: 10}}\n{SPLIT}")
    return clinic


def test_it_learns_from_training_persons_and_its_card_gives_what_it_scores(clinic, tmp_path):
    workspace, task = clinic.workspace, clinic.build(training=True)
    (result,) = medomni(f"perception train venous --task {TASK} --json").json
    root, files = staged_files(workspace, task)
    scored, others = (
        files.filter(keep) for keep in (files["split"] == "held_out", files["split"] != "held_out")
    )
    assert persons_seen(workspace, task, files["person"]) == {"venous": set(others["person"])}
    assert not withheld_encoders(workspace, task)

    with Gateway(workspace, root, workers=0) as gateway:
        replies = [gateway.encode(f"{FAMILY}__venous", path) for path in scored.sort("subject_id")["path"]]
    risks = np.array([one.outputs.labels.items[0].value if one.healthy else np.nan for one in replies])
    deaths, unmeasured = task.anchor_answers["death"].to_numpy(), np.isnan(risks)
    assert result["unmeasured"] == unmeasured.sum() > 0 and result["anchors"] == len(deaths)
    assert roc_auc_score(deaths[~unmeasured], risks[~unmeasured]) > 0.9
    expected = roc_auc_score(deaths, np.nan_to_num(risks, nan=deaths.mean()))
    assert result["auc"] == pytest.approx(expected, abs=0.01)
    assert f"death {result['auc']:.3f} ({result['low']:.3f} to" in replies[0].card.reliability.evidence

    # Nothing of the scored patients is in the trees.
    first = (workspace.content / "encoders/venous/trees.json.gz").read_bytes()
    training = set(others["person"])
    for stay in (stay for stay in clinic.stays if stay["id"] not in training):
        (clinic.path / f"trace/{stay['id']}/r.dat").write_bytes(np.arange(2500, dtype="<i2").tobytes())
    clinic.build(training=True)
    again = train_encoder("venous", TASK, out=tmp_path / "again")
    assert (again.folder / "trees.json.gz").read_bytes() == first and again.results[0].auc < 0.9


def test_what_cannot_be_trained_is_refused_with_the_cause(clinic):
    clinic.edit("n10.yaml", SPLIT, "split: {folds: 3}")
    clinic.build(training=True)
    for name, options, cause in [
        ("rhythm", {}, "already an encoder"),
        ("mine", {"family": "cgm-5min-mgdl"}, f"Give --family.*{FAMILY}"),
        ("mine", {"builds_on": ["diagnosis"]}, "untrained encoders.*mean-pressure"),
        ("mine", {}, "no training person"),
    ]:
        with pytest.raises(MedOmniError, match=cause):
            train_encoder(name, TASK, **options)
    assert "mine" not in Catalogue(clinic.workspace).names


@pytest.fixture
def copy(workspace, tmp_path):
    """The folder of a copy of `diagnosis`, and an ECG."""
    from medomni.studio.preview.dummy_files import Patient, write_family

    folder = shutil.copytree(
        Catalogue(workspace).encoder("diagnosis").folder, workspace.content / "encoders/copy"
    )
    return folder, write_family("ecg-12lead-500hz-mv", tmp_path / "ecg", Patient(seed=1))


def test_a_changed_damaged_or_missing_model_is_never_answered_from_the_cache(copy):
    folder, ecg = copy
    model = folder / "trees.json.gz"
    assert encode(ecg, "copy").healthy
    model.write_bytes(gzip.compress(gzip.decompress(model.read_bytes()).replace(b" of 585", b" of 600"), 1))
    assert "Train it again" in encode(ecg, "copy").notes[0]
    model.write_bytes(model.read_bytes()[:1000])
    assert "is damaged" in encode(ecg, "copy").notes[0]
    model.unlink()
    with pytest.raises(NotRunnable, match=r"lacks trees\.json\.gz"):
        encode(ecg, "copy")


@pytest.mark.parametrize("base", ["diagnosis", "copy", "rhythm"])
def test_nothing_builds_on_a_trained_encoder_on_itself_or_on_another_family(copy, base):
    folder, ecg = copy
    card = folder / "card.yaml"
    card.write_text(card.read_text().replace("builds_on: waveform", f"builds_on: {base}"))
    with pytest.raises(MedOmniError, match=f"cannot build on {base}"):
        encode(ecg, "copy")


def test_the_auc_counts_ties_and_its_interval_counts_persons():
    random = np.random.default_rng(0)
    answers = random.integers(2, size=200).astype(float)
    risks, persons = np.round(answers + random.normal(size=200)), np.arange(200)
    auc, low, high = auc_with_interval(risks, answers, persons)
    assert auc == pytest.approx(roc_auc_score(answers, risks))
    assert high - low == pytest.approx(2 * 1.96 * 0.034, rel=0.2)  # By Hanley and McNeil.
    repeated = auc_with_interval(*(np.tile(values, 4) for values in (risks, answers, persons)))
    assert repeated == pytest.approx((auc, low, high))


def test_it_is_not_measured_on_its_own_data_under_another_name(clinic):
    clinic.build(training=True)
    shutil.copytree(clinic.folder, twin := clinic.folder.with_name("twin"))
    template = (twin / "tasks/clinic_death").rename(twin / "tasks/twin_death") / "template.yaml"
    template.write_text(template.read_text().replace("clinic", "twin"))
    connect(clinic.workspace, "twin", clinic.path)
    clinic.build("twin_death@n10", training=True)
    with pytest.raises(MedOmniError, match="twin is clinic under another name"):
        train_encoder("venous", TASK, measure_on=["twin_death@n10"], workspace=clinic.workspace)


def test_a_task_that_failed_its_leak_checks_trains_no_encoder(clinic):
    clinic.edit("package.yaml", "known: storetime, occurred: drawn", "known: drawn")
    clinic.try_build(training=True)
    with pytest.raises(MedOmniError, match="failed its leak checks"):
        train_encoder("venous", TASK)
