import re
import shutil
from collections import Counter, defaultdict
from datetime import datetime, timedelta

import h5py
import polars as pl
import pytest

from medomni.core.errors import MedOmniError
from medomni.core.families.reading import read_signals
from medomni.core.workspace import Workspace
from medomni.studio.data import check_copy, load_dataset
from tests.studio.datasets.helpers import (
    built_evidence,
    edit_table,
    events_of,
    failed_checks,
    pool_answers,
    read_rows,
)

NIGHTS = "_index/psg-metadata/I0006_0.csv"
DIAGNOSES, PEOPLE = (f"_index/ehr_labels/{name}/0.parquet" for name in ("diagnosis", "demographics"))


def end_of_day(text):
    return datetime.fromisoformat(text + " 23:59:59")


def scored(stem):
    stages = Counter(row["Sleep_Stage"] for row in read_rows(stem.with_name(stem.name + "_scores.csv")))
    marks = [row["Event"] for row in read_rows(stem.with_name(stem.name + "_events.csv"))]
    asleep = stages["N1"] + stages["N2"] + stages["N3"] + stages["R"]
    hours = asleep * 30 / 3600
    arousals = sum(mark.endswith("Arousal") for mark in marks) / hours
    ahi = sum("pnea" in mark and "Arousal" not in mark for mark in marks) / hours
    return {
        "osa_severity_ahi": sum(ahi >= edge for edge in (5, 15, 30)),
        "low_sleep_efficiency": asleep / (asleep + stages["W"]) < 0.8,
        "reduced_rem": stages["R"] / asleep < 0.15,
        "reduced_n3": stages["N3"] / asleep < 0.1,
        "high_arousal_index": arousals >= 15,
        "high_arousal_index_15h": arousals >= 15,
        "frequent_limb_movements": marks.count("LM") / hours >= 15,
    }


def plain_labels(copy, *, first=False):
    """Of each patient's last night, or first. A label that is not observed is left out."""
    people = {row["bdsp_patient_id"]: row for row in pl.read_parquet(copy / PEOPLE).iter_rows(named=True)}
    diagnoses, labels = defaultdict(list), {}
    for row in pl.read_parquet(copy / DIAGNOSES).iter_rows(named=True):
        codes = (row["dx_code_icd_10"], row["dx_cd_icd9"] or "")
        diagnoses[row["bdsp_patient_id"]] += [(end_of_day(row["shifted_dx_time_date"]), c) for c in codes]
    for night in sorted(read_rows(copy / NIGHTS), key=lambda night: night["StartDateTime"], reverse=first):
        folder, session, patient = night["BIDSFolder"], night["SessionID"], int(night["BDSPPatientID"])
        stem = copy / f"PSG/bids/I0006/{folder}/ses-{session}/eeg/{folder}_ses-{session}"
        if not stem.with_suffix(".h5").exists():
            continue
        start = datetime.fromisoformat(night["StartDateTime"])
        t, horizon = start + timedelta(seconds=int(night["RecordingDuration"])), start + timedelta(184)
        own = scored(stem) | {
            "sex_female": night["SexDSC"] == "Female",
            "age_ge_65": int(night["AgeAtVisit"]) >= 65,
        }
        if earlier := [code for at, code in diagnoses[patient] if at <= t]:
            own["heart_failure"] = any(code.startswith(("I50", "428")) for code in earlier)
            own["depressive_disorders"] = any(code.startswith(("F32", "F33", "311")) for code in earlier)
        if (race := people[patient]["race"]) != "Patient Declines":
            own["race_black"] = "Black" in race
        if died := people[patient]["shifted_date_of_death"]:
            own["deceased_6mo"] = end_of_day(died) < horizon
        elif any(at >= horizon for at, _ in diagnoses[patient]):
            own["deceased_6mo"] = False
        labels[patient] = own
    return labels


def test_every_templates_answers_equal_a_plain_calculation(dummy_copy):
    copy, templates = dummy_copy("bdsp"), 0
    of_last, of_first = plain_labels(copy), plain_labels(copy, first=True)
    for task, answers in pool_answers("bdsp"):
        names = [target.name for target in task.targets]
        labels = of_first if "deceased_6mo" in names else of_last
        observed = {patient: own for patient, own in labels.items() if set(names) <= set(own)}
        assert answers == {patient: {name: own[name] for name in names} for patient, own in observed.items()}
        assert all(len({own[name] for own in answers.values()}) > 1 for name in names)
        templates += 1
    assert templates == 6


def test_nothing_after_t_changes_the_evidence(dummy_copy, workspace):
    """T is the start plus the duration. A diagnosis or death is known at the end of its day."""
    copy, task = dummy_copy("bdsp"), "bdsp_snoring-metrics@quick"
    cohort = workspace.content / "datasets/bdsp/tasks/bdsp_snoring-metrics/cohorts/quick.yaml"
    cohort.parent.mkdir(parents=True)
    cohort.write_text(
        'version: "1.0"\nanchor: {event: RECORDING_END, pick: last}\n'
        'input: {codes: "*", families: resp-flow}\n'
        "select: {n: 10, by: high_arousal_index}"
    )
    edit_table(copy / NIGHTS, lambda nights: nights.with_columns(RecordingDuration=pl.lit("100")))
    before = built_evidence(task)
    assert failed_checks(task) == []
    everything = b"".join(before.values())
    assert b"DIAGNOSIS//ICD//10//I10" in everything
    assert not re.search(b"ZZCANARYZZ|SLEEP//|G4733|32723", everything)
    assert sum(path.endswith(".edf") for _, path in before) == 10

    nights = pl.read_csv(copy / NIGHTS).sort("StartDateTime")
    day = pl.col("bdsp_patient_id").replace_strict(
        {patient: start[:10] for patient, start in nights.select("BDSPPatientID", "StartDateTime").rows()}
    )
    edit_table(
        copy / DIAGNOSES,
        lambda rows: pl.concat(
            [rows.filter(pl.col("shifted_dx_time_date") < day), rows.with_columns(shifted_dx_time_date=day)]
        ),
    )
    edit_table(copy / PEOPLE, lambda rows: rows.with_columns(shifted_date_of_death=day))
    with (workspace.home / "workspace.yaml").open("a") as settings:
        settings.write("    expect: {demographics: doubtful_death}\n")  # Everyone gets a later night, too.
    later = {
        "SessionID": pl.lit("9"),
        "StartDateTime": pl.lit("2160-03-05 22:00:00"),
        "AgeAtVisit": pl.lit("99"),
    }
    edit_table(copy / NIGHTS, lambda rows: pl.concat([rows.with_columns(**later), rows]))
    for subject in {subject for subject, _ in before}:
        (path,) = copy.glob(f"PSG/bids/I0006/*{subject}/ses-2/eeg/*.h5")
        shutil.copyfile(path, copy / "own").replace(path)
        with h5py.File(path, "r+") as file:
            file["signals/ptaf"][100 * 20 :] = 30000
            file.copy("signals/ptaf", "signals/cflow")  # Known by T, but never shown.
    assert built_evidence(task) == before
    staged = next(workspace.tasks.rglob("*.edf"))
    assert set(read_signals("resp-flow", staged).channels) == {"nasal-pressure", "thermistor"}


def test_a_label_of_no_class_stops_the_load_until_the_user_classes_it(dummy_copy, workspace):
    copy = dummy_copy("bdsp")
    clean = load_dataset(Workspace.open(), "bdsp")
    first, second = sorted(copy.rglob("*_events.csv"))[:2]
    for path, rows in ((first, "1,Obstr. apnea,\n" * 3), (second, "1,Tech note,\n")):
        path.write_text(path.read_text() + rows)
    with pytest.raises(MedOmniError, match=r"'obstr. apnea' \(3\), 'tech note' \(1\).*datasets.bdsp.classes"):
        events_of("bdsp")

    config = workspace.home / "workspace.yaml"
    config.write_text(
        config.read_text() + "    classes: {respiratory: Obstr. apnea, ignored: [tech  note]}\n"
    )
    table = load_dataset(Workspace.open(), "bdsp")
    assert table.rules != clean.rules
    changed = (
        table.scan()
        .collect()
        .join(
            clean.scan().collect(), on=["subject_id", "code", "numeric_value"], how="anti", nulls_equal=True
        )
    )
    assert changed["code"].to_list() == ["SLEEP//ahi"]
    config.write_text(config.read_text().replace("ignored", "ignore"))
    with pytest.raises(MedOmniError, match="Did you mean 'ignored'"):
        check_copy(Workspace.open(), "bdsp")


def test_a_night_that_was_not_scored_has_no_index_and_a_wrong_column_is_named(dummy_copy):
    copy = dummy_copy("bdsp")
    awake, unmarked = sorted(copy.glob("PSG/bids/I0006/*/ses-2/eeg"))[:2]
    next(awake.glob("*_scores.csv")).write_text("Sleep_Stage\nW\n\nW\n")
    marks = next(unmarked.glob("*_events.csv"))
    marks.write_text("Epoch,Event\n")
    measures = events_of("bdsp").filter(pl.col("code").str.starts_with("SLEEP//"), visit=2)
    for folder, codes in ((awake, []), (unmarked, ["efficiency", "n3_fraction", "rem_fraction"])):
        own = measures.filter(subject_id=int(folder.parts[-3].removeprefix("sub-I0006")))
        assert sorted(own["code"].str.strip_prefix("SLEEP//")) == codes
    marks.write_text("Epoch,Events\n")
    with pytest.raises(MedOmniError, match=f"{marks.name} has no column 'event'. Did you mean 'events'"):
        check_copy(Workspace.open(), "bdsp")
