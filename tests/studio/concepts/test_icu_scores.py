"""KDIGO, SOFA, Sepsis-3 and OASIS against mimic-code's, on the MIMIC-IV demo. Each difference has a cause."""

from datetime import timedelta

import polars as pl
import pytest

from medomni.core.selection import select
from medomni.core.timeline.predicates import Match
from medomni.core.timeline.series import NO_TIME
from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts.compiled import compile_task
from medomni.studio.build.cohorts.datasets import Datasets
from medomni.studio.build.cohorts.definition import find_task
from medomni.studio.build.cohorts.evidence import as_shard
from medomni.studio.build.cohorts.rules import RuleCompiler, bounded
from medomni.studio.build.plan import nodes as n
from medomni.studio.build.plan.evaluate import Anchors
from medomni.studio.build.sets import build
from medomni.studio.contracts.recipe import Rule
from medomni.studio.data import connect

pytestmark = pytest.mark.slow
col, DAY = pl.col, timedelta(days=1)
ADMISSION = Match(("CONCEPT//icu_admission",))
PRESSORS = [221906, 221289, 229617, 221662, 221653]


class Demo:
    def __init__(self, data, folder):
        self.data = data
        for table in [
            *data.glob("mimic-iv-demo/*/*.gz"),
            data / "mimic-iv-demo-rebuilt/icu/chartevents.csv.gz",
        ]:
            (folder / "copy" / table.parent.name).mkdir(parents=True, exist_ok=True)
            (folder / "copy" / table.parent.name / table.name).symlink_to(table)
        connect(Workspace.open(folder / "home"), "mimic-iv", folder / "copy")
        self.workspace = Workspace.open(folder / "home")
        task = find_task(self.workspace, "mimic-iv_sepsis@all")
        table = Datasets(self.workspace).table_for(compile_task(task))
        self.shard = as_shard(table.scan().filter(col("code").str.starts_with("CONCEPT//")).collect())
        self.compiler = RuleCompiler(task, ADMISSION, n.Now(), 0)
        self.scope = self.compiler.scope("", in_label=True)  # So that a fact counts from when it happened.
        self.stays = self.read("mimic-iv-demo/icu/icustays").select(
            "subject_id", "stay_id", "intime", "outtime"
        )

    def read(self, name):
        return pl.read_csv(self.data / f"{name}.csv.gz", try_parse_dates=True, infer_schema_length=None)

    def oracle(self, name):
        return (
            self.read(f"mimic-code-concepts/{name}")
            .drop("subject_id", strict=False)
            .join(self.stays, "stay_id")
        )

    def anchors(self, rows, t):
        admissions, began = self.shard.series(ADMISSION), rows["intime"].cast(pl.Int64).to_numpy()
        theirs = admissions.take(admissions.window(rows["subject_id"].to_numpy(), began, began).low)
        return Anchors(self.shard, theirs, rows.select(t).to_series().cast(pl.Int64).to_numpy())

    def scored(self, rows, t, *names):
        rows = rows.sort("stay_id")
        rules = {name: bounded(self.compiler.rule(Rule(score=name), self.scope)) for name in names}
        anchors = self.anchors(rows, t)
        return rows.with_columns(
            pl.Series(f"our_{name}", anchors.quantity(rule)).fill_nan(None) for name, rule in rules.items()
        )


@pytest.fixture(scope="module")
def demo(real_data, tmp_path_factory):
    return Demo(real_data, tmp_path_factory.mktemp("demo"))


def differing(rows, theirs, ours):
    return rows.filter(col(theirs).fill_null(0) != col(f"our_{ours}").fill_null(0))


def with_any(rows, others, *conditions, on="subject_id"):
    """Whether each row has one of `others` that meets the conditions."""
    found = rows.with_row_index().join(others, on, suffix="_other").filter(*conditions)["index"]
    return pl.int_range(len(rows), eager=True).is_in(found.cast(pl.Int64).implode())


def test_kdigo(demo):
    rows = demo.scored(
        demo.oracle("kdigo_stages"),
        "charttime",
        "kdigo_creatinine",
        "kdigo_urine",
        "kdigo_entry",
        "body_weight",
    )
    assert (len(rows), len(differing(rows, "aki_stage", "kdigo_entry"))) == (8554, 78)

    wrong = differing(rows, "aki_stage_creat", "kdigo_creatinine")
    labs = (
        demo.read("mimic-iv-demo/hosp/labevents")
        .filter(itemid=50912)
        .select("subject_id", "valuenum", at="charttime")
    )
    older = col("at").is_between(col("charttime") - 7 * DAY, col("intime") - 7 * DAY)
    has_older_baseline = with_any(wrong, labs, older, col("valuenum") < col("creat"))
    is_exact = ((col("creat") / col("creat_low_past_7day")).round(6).is_in([1.5, 2, 3])) | (
        (col("creat") - col("creat_low_past_48hr")).round(6) == 0.3
    )
    assert wrong.remove(has_older_baseline).remove(is_exact).is_empty()

    wrong = differing(rows, "aki_stage_uo", "kdigo_urine")
    weights = demo.read("mimic-iv-demo-rebuilt/icu/chartevents").filter(col("itemid").is_in([226512, 224639]))
    weights = weights.select("subject_id", "valuenum", weighed_in="stay_id")
    is_ours = (col("valuenum") - col("our_body_weight")).abs() < 0.01
    assert wrong.remove(with_any(wrong, weights, is_ours, col("weighed_in") != col("stay_id"))).is_empty()

    rest = differing(rows, "aki_stage", "kdigo_entry").filter(
        col("aki_stage") == pl.max_horizontal("our_kdigo_creatinine", "our_kdigo_urine")
    )
    dialysis = demo.read("mimic-iv-demo/icu/procedureevents").filter(ordercategoryname="Dialysis")
    assert with_any(rest, dialysis, col("starttime") == col("charttime")).all()


def test_sofa(demo):
    organs = {
        "respiration": "respiration",
        "coagulation": "coagulation",
        "liver": "liver",
        "cardiovascular": "circulation",
        "cns": "brain",
        "renal": "kidneys",
    }
    oracle = demo.oracle("sofa_vent_from_procedures")
    rows = demo.scored(oracle, "endtime", "sofa", *(f"sofa_{organ}" for organ in organs.values()))
    assert (len(rows), len(differing(rows, "sofa_24hours", "sofa"))) == (12209, 494)

    def beyond_the_first_day(organ):
        """In the first day our window reaches before mimic-code's first hour, and so can only score more."""
        theirs, ours = f"{organ}_24hours", f"sofa_{organs[organ]}"
        return differing(rows, theirs, ours).remove(col("hr") < 24, col(f"our_{ours}") > col(theirs))

    for organ in ("coagulation", "liver", "cns"):
        assert beyond_the_first_day(organ).is_empty()

    wrong = beyond_the_first_day("cardiovascular")
    infusions = demo.read("mimic-iv-demo/icu/inputevents").filter(col("itemid").is_in(PRESSORS))
    infusions = infusions.select("subject_id", began="starttime", ended="endtime", stored="storetime")
    first_hour_end = pl.max_horizontal(col("began").dt.truncate("1h"), col("endtime") - DAY) + timedelta(
        hours=1
    )
    is_between_hour_ends = first_hour_end > col("ended")
    in_window = (col("ended") > col("endtime") - DAY) & (col("began") <= col("endtime"))
    is_more = col("our_sofa_circulation") > col("cardiovascular_24hours")
    wrong = wrong.remove(
        with_any(
            wrong, infusions, in_window, is_more, is_between_hour_ends | (col("began") == col("endtime"))
        )
    )
    wrong = wrong.remove(
        with_any(
            wrong,
            rows,
            col("meanbp_min_other") < 10,
            (col("hr") - col("hr_other")).is_between(0, 23),
            on="stay_id",
        )
    )
    # A stop and the next rate that share both their times cannot be put in order.
    assert len(wrong) == 1
    assert with_any(wrong, infusions, col("began") <= col("endtime") - DAY, in_window).all()

    wrong = beyond_the_first_day("renal")
    first_entries = (
        demo.read("mimic-iv-demo/icu/outputevents").group_by("stay_id").agg(at=col("charttime").min())
    )
    assert with_any(wrong, first_entries, col("endtime") - col("at") < 2 * DAY, on="stay_id").all()

    wrong = beyond_the_first_day("respiration")
    oxygen = demo.read("mimic-iv-demo/hosp/labevents").filter(itemid=50816)
    assert len(wrong) == 2
    assert with_any(wrong, oxygen, (col("endtime") - col("charttime")).is_between(0 * DAY, DAY * 7 / 6)).all()


def test_oasis(demo):
    parts = {
        "age": "age",
        "preiculos": "wait",
        "gcs": "coma",
        "heart_rate": "pulse",
        "mbp": "pressure",
        "resp_rate": "breathing",
        "temp": "temperature",
        "urineoutput": "urine",
        "mechvent": "ventilation",
        "electivesurgery": "surgery",
    }
    names = ("oasis", "oasis_risk", *(f"oasis_{part}" for part in parts.values()))
    rows = demo.scored(demo.oracle("oasis"), col("intime") + DAY, *names)
    # mimic-code finds ventilation by words, which this copy's chartevents has lost.
    tubes = demo.read("mimic-iv-demo/icu/procedureevents").filter(itemid=225792)
    on_the_first_day = (col("starttime") <= col("intime") + DAY, col("endtime") > col("intime"))
    assert ((rows["our_oasis_ventilation"] == 9) == with_any(rows, tubes, *on_the_first_day)).all()
    assert rows["mechvent_score"].sum() == 0

    rows = rows.with_columns(our_rest=col("our_oasis") - col("our_oasis_ventilation"))
    wrong = differing(rows, "oasis", "rest")
    assert (len(rows), len(wrong)) == (140, 4)
    near = (col("intime_other") <= col("intime") + DAY, col("outtime_other") >= col("intime") - DAY / 4)
    wrong = wrong.remove(with_any(wrong, demo.stays, col("stay_id") != col("stay_id_other"), *near))
    admissions = demo.read("mimic-iv-demo/hosp/admissions")
    assert with_any(wrong, admissions, col("admittime") > col("intime"), on="hadm_id").all()

    same = rows.filter(col("oasis") == col("our_oasis"))
    assert same["our_oasis_risk"].to_list() == pytest.approx(same["oasis_prob"].to_list())


def test_sepsis(demo):
    onsets = demo.anchors(demo.stays, "intime").moment(demo.compiler.moment("sepsis", demo.scope))
    rows = demo.stays.with_columns(ours=pl.Series(onsets).replace(NO_TIME, None).cast(pl.Datetime("us")))
    theirs = demo.oracle("sepsis3").select("stay_id", theirs="suspected_infection_time")
    rows = demo.scored(rows.join(theirs, "stay_id", "left"), "outtime", "sepsis3")
    assert (rows["our_sepsis3"] == rows["ours"].is_not_null().cast(float)).all()
    assert rows.filter(col("ours").is_null())["theirs"].count() == 0
    wrong = rows.filter(col("ours").ne_missing(col("theirs")))
    assert (len(rows), len(wrong), wrong["theirs"].null_count()) == (140, 19, 15)

    # mimic-code pairs an antibiotic only with the earliest culture of the 72 hours before it.
    suspicions = demo.oracle("suspicion_of_infection")
    is_passed_over = col("culture_time") < col("ours"), col("antibiotic_time") >= col("ours")
    wrong = wrong.remove(with_any(wrong, suspicions, *is_passed_over, on="stay_id"))
    # In the one stay that is left, only what was measured before its first hour brings SOFA to 2.
    hours = demo.oracle("sofa").join(wrong.select("stay_id", "ours"), "stay_id")
    hours = demo.scored(hours.filter(col("endtime") <= col("ours") + DAY), "endtime", "sofa")
    assert len(wrong) == 1
    assert hours["sofa_24hours"].max() < 2 <= hours["our_sofa"].max()


def built(workspace, name):
    result = build(
        workspace, select(workspace, task=f"mimic-iv_{name}@all"), ["no-perception"], training=False
    )
    result.require_success()
    return result.built[0].anchors.hstack(result.built[0].anchor_answers)


def test_hourly_kidney_injury_stops_before_mimic_codes_onset(demo):
    rows = built(demo.workspace, "kidney-injury").join(demo.stays, left_on="subject", right_on="subject_id")
    rows = rows.filter(col("prediction_time").is_between(col("intime"), col("outtime"), closed="none"))
    staged = demo.oracle("kdigo_stages").filter(col("aki_stage") > 0, col("charttime") > col("intime") - DAY)
    onsets = (
        staged.filter(col("charttime") <= col("outtime"))
        .group_by("stay_id")
        .agg(onset=col("charttime").min())
    )
    rows = rows.join(onsets, "stay_id", "left").with_columns(wait=col("onset") - col("prediction_time"))
    assert len(rows) > 2000 and rows["wait"].min() > 0 * DAY
    expected = (rows["wait"] <= DAY / 4).fill_null(False)
    assert expected.sum() > 200 and (rows["kidney_injury"] == expected.cast(float)).mean() > 0.99


def test_time_to_death_equals_the_raw_files(demo):
    deaths = demo.read("mimic-iv-demo/hosp/admissions").select("subject_id", "deathtime").drop_nulls()
    stays = demo.stays.join(deaths, "subject_id", "left").with_columns(T=col("intime") + DAY)
    hours = (pl.min_horizontal("outtime", "deathtime") - col("T")).dt.total_seconds() / 3600
    outcome = pl.when(col("deathtime") <= col("outtime")).then(1.0).otherwise(2.0)
    expected = stays.select("subject_id", "T", hours=hours, outcome=outcome).filter(col("hours") > 0)
    rows = built(demo.workspace, "time-to-death").select("subject", "prediction_time", "death", "death:event")
    rows, expected = rows.sort(pl.all()), expected.sort(pl.all())
    assert rows.drop("death").rows() == expected.drop("hours").rows()
    assert rows["death"].to_list() == pytest.approx(expected["hours"].to_list())
