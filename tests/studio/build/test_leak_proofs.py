"""Each proof passes on a sound task, and fails on the leak that it exists for."""

from datetime import timedelta
from unittest.mock import Mock

import pytest

from medomni.core.selection import select
from medomni.studio.build import recordings, training
from medomni.studio.build.cohorts import compiled
from medomni.studio.build.cohorts.evidence import cut
from medomni.studio.build.leaks.run import check_tasks
from medomni.studio.build.plan.nodes import Constant
from medomni.studio.data import load_dataset
from medomni.studio.preview.dummy_files import Patient, write_family
from tests.clinic import TASK

ECG = "ecg-monitor-3to5lead-250hz-continuous"


def failures(clinic, *, build=True):
    if build:
        clinic.build()
    results = check_tasks(clinic.workspace, select(clinic.workspace, task=TASK))
    return {result.check: result.detail for result in results if result.result == "FAIL"}


def ask_about_mood(clinic, hidden_fact="true"):
    clinic.edit(
        "template.yaml",
        "targets: [{name: death}]",
        f"hidden_fact: {hidden_fact}\ntargets: [{{name: low_mood}}]",
    )


def add_recordings(clinic, stays):
    """Twelve seconds each, of which the last four are after T."""
    for stay in stays:
        (clinic.path / "ecg" / str(stay["id"])).mkdir(parents=True)
        start = stay["admitted"] + timedelta(hours=24, seconds=-8)
        write_family(
            ECG, clinic.path / f"ecg/{stay['id']}/r", Patient(stay["id"], 0, str(stay["id"])), 12, start
        )
    rule = f"{{code: FILE//{ECG}, known: header_start, file: {{if_supplied: true}}}}"
    table = f"  ecg:\n    tree: ecg/{{id}}/*.hea\n    events: [{rule}]\n"
    clinic.edit("package.yaml", "  labs:\n", table + "  labs:\n")
    clinic.edit("template.yaml", '{codes: "*"}', f'{{codes: "*", families: {ECG}}}')


def test_sound_tasks_pass(clinic):
    add_recordings(clinic, clinic.stays[::2])
    clinic.edit("n10.yaml", "select", f"converts: {ECG}\nselect")
    assert failures(clinic) == {}
    ask_about_mood(clinic)
    assert failures(clinic) == {}


def test_an_unguarded_outcome_column(clinic):
    clinic.edit(
        "package.yaml",
        "      - {code: ADMISSION",
        "      - {code: FLAG, known: admitted, value: died}\n      - {code: ADMISSION",
    )
    found = failures(clinic)
    assert "FLAG" in found["asserted times"]
    assert "value of FLAG" in found["no telling feature"]


@pytest.mark.parametrize("declared", ["[drawn, storetime]", "[drawn]"])
def test_a_lab_timed_by_its_draw(clinic, declared):
    clinic.edit("package.yaml", "known: storetime", "known: drawn")
    clinic.edit("package.yaml", "[drawn, storetime]", declared)
    assert "is shown before labs.storetime" in failures(clinic)["times in rows"]


def test_a_length_of_stay_shown_at_admission(clinic):
    rule = "{code: STAY, known: admitted, value: \"DATE_PART('day', left)\"}".replace("left", '\\"left\\"')
    clinic.edit("package.yaml", "      - {code: ADMISSION", f"      - {rule}\n      - {{code: ADMISSION")
    assert "STAY" in failures(clinic)["future invariance"]


def test_a_scores_items_left_in(clinic):
    ask_about_mood(clinic)
    clinic.edit("labels.yaml", "    guard: {codes: SURVEY//item*}\n", "")
    assert failures(clinic) == {
        "no formula": "SURVEY//mood can be worked out from "
        "SURVEY//item1, SURVEY//item2, SURVEY//item3. Guard them."
    }


def test_a_label_decided_before_t(clinic):
    ask_about_mood(clinic, hidden_fact="false")
    assert "low_mood is decided by events known at T" in failures(clinic)["label open at T"]
    assert not any("SURVEY//mood" in path.read_text() for path in clinic.workspace.tasks.rglob("events.csv"))


def test_a_patient_dead_at_t(clinic, monkeypatch):
    for stay in clinic.stays:
        stay["left"] = stay["admitted"] + timedelta(hours=20 if stay["died"] else 90)
    clinic.save()
    ask_about_mood(clinic)  # A forward label would leave the dead out by itself.
    dead = {stay["id"] for stay in clinic.stays if stay["died"]}
    assert not dead & {atom.subject for atom in clinic.build().content.atoms}
    monkeypatch.setattr(compiled, "dead_by", lambda t, alive_at: Constant(0))
    clinic.edit("n10.yaml", "n: 10", "n: 12")
    assert "dead at T" in failures(clinic)["eligible at T"]


def test_a_file_whose_presence_tells_the_label(clinic):
    add_recordings(clinic, [stay for stay in clinic.stays if stay["died"]])
    assert f"FILE//{ECG}" in failures(clinic)["no telling feature"]


def test_an_uncropped_recording(clinic, monkeypatch):
    add_recordings(clinic, clinic.stays[::2])
    monkeypatch.setattr(recordings, "microseconds", lambda margin: -3_000_000)
    assert "runs past T" in failures(clinic)["recordings"]


def test_a_clock_margin_withholds_a_recording_close_to_t(clinic):
    add_recordings(clinic, clinic.stays[::2])
    clinic.edit("package.yaml", "if_supplied: true", "margin: 2h")
    clinic.edit("n10.yaml", "select", f"converts: {ECG}\nselect")
    assert "'has the files that must convert' left 0" in clinic.refusal()


def test_an_id_in_the_evidence(clinic):
    clinic.edit(
        "package.yaml", "{code: ADMISSION, known: admitted}", "{code: ADMISSION, known: admitted, text: id}"
    )
    assert "events.csv holds the patient's identifier" in failures(clinic)["no identifiers"]


def test_a_stale_or_edited_build(clinic):
    built = clinic.build()
    clinic.edit("template.yaml", "the risk", "the odds")
    assert "config has changed" in failures(clinic, build=False)["current"]
    next(built.tasks.glob("no-perception/*/instruction.md")).write_text("The answer is 1.")
    assert "has changed since the build" in failures(clinic, build=False)["whole"]


@pytest.mark.parametrize("column", ["died", "mood"])
def test_a_build_is_stale_once_the_copy_gives_other_answers_or_evidence(clinic, column):
    subject = clinic.build().content.atoms[0].subject
    clinic.save()
    assert not failures(clinic, build=False)
    stay = next(stay for stay in clinic.stays if stay["id"] == subject)
    stay[column] = int(not stay[column])
    clinic.save()
    assert "The copy now gives" in failures(clinic, build=False).get("current", "")


def test_building_again_keeps_sound_atoms_and_mends_an_edited_one(clinic):
    path = next(clinic.build().tasks.glob("no-perception/*/instruction.md"))
    text, inode = path.read_text(), path.stat().st_ino
    clinic.build()
    assert path.stat().st_ino == inode
    path.write_text("The answer is 1.")
    clinic.build()
    assert path.read_text() == text


def test_an_anchor_picked_with_hindsight(clinic):
    clinic.edit("n10.yaml", "plus: 24h", "plus: 24h, pick: last")
    assert "known only afterwards" in failures(clinic)["eligible at T"]


def test_a_training_set_that_sees_more_than_the_agents(clinic, monkeypatch):
    clinic.build(training=True)
    assert failures(clinic, build=False) == {}
    everything = Mock(read=load_dataset(clinic.workspace, "clinic").scan().collect)
    monkeypatch.setattr(training, "park_known", lambda _, parts, path: [everything] * len(parts))
    monkeypatch.setattr(training, "cut", lambda events, subjects, t: cut(events, subjects, t + 10**12))
    clinic.edit("n10.yaml", "n: 10", "n: 12")
    clinic.build(training=True)
    assert "Models are shown MEDS_DEATH, and agents are not" in failures(clinic, build=False)["training set"]


def test_a_damaged_recording_is_reported(clinic, caplog):
    add_recordings(clinic, clinic.stays)
    clinic.edit("n10.yaml", "n: 10", "n: 80, balance: false")
    next(clinic.path.glob("ecg/7000003/*.dat")).write_bytes(b"cut")
    assert clinic.build().manifest.files_withheld == {ECG: 1}
    assert "The first is ecg/7000003/r.hea" in caplog.text
