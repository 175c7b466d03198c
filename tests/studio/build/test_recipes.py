import csv
import shutil
import tomllib
from datetime import timedelta

import meds
import polars as pl
import pyarrow.parquet as pq
import pytest

from medomni.core import cluster
from medomni.core.contracts.built_task import TRAINING_PREDICTION_TIME
from medomni.core.errors import MedOmniError
from medomni.studio.build.preview import CohortPreview
from medomni.studio.data import load_dataset
from tests.clinic import TASK

EVERYONE = "select: {n: 80, balance: false}"


def rows_of(built, position=0, arm=0):
    folder = built.atom_folder(built.manifest.arms[arm], built.content.atoms[position].atom)
    with (folder / "environment/data/events.csv").open() as file:
        return list(csv.DictReader(file))


def answers(built):
    subjects = [atom.subject for atom in built.content.atoms]
    return dict(zip(subjects, built.answers(built.content.targets[0].name), strict=True))


def use_label(clinic, rule, metric="auc"):
    clinic.edit("labels.yaml", "labels:\n", f"labels:\n  mine: {{question: Why, {rule}}}\n")
    clinic.edit("template.yaml", "{name: death}", f"{{name: mine, metric: {metric}}}")
    clinic.edit("n10.yaml", "select: {n: 10}", EVERYONE)


def results(clinic, subject):
    return [lab["result"] for lab in clinic.labs if lab["id"] == subject]


LAB = "codes: LAB//038, to: T"
LABELS = {
    # The second lab is drawn before T and stored after it: a label reads when things happened.
    f"value: {{{LAB}}}": ("mae", lambda labs: labs[1]),
    f"value: {{{LAB}, pick: min}}": ("mae", min),
    f"value: {{{LAB}, pick: first, op: '>=', x: 4.3}}": ("auc", lambda labs: labs[0] >= 4.3),
    f"value: {{{LAB}, pick: max, bins: [4, 7]}}": ("qwk", lambda labs: (max(labs) >= 4) + (max(labs) >= 7)),
    f"value: {{{LAB}, above: 8}}, default: -1": ("mae", lambda labs: [-1, *(x for x in labs if x > 8)][-1]),
    f"exists: {{{LAB}, at_least: 4, count: 2}}": ("auc", lambda labs: min(labs) >= 4),
    f"none: {{{LAB}, from: anchor + 2h, below: 5}}": ("auc", lambda labs: labs[1] >= 5),
    f"none: {{{LAB}, from: -22h, include_from: true, below: 5}}": ("auc", lambda labs: min(labs) >= 5),
    f"cases: [{{when: {{exists: {{{LAB}, above: 7}}}}, then: 2}}, "
    f"{{when: {{exists: {{{LAB}, above: 4}}}}, then: 1}}], else: 0": (
        "qwk",
        lambda labs: (max(labs) > 4) + (max(labs) > 7),
    ),
    f"hook: {{{LAB}, function: rise}}": ("mae", lambda labs: labs[1] - labs[0]),
}


@pytest.mark.parametrize("rule", LABELS)
def test_each_kind_of_label(clinic, rule):
    metric, expected = LABELS[rule]
    clinic.write("hooks.py", "def rise(events, at):\n    return events[-1].value - events[0].value\n")
    use_label(clinic, rule, metric)
    built = answers(clinic.build())
    assert built == pytest.approx(
        {stay["id"]: float(expected(results(clinic, stay["id"]))) for stay in clinic.stays}
    )


@pytest.mark.parametrize(("death", "label"), [("positive", 1), ("negative", 0), ("exclude", None)])
def test_follow_up(clinic, death, label):
    """Everyone leaves on day 4, so only a death, or a later lab, settles the week."""
    for stay in clinic.stays[:40]:
        later = stay["admitted"] + timedelta(days=9)
        clinic.labs += [{**clinic.labs[0], "id": stay["id"], "drawn": later, "storetime": later}] * (
            not stay["died"]
        )
    clinic.save()
    follow_up = f"follow_up: {{until: 7d, observed_by: {{codes: LAB//*}}, death: {death}}}"
    use_label(clinic, f"exists: {{codes: LAB//038, from: T, to: 7d}}, {follow_up}")
    expected = {
        stay["id"]: label if stay["died"] else 0 if i < 40 else None for i, stay in enumerate(clinic.stays)
    }
    expected = {subject: value for subject, value in expected.items() if value is not None}
    clinic.edit("n10.yaml", "n: 80", f"n: {len(expected)}")
    built = clinic.build()
    assert answers(built) == expected
    assert ("mine is observed", len(expected)) in [(step.step, step.anchors) for step in built.manifest.steps]


def test_a_patient_whose_follow_up_is_over_by_t_is_no_negative(clinic):
    for stay, hours in zip(clinic.stays, [23, 24, 25] * 10, strict=False):
        stay["left"] = stay["admitted"] + timedelta(hours=hours)
    clinic.save()
    staying = [stay for stay in clinic.stays if stay["left"] - stay["admitted"] > timedelta(hours=24)]
    clinic.edit("n10.yaml", "select: {n: 10}", EVERYONE.replace("80", "60"))
    built = clinic.build()
    assert answers(built) == {stay["id"]: stay["died"] for stay in staying}
    assert ("death is observed", 60) in [(step.step, step.anchors) for step in built.manifest.steps]


def test_a_requirement_reads_what_was_known(clinic):
    clinic.edit("n10.yaml", "select", "require: [{name: two labs, any: {codes: LAB//038, count: 2}}]\nselect")
    assert "The step 'two labs' left 0" in clinic.refusal()
    assert "Cannot be built" in CohortPreview().run(clinic.workspace, TASK).notes[0]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (
            "labels.yaml",
            "codes: MEDS_DEATH",
            "codes: DEATH",
            "no code of clinic matches 'DEATH'. Did you mean 'MEDS_DEATH'",
        ),
        (
            "template.yaml",
            "input:",
            "exclude: {codes: LAB//38}\ninput:",
            "A guard: .* Did you mean 'LAB//038'",
        ),
        ("labels.yaml", "    follow_up: {until: discharge, death: positive}\n", "", "can look past T"),
        ("labels.yaml", "until: discharge", "until: T + 30d", "nothing shows that a patient was followed"),
        ("labels.yaml", "until: discharge", "until: dischrge", "Did you mean 'discharge'"),
        ("template.yaml", "name: death", "name: deth", "Did you mean 'death'"),
        ("n10.yaml", "n: 10", "n: 78", "needs 39 patients with death = 1, and this copy has"),
        ("n10.yaml", "n: 10", "n: 8", "under 5 patients in a class"),
        ("n10.yaml", "24h", "1m", "line 3: anchor.plus"),
    ],
)
def test_a_faulty_task_is_refused(clinic, file, old, new, message):
    clinic.edit(file, old, new)
    with pytest.raises(MedOmniError, match=message):
        raise MedOmniError(clinic.refusal())


def test_follow_up_needs_the_code_for_death(clinic):
    clinic.edit("package.yaml", "MEDS_DEATH", "DEATH")
    clinic.edit("labels.yaml", "codes: MEDS_DEATH", "codes: LAB//*")
    assert (
        "`follow_up.death`: no code of clinic matches 'MEDS_DEATH'. Did you mean 'DEATH'" in clinic.refusal()
    )


def test_a_birth_is_not_offered_for_a_missing_death(clinic):
    clinic.edit("package.yaml", "MEDS_DEATH", "MEDS_BIRTH")
    refusal = clinic.refusal()
    assert "matches 'MEDS_DEATH'" in refusal and "add a rule" in refusal and "MEDS_BIRTH" not in refusal


def test_a_failing_test_patient_stops_the_build(clinic):
    patient = (
        "{name: lived, events: [{at: 0h, code: ADMISSION}, {at: 3d, code: DISCHARGE}], labels: {death: 1}}"
    )
    clinic.write("tasks/clinic_death/cohorts/n10.tests.yaml", f"patients: [{patient}]")
    assert "'lived' should have death = 1, but has 0" in clinic.refusal()


def test_a_small_cohort_is_part_of_a_larger_one_and_weights_restore_the_pool(clinic):
    clinic.write(
        "tasks/clinic_death/cohorts/n30.yaml",
        (clinic.folder / "tasks/clinic_death/cohorts/n10.yaml").read_text().replace("n: 10", "n: 30"),
    )
    small, large = clinic.build(), clinic.build("clinic_death@n30")
    assert answers(small).items() < answers(large).items()
    assert sum(answers(small).values()) == 5
    weighted = sum(
        atom.weight * died for atom, died in zip(small.content.atoms, small.answers("death"), strict=True)
    )
    assert weighted == pytest.approx(sum(stay["died"] for stay in clinic.stays))


def test_twins_with_opposite_outcomes_get_the_same_atom(clinic):
    for stay in clinic.stays:
        stay.update(sex="F", mood=3, item1=1, item2=1, item3=1)
    for lab in clinic.labs[::2]:
        lab["result"] = 1.3
    clinic.save()
    built = clinic.build()
    assert set(built.answers("death")) == {0, 1}
    assert len(set(built.manifest.arms[0].atom_hashes.values())) == 1
    assert [(row["hours"], row["value"]) for row in rows_of(built) if "LAB" in row["code"]] == [
        ("-20", "1.3")
    ]


def test_inputs_guards_and_free_text(clinic):
    note = "      - {code: NOTE, known: drawn, text: name, free_text: true}\n"
    clinic.edit("package.yaml", "value: result}\n", f"value: result}}\n{note}")
    codes = lambda: {row["code"].removesuffix("//F").removesuffix("//M") for row in rows_of(clinic.build())}  # noqa: E731
    assert {"NOTE", "SURVEY//mood", "SURVEY//item1"} < codes()
    clinic.edit("template.yaml", "targets: [{name: death}]", "hidden_fact: true\ntargets: [{name: low_mood}]")
    assert codes() == {"GENDER", "ADMISSION", "LAB//038"}
    clinic.edit(
        "template.yaml",
        '{codes: "*"}',
        "{codes: [NOTE, LAB//*, ADMISSION], free_text: true}\nexclude: {mentions: admis}",
    )
    assert codes() == {"NOTE", "LAB//038"}


def test_arms_share_their_evidence_and_rungs_accumulate(clinic):
    rungs = "r1: {}, r2: {codes: GENDER*}, r3: {codes: LAB*}, r4: {}, r5: {}, r6: {codes: '*'}"
    clinic.edit("n10.yaml", "select", f"ladder: {{{rungs}}}\nselect")
    clinic.build(arms=["no-perception"])
    built = clinic.build(arms=["encoders", "modality-ladder"])
    assert [len(rows_of(built, arm=i)) for i in range(8)] == [7, 0, 1, 2, 2, 2, 7, 7]
    assert [arm.adds for arm in built.arm("modality-ladder")[:3]] == [(), ("GENDER*",), ("LAB*",)]
    offered, plain = (
        built.atom_folder(built.arm(name)[0], built.content.atoms[0].atom)
        for name in ("encoders", "no-perception")
    )
    assert (offered / "environment/data/events.csv").samefile(plain / "environment/data/events.csv")
    assert (offered / "instruction.md").read_text().startswith((plain / "instruction.md").read_text())
    assert tomllib.loads((plain / "task.toml").read_text())["environment"]["network_mode"] == "no-network"


def test_the_config_hash_follows_meaning(clinic):
    def config_hash():
        return clinic.build().manifest.arms[0].config_hash

    first = config_hash()
    clinic.write(
        "tasks/clinic_death/cohorts/n10.yaml",
        '# Ten.\r\nselect: {n: 10}\r\nanchor: {plus: 24h, event: [ADMISSION]}\r\nversion: "1.0"',
    )
    clinic.edit("labels.yaml", "x: 5", "x: 6")
    assert config_hash() == first
    clinic.edit("package.yaml", "known: storetime", "known: drawn")
    assert config_hash() != first


def test_a_changed_copy_is_built_again_and_leaves_no_old_atom(clinic):
    first = clinic.build()
    for lab in clinic.labs:
        lab["result"] += 1
    clinic.save()
    second = clinic.build()
    assert second.manifest.content_hash != first.manifest.content_hash
    assert {path.name for path in (second.tasks / "no-perception").iterdir()} == {
        atom.atom for atom in second.content.atoms
    }


def test_a_large_pool_gives_a_seeded_sample_for_training(clinic):
    clinic.edit("n10.yaml", "n: 10", "n: 10, train_on: 30")
    built = clinic.build(training=True)
    splits = pl.read_parquet(built.training() / "metadata/subject_splits.parquet")["split"]
    assert ((splits == "held_out").sum(), (splits != "held_out").sum()) == (10, 30)
    shutil.rmtree(clinic.workspace.tasks / "_content")
    assert clinic.build(training=True).manifest.training_hash == built.manifest.training_hash


def test_the_training_set_is_cut_like_the_atoms_and_shares_no_person(clinic):
    for number, stay in enumerate(clinic.stays):
        stay["person"] = number // 2
    clinic.save()
    clinic.edit("package.yaml", "subject: id", "subject: id\nperson: person")
    built = clinic.build(training=True)
    folder = built.training()
    assert len({atom.person for atom in built.content.atoms}) == 10
    splits = pl.read_parquet(folder / "metadata/subject_splits.parquet").join(
        pl.read_parquet(folder / "metadata/persons.parquet"), on="subject_id"
    )
    assert len(splits) == 10 + 80 - 20
    assert splits.group_by("person_id").agg(pl.col("split").n_unique())["split"].max() == 1
    meds.DataSchema.validate(pq.read_table(folder / "data/train/0.parquet"))
    meds.LabelSchema.validate(pq.read_table(folder / "labels/death/train/0.parquet"))
    assert pl.read_parquet(folder / "labels/death/held_out/0.parquet")["boolean_value"].null_count() == 10
    events = pl.read_parquet(folder / "data/*/*.parquet")
    assert events["time"].max() <= TRAINING_PREDICTION_TIME
    for position in range(10):
        theirs = events.filter(subject_id=position)
        shown = [
            (row["code"], row["value"] and pytest.approx(float(row["value"])))
            for row in rows_of(built, position)
        ]
        assert [
            (code, "" if value is None else value)
            for code, value in theirs.select("code", "numeric_value").rows()
        ] == shown


def test_outside_models_get_a_description_of_every_code_and_agents_no_repeat(clinic):
    built = clinic.build(training=True)
    for root in (load_dataset(clinic.workspace, "clinic").root, built.training()):
        described = dict(
            pl.read_parquet(root / "metadata/codes.parquet").select("code", "description").rows()
        )
        assert (described["ADMISSION"], described["SURVEY//mood"]) == ("ADMISSION", "Total")
    assert {row["description"] for row in rows_of(built)} == {"", "Item", "Total"}


def test_a_build_on_dask_is_the_same(clinic, dask_cluster):
    clinic.write("hooks.py", "def rise(events, at):\n    return events[-1].value - events[0].value\n")
    use_label(clinic, f"hook: {{{LAB}, function: rise}}", "mae")
    clinic.edit("n10.yaml", "n: 80", "n: 20")
    here = clinic.build(training=True).manifest
    shutil.rmtree(clinic.home / "cache")
    with cluster.on(dask_cluster.address):
        assert clinic.build(training=True).manifest == here
