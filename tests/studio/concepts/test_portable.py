import polars as pl
import pytest

from medomni.core.errors import MedOmniError
from medomni.core.loading.package import find_package
from medomni.studio.build.cohorts.compiled import compile_task
from medomni.studio.build.cohorts.datasets import Datasets
from medomni.studio.build.cohorts.definition import find_task, portable_tasks
from medomni.studio.build.cohorts.listing import summarise_tasks
from medomni.studio.build.cohorts.pool import find_pool
from medomni.studio.build.cohorts.test_patients import require_test_patients_pass
from medomni.studio.data import connect
from medomni.studio.datasets.concept_check import ConceptCheck
from medomni.studio.datasets.needs import Needs
from tests.clinic import Clinic
from tests.in_process import medomni

TASK = "clinic_kidney@n10"
MAPPING = """
concepts:
  hospital_admission: ADMISSION
  female: GENDER//F
  creatinine: {codes: LAB//creat, unit: umol/L}
"""
PORTABLE = {
    "template.yaml": """
template_id: kidney
dataset: any
targets: [{name: raised}]
input: {codes: CONCEPT//*}
agent: {statement: Judge the kidneys.}
""",
    "labels.yaml": """
labels:
  raised:
    question: Will creatinine exceed 1.5 mg/dL within a day?
    value: {codes: CONCEPT//creatinine, from: T, to: T + 24h, pick: max, op: ">", x: 1.5}
    follow_up: {until: T + 24h, death: ignore}
""",
    "cohorts/n10.yaml": """
version: "1.0"
anchor: {event: CONCEPT//hospital_admission, plus: 12h}
select: {n: 10}
""",
}


@pytest.fixture
def ward(workspace, tmp_path):
    """The clinic, with creatinine in micromoles, and a portable task on it."""
    ward = Clinic(workspace, tmp_path / "copy", patients=30)
    for row in ward.labs:
        row.update(name="creat", result=round(25 * row["result"], 1))
    ward.save()
    ward.write("concepts.yaml", MAPPING)
    for name, text in PORTABLE.items():
        ward.write(f"../../concepts/tasks/kidney/{name}", text)
    return ward


def edit_template(ward, old, new):
    ward.write("../../concepts/tasks/kidney/template.yaml", PORTABLE["template.yaml"].replace(old, new))


def answers(workspace, name=TASK):
    task = compile_task(find_task(workspace, name))
    rows = find_pool(workspace, task, Datasets(workspace).table_for(task)).rows
    return dict(rows.select("subject", "answer:raised").iter_rows())


def expected(ward):
    return {row["id"]: float(row["result"] / 88.4 > 1.5) for row in ward.labs[1::2]}


def test_one_definition_builds_with_units_and_reference_ranges_for_agents(ward):
    built = ward.build(TASK, training=True)
    assert answers(ward.workspace) == expected(ward)
    atom = built.content.atoms[0]
    folder = built.atom_folder(built.manifest.arms[0], atom.atom)
    shown = pl.read_csv(folder / "environment/data/events.csv")
    assert shown.columns == ["hours", "code", "description", "value", "unit", "text"]
    assert shown["code"].str.starts_with("CONCEPT//").all()
    first = next(row["result"] for row in ward.labs if row["id"] == atom.subject)
    creatinine = shown.filter(code="CONCEPT//creatinine").select("hours", "value", "unit").rows()
    assert creatinine == [(-8, pytest.approx(first / 88.4), "mg/dL")]
    assert "- Creatinine: 0.6 to 1.2 mg/dL" in (folder / "instruction.md").read_text()


def test_a_meds_folder_with_other_codes_and_units_gives_the_same_answers(ward, tmp_path):
    rows = [(stay["id"], stay["admitted"], "in", None) for stay in ward.stays]
    rows += [(row["id"], row["storetime"], "2160-0", row["result"] / 88.4) for row in ward.labs]
    (tmp_path / "meds/data").mkdir(parents=True)
    events = pl.DataFrame(rows, ["subject_id", "time", "code", "numeric_value"], orient="row")
    events.write_parquet(tmp_path / "meds/data/0.parquet")
    connect(ward.workspace, "my_site", tmp_path / "meds")
    assert "creatinine" in {row["concept"] for row in suggestions(ward, "my_site")}
    with pytest.raises(MedOmniError, match="my_site does not map CONCEPT//hospital_admission"):
        answers(ward.workspace, "my_site_kidney@n10")
    ward.write("../my_site/concepts.yaml", "concepts: {hospital_admission: in, creatinine: 2160-0}")
    assert answers(ward.workspace, "my_site_kidney@n10") == expected(ward)


def suggestions(ward, dataset):
    return ConceptCheck().run(ward.workspace, dataset).tables["suggestions"]


def test_only_datasets_that_map_its_concepts_list_a_task(ward):
    listed = {one.task for one in summarise_tasks(ward.workspace) if one.task.endswith("_kidney@n10")}
    assert {TASK, "mimic-iv_kidney@n10"} <= listed
    assert "physionet-2012_kidney@n10" not in listed


def test_the_hash_covers_the_mapping_of_a_task_on_concepts_alone(ward):
    def hashes():
        return [
            compile_task(find_task(ward.workspace, t)).config_hash(None) for t in (TASK, "clinic_death@n10")
        ]

    before = hashes()
    ward.edit("concepts.yaml", "unit: umol/L", "times: 0.0113")
    assert [one == other for one, other in zip(before, hashes(), strict=True)] == [False, True]


def test_a_guard_on_an_unmapped_or_misspelt_concept_stops_the_build(ward):
    edit_template(ward, "agent:", "exclude: {if_present: CONCEPT//dialysis}\nagent:")
    with pytest.raises(MedOmniError, match="dialysis, so its guard would hide nothing"):
        answers(ward.workspace)
    ward.write("concepts.yaml", MAPPING + "  dialysis: []\n")
    assert answers(ward.workspace) == expected(ward)
    edit_template(ward, "agent:", "exclude: {if_present: CONCEPT//dialisys}\nagent:")
    with pytest.raises(MedOmniError, match="Did you mean 'CONCEPT//dialysis'"):
        answers(ward.workspace)


def test_a_value_that_is_impossible_or_was_not_loaded_makes_no_label(ward):
    wanted = expected(ward)
    for subject, change in zip(
        [subject for subject, answer in wanted.items() if not answer],
        ({"result": 99999}, {"drawn": "soon"}),
        strict=False,
    ):
        last = [row for row in ward.labs if row["id"] == subject][-1]
        ward.labs.append(last | change)
        del wanted[subject]
    ward.save()
    assert answers(ward.workspace) == wanted
    table = Datasets(ward.workspace).table_for(compile_task(find_task(ward.workspace, TASK)))
    assert table.report.concepts == {"creatinine": {"impossible_value": 1}}


@pytest.mark.parametrize(
    ("concept", "scale", "unit"), [("creatinine", 1, "umol/L"), ("glucose", 0.05, "mmol/L")]
)
def test_a_wrong_unit_stops_the_build_and_is_named(ward, concept, scale, unit):
    """Glucose in millimoles is possible in milligrams, so only its median tells."""
    ward.labs += [row | {"name": "other", "result": scale * row["result"]} for row in ward.labs]
    ward.save()
    rest = MAPPING if concept == "glucose" else MAPPING.partition("  creatinine")[0]
    ward.write("concepts.yaml", f"{rest}  {concept}: LAB//other\n")
    with pytest.raises(MedOmniError, match=f"{concept}: LAB//other .* `unit: {unit}`"):
        answers(ward.workspace)
    assert f"`unit: {unit}`" in medomni("studio concepts clinic --beside clinic").out


def test_the_suggested_mapping_reads_and_overwrites_nothing(ward):
    (ward.folder / "concepts.yaml").unlink()
    ConceptCheck().run(ward.workspace, "clinic", ward.folder)
    found = {row["concept"]: row for row in ConceptCheck().run(ward.workspace, "clinic").tables["concepts"]}
    median = pl.Series([row["result"] for row in ward.labs]).median() / 88.4
    assert found["creatinine"]["median"] == pytest.approx(median, rel=1e-3)
    assert found["female"]["events"] == sum(stay["sex"] == "F" for stay in ward.stays)
    with pytest.raises(MedOmniError, match="would be lost"):
        ConceptCheck().run(ward.workspace, "clinic", ward.folder)


def test_the_leak_checks_see_the_raw_rows_behind_a_concept(ward):
    ward.edit("package.yaml", "known: storetime, occurred: drawn", "known: drawn")
    ward.write(
        "../../concepts/tasks/kidney/cohorts/n10.yaml", PORTABLE["cohorts/n10.yaml"].replace("12h", "3h")
    )
    result = ward.try_build(TASK)
    assert "LAB//{name} (labs.name, labs.result) is shown before labs.storetime" in result.failed[TASK]


def test_a_workspace_adds_a_concept(ward):
    ward.write("../../concepts/vocabulary.yaml", "concepts: {mood: {description: Mood, possible: [0, 9]}}")
    ward.write("concepts.yaml", MAPPING + "  mood: SURVEY//mood\n")
    table = Datasets(ward.workspace).table_for(compile_task(find_task(ward.workspace, TASK)))
    moods = table.scan().filter(code="CONCEPT//mood").collect().sort("subject_id")["numeric_value"]
    assert moods.to_list() == [stay["mood"] for stay in ward.stays]


def test_a_download_has_the_tables_behind_a_tasks_concepts(ward):
    edit_template(ward, "CONCEPT//*", "CONCEPT//age")
    task = compile_task(find_task(ward.workspace, "mimic-iv_kidney@n10"))
    needed = Needs(find_package(ward.workspace, "mimic-iv"), [task]).of_tables()
    assert {"labevents", "icustays"} <= needed.keys()
    assert "prescriptions" not in needed


def test_the_shipped_portable_tasks_pass_their_test_patients(workspace):
    tasks = [task for task in portable_tasks(workspace) if task.template.dataset == "mimic-iv"]
    assert len(tasks) >= 6
    assert all(require_test_patients_pass(compile_task(task)) for task in tasks)
