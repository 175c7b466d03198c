"""What labels make of deaths, of stays with no end, and of baselines."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from medomni.core.loading.after_death import visits_after_death
from medomni.core.loading.rules import EVENT_SCHEMA
from medomni.studio.build.cohorts.compiled import compile_task
from medomni.studio.build.cohorts.definition import find_task
from medomni.studio.build.cohorts.evidence import EvidenceRules, as_shard, cut
from medomni.studio.build.plan.execute import run_on_shard
from medomni.studio.contracts.recipe import Inputs
from tests.clinic import TASK
from tests.studio.build.test_leak_proofs import failures

START = datetime(2020, 1, 1, 8)


def events(text):
    """`CODE@hours`, with `=value` and `#visit`. A `d` after the hours keeps only the date."""
    rows = []
    for item in text.split():
        item, _, visit = item.partition("#")
        item, _, value = item.partition("=")
        code, hours = item.split("@")
        time = START + timedelta(hours=float(hours.removesuffix("d")))
        time = datetime.combine(time, datetime.max.time()) if hours.endswith("d") else time
        row = {
            "subject_id": 1,
            "time": time,
            "occurred_at": time,
            "code": code.replace("DEATH", "MEDS_DEATH"),
        }
        reading = (
            {"text_value": value} if "<" in value else {"numeric_value": float(value) if value else None}
        )
        rows.append(row | reading | {"visit": int(visit) if visit else None})
    return pl.DataFrame(rows, EVENT_SCHEMA)


def use(clinic, rule, metric="auc"):
    clinic.edit("labels.yaml", "labels:\n", f"labels:\n  mine: {{question: Why, {rule}}}\n")
    clinic.edit("template.yaml", "{name: death}", f"{{name: mine, metric: {metric}}}")


def assert_labels(clinic, expected):
    """Of records that begin with an admission, a day before T. None is a patient who is left out."""
    plan = compile_task(find_task(clinic.workspace, TASK)).plan
    found = {}
    for text in expected:
        record = events(f"ADMISSION@0{'#1' * ('#' in text)} {text}")
        answers = run_on_shard(plan, as_shard(record)).outputs
        found[text] = next(iter(answers["mine"]), None)
    assert found == expected


def within(codes, start, until, death):
    proof = "" if until == "discharge" else ", observed_by: null"
    return (
        f"exists: {{codes: {codes}, from: {start}, to: {until}}}, "
        f"follow_up: {{until: {until}, death: {death}{proof}}}"
    )


def test_what_follows_a_gap_in_the_record_is_no_proof_of_follow_up(clinic):
    end = "OBSERVATION_PERIOD_END"
    clinic.edit(
        "package.yaml", "- {code: DISCHARGE,", f"- {{code: {end}, known: left}}\n      - {{code: DISCHARGE,"
    )
    follow_up = 'follow_up: {until: T + 100h, death: exclude, observed_by: {codes: "*"}}'
    use(clinic, f"exists: {{codes: FALL, from: T, to: T + 100h}}, {follow_up}")
    assert_labels(
        clinic,
        {f"{end}@50 LAB@900": None, f"{end}@124": 0, f"FALL@30 {end}@50": 1, f"{end}@-9 LAB@900": 0},
    )


@pytest.mark.parametrize(("factor", "is_refused"), [(88.4, True), (1, False)])
def test_a_label_does_not_read_one_code_in_two_units(clinic, factor, is_refused):
    for number, lab in enumerate(clinic.labs):
        lab |= {"unit": "this"} if number % 5 else {"unit": "that", "result": lab["result"] * factor}
    clinic.save()
    clinic.edit("package.yaml", "value: result", 'value: result, unit: "{unit}"')
    use(clinic, 'value: {codes: LAB//038, op: ">", x: 5}, follow_up: {until: discharge, death: ignore}')
    refusal = clinic.try_build().refused.get(TASK, "")
    assert ("LAB//038, which are in 'this' and in 'that'" in refusal) if is_refused else not refusal


def test_a_label_does_not_pass_over_its_code_in_another_letter_case(clinic):
    for number, lab in enumerate(clinic.labs):
        lab["name"] = "cr" if number % 5 else "CR"
    clinic.save()
    use(clinic, 'value: {codes: LAB//cr, op: ">", x: 5}, follow_up: {until: discharge, death: ignore}')
    assert "pass over 32 events LAB//CR" in clinic.refusal()
    clinic.edit("labels.yaml", "codes: LAB//cr", "codes: [LAB//cr, LAB//CR]")
    assert not clinic.try_build().refused


DIES_IN_THE_STAY = {
    "DEATH@99 DISCHARGE@99": 1,
    "DISCHARGE@99 DEATH@99d": 1,
    "DISCHARGE@99 DEATH@123d": 0,
    "DISCHARGE@99 DEATH@101": 0,
    "DEATH@20 DISCHARGE@30": None,
    "": None,
    "ADMISSION@200 DISCHARGE@300": None,
    "ADMISSION@200 DISCHARGE@300 DEATH@300": None,
    "DISCHARGE@99 ADMISSION@99 DISCHARGE@300 DEATH@300": 0,
    "DISCHARGE@99d ADMISSION@101 DISCHARGE@300": 0,
    "ADMISSION@50#2 DISCHARGE@300#1": 0,
}
LABELS = [
    (within("MEDS_DEATH", "T", "discharge", "positive"), DIES_IN_THE_STAY),
    (within("MEDS_DEATH", "T", "discharge", "ignore"), DIES_IN_THE_STAY),
    (
        within("MEDS_DEATH", "T", "discharge", "positive, death_on_the_day: after"),
        {"DISCHARGE@99 DEATH@99d": 0},
    ),
    (
        within("MEDS_DEATH", "T", "T + 3d", "positive"),
        {"DEATH@72d": 1, "DEATH@96d": None, "DEATH@97": 0, "DEATH@120d": 0},
    ),
    *(
        (
            within("ADMISSION", "discharge", "discharge + 30d", death),
            {
                "DEATH@99 DISCHARGE@99 ADMISSION@100": 0,
                "DISCHARGE@99 DEATH@150 ADMISSION@151": 0,
                "DISCHARGE@99 ADMISSION@150 DEATH@151": 1,
                "DISCHARGE@99 ADMISSION@150 DEATH@150d": 1,
            },
        )
        for death in ("negative", "ignore")
    ),
    (
        within("SURGERY", "discharge", "discharge + 30d", "negative"),
        {"DEATH@99 DISCHARGE@99 SURGERY@100": 0, "DISCHARGE@99 DEATH@150 SURGERY@151": None},
    ),
    (
        within("SURGERY", "discharge", "discharge + 30d", "ignore"),
        {"DEATH@99 DISCHARGE@99 SURGERY@100": None},
    ),
    (
        within("CODED", "T", "discharge", "negative"),
        {
            "DEATH@90 DISCHARGE@99 CODED@99": 1,
            "DEATH@90 DISCHARGE@99": 0,
            "DEATH@90 CODED@95 DISCHARGE@99": None,
        },
    ),
    (within("CODED", "T", "T + 9d", "ignore"), {"DEATH@90 DISCHARGE@99 CODED@120": 1}),
    (
        "one_of: [{exists: {codes: A, from: T}}, {value: {codes: B, from: T, pick: max, op: '>', x: 2}}], "
        "follow_up: {until: discharge, death: negative}",
        {f"{first} DEATH@90 DISCHARGE@90": x for first, x in (("A@50", 1), ("B@50=3", 1), ("B@50=1", 0))},
    ),
]


@pytest.mark.parametrize(("rule", "expected"), LABELS)
def test_deaths_and_open_stays(clinic, rule, expected):
    use(clinic, rule)
    assert_labels(clinic, expected)


def test_without_a_package_visits_show_that_a_discharge_is_of_a_later_stay(clinic):
    use(clinic, within("MEDS_DEATH", "T", "discharge", "positive"))
    (clinic.folder / "package.yaml").unlink()
    assert_labels(clinic, {"ADMISSION@200#2 DISCHARGE@300#2": None, "ADMISSION@200#1 DISCHARGE@300#1": 0})


def test_a_moment_that_ends_no_follow_up_can_be_of_any_later_stay(clinic):
    clinic.edit("labels.yaml", "moments:\n", "moments:\n  surgery: {codes: SURGERY}\n")
    use(clinic, within("MEDS_DEATH", "surgery", "T + 30d", "positive"))
    assert_labels(clinic, {"ADMISSION@200#2 SURGERY@210#2": 0})


def test_many_anchors_can_share_one_discharge(clinic):
    use(clinic, within("MEDS_DEATH", "T", "discharge", "positive"))
    clinic.edit("n10.yaml", "ADMISSION", "LAB//*")
    assert_labels(clinic, {"LAB//038@1 LAB//038@40 DISCHARGE@99": 0})


@pytest.mark.parametrize(
    ("record", "dropped"),
    [
        ("A@0#1 DEATH@50#2 DISCHARGE@52#1 LAB@70#1 LAB@80 A@50#2 B@90#2 A@900#3", [2, 3]),
        ("DEATH@50d A@50d#1 A@52#2 A@74d#3", [3]),
        ("DEATH@50 A@52d#1", []),
        ("A@0#1 A@50#2", []),
    ],
)
def test_only_visits_that_begin_after_the_death_are_found(record, dropped):
    assert sorted(visits_after_death(events(record))["visit"]) == dropped


FOLLOWED = "follow_up: {until: T + 2d, death: negative}"
RISE = "change: {codes: LAB//038, to: T + 2d, pick: max, op: '>=', %s}, " + FOLLOWED


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("measure: ratio, x: 1.5", {"5 0.6 0.9": 1, "0.1 0.6 0.89": 0, "1 0 9": None, "1 <0.2 0.25": None}),
        ("measure: difference, x: 0.3", {"5 1.0 1.3": 1, "0 1.0 1.29": 0, "0 1 <0.5": 0}),
        ("measure: ratio, x: 2, baseline: {pick: min}", {"1 5 2": 1}),
        ("measure: ratio, x: 2, baseline: {pick: min, from: T - 12h}", {"1 5 2": 0}),
    ],
)
def test_a_change_from_a_baseline(clinic, settings, expected):
    use(clinic, RISE % settings)
    record = "LAB//038@2={} LAB//038@20={} LAB//038@40={}"
    assert_labels(clinic, {record.format(*key.split()): answer for key, answer in expected.items()})
    assert_labels(
        clinic, {"LAB//038@20=1": None, "DEATH@50": None, "LAB//038@20=1 LAB//038@40=9 DEATH@50": 1}
    )


HOOKS = """
def sides(events, t):
    return [e.value for e in events if e.time <= t], [e.value for e in events if e.time > t]

def rise(events, t):
    before, after = sides(events, t)
    return float(max(after) >= 1.2 * before[-1])

def steady(events, t):
    before, after = sides(events, t)
    return float(abs(after[0] / before[-1] - 1) < 0.3)

def gain(events, t):
    before, after = sides(events, t)
    return max(0, max(after, default=0) - before[-1])

def ever_high(events, t):
    return float(max(e.value for e in events) >= 8) if sides(events, t)[1] else None

def peak(events, t):
    return max(e.value for e in events)
"""


def hook(function, classes="[0, 1]"):
    rule = f"hook: {{function: {function}, codes: LAB//038, to: T + 2d, classes: {classes}}}"
    return f"{rule}, follow_up: {{until: discharge, death: ignore}}"


@pytest.mark.parametrize(
    ("rule", "is_open"),
    [
        (RISE % "measure: ratio, x: 1.2", True),
        (RISE % "measure: ratio, x: 1, from: start", False),
        (hook("rise"), True),
        (hook("steady"), True),
        (hook("gain", "null"), True),
        (hook("ever_high"), False),
        (hook("peak", "null"), False),
    ],
)
def test_a_baseline_leaves_a_label_open_and_an_earlier_extreme_does_not(clinic, rule, is_open):
    for first, second in zip(clinic.labs[::2], clinic.labs[1::2], strict=True):
        second.update(
            drawn=first["drawn"] + timedelta(hours=40), storetime=first["drawn"] + timedelta(hours=42)
        )
    clinic.save()
    clinic.write("hooks.py", HOOKS)
    use(clinic, rule, "mae" if "null" in rule else "auc")
    clinic.edit("n10.yaml", "n: 10", "n: 40, balance: false")
    assert ("label open at T" not in failures(clinic)) == is_open


@pytest.mark.parametrize(("target", "is_fair"), [("death", False), ("low_mood", True)])
def test_a_hidden_fact_excuses_the_last_anchor_only_for_labels_of_the_past(clinic, target, is_fair):
    clinic.edit(
        "template.yaml", "targets: [{name: death}]", f"hidden_fact: true\ntargets: [{{name: {target}}}]"
    )
    clinic.edit("n10.yaml", "plus: 24h", "plus: 24h, pick: last")
    assert ("eligible at T" not in failures(clinic)) == is_fair


@pytest.mark.parametrize("free_text", [False, None], ids=["own package", "another ETL"])
def test_evidence_without_prose_keeps_a_bound(free_text):
    record = events("A@0=<0.01 B@0=<2" + ("" if free_text is False else ";sepsis"))
    codes = record.select("code", description="code", free_text=pl.lit(free_text, pl.Boolean))
    known = cut(record, np.array([1]), np.array([2**60]))
    shown = EvidenceRules((Inputs(codes="*"),), (), free_text=False).apply(known, codes)
    assert shown.select("value", "text").rows() == [(None, "<0.01"), (None, "<2")]
