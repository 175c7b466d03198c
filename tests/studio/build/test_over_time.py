"""Repeated anchors, durations, rates, scores and times to an event, from recipe to built task."""

import random
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from medomni.bench.scoring.answers import check_scoring
from medomni.core.errors import MedOmniError
from medomni.core.timeline.series import HOUR
from medomni.studio.build.cohorts.compiled import compile_task, score_column
from medomni.studio.build.cohorts.definition import find_task
from medomni.studio.build.cohorts.evidence import as_shard, cut
from medomni.studio.build.plan.execute import run_on_shard
from tests.clinic import TASK
from tests.studio.build.test_leak_proofs import failures
from tests.studio.build.test_outcomes import START, assert_labels, events, use

LIBRARY = """
onsets:
  fever: {at: {codes: TEMP}, from: anchor, of: {value: {codes: TEMP}, is: {at_least: 38}}}
  # A swab that a drug follows within three hours.
  treated: {at: {codes: SWAB}, from: anchor, of: {exists: {codes: DRUG, from: T, to: T + 3h}}}
scores:
  flow:
    description: Flow
    rate: {codes: OUT, from: T - 3h, since: anchor, covers_at_least: 2h, per: {value: {codes: KG, to: end}}}
  points:
    description: Points
    sum:
      - value: {codes: TEMP, pick: max, to: anchor + 6h}
        bands: [{above: 39, then: 2}, {above: 37, then: 1}]
        default: 0
      - {across: {every: 1h, from: T - 4h, pick: min, of: {score: flow}}, is: {below: 1}, default: 0}
      - {occurs: treated, times: 4}
      - {duration: {from: anchor, to: transfer}, default: 0}
moments:
  transfer: {codes: TRANSFER}
"""


def hourly(clinic, until="discharge"):
    clinic.edit("labels.yaml", "moments:\n", LIBRARY)
    clinic.edit("n10.yaml", "plus: 24h", f"pick: all, plus: 1h, every: 1h, up_to: 8h, until: [{until}]")
    clinic.edit("n10.yaml", "{n: 10}", "{n: 10, one_per_person: false}")


def compiled(clinic):
    return compile_task(find_task(clinic.workspace, TASK))


def hours(times):
    return ((times - np.datetime64(START, "us").astype(np.int64)) / HOUR).tolist()


def test_anchors_repeat_while_the_patient_is_at_risk(clinic):
    hourly(clinic, "discharge, fever")
    task = compiled(clinic)
    plan = replace(task.plan, steps=task.steps_by_t, outputs=())
    expected = {
        "": [1, 2, 3, 4, 5, 6, 7, 8],
        "DISCHARGE@3": [1, 2],
        "DISCHARGE@3.5": [1, 2, 3],
        "DEATH@2": [1],
        "TEMP@1=37 TEMP@3=38 TEMP@4=37": [1, 2],
        "ADMISSION@2.5 DISCHARGE@5": [1, 2, 3.5, 4.5],
    }
    pools = {text: run_on_shard(plan, as_shard(events(f"ADMISSION@0 {text}"))) for text in expected}
    assert {text: hours(pool.prediction_times) for text, pool in pools.items()} == expected


def test_no_hour_after_an_onset_is_scored_even_before_it_is_known(clinic):
    hourly(clinic, "discharge, fever")
    use(clinic, "occurs: fever, by: T + 2h, follow_up: {until: discharge, death: negative}")
    record = events("ADMISSION@0 TEMP@4.5=39 DISCHARGE@20")
    late = pl.when(code="TEMP").then(pl.col("time") + timedelta(hours=3)).otherwise("time")
    pool = run_on_shard(compiled(clinic).plan, as_shard(record.with_columns(time=late)))
    assert [left.anchors for left in pool.attrition[:2]] == [8, 7]
    assert (hours(pool.prediction_times), pool.outputs["mine"].tolist()) == ([1, 2, 3, 4], [0, 0, 1, 1])


def random_record(rng, subject):
    codes = ["TEMP", "OUT", "OUT", "OUT", "KG", "SWAB", "DRUG"] * 3 + ["TRANSFER", "DISCHARGE", "ADMISSION"]
    values = {"TEMP": (36, 37, 37.5, 37.5, 40), "OUT": (0, 30, 200), "KG": (50, 90)}
    items = [(code, rng.randint(-2, 24) / 2) for code in rng.choices(codes, k=14)]
    text = " ".join(f"{code}@{at}={rng.choice(values.get(code, ['']))}" for code, at in items)
    delays = pl.Series([timedelta(hours=hours) for hours in (0, *rng.choices([0, 0, 0.5, 3], k=14))])
    return events(f"ADMISSION@0 {text}").with_columns(subject_id=subject, time=pl.col("time") + delays)


def test_the_future_changes_no_anchor_requirement_score_or_evidence(clinic):
    hourly(clinic, "discharge, treated + 2h")
    clinic.edit(
        "n10.yaml", "select:", "require: [{score: points, is: {below: 9}}]\nscores: [points, flow]\nselect:"
    )
    clinic.edit("template.yaml", 'codes: "*"', 'codes: "*", scores: [points, flow]')
    task, rng = compiled(clinic), random.Random(0)
    plan = replace(task.plan, steps=task.steps_by_t, outputs=task.plan.outputs[1:])
    real, other = (pl.concat(random_record(rng, subject) for subject in range(60)) for _ in range(2))
    codes = real.select("code", description=pl.lit(None, pl.String), free_text=False).unique()

    def known_by(t, record):
        pool = run_on_shard(plan, as_shard(record))
        rows = pl.DataFrame({"subject": pool.subjects, "T": pool.prediction_times, **pool.outputs})
        rows = rows.filter(pl.col("T").cast(pl.Datetime("us")) <= t)
        return rows, task.evidence.apply(cut(record, rows["subject"].to_numpy(), rows["T"].to_numpy()), codes)

    for t in (START + timedelta(hours=at) for at in (2, 5, 8)):
        rows, shown = known_by(t, real)
        changed = known_by(t, pl.concat([real.filter(pl.col("time") <= t), other.filter(pl.col("time") > t)]))
        assert rows.equals(changed[0]) and shown.equals(changed[1])
        for name in ("points", "flow"):
            values = rows[score_column(name)].drop_nans().cast(pl.Float32)
            assert values.n_unique() > 3
            assert shown.filter(code=f"SCORE//{name}")["value"].to_list() == values.to_list()


def test_a_rate_is_over_the_time_that_its_entries_cover(clinic):
    clinic.edit("labels.yaml", "moments:\n", LIBRARY)
    use(clinic, "score: flow", "mae")
    expected = {
        "KG@1=50 OUT@20=999 OUT@22=100 OUT@24=100": 1,
        "KG@1=50 OUT@22=100 OUT@24=200": 2,  # A first entry covers an hour.
        "KG@1=50 OUT@-9=5 OUT@22=100 OUT@24=200": 2,
        "KG@1=50 OUT@24=100": None,
        "KG@25=50 OUT@22=100 OUT@24=200": None,  # A score cannot read past T.
    }
    assert_labels(clinic, expected)


def test_a_duration_needs_its_end(clinic):
    use(
        clinic,
        "duration: {from: T, to: discharge, unit: d}, follow_up: {until: discharge, death: ignore}",
        "mae",
    )
    assert_labels(
        clinic, {"DISCHARGE@60": 1.5, "DEATH@36 DISCHARGE@36": 0.5, "DISCHARGE@24": None, "X@99": None}
    )


def test_a_time_to_event_keeps_the_censored(clinic):
    clinic.edit("labels.yaml", "moments:\n", LIBRARY)
    use(
        clinic,
        "time_to: {event: fever, competing: discharge, censored: transfer, horizon: 2d}",
        "concordance",
    )
    task = compiled(clinic)
    assert (task.targets[0].horizon, task.targets[0].competing) == (48, ("discharge", "death"))
    expected = {
        "TEMP@30=39 DISCHARGE@40": (6, 1),
        "TEMP@40=39 DISCHARGE@40": (16, 1),
        "DISCHARGE@40 TEMP@50=39": (16, 2),
        "DEATH@30 DISCHARGE@40": (6, 3),
        "TRANSFER@26 TEMP@30=39": (2, 0),
        "TEMP@35=37": (11, 0),
        "TEMP@20=39 DISCHARGE@40": None,
        "TEMP@20=37": None,
        "DISCHARGE@20 TEMP@50=39": None,
        "ADMISSION@90 TEMP@95=39 DISCHARGE@99": None,  # The first stay has no end.
    }
    found = {
        text: run_on_shard(task.plan, as_shard(events(f"ADMISSION@0 {text}"))).outputs for text in expected
    }
    pairs = {text: list(zip(o["mine"], o["mine:event"], strict=True)) for text, o in found.items()}
    assert {text: next(iter(pair), None) for text, pair in pairs.items()} == expected


def test_a_time_to_event_is_built_with_both_its_columns(clinic):
    use(clinic, "time_to: {event: death, competing: discharge, horizon: 7d}", "concordance")
    clinic.edit("n10.yaml", "plus: 24h", "plus: 24h, every: 12h, up_to: 9d, until: discharge")
    clinic.edit("n10.yaml", "{n: 10}", "{n: all, sample: 10, one_per_person: false}")
    built = clinic.build(training=True)
    expected = {
        (stay["id"], stay["admitted"] + timedelta(hours=at), 96 - at, 2 - stay["died"])
        for stay in clinic.stays
        for at in range(24, 96, 12)
    }
    assert (
        set(built.anchors.select("subject", "prediction_time").hstack(built.anchor_answers).rows())
        == expected
    )
    assert built.answers("mine:event") == built.anchor_answers["mine:event"].gather(built.sample).to_list()
    atom = built.atom_folder(built.manifest.arms[0], built.content.atoms[0].atom)
    assert "within 168 hours, and before any discharge" in (atom / "instruction.md").read_text()
    check_scoring(built)


def test_a_score_is_an_attribute_and_is_not_shown_without_its_parts(clinic):
    scores = "scores:\n  lab: {description: A lab, value: {codes: LAB//038}}\nlabels:"
    clinic.edit("labels.yaml", "labels:", scores)
    clinic.edit("n10.yaml", "select:", "scores: lab\nselect:")
    first = {row["id"]: row["result"] for row in clinic.labs[::2]}  # The second is not known until T + 1h.
    clinic.edit("template.yaml", 'codes: "*"', 'codes: "*", scores: lab')
    built = clinic.build(training=True)
    assert not failures(clinic, build=False)
    for subject, atom, value in built.anchors.select("subject", "atom", "lab").rows():
        shown = pl.read_csv(built.atom_folder(built.manifest.arms[0], atom) / "environment/data/events.csv")
        assert value == pytest.approx(first[subject]) == shown.filter(code="SCORE//lab")["value"].item()
    assert pl.read_parquet(built.training() / "data/*/*.parquet").filter(code="SCORE//lab").height == 80
    clinic.edit("template.yaml", "agent:", "exclude: {codes: LAB//*}\nagent:")
    assert "The score lab reads LAB//038" in clinic.refusal()


FIRST = "{value: {codes: LAB//038, to: T, pick: first}}"
HOURS = "across: {every: 1h, to: T + 6h, of: {score: lab}, from: "


@pytest.mark.parametrize(
    ("rule", "is_open"),
    [
        (HOURS + "T}", True),
        (HOURS + "T - 6h}", False),
        ("difference: [{" + HOURS + "T}}, " + FIRST + "]", True),
        ("highest: [{" + HOURS + "T}}, " + FIRST + "]", False),
        ("occurs: high, by: T + 6h", True),
        ("one_of: [{occurs: high, by: T + 6h}]", False),
        ("rate: {codes: LAB//038, from: T - 6h, to: T + 6h}", False),
    ],
)
def test_the_check_finds_a_label_that_the_past_decides(clinic, rule, is_open):
    library = """
scores:
  lab: {description: A lab, value: {codes: LAB//038}}
onsets:
  high: {at: {codes: LAB//038}, of: {score: lab, is: {above: 5}}}
labels:
"""
    for row in clinic.labs[1::2]:
        later = {name: row[name] + timedelta(hours=1.5) for name in ("drawn", "storetime")}
        clinic.labs.append(row | later | {"result": 10 - row["result"] + row["id"] % 2})
    clinic.save()
    clinic.edit("labels.yaml", "labels:\n", library)
    use(clinic, rule + ", follow_up: {until: discharge, death: ignore}", "mae")
    clinic.edit("n10.yaml", "{n: 10}", "{n: 10, balance: false}")
    assert ("label open at T" not in failures(clinic)) == is_open


@pytest.mark.parametrize(
    ("name", "old", "new", "error"),
    [
        ("n10.yaml", "[discharge]", "[discharge - 1h]", "not known at the time"),
        ("n10.yaml", "[discharge]", "[dischage]", "discharge"),
        ("n10.yaml", " up_to: 8h,", "", "both `every` and `up_to`"),
        ("n10.yaml", ", one_per_person: false", "", "only each person's first would be scored"),
        ("n10.yaml", "every: 1h", "every: 0h", "above 0"),
        ("n10.yaml", "every: 1h, up_to: 8h", "every: 1s, up_to: 1y", "100,000 steps"),
        ("labels.yaml", "{score: flow}", "{score: points}", "refers to itself"),
        ("labels.yaml", "every: 1h, from: T - 4h", "every: 1h", "both `from` and `to`"),
        ("labels.yaml", "{above: 39, then: 2}", "{then: 2}", "`at_least`"),
        ("labels.yaml", "{above: 39, then: 2}", "{above: 39, below: 39, then: 2}", "no number is within"),
        ("labels.yaml", "{occurs: treated, times: 4}", "{ocurs: treated}", r"sum.2.ocurs: unknown field"),
        ("labels.yaml", "{occurs: treated, times: 4}", "{ratio: [1]}", "list of two"),
        ("labels.yaml", "to: transfer", "to: end", "give a moment"),
        ("template.yaml", "{name: death}", "{name: death, metric: concordance}", "concordance"),
    ],
)
def test_a_mistake_is_named(clinic, name, old, new, error):
    hourly(clinic)
    clinic.edit("n10.yaml", "select:", "scores: points\nselect:")
    clinic.edit(name, old, new)
    with pytest.raises(MedOmniError, match=error):
        compiled(clinic)
