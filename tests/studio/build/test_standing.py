"""A new run needs a current build and the present licence; a stored run needs only its own build."""

import shutil

import pytest

from medomni.core.built import BuiltTask
from medomni.core.contracts.policy import DatasetPolicy
from medomni.core.errors import MedOmniError
from medomni.core.loading import loader
from medomni.core.meds import writing
from medomni.core.selection import select
from medomni.core.standing import can_build_again, change_since_build, open_current, with_present_policy
from medomni.studio.build import builder, origin
from medomni.studio.build.cohorts import compiled, pool
from medomni.studio.build.cohorts.follow_up import DIED
from medomni.studio.build.plan import nodes as n
from tests.clinic import TASK
from tests.studio.build.test_leak_proofs import ECG, add_recordings


def current(clinic):
    return open_current(clinic.workspace, select(clinic.workspace, task=TASK))[0]


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("template.yaml", "agent:", "exclude: {codes: LAB//038}\nagent:", "its template"),
        ("labels.yaml", "death: positive", "death: ignore", "its template"),
        ("n10.yaml", "n: 10", "n: [", "its definition"),
        ("package.yaml", "known: storetime, occurred: drawn", "known: storetime", "the package"),
    ],
)
def test_a_changed_config_is_refused_also_without_the_copy(clinic, file, old, new, said):
    built = clinic.build()
    clinic.edit("template.yaml", "dataset:", "# A remark.\ndataset:")
    assert current(clinic).manifest == built.manifest
    clinic.edit(file, old, new)
    assert said in change_since_build(clinic.workspace, built)
    shutil.rmtree(clinic.path)
    with pytest.raises(MedOmniError, match=f"(?s)out of date: {said}.*task build"):
        current(clinic)


def test_a_changed_setting_of_the_copy_is_refused(clinic):
    clinic.build()
    config = clinic.home / "workspace.yaml"
    config.write_text(config.read_text().replace("    path:", "    encoding: latin-1\n    path:"))
    with pytest.raises(MedOmniError, match="the way that clinic is loaded"):
        current(clinic)


@pytest.mark.parametrize("whose", ["cohort", "training"])
def test_only_a_change_of_the_data_outdates_a_build(clinic, whose):
    built = clinic.build(training=True)
    clinic.labs.reverse()
    clinic.save()
    assert current(clinic).manifest == built.manifest

    lab = next(
        lab for lab in clinic.labs[1::2] if (lab["id"] in built.anchors["subject"]) == (whose == "cohort")
    )
    lab["result"] += 1
    clinic.save()
    with pytest.raises(MedOmniError, match="the copy of clinic, or how MedOmni reads it, has changed"):
        current(clinic)
    assert clinic.build(training=True).manifest == current(clinic).manifest


def test_a_later_release_that_gives_the_same_rows_outdates_no_build(clinic, monkeypatch):
    built = clinic.build(training=True)
    monkeypatch.setattr(writing, "__version__", "99.0.0")
    clinic.save()
    assert current(clinic).manifest == built.manifest


def test_a_revised_loader_loads_again_and_outdates_no_build_that_it_gives_alike(clinic, monkeypatch):
    built, loads, load = clinic.build(), [], loader.load
    monkeypatch.setattr(loader, "load", lambda *arguments: loads.append(load(*arguments)))
    assert current(clinic).manifest == built.manifest and not loads
    monkeypatch.setattr(loader, "REVISION", loader.REVISION + 1)
    assert current(clinic).manifest == built.manifest and len(loads) == 1


def test_a_revised_builder_outdates_only_a_build_that_it_gives_otherwise(clinic, monkeypatch):
    def revise(number):
        for module in (builder, origin, pool):
            monkeypatch.setattr(module, "REVISION", number)

    built = clinic.build(training=True)
    revise(-1)
    assert current(clinic).manifest == built.manifest
    monkeypatch.setattr(compiled, "dead_by", lambda t, alive_at: n.Occurs(DIED))
    revise(-2)
    with pytest.raises(MedOmniError, match="or how MedOmni reads it"):
        current(clinic)


def test_replaced_signals_outdate_a_build(clinic):
    add_recordings(clinic, clinic.stays[:6])
    clinic.edit("n10.yaml", "select: {n: 10}", f"converts: {ECG}\nselect: {{n: all, balance: false}}")
    assert sorted(clinic.build().anchors["subject"]) == [stay["id"] for stay in clinic.stays[:6]]
    first, second, *_ = sorted(clinic.path.glob("ecg/*/*.dat"))
    first.touch()
    assert current(clinic)
    first.write_bytes(second.read_bytes())
    with pytest.raises(MedOmniError, match="the copy of clinic, or how MedOmni reads it, has changed"):
        current(clinic)


def test_an_earlier_builders_task_is_built_again_if_it_can_be(clinic, monkeypatch):
    clinic.build()
    monkeypatch.setattr(builder, "BUILDER_VERSION", "next")
    with pytest.raises(MedOmniError, match="the way that MedOmni builds"):
        current(clinic)
    shutil.rmtree(clinic.path)
    assert current(clinic)


def test_a_copy_that_can_no_longer_be_read_has_changed(clinic):
    clinic.build()
    shutil.copy(clinic.path / "labs.csv", clinic.path / "labs.tsv")
    with pytest.raises(MedOmniError, match="the copy of clinic, or how MedOmni reads it, has changed"):
        current(clinic)


def test_a_task_runs_without_its_source(clinic):
    built = clinic.build()
    assert can_build_again(clinic.workspace, built)
    for gone in (clinic.path, clinic.folder / "tasks", clinic.folder):
        shutil.rmtree(gone)
        assert current(clinic).content == built.content and not can_build_again(clinic.workspace, built)


def test_the_stricter_policy_holds(clinic):
    clinic.edit("package.yaml", "subjects:", "editions: [{name: first, policy: ours}]\nsubjects:")
    clinic.write("policies/ours.yaml", "routes: {cloud: allow}\npublish: {aggregate_scores: deny}")
    built = clinic.build()
    assert current(clinic).content.policy.routes.cloud == "allow"
    clinic.write("policies/ours.yaml", "routes: {cloud: deny}\npublish: {aggregate_scores: allow}")
    with_copy = current(clinic).content.policy
    assert (with_copy.routes.cloud, with_copy.publish.aggregate_scores) == ("deny", "deny")
    shutil.rmtree(clinic.path)
    assert with_present_policy(clinic.workspace, built).content.policy == with_copy


def test_conditions_of_both_policies_hold():
    one = DatasetPolicy(routes={"cloud": "conditional"}, route_conditions={"cloud": ["No retention."]})
    other = DatasetPolicy(
        access="open",
        routes={"cloud": "allow"},
        route_conditions={"cloud": ["In the EU."]},
        use={"commercial": True},
    )
    assert one.stricter(other) == one.model_copy(
        update={"route_conditions": {"cloud": ("No retention.", "In the EU.")}}
    )


def test_a_replaced_build_can_still_be_scored(clinic):
    first = clinic.build(training=True)
    answers, content_hash = first.answers("death"), first.manifest.content_hash
    clinic.edit("n10.yaml", "n: 10", "n: 12")
    assert len(clinic.build().anchors) == 12
    earlier = BuiltTask.find(clinic.workspace, TASK, content_hash)
    assert (
        earlier.replaced and earlier.answers("death") == earlier.anchor_answers["death"].to_list() == answers
    )
    assert BuiltTask.find(clinic.workspace, TASK, "another") is None

    clinic.edit("n10.yaml", "n: 12", "n: 10")
    clinic.build()
    assert not BuiltTask.find(clinic.workspace, TASK, content_hash).replaced
