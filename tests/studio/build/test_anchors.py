"""Cohorts of everyone, splits and attributes, against the clinic's own rows."""

import hashlib
import re
from datetime import timedelta

import polars as pl
import pytest

from medomni.bench.scoring.answers import answers_of
from medomni.core.errors import MedOmniError
from medomni.core.splits import stable_ranks
from medomni.studio.build.cohorts.pool import person_places
from tests.clinic import TASK, Clinic

SIZE = "select: {n: 10}"


def built_with(clinic, cohort, **options):
    clinic.edit("n10.yaml", SIZE, cohort)
    return clinic.build(**options)


def labels(task, target="death"):
    folder = task.training()
    rows = pl.read_parquet(folder / f"labels/{target}/*/*.parquet")
    return rows.join(pl.read_parquet(folder / "metadata/subject_splits.parquet"), on="subject_id")


def instruction(task):
    return (
        task.atom_folder(task.manifest.arms[0], task.content.atoms[0].atom) / "instruction.md"
    ).read_text()


def test_a_cohort_is_the_best_ranked_of_each_class(clinic):
    clinic.stays[3]["admitted"] += timedelta(microseconds=250_000)
    clinic.save()

    def rank(stay):
        return hashlib.sha256(
            f"7|{stay['id']}|{(stay['admitted'] + timedelta(days=1)).isoformat()}".encode()
        ).digest()

    ranked = sorted(clinic.stays, key=rank)
    best = [stay["id"] for died in (0, 1) for stay in [s for s in ranked if s["died"] == died][:20]]
    task = built_with(clinic, "select: {n: 40}")
    assert sorted(task.anchors["subject"]) == sorted(best)
    assert task.anchors["atom"].to_list() == [atom.atom for atom in task.content.atoms]
    assert task.anchor_answers["death"].to_list() == task.answers("death")
    # Half of all patients are taken, so models may learn from the other folds, which are alike.
    folds = task.anchors.with_columns(task.anchor_answers).group_by("fold").agg(pl.len(), pl.sum("death"))
    assert sorted(folds.rows()) == [(fold, 8, 4) for fold in range(5)]
    assert not task.content.cross_validated


def test_everyone_is_scored_and_only_a_sample_is_staged(clinic):
    task = built_with(clinic, "select: {n: all, sample: 12}", training=True)
    stays = {stay["id"]: stay for stay in clinic.stays}
    rows = task.anchors.with_columns(task.anchor_answers)
    assert sorted(rows.select("subject", "death", "sex").rows()) == [
        (i, s["died"], s["sex"]) for i, s in stays.items()
    ]
    assert set(rows["weight"]) == {1} and set(rows["fold"]) == set(range(5)) and task.content.cross_validated
    assert len(list((task.tasks / "no-perception").iterdir())) == 12

    sample = rows[task.sample]
    assert sample["subject"].to_list() == [atom.subject for atom in task.content.atoms]
    assert sample["death"].to_list() == task.answers("death") and sample["death"].sum() == 6
    assert (sample["death"] * sample["atom_weight"]).sum() == pytest.approx(rows["death"].sum())
    assert max(task.sample) > 40

    held_out = labels(task)
    assert set(held_out["split"]) == {"held_out"} and held_out["boolean_value"].null_count() == 80
    events = pl.read_parquet(task.training() / "data/held_out/*.parquet").filter(code="SURVEY//mood")
    assert events.sort("subject_id")["numeric_value"].to_list() == [stays[i]["mood"] for i in rows["subject"]]


def test_a_sample_shrinks_to_its_rarest_class(clinic):
    task = built_with(clinic, "select: {n: all}")
    assert len(task.content.atoms) == 2 * sum(stay["died"] for stay in clinic.stays)
    assert task.manifest.steps[-1].anchors == len(task.content.atoms)


def test_a_split_by_an_attribute(clinic):
    cohort = """select: {n: all, sample: 10}
split: {by: item, test: [0, 1], train: 3}
attributes:
  item: {codes: SURVEY//item1, take: value}
  site: {codes: "GENDER//*"}
  left: {codes: DISCHARGE}"""
    task = built_with(clinic, cohort, training=True)
    expected = [(s["id"], s["item1"], s["sex"], None) for s in clinic.stays if s["item1"] < 2]
    assert sorted(task.anchors.select("subject", "item", "site", "left").rows()) == expected
    assert task.attributes == ["site", "sex", "age", "item", "left"] and set(task.anchors["fold"]) == {0}
    learned = labels(task).drop_nulls("boolean_value")
    assert sorted(learned["boolean_value"]) == sorted(s["died"] for s in clinic.stays if s["item1"] == 3)
    assert set(learned["split"]) == {"train", "tuning"}


def test_a_persons_one_anchor_does_not_depend_on_how_many_follow(clinic):
    clinic.edit("n10.yaml", "event: ADMISSION, plus: 24h", "event: LAB//038, pick: all")
    task = built_with(clinic, "select: {n: all, sample: 10}")
    firsts = [(stay["id"], stay["admitted"] + timedelta(hours=4)) for stay in clinic.stays]
    assert sorted(task.anchors.select("subject", "prediction_time").rows()) == firsts


@pytest.mark.parametrize("end", ["T + 24h", "discharge - 1h"])
def test_a_death_after_the_labels_own_window_cannot_count_as_a_yes(clinic, end):
    clinic.edit("labels.yaml", "MEDS_DEATH, from: T}", f"MEDS_DEATH, from: T, to: {end}}}")
    assert f"Set `follow_up.until` to {end}" in clinic.refusal()


def test_the_size_of_the_agents_sample_does_not_change_how_the_cohort_is_weighted(clinic):
    clinic.edit("labels.yaml", 'op: ">=", x: 5', "bins: [3, 7]")
    clinic.edit("template.yaml", "[{name: death}]", "[{name: low_mood, metric: qwk}]\nhidden_fact: true")
    whole = built_with(clinic, "select: {n: 18}")
    weight = answers_of(whole, whole.content.targets[0], whole.anchors["weight"]).weight
    clinic.edit("n10.yaml", "n: 18", "n: 18, sample: 15")
    sampled = clinic.build()
    assert sampled.anchors["weight"].n_unique() > 1 and len(set(weight)) == 1
    assert (answers_of(sampled, sampled.content.targets[0], sampled.anchors["weight"]).weight == weight).all()


def test_a_fixed_cohort_is_drawn_from_the_later_side_of_a_date(clinic):
    task = built_with(clinic, SIZE + "\nsplit: {from: 2020-02-23}", training=True)
    assert min(task.anchors["subject"]) >= clinic.stays[40]["id"]
    assert labels(task)["boolean_value"].count() == 40


def test_an_agent_is_told_the_rate_that_models_learn_and_not_that_of_a_held_out_period(clinic):
    for stay in clinic.stays[:20]:
        stay["died"] = 0
    clinic.save()
    earlier, later = (sum(s["died"] for s in part) / 40 for part in (clinic.stays[:40], clinic.stays[40:]))
    said = instruction(built_with(clinic, SIZE + "\nsplit: {from: 2020-02-23}"))
    assert earlier != later and re.findall(r"about (\d+)%", said) == [f"{100 * earlier:.0f}"]


@pytest.mark.parametrize(
    ("cohort", "said"),
    [
        (SIZE + "\nsplit: {folds: 5}", "select.n: all"),
        ("select: {n: everyone}", "or `all`"),
        ("select: {n: all}\nsplit: {by: ward}", "under `attributes`"),
        ("select: {n: all}\nsplit: {by: sex, test: X}", "sex among the eligible"),
        (SIZE + "\nattributes: {ward: {codes: WARD//*}}", "The attribute ward"),
        (SIZE + "\nattributes: {fold: {codes: ADMISSION}}", "another name"),
    ],
)
def test_a_faulty_cohort_is_refused(clinic, cohort, said):
    clinic.edit("n10.yaml", SIZE, cohort)
    assert said in clinic.refusal()


@pytest.mark.parametrize("select", ["{n: 60}", "{n: 200, one_per_person: false}"])
def test_long_records_are_left_to_learn_from(workspace, tmp_path, select):
    clinic = Clinic(workspace, tmp_path / "raw", patients=200)
    for stay in clinic.stays[::5]:
        moments = [stay["admitted"] + timedelta(hours=30 + hour) for hour in range(60)]
        clinic.labs += [
            {"id": stay["id"], "name": "038", "drawn": t, "storetime": t, "result": 1} for t in moments
        ]
    clinic.save()
    clinic.edit("n10.yaml", "event: ADMISSION, plus: 24h", "event: LAB//038, pick: all")
    task = built_with(clinic, f"select: {select}", training=True)
    persons = pl.read_parquet(task.training() / "metadata/persons.parquet")
    anchors = (
        labels(task).drop_nulls("boolean_value").join(persons, on="subject_id")["person_id"].value_counts()
    )
    assert (anchors["count"] > 2).mean() == pytest.approx(0.2, abs=0.07)


def test_a_person_with_several_subjects_is_no_more_likely_to_be_drawn():
    persons = pl.concat([pl.int_range(2000, eager=True), pl.int_range(5000, eager=True) % 500])
    subjects = pl.int_range(len(persons), eager=True)
    rows = pl.DataFrame({"person": persons, "subject": subjects, "rank": stable_ranks(7, subjects, "T")})
    first = rows.sort(person_places(rows, 7))["person"].unique(maintain_order=True).head(400)
    assert (first < 500).mean() == pytest.approx(0.25, abs=0.06)


def test_agents_are_told_the_rate_among_all_eligible_patients(clinic):
    clinic.edit("template.yaml", "[{name: death}]", "[{name: death}, {name: low_mood}]")
    told = [int(rate) for rate in re.findall(r"about (\d+)%", instruction(clinic.build()))]
    rates = [sum(s["died"] for s in clinic.stays), sum(s["mood"] >= 5 for s in clinic.stays)]
    assert told == pytest.approx([100 * rate / 80 for rate in rates], abs=0.5)


def test_a_class_is_as_large_as_its_weights_make_it(workspace, tmp_path):
    """Six patients have the second answer, but one survivor stands for far more than the five who died."""
    clinic = Clinic(workspace, tmp_path / "raw", patients=200)
    for number, stay in enumerate(clinic.stays):
        stay["died"] = int(number < 10)
    clinic.save()
    survivor = max(built_with(clinic, "select: {n: 20}").anchors["subject"])
    for number, stay in enumerate(clinic.stays):
        stay["mood"] = 9 * (number < 5 or stay["id"] == survivor)
    clinic.save()
    clinic.edit("template.yaml", "[{name: death}]", "[{name: death}, {name: low_mood}]")
    death, mood = clinic.build().content.targets
    assert death.unscorable is None
    assert (
        "14 and 6 patients" in mood.unscorable
        and f"and {int(240 * 24 / (19**2 + 5)) / 10}," in mood.unscorable
    )


def test_a_numbers_constant_comes_from_outside_the_cohort(clinic):
    clinic.edit("labels.yaml", ', op: ">=", x: 5', "")
    clinic.edit("template.yaml", "{name: death}", "{name: low_mood, metric: mae}")
    inside = set(built_with(clinic, "select: {n: 60}").anchors["subject"])
    for stay in clinic.stays:
        stay["mood"] += 0.1 if stay["id"] in inside else 100
    clinic.save()
    task = clinic.build()
    [target] = task.content.targets
    assert target.kind == "number" and target.constant > 100
    assert target.pool_answers == pytest.approx(sorted(stay["mood"] for stay in clinic.stays))
    assert task.anchor_answers["low_mood"].to_list() == task.answers("low_mood")


def test_a_limit_on_training_is_said(clinic, caplog):
    task = built_with(clinic, "select: {n: 10, train_on: 30}", training=True)
    assert labels(task)["boolean_value"].count() == 30 and task.manifest.training_left_out == 40
    assert "40 of 70 anchors are left out" in caplog.text


def test_changed_anchors_are_refused(clinic):
    task = clinic.build()
    task.anchors.reverse().write_parquet(task.folder / "anchors.parquet")
    with pytest.raises(MedOmniError, match=r"anchors\.parquet is missing or has changed"):
        task.open(clinic.workspace, TASK)
