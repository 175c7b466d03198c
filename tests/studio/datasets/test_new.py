from collections import Counter
from datetime import datetime

import polars as pl
import pytest

from medomni.core.errors import MedOmniError
from medomni.studio.data import connect
from medomni.studio.datasets.draft import NewDataset
from tests.in_process import medomni
from tests.studio.datasets.helpers import events_of


def write(folder, **tables):
    folder.mkdir()
    for name, text in tables.items():
        (folder / f"{name}.csv").write_text(text)
    return folder


def test_a_draft_loads_only_what_it_can_time_safely(workspace, tmp_path):
    folder = write(
        tmp_path / "my export",
        Stays="Patient ID;Full name;Sex;DOB;Admitted;Discharged;Peak: BP;died_30d\n"
        "A-1;Ann Secret;F;1950-02-03;2020-01-01 08:00;2020-01-05 12:00;120,5;1\n"
        "A-2;Bob Secret;M;1960-02-03;2020-01-02 08:00;;130;0\n",
        labs="patient id,test,result,drawn,reported\nA-1,Na,140,2020-01-01 09:00,2020-01-01 11:00\n",
        vitals="patient id,taken,pulse\nA-1,2020-01-01 09:00,80\n",
        deaths="patient id,date of death\nA-1,2020-02-01\n",
        wards="ward,beds\nEast,20\n",
    )
    shown = medomni("studio data new ours --from", folder, "--json").json
    assert {row["table"]: row["to fill in"] for row in shown["tables"]} == {
        "stays": 1,
        "deaths": 0,
        "labs": 0,
        "vitals": 2,
        "wards": 0,
    }
    package = workspace.content / "datasets/ours/package.yaml"
    assert "Secret" not in package.read_text()
    connect(workspace, "ours", folder)
    events = events_of("ours").filter(
        pl.col("code") != "GENDER//F", pl.col("subject_id").len().over("subject_id") > 3
    )
    assert dict(events.select("code", "time").rows()) == {
        "MEDS_BIRTH": datetime(1950, 2, 3, 23, 59, 59),
        "MEDS_DEATH": datetime(2020, 2, 1, 23, 59, 59),
        "STAYS//admitted": datetime(2020, 1, 1, 8),
        "LABS//Na": datetime(2020, 1, 1, 11),
        "STAYS//discharged": datetime(2020, 1, 5, 12),
        "STAYS//peak: bp": datetime(2020, 1, 5, 12),
    }
    package.write_text(
        package.read_text().replace(
            "# {code: VITALS//pulse, known: FILL_IN", "{code: VITALS//pulse, known: taken"
        )
    )
    assert events_of("ours").filter(code="VITALS//pulse")["numeric_value"].item() == 80


def test_a_draft_of_real_tables_times_no_lab_before_it_was_stored(workspace, real_data, tmp_path):
    (tmp_path / "raw").mkdir()
    for name in ("patients", "admissions", "labevents", "diagnoses_icd"):
        (tmp_path / f"raw/{name}.csv.gz").symlink_to(real_data / f"mimic-iv-demo/hosp/{name}.csv.gz")
    NewDataset(tmp_path / "raw").run(workspace, "draft")
    assert connect(workspace, "draft", tmp_path / "raw").subjects == 100
    events, code = events_of("draft"), pl.col("code")
    raw = pl.read_csv(tmp_path / "raw/labevents.csv.gz", infer_schema=False).drop_nulls("storetime")
    stored = raw.select(pl.max_horizontal("charttime", "storetime").str.to_datetime()).to_series()
    # Some labs are charted by the day, as 00:00. Those wait for its end, and no other is moved.
    by_day = raw["charttime"].str.ends_with("00:00:00")
    labs = events.filter(code.str.contains(r"^LABEVENTS//\d+$"))
    assert (labs["time"].sort() >= stored.sort()).all()
    assert Counter(stored.filter(~by_day)) <= Counter(labs["time"])
    assert events.filter(code.str.contains("DIAGNOSES|expire|anchor")).is_empty()


def test_the_example_works_and_nothing_is_overwritten(workspace, tmp_path):
    NewDataset().run(workspace, "ours")
    folder = write(
        tmp_path / "raw",
        stays="patient_id,sex,admitted,discharged,died\n1,F,2020-01-01,2020-01-05,1",
    )
    connect(workspace, "ours", folder)
    assert "MEDS_DEATH" in events_of("ours")["code"]
    for name, cause in (("Ours", "already"), ("vitaldb", "already"), ("../up", "cannot name")):
        with pytest.raises(MedOmniError, match=cause):
            NewDataset().run(workspace, name)
    many = {f"table{number}": "patient_id\n1" for number in range(201)}
    for tables, cause in (({}, "no readable"), ({"a": "x,y\n1,2"}, "patient's id"), (many, "over 200")):
        with pytest.raises(MedOmniError, match=cause):
            NewDataset(write(tmp_path / cause, **tables)).run(workspace, "other")
    assert not (workspace.content / "datasets/other").exists()


@pytest.mark.parametrize("files", [1, 12], ids=["one file", "a file each"])
def test_a_draft_reads_the_stated_encoding_and_the_advice_works(workspace, tmp_path, files):
    folder = write(tmp_path / "export", plain="patient_id,sex\n1,F\n")
    for n in range(1, files + 1):
        text = f"patient_id;größe;admitted;discharged\n{n};170;2020-01-01 08:00;2020-01-05 12:00\n"
        (folder / f"stays{n}.csv").write_bytes(text.encode("cp1252"))
    with pytest.raises(MedOmniError, match=r"stays1\.csv is not UTF-8 text.*--encoding cp1252"):
        NewDataset(folder).run(workspace, "ours")
    with pytest.raises(MedOmniError, match="this is no encoding"):
        NewDataset(folder, encoding="windows").run(workspace, "ours")
    medomni("studio data new ours --encoding cp1252 --from", folder)
    connect(workspace, "ours", folder)
    heights = events_of("ours").filter(pl.col("code").str.ends_with("//größe"))
    assert heights["numeric_value"].to_list() == [170] * files
