import inspect
import logging
import subprocess
import sys

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import medomni as mo
from benchmarks.gen_meds import generate
from medomni.bench.scoring.frames import predictions_frame
from medomni.core.display import TabularList
from tests.clinic import TASK
from tests.in_process import medomni


def test_importing_the_package_loads_no_library():
    program = "import sys, medomni; sys.exit(bool({'polars', 'pydantic', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("name", sorted(set(mo.__all__) - {"MedOmniError"}))
def test_each_name_explains_its_arguments_and_has_an_example(name):
    member = getattr(mo, name)
    text = inspect.getdoc(member)
    assert ">>> " in text
    assert [one for one in inspect.signature(member).parameters if f"    {one}: " not in text] == []


def test_a_study_from_build_to_report_prints_nothing_and_equals_the_commands(clinic, capfd, caplog):
    caplog.set_level(logging.INFO, "medomni")
    assert TASK in mo.list_tasks().to_polars()["task"]
    assert mo.load("clinic").scan().select(pl.col("subject_id").n_unique()).collect().item() == 80
    [built] = mo.build(TASK, arm="no-perception").built
    assert "FAIL" not in mo.check(TASK).to_polars()["result"]
    for model in ("logistic", "random_predictor"):
        assert mo.run(TASK, model=model).complete
    scores = mo.score(TASK).to_polars()
    assert "logistic" in mo.compare(TASK, "logistic", "random_predictor").sentence
    assert mo.report(TASK).is_file()
    assert capfd.readouterr().out == "" and caplog.records

    said = dict(predictions_frame().filter(intelligence_name="logistic").select("atom", "value").rows())
    expected = roc_auc_score(built.answers("death"), [said[atom.atom] for atom in built.content.atoms])
    assert scores.filter(intelligence="logistic")["value"].item() == pytest.approx(expected)
    assert sorted(mo.results(TASK)["value"]) == sorted(scores["value"])
    assert f"{expected:.3f}" in medomni("bench score --task", TASK).out


def test_a_named_workspace_is_the_only_one_used(clinic, tmp_path, monkeypatch):
    monkeypatch.setenv("MEDOMNI_HOME", str(tmp_path / "other"))
    mo.build([TASK], training=False, workspace=str(clinic.home))
    assert (clinic.home / "tasks/_content" / TASK).is_dir() and not (tmp_path / "other").exists()


def test_a_refused_build_raises(clinic):
    clinic.edit("n10.yaml", "n: 10", "n: 1000")
    with pytest.raises(mo.MedOmniError, match="Not built"):
        mo.build(TASK)


def test_results_show_in_a_notebook_with_text_kept_as_text(clinic):
    moved = clinic.path.rename(clinic.path.with_name("<b>copy"))
    page = mo.connect("clinic", str(moved))._repr_html_()
    assert "<td>labs</td>" in page and "&lt;b&gt;copy" in page and "<b>" not in page


def test_a_remark_of_several_lines_keeps_them():
    class Remarked(TabularList):
        def remarks(self):
            return ["one\n  two\x1b"]

    assert repr(Remarked([])).splitlines()[-2:] == ["one", "  two "]


def test_labels_are_extracted_and_evaluated_from_paths_given_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generate(tmp_path / "meds", 200, 0, 1)
    extracted = mo.extract_labels("mortality/in_icu/first_24h", "meds", "labels", dataset="MIMIC-IV")
    labels = pl.read_parquet("labels/train/*.parquet")
    assert extracted.to_polars()["labels"].item() >= len(labels) > 0
    truth = pl.col("boolean_value")
    labels.with_columns(predicted_boolean_probability=truth * 0.8).write_parquet("said.parquet")
    scores = mo.evaluate("evaluation", predictions_path="said.parquet").to_polars()
    assert scores.filter(score="roc_auc_score")["value"].to_list() == [1, 1]


def test_a_build_counts_a_patient_once_however_often_asked_about(clinic):
    assert "anchors" not in str(mo.build(TASK, training=False))
    clinic.write(
        "tasks/clinic_death/cohorts/twice.yaml",
        'version: "1.0"\nanchor: {event: ADMISSION, plus: 1h, every: 1h, up_to: 2h}\n'
        "select: {n: all, sample: 10, one_per_person: false}\n",
    )
    result = mo.build("clinic_death@twice", training=False)
    assert result.to_polars().select("patients", "anchors").row(0) == (80, 160)
    assert "anchors" in str(result)
