from datetime import datetime, timedelta

import polars as pl
import pytest

from medomni.core.content import SHIPPED
from medomni.core.errors import MedOmniError
from medomni.core.loading.rules import EVENT_SCHEMA
from medomni.studio.build.cohorts.evidence import EvidenceRules
from medomni.studio.build.concepts.events import readings
from medomni.studio.build.concepts.mapping import read_concept_map
from medomni.studio.contracts.recipe import Guard, Inputs

START = datetime(2020, 6, 1, 8)


@pytest.fixture
def mapped(tmp_path):
    def read(text):
        path = tmp_path / "datasets/ward/concepts.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return read_concept_map([SHIPPED, tmp_path], "ward")

    return read


def event(code, value=None, unit=None, text=None, known=0, occurred=0):
    known, occurred = (START + timedelta(hours=hours) for hours in (known, occurred))
    return 1, known, code, value, text, unit, occurred, 7


def dictionary(*codes):
    return pl.DataFrame({"code": codes}).unique().with_columns(description="code", free_text=False)


def convert(concepts, *rows):
    events = pl.DataFrame(rows, EVENT_SCHEMA, orient="row")
    return readings(concepts, concepts.links(dictionary(*events["code"])), events)


@pytest.mark.parametrize(
    ("concept", "value", "unit", "expected"),
    [
        ("creatinine", 88.4, "µmol / L", 1),
        ("creatinine", 1.3, "MG/DL", 1.3),
        ("temperature", 98.6, "°F", 37),
        ("temperature", 37, "[Cel]", 37),
        ("glucose", 5.55, "mmol/L", 100),
        ("magnesium", 2, "mEq/L", 2.43),
        ("urea_nitrogen", 10, "mmol/L", 28),
        ("bilirubin", 17.1, "umol/L", 1),
        ("calcium", 2.5, "mmol/L", 10.02),
        ("platelets", 250, "10*9/L", 250),
        ("weight", 220.46, "lbs", 100),
        ("vasopressin", 2.4, "units/hour", 0.04),
        ("norepinephrine", 0.1, "mcg/kg/min", 0.1),
        ("ph", 7.4, "units", 7.4),
    ],
)
def test_values_come_in_the_concepts_unit(mapped, concept, value, unit, expected):
    found = convert(mapped(f"concepts: {{{concept}: X}}"), event("X", value, unit))
    assert found["cause"].to_list() == [None]
    assert found["numeric_value"][0] == pytest.approx(expected, rel=1e-3)


def test_unusable_values_are_told_apart_and_a_bound_stays_one(mapped):
    rows = [(900, "mg/dL", None), (1, "furlongs", None), (None, "umol/L", "<44.2"), (None, None, "clotted")]
    found = convert(mapped("concepts: {creatinine: X}"), *(event("X", *row) for row in rows))
    assert found["cause"].to_list() == ["impossible_value", "other_unit", None]
    assert found.select("numeric_value", "text_value").row(2) == (None, "<0.5")


def test_an_event_takes_the_first_source_that_fits_and_keeps_its_times(mapped):
    concepts = mapped("concepts: {fio2: [{codes: X, at_most: 1, unit: fraction}, X]}")
    found = convert(concepts, event("X", 0.5, known=3, occurred=1), event("X", 40))
    assert found["numeric_value"].to_list() == [50, 40]
    assert found.select("time", "occurred_at", "visit").row(0) == (
        START.replace(hour=11),
        START.replace(hour=9),
        7,
    )


def test_drugs_are_found_by_name_and_route(mapped):
    concepts = mapped(
        "concepts: {antibiotic: {codes: RX//*, by_name: true, not_mentions: cream, not_text: OU}}"
    )
    given = [("CefTRIAXone", "IV"), ("Heparin", "IV"), ("Gentamicin Cream", None), ("Tobramycin", "OU")]
    found = convert(concepts, *(event(f"RX//{drug}", 2, "g", route) for drug, route in given))
    assert found.select("raw_code", "numeric_value", "text_value").rows() == [("RX//CefTRIAXone", None, None)]


def test_a_gas_waits_for_its_specimen_and_no_later_event_takes_it_back(mapped):
    concepts = mapped("concepts: {pao2: {codes: PO2, beside: {codes: KIND, text: ART}}}")
    kinds = [("ART", 0, 2), ("VEN", 0, 9), ("VEN", 10, 10), ("ART", 20, 20), ("VEN", 20, 20)]
    found = convert(
        concepts,
        *(event("PO2", 90 + hour, known=hour + 1, occurred=hour) for hour in (0, 10, 20, 30)),
        *(event("KIND", text=text, occurred=hour, known=known) for text, hour, known in kinds),
    )
    assert found.select("numeric_value", "time").rows() == [(90, START + timedelta(hours=2))]


def test_age_is_in_whole_years_at_the_event(mapped):
    birth = (1, datetime(1960, 6, 2), "MEDS_BIRTH", None, None, None, None, None)
    concepts = mapped("concepts: {age: {codes: IN, value: age}}")
    assert convert(concepts, birth, event("IN"), event("IN", known=24))["numeric_value"].to_list() == [59, 60]
    assert convert(concepts, event("IN")).is_empty()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("concepts: {creatinin: X}", "Did you mean 'creatinine'"),
        ("concepts: {creatinine: {codes: X, unit: mmHg}}", "mmHg is no unit"),
        ("concepts: {creatinine: {codes: X, unit: mg/dL, times: 2}}", "only one of"),
        ("concepts: {culture: {codes: X, value: 1}}", "no value"),
        ("concepts: {lactate: CONCEPT//ph}", "own codes"),
        ("expect: pulse", "no concept named 'pulse'"),
    ],
)
def test_a_faulty_mapping_is_refused_by_its_file(mapped, text, said):
    with pytest.raises(MedOmniError, match=rf"(?s)concepts\.yaml.*{said}"):
        mapped(text)


RAW = {"A", "B", "NOTE_A", "IN", "AGE"}
CONCEPTS = {"CONCEPT//creatinine", "CONCEPT//age", "CONCEPT//icu_admission"}


@pytest.mark.parametrize(
    ("guard", "hidden"),
    [
        ({}, set()),
        ({"codes": "CONCEPT//creatinine"}, {"CONCEPT//creatinine", "A", "B", "NOTE_A"}),
        ({"mentions": "creatinine"}, {"CONCEPT//creatinine", "A", "B", "NOTE_A"}),
        ({"codes": "A"}, {"CONCEPT//creatinine", "A"}),
        ({"codes": "CONCEPT//age"}, {"CONCEPT//age", "AGE"}),
        ({"codes": "MEDS_BIRTH"}, {"CONCEPT//age", "AGE"}),
        ({"codes": "CONCEPT//icu_admission"}, {"CONCEPT//icu_admission", "IN", "CONCEPT//age"}),
    ],
)
def test_a_guard_reaches_through_the_mapping(mapped, guard, hidden):
    concepts = mapped(
        "concepts: {creatinine: [A, B], icu_admission: IN, age: {codes: IN, value: age}}\n"
        "related: {creatinine: NOTE_A}"
    )
    codes = dictionary(*RAW - {"AGE"}, *CONCEPTS, "MEDS_BIRTH")
    for patterns, allowed in ((("*", "CONCEPT//*"), RAW | CONCEPTS), ("*", RAW), ("CONCEPT//*", CONCEPTS)):
        rules = EvidenceRules((Inputs(codes=patterns),), (Guard(**guard),), False, concepts)
        assert set(rules.visible(codes)["code"]) == allowed - hidden


def test_every_shipped_mapping_reads_and_every_loinc_code_has_its_check_digit():
    for path in SHIPPED.glob("datasets/*/concepts.yaml"):
        assert read_concept_map([SHIPPED], path.parent.name).sources
    for concept in read_concept_map([SHIPPED], "none").vocabulary.values():
        digits = [int(digit) for digit in (concept.loinc or "").replace("-", "")][::-1]
        assert (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
        for inner in filter(None, (concept.reference, concept.median)):
            assert concept.possible[0] <= inner[0] <= inner[1] <= concept.possible[1]
