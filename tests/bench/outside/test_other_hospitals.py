"""Training on one dataset to test on another, and leaving out each site."""

import json
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import medomni as mo
from medomni.bench.outside.files import UNCHECKED, UNDATED
from medomni.bench.outside.leave_out import LeaveOutRunner
from medomni.bench.outside.same_persons import _with_same_times
from medomni.bench.outside.transfer import LACKS_FEATURES, SAME_PERSONS
from medomni.bench.outside.values import AFTER_T
from medomni.core.contracts.records import ranks_only
from medomni.core.errors import MedOmniError
from medomni.core.leak_checks import checks_path
from medomni.core.selection import select
from medomni.studio.report.disclosure import safe_flags
from medomni.studio.report.publish import publish
from medomni.studio.report.score_table import doubts_of
from tests.bench.outside.conftest import PACKAGE, VITALS, Hospitals, patients
from tests.clinic import TASK
from tests.studio.report.paper.test_folder import written


def test_a_model_from_another_dataset_never_learns_from_this_one(hospitals, north):
    stays, vitals = patients(2)
    stays = stays.with_columns(died=1 - pl.col("died"))  # Here the healthy die.
    vitals = vitals.with_columns(pl.col("sign").str.to_uppercase())
    south = hospitals.add("south", stays, vitals, {name: code.upper() for name, code in VITALS.items()})
    summary = mo.run(south.name, model="logistic", trained_on="north", **hospitals.at)
    rows, table = hospitals.beside(south, stays, summary), summary.by_site.to_polars()
    assert table["subgroup"].to_list() == [None, "site=a", "site=b", "site=c", "site=unknown"]
    assert table["value"][0] == pytest.approx(roc_auc_score(rows["died"], rows["said"]))
    assert table["value"][0] < 0.3
    own = rows.filter(site="b")
    assert table["value"][2] == pytest.approx(roc_auc_score(own["died"], own["said"]))
    assert table["observed_over_expected"][2] == pytest.approx(own["died"].sum() / own["said"].sum())
    (row,) = mo.score(south.name, **hospitals.at).rows
    assert row.intelligence == "logistic-from-north" and f"trained on {north.name}" in row.flags
    assert mo.compare(south.name, "logistic-from-north", "RISK", **hospitals.at).b == "RISK"
    assert "logistic-from-north" in mo.report(south.name, **hospitals.at).read_text()


def test_a_score_leaves_only_if_the_dataset_that_was_trained_on_allows_it_too(tmp_path):
    hospitals = Hospitals(tmp_path)

    def license(name, verdict):
        path = hospitals.workspace.content / "datasets" / name / "policies" / "ours.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"access: open\npublish: {{aggregate_scores: {verdict}}}\nattribution: By {name}.")

    def published(**options):
        page = publish(hospitals.workspace, select(hospitals.workspace, task=task.name), **options)
        results = json.loads(page.with_name("published.json").read_text())
        return results, {score["intelligence"]: score["value"] for score in results["scores"]}

    def paper(name):
        return (written(hospitals.workspace, task.name, accept_conditions=True)[1] / name).read_text()

    for seed, (name, verdict) in enumerate({"there": "conditional", "here": "allow"}.items()):
        license(name, verdict)
        package = PACKAGE + "editions: [{name: ours, policy: ours}]"
        task = hospitals.add(name, *patients(seed, 100), package=package)
    mo.run(task.name, model="logistic", trained_on="there", **hospitals.at)
    mo.run(task.name, predictor="RISK", **hospitals.at)
    license("there", "allow")  # What held when it was trained still counts.
    with pytest.raises(MedOmniError, match="policy of there lets scores leave only under conditions"):
        published()
    results, values = published(accept_conditions=True)
    assert values["logistic-from-there"] and results["tasks"][0]["attribution"] == "By here. By there."
    assert "of there (By there)." in paper("methods.txt")
    license("there", "deny")
    results, values = published(accept_conditions=True)
    assert values["logistic-from-there"] is None and values["RISK"]
    assert "The policy of there lets no score leave." in [one["why"] for one in results["withheld"]]
    page = paper("index.html")
    assert "It learned from there, whose policy lets no score leave." in page
    assert page.count("logistic-from-there") == 1


def test_the_same_persons_are_recognised_under_other_ids_and_dates(hospitals, north):
    moved = (
        table.with_columns(pl.format("X{}", "mrn"), pl.col(pl.Datetime) + timedelta(days=900, minutes=7))
        for table in (
            table.filter(pl.col("mrn").str.ends_with("1") | pl.col("mrn").str.ends_with("2"))
            for table in patients(1)
        )
    )
    twin = hospitals.add("twin", *(pl.concat(pair) for pair in zip(moved, patients(3, 60), strict=True)))
    with pytest.raises(MedOmniError, match="same persons: 48 have the same series"):
        mo.run(twin.name, model="logistic", trained_on="north", **hospitals.at)
    summary = mo.run(twin.name, model="logistic", trained_on="north", allow_same_persons=True, **hospitals.at)
    assert SAME_PERSONS in summary.by_site.rows[0].flags
    with pytest.raises(MedOmniError, match="both are built from north"):
        mo.run(north.name, model="logistic", trained_on=north.name, **hospitals.at)


@pytest.mark.parametrize("minutes", [300, 500_000])  # Each stay on its own clock, or all in one year.
def test_times_and_ages_show_shared_persons_and_chance_does_not(minutes):
    def anchors(seed, n=20_000):
        random = np.random.default_rng(seed)
        time = pl.Series(random.integers(minutes, size=n) * 60_000_000).cast(pl.Datetime("us"))
        return pl.DataFrame(
            {"person": range(n), "prediction_time": time, "age": random.integers(18, 90, n) * 1.0}
        )

    assert _with_same_times(anchors(1), anchors(2)) == 0
    assert _with_same_times(anchors(1), anchors(1).with_columns(pl.col("age") + 1)) > 1000


def test_a_dataset_that_lacks_the_features_is_refused_or_flagged(hospitals, north):
    bare = hospitals.add("bare", *patients(4, 60), {})
    with pytest.raises(MedOmniError, match=r"lacks \d of the model.* --allow-missing-codes"):
        mo.run(bare.name, model="logistic", trained_on="north", **hospitals.at)
    summary = mo.run(
        bare.name, model="logistic", trained_on="north", allow_missing_codes=True, **hospitals.at
    )
    assert LACKS_FEATURES in summary.by_site.rows[0].flags


def test_a_site_is_predicted_without_its_own_answers(hospitals, north):
    stays, vitals = patients(1)
    died = pl.when(site="a").then(1 - pl.col("died")).otherwise("died")
    altered = hospitals.add("altered", stays.with_columns(died=died), vitals)
    before, after = (
        hospitals.beside(task, stays, mo.run(task.name, model="logistic", leave_out="site", **hospitals.at))
        for task in (north, altered)
    )
    assert before.filter(site="a")["said"].to_list() == after.filter(site="a")["said"].to_list()
    assert before.filter(site="b")["said"].to_list() != after.filter(site="b")["said"].to_list()
    assert roc_auc_score(before["died"], before["said"]) > 0.7
    with pytest.raises(MedOmniError, match="no attribute named 'ward'"):
        mo.run(north.name, model="logistic", leave_out="ward", **hospitals.at)


def test_nobody_who_may_have_been_at_a_site_is_learned_from(hospitals, north):
    first = {site: north.anchors.filter(site=site).row(0, named=True) for site in "ab"}
    task = north.with_anchors(
        north.anchors.with_columns(pl.col("person").replace(first["b"]["person"], first["a"]["person"]))
    )
    task = task.with_anchors(task.anchors.with_columns(fold=0))
    folds = LeaveOutRunner(hospitals.workspace, "logistic").folds(
        task, task.training(), task.content.targets[0]
    )
    learned = {anchor for samples in folds.learning(0) for anchor in samples.subjects}
    assert learned == set(task.anchors.filter(pl.col("site") != "a")["anchor"]) - {first["b"]["anchor"]}


def test_sites_that_are_redefined_are_fitted_again(clinic):
    cohort = "select: {n: all, sample: 10}\nattributes: {ward: {codes: SURVEY//item1, take: value}}"
    clinic.edit("n10.yaml", "select: {n: 10}", cohort)
    said = []
    for item in ("item1", "item2"):
        clinic.edit("n10.yaml", "item1", item)
        clinic.build(training=True)
        summary = mo.run(TASK, model="logistic", leave_out="ward", workspace=clinic.workspace)
        said.append(pl.read_parquet(summary.folder / "predictions.parquet")["value"].tail(80).to_list())
    assert said[0] != said[1]


def test_a_balanced_cohort_leaves_out_no_site(clinic):
    clinic.edit("n10.yaml", "select: {n: 10}", "select: {n: 40}\nsplit: {held_out: 1}")
    clinic.build(training=True)
    with pytest.raises(MedOmniError, match="scores only some of its patients"):
        mo.run(TASK, model="logistic", leave_out="sex", workspace=clinic.workspace)


def test_a_training_task_that_fails_its_checks_later_flags_the_score(tmp_path):
    hospitals = Hospitals(tmp_path)
    north, south = hospitals.add("north", *patients(1)), hospitals.add("south", *patients(2, 120))
    mo.run(south.name, model="logistic", trained_on="north", **hospitals.at)
    assert not doubts_of(mo.score(south.name, **hospitals.at).rows[0].flags)
    checks = json.loads(checks_path(north).read_text())
    checks["checks"][0]["result"] = "failed"
    checks_path(north).write_text(json.dumps(checks))
    assert doubts_of(mo.score(south.name, **hospitals.at).rows[0].flags) == ["failed leak checks"]


def test_what_an_outside_side_must_say_is_published_with_its_score():
    flags = {SAME_PERSONS, LACKS_FEATURES, AFTER_T, UNCHECKED, UNDATED, ranks_only("death")}
    flags |= {"trained on north_icu-death@all", "each site left out in turn"}
    assert set(safe_flags(flags)) == flags
