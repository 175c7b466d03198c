"""Where a record does not say which answer is right, none is guessed."""

from datetime import timedelta
from fractions import Fraction

import polars as pl
import pytest

from medomni.studio.build.cohorts.compiled import compile_task
from medomni.studio.build.cohorts.definition import find_task
from medomni.studio.build.cohorts.evidence import as_shard
from medomni.studio.build.plan.execute import run_on_shard
from tests.clinic import TASK
from tests.studio.build.test_doubts import left_by_doubt
from tests.studio.build.test_leak_proofs import failures
from tests.studio.build.test_outcomes import FOLLOWED, assert_labels, events, use, within

TO_THE_END = "follow_up: {until: discharge, death: ignore}"


def built_for_all(clinic):
    clinic.save()
    clinic.edit("n10.yaml", "{n: 10}", "{n: all, sample: 10, balance: false}")
    built = clinic.build()
    return built, dict(zip(built.anchors["subject"], built.anchor_answers["mine"], strict=True))


def lab(stay, drawn, result, known=None, /, **more):
    drawn, known = (stay["admitted"] + timedelta(hours=hours) for hours in (drawn, known or drawn))
    return {"id": stay["id"], "name": "038", "drawn": drawn, "storetime": known, "result": result, **more}


def labels_of(clinic, records):
    plan = compile_task(find_task(clinic.workspace, TASK)).plan
    return [next(iter(run_on_shard(plan, as_shard(record)).outputs["mine"]), None) for record in records]


@pytest.mark.parametrize("code", ["LAB//038", "CONCEPT//potassium"])
def test_a_result_with_digits_that_is_no_number_is_in_doubt(clinic, code):
    clinic.write("concepts.yaml", "concepts: {potassium: [{codes: LAB//038, unit: mmol/L}]}")
    clinic.labs = [lab(stay, 30, 6.5 if i % 4 == 1 else 4) for i, stay in enumerate(clinic.stays)]
    doubted, settled, earlier, wordy = clinic.stays[:4]
    clinic.labs += [lab(doubted, 40, "8.1 or so"), lab(settled, 40, "8.1 or so")]
    clinic.labs += [lab(earlier, 5, "8.1 or so"), lab(wordy, 40, "cancelled")]
    use(clinic, f"value: {{codes: {code}, from: T, pick: max, op: '>', x: 6}}, {TO_THE_END}")
    built, found = built_for_all(clinic)
    assert found == {stay["id"]: i % 4 == 1 for i, stay in enumerate(clinic.stays) if i}
    assert left_by_doubt(built) == 79


def test_many_such_results_stop_a_build_even_if_they_are_their_patients_only_ones(clinic):
    clinic.labs = [lab(stay, 30, "8.1 or so" if i < 4 else i % 9) for i, stay in enumerate(clinic.stays)]
    clinic.save()
    use(clinic, f"value: {{codes: LAB//038, from: T, op: '>', x: 6}}, {TO_THE_END}")
    assert "expect: {labs: [unreadable_value]}" in clinic.refusal()
    clinic.edit("package.yaml", "    file: labs\n", "    file: labs\n    expect: unreadable_value\n")
    assert len(built_for_all(clinic)[1]) == 76


@pytest.mark.parametrize(
    ("concept", "unit", "rule", "pairs"),
    [
        ("creatinine", "umol/L", "ratio, x: 1.5", [(2 * i, 3 * i) for i in range(20, 60)]),
        ("creatinine", "umol/L", "difference, x: 0.3", [(i, i + Fraction("26.52")) for i in range(60, 100)]),
        (
            "temperature",
            "degF",
            "difference, x: 1",
            [(Fraction(i, 10), Fraction(i + 18, 10)) for i in range(960, 1000)],
        ),
    ],
)
@pytest.mark.parametrize(("op", "step"), [(">=", -1), ("<=", 1)])
def test_a_change_of_unit_moves_no_change_off_its_threshold(clinic, concept, unit, rule, pairs, op, step):
    clinic.write("concepts.yaml", f"concepts: {{{concept}: [{{codes: LAB//038, unit: {unit}}}]}}")
    misses = [(old, new + Fraction(step, 100)) for old, new in pairs]
    clinic.labs = [
        lab(stay, hours, float(value))
        for stay, pair in zip(clinic.stays, pairs + misses, strict=True)
        for hours, value in zip((2, 30), pair, strict=True)
    ]
    use(clinic, f"change: {{codes: CONCEPT//{concept}, op: '{op}', measure: {rule}}}, {TO_THE_END}")
    assert built_for_all(clinic)[1] == {stay["id"]: i < 40 for i, stay in enumerate(clinic.stays)}


def test_a_converted_value_is_the_round_number_that_it_stands_for(clinic):
    clinic.write("concepts.yaml", "concepts: {fio2: [{codes: LAB//038, unit: fraction}]}")
    clinic.labs = [lab(stay, 30, 0.61 if i % 2 else 0.6) for i, stay in enumerate(clinic.stays)]
    use(clinic, f"value: {{codes: CONCEPT//fio2, from: T, op: '>', x: 60}}, {TO_THE_END}")
    assert built_for_all(clinic)[1] == {stay["id"]: i % 2 for i, stay in enumerate(clinic.stays)}


def test_a_baseline_is_the_last_drawn_of_the_results_known_by_t(clinic):
    """T is at 24 hours, and the baseline's window opens at 4."""
    kinds = [
        ([(5, 1, 22), (10, 2, 11)], 3),  # The earlier draw is reported last.
        ([(10, 2, 11), (23, 1, 26)], 3),  # The last draw is not known by T.
        ([(10, 1, 11)], 6),
        ([(2, 1, 6)], None),  # It is drawn before the window, and reported in it.
        ([(23, 1, 26)], None),
    ]
    stays = [(stay, *kinds[i % 5]) for i, stay in enumerate(clinic.stays)]
    clinic.labs = [lab(stay, *one) for stay, earlier, _ in stays for one in (*earlier, (40, 6))]
    use(
        clinic, f"change: {{codes: LAB//038, measure: ratio, baseline: {{from: T - 20h}}}}, {FOLLOWED}", "mae"
    )
    assert built_for_all(clinic)[1] == {stay["id"]: ratio for stay, _, ratio in stays if ratio}
    assert not {"label open at T", "eligible at T"} & set(failures(clinic))


def test_a_death_with_only_a_date_on_the_day_of_t_may_have_come_before_it(clinic):
    use(clinic, within("MEDS_DEATH", "T", "T + 9d", "positive"))
    assert_labels(clinic, {"DEATH@24d": None, "DEATH@25": 1, "DEATH@48d": 1})
    clinic.edit("n10.yaml", ", plus: 24h", "")
    assert_labels(clinic, {"DEATH@0d": 1})  # The dead are not admitted.
    clinic.edit("n10.yaml", "ADMISSION", "DISCHARGE")
    assert_labels(clinic, {"DISCHARGE@50 DEATH@50d": None, "DISCHARGE@50 DEATH@74d": 1})


def test_a_death_that_comes_after_the_discharge_comes_after_t(clinic):
    use(clinic, within("MEDS_DEATH", "T", "discharge", "positive, death_on_the_day: after"))
    assert_labels(clinic, {"DISCHARGE@30 DEATH@30d": 0})


def with_visits(clinic):
    for table in ("stays", "labs"):
        clinic.edit("package.yaml", f"    file: {table}\n", f"    file: {table}\n    visit: stay\n")
    for stay in clinic.stays:
        stay["stay"] = stay["id"]
    clinic.labs = [lab(stay, 30, 1, stay=stay["id"]) for stay in clinic.stays[1::2]]
    use(clinic, f"exists: {{codes: LAB//038, from: T, same_visit: true}}, {TO_THE_END}")


def test_an_event_of_no_visit_is_in_doubt_if_it_falls_in_the_anchors(clinic):
    with_visits(clinic)
    doubted, settled, outpatient = clinic.stays[:3]
    clinic.labs += [
        lab(doubted, 40, 1, stay=""),
        lab(settled, 40, 1, stay=""),
        lab(outpatient, 400, 1, stay=""),
    ]
    built, found = built_for_all(clinic)
    assert found == {stay["id"]: i % 2 for i, stay in enumerate(clinic.stays) if i}
    assert left_by_doubt(built) == 79


def test_many_events_of_no_visit_stop_a_build(clinic):
    with_visits(clinic)
    clinic.edit("package.yaml", "    file: labs\n    visit: stay\n", "    file: labs\n")
    clinic.save()
    assert "rows of LAB//038 that could change their anchor or answer have no visit" in clinic.refusal()


@pytest.mark.parametrize(
    "rule", ["occurs: fall, by: T + 2d", "exists: {codes: FALL, from: T, same_visit: true}"]
)
def test_an_anchor_of_no_visit_has_no_label_that_goes_by_visit(clinic, rule):
    clinic.edit("labels.yaml", "moments:\n", "moments:\n  fall: {codes: FALL, same_visit: true}\n")
    use(clinic, f"{rule}, follow_up: {{until: T + 2d, death: negative, observed_by: null}}")
    assert_labels(clinic, {"FALL@30#1": 1, "FALL@30#2": 0, "FALL@30": None, "FALL@30 DEATH@40": None})


READMISSIONS = {
    "ADMISSION@0d#1 DISCHARGE@96d#1 ADMISSION@96d#2 DISCHARGE@200d#2": None,
    "ADMISSION@0d#1 DISCHARGE@96d#1 ADMISSION@96d#2 DISCHARGE@96d#2": None,
    "ADMISSION@0d#1 DISCHARGE@96d#1 ADMISSION@100#2 DISCHARGE@200d#2": None,
    "ADMISSION@0d#1 DISCHARGE@96d#1 ADMISSION@120d#2 DISCHARGE@200d#2": 1,
    "ADMISSION@0d#1 DISCHARGE@96d#1": 0,
    "ADMISSION@0d#1 DISCHARGE@0d#1": 0,  # A stay of one day is not its own readmission.
    "ADMISSION@0#1 DISCHARGE@96#1 ADMISSION@96#2 DISCHARGE@200#2": 0,  # With times, the window decides.
}


@pytest.mark.parametrize("has_visits", [True, False])
@pytest.mark.parametrize(
    ("anchor", "start", "back_twice"), [("DISCHARGE", "T", None), ("ADMISSION", "discharge", 1)]
)
def test_an_admission_on_the_date_of_the_discharge_is_no_no(clinic, has_visits, anchor, start, back_twice):
    clinic.edit("n10.yaml", "ADMISSION, plus: 24h", anchor)
    use(clinic, within("ADMISSION", start, f"{start} + 30d", "negative"))
    expected = READMISSIONS | {f"{next(iter(READMISSIONS))} ADMISSION@300d#3": back_twice}
    records = [events(text).with_columns(visit=pl.when(has_visits).then("visit")) for text in expected]
    assert dict(zip(expected, labels_of(clinic, records), strict=True)) == expected


def test_a_build_counts_the_deaths_that_follow_the_end_of_observation(clinic, caplog):
    rules = "- {code: OBSERVATION_PERIOD_END, known: left}\n"
    rules += "      - {code: MEDS_DEATH, known: later, needs: later}"
    clinic.edit("package.yaml", "- {code: DISCHARGE, known: left}", rules)
    clinic.edit("package.yaml", "[admitted, left]", "[admitted, left, later]")
    later = [stay for stay in clinic.stays if not stay["died"]][:7]
    for stay in clinic.stays:
        stay["later"] = stay["left"] + timedelta(days=50) if stay in later else ""
    use(clinic, "time_to: {event: death, horizon: 7d}", "concordance")
    built, hours = built_for_all(clinic)
    assert set(hours.values()) == {72}
    assert built.anchor_answers["mine:event"].sum() == sum(stay["died"] for stay in clinic.stays)
    assert "7 of 80 anchors of mine are censored at OBSERVATION_PERIOD_END" in caplog.text


def test_a_rule_that_leaves_nobody_is_named_with_a_remedy_that_works(clinic):
    clinic.edit("labels.yaml", "moments:\n", "moments:\n  back: {codes: ADMISSION}\n")
    use(clinic, "time_to: {event: back, horizon: 30d}", "concordance")
    refusal = clinic.refusal()
    assert "'mine is observed' left 0 of 80" in refusal and "larger copy" not in refusal
    onset = refusal.split("`")[1].replace("<its codes>", "ADMISSION")
    clinic.edit("labels.yaml", "labels:\n", f"onsets:\n  {onset}\nlabels:\n")
    clinic.edit("labels.yaml", "event: back", "event: next")
    assert_labels(clinic, {"DISCHARGE@50 ADMISSION@124 DISCHARGE@200": 100})
