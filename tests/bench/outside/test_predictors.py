"""Scores, columns and files as sides."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from openpyxl import Workbook
from sklearn.metrics import brier_score_loss, roc_auc_score

import medomni as mo
from medomni.bench.outside.values import AFTER_T
from medomni.core.errors import MedOmniError
from medomni.studio.report.disclosure import safe_flags
from medomni.studio.report.score_table import doubts_of
from tests.bench.built import write_task
from tests.clinic import TASK
from tests.in_process import medomni

T = pl.col("admitted") + timedelta(hours=24)


def scored(hospitals, task, predictor, **options):
    summary = mo.run(task.name, predictor=predictor, **options, **hospitals.at)
    side = f"{summary.intelligence.name}#{summary.intelligence.fingerprint[-8:]}"
    (record,) = mo.score(task.name, intelligence=side, **hospitals.at).records
    return record


def auc_with_failures_at_chance(stays):
    dead, alive = (stays.filter(died=one)["risk"].to_numpy() for one in (1, 0))
    return np.nan_to_num((np.sign(dead[:, None] - alive) + 1) / 2, nan=0.5).mean()


@pytest.mark.parametrize("score", ["oasis", "oasis_pulse"])  # The cohort lists only the first.
def test_a_clinical_score_is_scored_by_its_ranks_alone(hospitals, north, stays, score):
    record = scored(hospitals, north, score)
    pulse = hospitals.folder / "north/vitals.csv"
    highest = pl.read_csv(pulse).filter(sign="pulse").group_by("mrn").agg(pl.max("value"))
    points = stays.join(highest, on="mrn", maintain_order="left")["value"].to_numpy()
    values = north.anchors[score] if score == "oasis" else np.digitize(points, [89, 107, 126])
    assert record.value == pytest.approx(roc_auc_score(stays["died"], values))
    assert record.brier is record.calibration_error is None
    assert "no probability of death: scored by its ranks only" in record.flags


def test_a_probability_keeps_its_calibration(hospitals, north, stays):
    record = scored(hospitals, north, "oasis_risk")
    assert record.brier == pytest.approx(brier_score_loss(stays["died"], north.anchors["oasis_risk"]))


def test_a_patient_without_a_value_stays_in_the_score(hospitals, north, stays):
    record = scored(hospitals, north, "RISK")
    assert (record.n_atoms, record.n_failed, record.flags) == (240, 24, ())
    assert record.value == pytest.approx(auc_with_failures_at_chance(stays))


def test_a_value_from_after_t_is_refused_or_flagged(hospitals, north, stays):
    with pytest.raises(MedOmniError, match="only after T"):
        scored(hospitals, north, "LATE")
    record = scored(hospitals, north, "LATE", allow_later_values=True)
    assert AFTER_T in record.flags
    assert record.value == pytest.approx(auc_with_failures_at_chance(stays))


def as_european_percentages(stays, path):
    shown = pl.format("{} %", (pl.col("risk") * 100).round(2)).str.replace(".", ",", literal=True)
    stays.select(MRN="mrn", Risk=shown, note=pl.lit("x")).write_csv(path, separator=";", include_bom=True)


def with_a_later_value(stays, path):
    later = stays.select("mrn", time="left", p=pl.col("died") * 0.9)
    pl.concat([stays.select("mrn", time="admitted", p="risk"), later]).write_csv(path)


def as_workbook(stays, path):
    book = Workbook()
    for row in [("Our model",), (), ("mrn", "theirs"), *stays["mrn", "risk"].rows()]:
        book.active.append(row)
    book.save(path)


WRITERS = {
    "shuffled.parquet": lambda stays, path: (
        stays.select("risk", subject_id="mrn", prediction_time=T).reverse().write_parquet(path)
    ),
    "european.csv": as_european_percentages,
    "dated.csv": with_a_later_value,
    "sheet.xlsx": as_workbook,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_is_matched_by_the_sources_ids_and_times(hospitals, north, stays, tmp_path, name):
    WRITERS[name](stays, tmp_path / name)
    record = scored(hospitals, north, tmp_path / name)
    assert record.value == pytest.approx(auc_with_failures_at_chance(stays))
    assert record.n_failed == 24 and record.brier is not None
    assert "made outside: not checked for leaks" in record.flags
    assert any("not known by T" in flag for flag in record.flags) == name.startswith(("european", "sheet"))


@pytest.mark.parametrize(
    ("columns", "fault"),
    [
        (
            {"mrn": pl.col("mrn").replace("P-7", "Q-7")},
            "1 of 240 ids under mrn are not in north, such as 'Q-7'",
        ),
        ({"stay": "mrn"}, "no column mrn or subject_id"),
        ({"mrn": pl.col("mrn").replace("P-7", "P-8")}, "several values for one patient, such as 'P-8'"),
        ({"mrn": "mrn", "prediction_time": T + timedelta(hours=1)}, "Check their zone"),
        ({"mrn": "mrn", "time": pl.lit("soon")}, "time cannot be read in row 1"),
        ({"mrn": "mrn", "death": "died"}, "#COLUMN"),
        ({"mrn": "mrn", "prediction": (pl.col("risk") > 0.5) * 1, "probability": "risk"}, "#COLUMN"),
        ({"mrn": "mrn", "risk": pl.col("risk").fill_null(-1)}, "also -1"),
        ({"mrn": "mrn", "risk": pl.lit("high")}, "risk cannot be read"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(hospitals, north, stays, tmp_path, columns, fault):
    stays.select(p="risk", **columns).write_csv(tmp_path / "bad.csv")
    with pytest.raises(MedOmniError, match=fault):
        mo.run(north.name, predictor=tmp_path / "bad.csv", **hospitals.at)
    assert not list(hospitals.workspace.runs.glob("*bad.csv*"))


def test_compare_reads_a_file_as_it_is_now(hospitals, north, stays, tmp_path, monkeypatch):
    monkeypatch.setenv("MEDOMNI_HOME", str(hospitals.workspace.home))
    for column in ("age", "died"):
        stays.select("mrn", one=column, other=0).write_csv(tmp_path / "edited.csv")
        found = medomni(f"bench compare {tmp_path}/edited.csv#one sofa --task {north.name} --json").json
        assert found["a"] == "edited.csv#one"
        assert found["overall"]["value_a"] == pytest.approx(roc_auc_score(stays["died"], stays[column]))
        assert found["overall"]["value_b"] == pytest.approx(
            roc_auc_score(stays["died"], north.anchors["sofa"])
        )
    assert "Did you mean" in medomni(f"bench run --predictor sofaa --task {north.name}", code=1).err
    assert "has not run" in medomni(f"bench compare gbn sofa --task {north.name}", code=1).err


def test_a_number_is_taken_as_it_is_and_needs_no_source(workspace, tmp_path):
    task = write_task(workspace, {"days": [1, 2, 3, 10]}, metrics={"days": "mae"})
    (tmp_path / "days.csv").write_text("subject_id,days\n1003,8\n1000,1\n1001,2\n1002,5\n7,0\n")
    mo.run(task.name, predictor=tmp_path / "days.csv", workspace=workspace)
    assert mo.score(task.name, workspace=workspace).rows[0].value == 1


def test_one_named_column_is_refused_for_several_targets(workspace, tmp_path):
    task = write_task(workspace, {"death": [0, 0, 1, 1], "sepsis": [0, 1, 0, 1]})
    (tmp_path / "theirs.csv").write_text("subject_id,death,sepsis,risk\n1000,0,0,0.2\n1003,1,1,0.1\n")
    with pytest.raises(MedOmniError, match="#risk names one column"):
        mo.run(task.name, predictor=f"{tmp_path}/theirs.csv#risk", workspace=workspace)


def test_a_predictor_that_reads_a_hidden_answer_is_in_doubt(clinic):
    clinic.edit("template.yaml", "[{name: death}]", "[{name: low_mood}]\nhidden_fact: true")
    clinic.edit("n10.yaml", "select:", "attributes: {item: {codes: SURVEY//item1, take: value}}\nselect:")
    scores = "scores:\n  low: {description: A, value: {codes: SURVEY//mood}}\n"
    clinic.edit(
        "labels.yaml", "labels:", scores + "  lab: {description: B, value: {codes: LAB//038}}\nlabels:"
    )
    clinic.build()
    for name in ("SURVEY//mood", "item", "low", "LAB//038", "lab"):
        mo.run(TASK, predictor=name, workspace=clinic.workspace)
    rows = mo.score(TASK, workspace=clinic.workspace).rows
    doubted = {row.intelligence for row in rows if doubts_of(safe_flags(row.flags))}
    assert len(rows) == 5 and doubted == {"SURVEY//mood", "item", "low"}


def test_two_sides_are_compared_within_each_site(hospitals, north, stays):
    found = mo.compare(north.name, "oasis", "sofa", by="site", **hospitals.at)
    rows = stays.hstack(north.anchors["oasis", "sofa"]).filter(site="b")
    (own,) = (one for one in found.subgroups if one.subgroup == "site=b")
    expected = roc_auc_score(rows["died"], rows["oasis"]) - roc_auc_score(rows["died"], rows["sofa"])
    assert own.difference == pytest.approx(expected) and own.n_persons == len(rows)
    assert found.overall == mo.compare(north.name, "oasis", "sofa", **hospitals.at).overall
