import json
import shutil
from datetime import date, timedelta

import pytest

from medomni.core.built import BuiltTask
from medomni.core.content import SHIPPED
from medomni.core.files import folder_sha256
from medomni.core.workspace import Workspace
from medomni.studio.proposals.store import find_proposal
from tests.in_process import medomni
from tests.studio.proposals.forms import HEADER, ROWS, write_xlsx

NAME = "clinic_high-lab"
SIGNERS = f"--clinician 'Dr Fictitious Clinician' --maintainer 'Imaginary Maintainer' --date {date.today()}"


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def step(action, *more, name=NAME, code=0):
    return medomni(f"studio proposal {action} {name} {SIGNERS if action == 'sign' else ''}", *more, code=code)


def state(name=NAME):
    return find_proposal(Workspace.open(), name).proposal.state


def fill_in(clinic):
    folder, draft = clinic.folder / "tasks" / NAME, clinic.home / f"content/proposals/{NAME}.yaml"
    edit(draft, "unresolved:\n    - clinic has no files for the stream 'ECG'.", "unresolved: []")
    edit(folder / "cohorts/n20.yaml", "FILL_IN, pick: first, plus: 0h", "ADMISSION, plus: 5h")
    edit(folder / "labels.yaml", "codes: FILL_IN", "codes: LAB//038, above: 5")
    edit(folder / "labels.yaml", "30d", "1d")
    return folder


@pytest.fixture
def folder(clinic, tmp_path):
    """The draft's template, as a data scientist fills it in."""
    medomni("studio intake", write_xlsx(tmp_path / "ideas.xlsx", [HEADER, *ROWS]))
    assert "studio task new" in step("submit", code=1).err
    medomni(f"studio task new {NAME} --dataset clinic")
    assert "Replace FILL_IN" in step("submit", code=1).err
    return fill_in(clinic)


def frozen():
    for action in ("submit", "sign", "freeze"):
        step(action)


def test_a_spreadsheet_becomes_a_built_run_and_scored_task(folder, clinic, home, tmp_path, monkeypatch):
    (folder / "patients.csv").write_text("left here by mistake")
    step("submit")
    assert "High next lab" in (home / f"reviews/{NAME}@n20.html").read_text()
    step("sign")
    medomni("studio intake", home / f"content/proposals/{NAME}.yaml", "--out", tmp_path / "pull request")
    assert state() == "frozen" and not list((tmp_path / "pull request").rglob("*.csv"))

    # Someone else, who has only the frozen folder and a copy of the data.
    monkeypatch.setenv("MEDOMNI_HOME", str(tmp_path / "elsewhere"))
    shutil.copytree(tmp_path / "pull request", Workspace.open().content)
    medomni("studio data connect clinic --path", clinic.path)
    task = f"{NAME}@n20"
    for line in (
        "studio task check --release",
        "studio task build",
        "bench run --agent reference --arm no-perception --task",
        "bench score --task",
    ):
        medomni(line, task)
    built, last_lab = (
        BuiltTask.open(Workspace.open(), task),
        {lab["id"]: lab["result"] for lab in clinic.labs},
    )
    assert built.answers("high_next_lab") == [last_lab[atom.subject] > 5 for atom in built.content.atoms]
    scores = [json.loads(line) for line in Workspace.open().results.read_text().splitlines()]
    assert [(s["n_atoms"], s["n_failed"], s["value"]) for s in scores if s["target"] == "high_next_lab"] == [
        (20, 0, 0.5)
    ]
    assert medomni("studio catalogue high-lab --json").json["templates"][0]["review"] == "signed off"
    assert (
        medomni("studio audit --quick --json", task).json["summary"][3]["clinical_validity"] == "1 accepted"
    )


def test_a_first_label_leaves_out_patients_whose_record_ends_early(folder, clinic):
    edit(folder / "labels.yaml", "1d", "9d")  # Every stay lasts four days.
    step("submit")
    form = (clinic.home / f"reviews/{NAME}@n20.html").read_text()
    assert '<td>high_next_lab</td><td>no</td><td class="number">under 10</td>' in form


def test_states_move_only_in_order(folder):
    for now, allowed, refused in [
        ("draft", "submit", ["sign", "freeze"]),
        ("under-review", "sign", ["freeze"]),
        ("signed-off", "freeze", ["submit", "sign"]),
        ("frozen", None, ["submit", "sign", "freeze"]),
    ]:
        for action in refused:
            assert f"its state is {now}. Next: " in step(action, code=1).err
        assert state() == now
        if allowed:
            step(allowed)


def test_a_state_typed_into_the_file_is_refused(folder, home):
    edit(home / f"content/proposals/{NAME}.yaml", "state: draft", "state: signed-off")
    assert "does not fit" in step("freeze", code=1).err


def test_a_sign_off_needs_two_names_a_past_date_and_nothing_unresolved(folder, home):
    step("submit")
    assert "--date" in medomni(f"studio proposal sign {NAME} --clinician Ab --maintainer Cd", code=2).err
    assert "clinician" in step("sign", "--clinician", " ", code=1).err
    assert "two people" in step("sign", "--clinician", "imaginary  maintainer", code=1).err
    assert "future" in step("sign", "--date", date.today() + timedelta(days=3), code=1).err
    assert "was proposed, on 2026-03-14" in step("sign", "--date", "2025-03-20", code=1).err
    edit(home / f"content/proposals/{NAME}.yaml", "unresolved: []", "unresolved: [Which lab?]")
    assert "Which lab?" in step("sign", code=1).err
    assert state() == "under-review"


def test_what_is_frozen_is_what_was_reviewed(folder):
    step("submit")
    edit(folder / "labels.yaml", "above: 5", "above: 6")
    assert "has changed since" in step("sign", code=1).err
    step("submit")
    step("sign")
    edit(folder / "labels.yaml", "above: 6", "above: 4")
    assert "has changed since" in step("freeze", code=1).err
    step("submit")
    assert find_proposal(Workspace.open(), NAME).proposal.sign_off is None


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("cohorts/n20.yaml", "n: 20", "n: 200", "does not build"),
        ("labels.yaml", "from: T, to", "from: start, to", "label open at T"),
    ],
)
def test_a_task_that_does_not_build_or_leaks_is_not_frozen(folder, home, file, old, new, cause):
    edit(folder / file, old, new)
    step("submit")
    step("sign")
    assert cause in step("freeze", code=1).err
    assert state() == "signed-off" and not (home / "frozen").exists()


def test_a_change_is_a_new_proposal_and_raises_every_cohort(folder, home):
    (folder / "cohorts/n10.yaml").write_text(
        (folder / "cohorts/n20.yaml").read_text().replace("n: 20", "n: 10")
    )
    frozen()
    edit(folder / "cohorts/n10.yaml", "seed: 7", "seed: 8")
    faults = {
        one["check"] for one in medomni(f"studio audit {NAME}@n10 --quick --json", code=1).json["failures"]
    }
    assert faults == {"compiles, and is as released", "claims no sign-off that it lacks"}

    change = f"studio proposal change {NAME} --by 'Dr Not Real' --why 'Another draw'"
    medomni(change)
    assert "still open" in medomni(change, code=1).err
    for action in ("submit", "submit", "sign", "freeze"):
        step(action, name=f"{NAME}.2")
    releases = json.loads((home / f"frozen/{NAME}.2/datasets/clinic/tasks/{NAME}/releases.json").read_text())
    assert list(releases["config_hashes"]) == ["n10 1.0", "n10 2.0", "n20 1.0", "n20 2.0"]
    assert "# The proposed prediction time" in (folder / "cohorts/n20.yaml").read_text()
    medomni(f"studio audit {NAME}@* --quick")


def test_no_version_is_raised_inside_an_installed_package(folder, home, monkeypatch):
    frozen()
    edit(folder / "labels.yaml", "above: 5", "above: 6")
    medomni(f"studio proposal change {NAME} --by 'Dr Not Real' --why 'Another limit'")
    monkeypatch.setattr("sysconfig.get_path", lambda name: str(home))
    assert "pip install -e" in step("submit", name=f"{NAME}.2", code=1).err
    assert 'version: "1.0"' in (folder / "cohorts/n20.yaml").read_text()


def test_a_second_review_of_an_unchanged_task_keeps_its_version(folder):
    frozen()
    medomni(f"studio proposal change {NAME} --by 'Dr Not Real' --why 'A second opinion'")
    step("submit", name=f"{NAME}.2")
    assert 'version: "1.0"' in (folder / "cohorts/n20.yaml").read_text()


def test_a_task_of_a_shipped_dataset_freezes_on_dummy_data_without_touching_the_package(home, tmp_path):
    row = ["", "Dr Not Real", "", "VitalDB", "Needs ICU", "Judge.", "", "ICU stay", "labs", "at the end"]
    medomni("studio intake", write_xlsx(tmp_path / "ideas.xlsx", [HEADER, row]))
    name, before = "vitaldb_needs-icu", folder_sha256(SHIPPED / "datasets/vitaldb/tasks")
    medomni(f"studio task new {name} --dataset vitaldb")
    folder = home / "content/datasets/vitaldb/tasks" / name
    edit(folder / "cohorts/n20.yaml", "FILL_IN", "SURGERY_END")
    edit(folder / "cohorts/n20.yaml", "require:", "require:\n  - definition: aged")
    (library := folder.parents[1] / "labels.yaml").write_text("definitions: {aged: [{any: {codes: AGE}}]}")
    step("submit", name=name)
    step("sign", name=name)
    assert "which is not frozen with it" in step("freeze", name=name, code=1).err
    library.rename(folder / "labels.yaml")
    files = {
        row["file"].rpartition(f"{name}/")[2] for row in step("freeze", "--json", name=name).json["files"]
    }
    assert files == {
        "template.yaml",
        "labels.yaml",
        "cohorts/n20.yaml",
        "releases.json",
        "relevance.yaml",
        f"proposals/{name}.yaml",
    }
    assert folder_sha256(SHIPPED / "datasets/vitaldb/tasks") == before
