"""A row that is set aside leaves out its patient only if it could matter, and many such stop the build."""

from datetime import timedelta

import pytest

from tests.clinic import Clinic
from tests.studio.build.test_recipes import answers, use_label


@pytest.fixture
def clinic(workspace, tmp_path):
    return Clinic(workspace, tmp_path / "copy", patients=400)


def everyone(clinic, count):
    clinic.edit("n10.yaml", "select: {n: 10}", f"select: {{n: {count}, balance: false}}")


def left_by_doubt(built):
    return {step.step: step.anchors for step in built.manifest.steps}.get("not in doubt")


def test_an_unreadable_outcome_is_no_negative(clinic):
    clinic.stays[0]["died"] = "Yes"
    clinic.labs[5]["storetime"] = "soon"  # The label reads no lab.
    clinic.save()
    everyone(clinic, 399)
    built = clinic.build()
    assert answers(built) == {stay["id"]: stay["died"] for stay in clinic.stays[1:]}
    assert left_by_doubt(built) == 399


def test_doubt_about_much_of_one_class_stops_the_build_unless_expected(clinic):
    for number, stay in enumerate(clinic.stays):
        stay["died"] = "Yes" if number < 3 else int(number < 20)
    clinic.save()
    assert "3 of the 20 possible patients with death = 1 are in doubt" in (refusal := clinic.refusal())
    assert "expect" in refusal
    clinic.edit("package.yaml", "    file: stays\n", "    file: stays\n    expect: unreadable_value\n")
    assert left_by_doubt(clinic.build()) == 397


def test_an_impossible_value_matters_only_in_the_window_and_where_nothing_settles_the_label(clinic):
    """Each patient's first lab is before the window, and the second in it."""
    clinic.edit("package.yaml", "tables:", "ranges: [{codes: LAB//038, min: 1, max: 10}]\ntables:")
    clinic.edit("package.yaml", "    file: labs\n", "    file: labs\n    expect: impossible_value\n")
    early, alone, beside_a_high_one = clinic.labs[0], clinic.labs[3], clinic.labs[5]
    clinic.labs.append(
        beside_a_high_one | {"result": 9, "drawn": beside_a_high_one["drawn"] - timedelta(hours=1)}
    )
    early["result"] = alone["result"] = beside_a_high_one["result"] = 8999090
    clinic.save()
    use_label(clinic, "exists: {codes: LAB//038, from: T - 12h, to: T, above: 5}")
    clinic.edit("n10.yaml", "n: 80", "n: 399")
    assert set(answers(clinic.build())) == {stay["id"] for stay in clinic.stays} - {alone["id"]}


def test_a_death_that_a_much_later_stay_contradicts_is_no_positive(clinic):
    clinic.edit("package.yaml", "    file: stays\n", "    file: stays\n    visit: stay\n")
    dead = next(stay for stay in clinic.stays if stay["died"])
    year = timedelta(days=365)
    clinic.stays.append(dead | {"admitted": dead["admitted"] + year, "left": dead["left"] + year, "died": 0})
    for number, stay in enumerate(clinic.stays):
        stay["stay"] = number
    clinic.save()
    everyone(clinic, 399)
    built = clinic.build()
    assert dead["id"] not in answers(built)
    assert left_by_doubt(built) == 399


def test_a_patient_whose_rows_contradict_the_table_is_left_out(clinic):
    twice, stray, early, *others = clinic.stays
    clinic.stays.append(twice | {"died": 1 - twice["died"]})
    stray["died"] = 2
    early["left"] -= timedelta(days=365)
    clinic.save()
    everyone(clinic, 397)
    built = clinic.build()
    assert answers(built) == {stay["id"]: stay["died"] for stay in others}
    assert left_by_doubt(built) == 397
