"""Hourly tasks and times to an event, from a dataset's files to their scores."""

import random
import sys
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr

from medomni.bench.models import capacity, training
from medomni.bench.models.features import AGE, SHAPES, feature_matrix
from medomni.bench.models.folds import Folds
from medomni.bench.models.objectives import Objective, calibrated, timed_labels
from medomni.bench.models.samples import Samples
from medomni.bench.models.walking import Walker
from medomni.bench.run import run
from medomni.bench.scoring.compare import compare
from medomni.bench.scoring.over_time import raised_by
from medomni.bench.scoring.score import score
from medomni.bench.scoring.targets import questions_of
from medomni.bench.stats.survival import FollowUp
from medomni.core.contracts.built_task import TRAINING_PREDICTION_TIME
from medomni.core.contracts.saved_model import Feature
from medomni.core.errors import MedOmniError
from medomni.core.selection import select
from medomni.core.training_set import TrainingSet, plain_training
from medomni.studio.build import training as writing
from medomni.studio.report.disclosure import safe_questions
from medomni.studio.report.write import write_report
from tests.bench.models.data import Ward
from tests.bench.scoring.recorded import FAILED, write_run
from tests.clinic import TASK, Clinic
from tests.studio.report.reading import tables

CODES = ("LAB//038", "LAB//strip", "LAB//strip = cloudy", "GENDER//F", "ADMISSION", "LAB//secret")
FEATURES = [
    AGE,
    *(Feature(code=code, summary=summary, hours=hours) for code in CODES for summary, hours in SHAPES),
]
SOON = "exists: {codes: MEDS_DEATH, from: T, to: T + 6h}\n    follow_up: {until: discharge, death: ignore}"


def hourly_clinic(workspace, path, patients, label=SOON, split="{held_out: 0.3}", seed=0):
    """Stays of 8 to 20 hours, some over a birthday. A lab result rises in the hours before a death."""
    clinic, rng = Clinic(workspace, path, patients), random.Random(seed)
    clinic.labs.clear()
    for stay in clinic.stays:
        hours = rng.randint(8, 20)
        stay["left"] = stay["admitted"] + timedelta(hours=hours)
        stay["born"] = stay["admitted"].replace(year=1960) + timedelta(days=rng.choice([1, 1, 90]))
        for hour in rng.choices(range(hours), k=hours):
            drawn, name = (
                stay["admitted"] + timedelta(hours=hour),
                rng.choice(["038", "038", "strip", "secret"]),
            )
            level = round(rng.gauss(5 + 2 * stay["died"] * (hours - hour < 9), 1), 1)
            times = {"drawn": drawn, "storetime": drawn + timedelta(minutes=rng.choice([0, 0, 30, 60]))}
            result = rng.choice(["clear", "cloudy"]) if name == "strip" else level
            clinic.labs.append({"id": stay["id"], "name": name, **times, "result": result})
    clinic.save()
    clinic.edit("package.yaml", "[admitted, left]", "[admitted, left, born]")
    clinic.edit(
        "package.yaml", "      - {code: ADM", "      - {code: MEDS_BIRTH, known: born}\n      - {code: ADM"
    )
    old = "exists: {codes: MEDS_DEATH, from: T}\n    follow_up: {until: discharge, death: positive}"
    clinic.edit("labels.yaml", old, label)
    clinic.edit("template.yaml", "agent:", "exclude: {codes: LAB//secret}\nagent:")
    clinic.edit("n10.yaml", "plus: 24h", "plus: 1h, every: 1h, up_to: 2d, until: discharge")
    clinic.edit("n10.yaml", "{n: 10}", f"{{n: all, sample: 40, one_per_person: false}}\nsplit: {split}")
    return clinic


def assert_reported(clinic, selection, record, **fields):
    """The report's table of scores over time has the record's fields under these headings."""
    html = write_report(clinic.workspace, selection).read_text()
    headings, *rows = next(one for one in tables(html, "facts") if set(fields.values()) <= set(one[0]))
    (shown,) = (dict(zip(headings, row, strict=True)) for row in rows if row[0] == record.intelligence.name)
    assert shown["Score"] == f"{record.value:.3f} ({record.ci_low:.3f} to {record.ci_high:.3f})"
    assert shown["Metric"] == record.metric
    for name, heading in fields.items():
        value, interval = getattr(record, name), getattr(record, f"{name}_ci")
        assert shown[heading] == (
            "-" if value is None else "{:.3f} ({:.3f} to {:.3f})".format(value, *interval)
        )


def features_of(built, folder):
    """Of the scored anchors, by subject and time."""
    folds = Folds.read(built, folder, built.content.targets[0], take_turns=False)
    anchors, samples = folds.held_out(0)
    keys = built.anchors.select("subject", "prediction_time")[anchors].rows()
    matrix = feature_matrix(Walker(folds.events), samples, FEATURES).tocoo()
    dense = np.full(matrix.shape, np.nan)
    dense[matrix.row, matrix.col] = matrix.data
    return dict(zip(keys, dense, strict=True))


def assert_same(found, expected):
    np.testing.assert_allclose(
        [found[key] for key in expected], list(expected.values()), rtol=1e-5, atol=1e-6
    )


def events_in(folder):
    events = pl.read_parquet(folder / "data/*/*.parquet")
    return events.sort(events.columns)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 5))])
def test_shared_histories_give_what_copies_do_and_never_the_future(workspace, tmp_path, monkeypatch, seed):
    clinic = hourly_clinic(workspace, tmp_path / "copy", 40, seed=seed)
    built = clinic.build(training=True)
    assert TrainingSet(built.training()).is_shared
    shared, expanded = features_of(built, built.training()), events_in(plain_training(workspace, built))
    assert len(events_in(built.training() / "histories")) < len(expanded) / 4
    assert {row[0] for row in shared.values()} == {59, 60}
    assert "LAB//secret" not in expanded["code"]

    turn = {stay["id"]: stay["admitted"] + timedelta(hours=5) for stay in clinic.stays}
    for lab in clinic.labs:
        lab |= {"result": 77, "name": "038"} if lab["storetime"] > turn[lab["id"]] else {}
    clinic.labs += [lab for lab in clinic.labs if lab["result"] == 77]
    clinic.save()
    built = clinic.build(training=True)
    changed, expanded = features_of(built, built.training()), events_in(plain_training(workspace, built))
    assert_same(changed, {key: row for key, row in shared.items() if key[1] <= turn[key[0]]})
    assert any((row == 77).any() for row in changed.values())

    monkeypatch.setattr(writing, "_shares_histories", lambda *_: False)
    clinic.edit("n10.yaml", '"1.0"', '"1.1"')
    built = clinic.build(training=True)
    assert events_in(built.training()).equals(expanded)
    assert_same(changed, features_of(built, built.training()))


def test_an_hourly_task_scores_alarms_for_models_and_for_an_agents_sample(workspace, tmp_path):
    clinic = hourly_clinic(workspace, tmp_path / "copy", 100)
    built, selection = clinic.build(training=True), select(clinic.workspace, task=TASK)
    left = {stay["id"]: stay["left"] for stay in clinic.stays if stay["died"]}
    moments = built.anchors.select("subject", "prediction_time").rows()
    expected = [(left[who] - t) / timedelta(hours=1) if who in left else None for who, t in moments]
    assert built.anchor_answers["death:onset"].to_list() == expected

    run(clinic.workspace, selection, model="gbm")
    write_run(clinic.workspace, built, "always", [1.0] * len(built.content.atoms))
    write_run(clinic.workspace, built, "mute", [0.0] + [FAILED] * (len(built.content.atoms) - 1))
    report = score(clinic.workspace, selection)
    records = {record.intelligence.name: record for record in report.records}
    model, agent, mute = records["gbm"], records["always"], records["mute"]
    assert mute.prevalence > mute.alarm_threshold and (mute.alarms_per_day, mute.utility) == (0, 0)
    assert model.value > 0.7 and model.utility_ci[0] < model.utility < model.utility_ci[1]
    assert model.warned > 0.8 and 1 < model.lead_hours <= 12 and model.alarms_per_day < 24
    assert (agent.alarms_per_day, agent.lead_hours) == (24, None)
    assert agent.alarm_threshold == model.alarm_threshold and agent.utility > 0.5
    assert "hours of lead" in report.text()
    (everyone,) = questions_of([built])
    alarming = everyone.answers.predicting(1.0)
    assert raised_by(everyone, alarming, alarming.failed).onsets is not None
    pilot = replace(everyone, is_pilot=True)  # Its hours have gaps.
    assert raised_by(pilot, alarming, alarming.failed).onsets is None
    headings = {"utility": "Utility", "alarms_per_day": "Alarms a day", "lead_hours": "Hours of lead"}
    for record in (model, agent):
        assert_reported(clinic, selection, record, **headings)


def test_repeats_of_a_person_do_not_outweigh_the_prior_of_a_calibration():
    objective, scores, labels = Objective("binary", 0, 1, 0, 1), np.linspace(-2, 0, 12), np.arange(12) // 8
    once = objective.calibrate(scores, labels)
    often = objective.calibrate(scores.repeat(20), labels.repeat(20), repeats=20)
    assert (often.slope, often.intercept) == pytest.approx((once.slope, once.intercept))


def test_the_threshold_does_not_follow_the_scored_patients(workspace, tmp_path):
    """Its label has no start, as in a task that also scores the hours after an onset."""
    clinic = hourly_clinic(workspace, tmp_path / "copy", 60, SOON.replace("from: T, ", ""))
    before = clinic.build()
    scored, alarms = set(before.anchors["subject"]), before.content.targets[0].alarms
    for stay in clinic.stays:
        stay["left"] += timedelta(hours=9 * (stay["id"] in scored))
    clinic.save()
    assert clinic.build().content.targets[0].alarms == alarms is not None


def test_a_time_to_event_is_learned_scored_and_compared(workspace, tmp_path):
    label = "time_to: {event: death, competing: discharge, horizon: 8h}"
    clinic = hourly_clinic(workspace, tmp_path / "copy", 80, label, "{folds: 2}")
    clinic.edit("template.yaml", "{name: death}", "{name: death, metric: concordance}")
    built, selection = clinic.build(training=True), select(clinic.workspace, task=TASK)
    run(clinic.workspace, selection, model="logistic")
    write_run(clinic.workspace, built, "flat", [0.2] * len(built.content.atoms))
    records = {record.intelligence.name: record for record in score(clinic.workspace, selection).records}
    model, flat = records["logistic"], records["flat"]
    assert model.ci_low > 0.6 and model.time_dependent_auc > 0.7
    assert model.brier < model.prevalence * (1 - model.prevalence)
    assert (flat.value, flat.time_dependent_auc, flat.n_atoms) == pytest.approx((0.5, 0.5, 40))
    assert compare(clinic.workspace, selection, "logistic", "flat").to_polars()["difference"][0] > 0.1

    assert_reported(clinic, selection, flat, time_dependent_auc="AUC at the horizon", brier="Brier")
    (question,) = questions_of([built])
    cases = sum(stay["died"] for stay in clinic.stays)
    assert safe_questions([question], cases) and not safe_questions([question], cases + 1)


def write_signs(folder, signs):
    """A dataset with one value for each subject. Returns their times."""
    events = pl.DataFrame({"subject_id": np.arange(len(signs)), "numeric_value": signs.astype(np.float32)})
    events = events.with_columns(time=TRAINING_PREDICTION_TIME, code=pl.lit("SIGN"))
    (folder / "data").mkdir()
    events.write_parquet(folder / "data/0.parquet")
    return events["time"].cast(pl.Int64).to_numpy()


@pytest.mark.parametrize("model", ["gbm", "logistic"])
def test_risks_allow_for_censoring_and_competing_events(tmp_path, model):
    """Half of the patients are lost before the horizon, so the events that were seen are far too few."""
    rng, count = np.random.default_rng(0), 3000
    sign = rng.normal(size=count)
    rate = 0.4 * np.exp(0.8 * sign)
    truth = rate / (rate + 0.5) * (1 - np.exp(-rate - 0.5))
    times = rng.exponential(1 / np.array([np.full(count, 1.2), rate, np.full(count, 0.5)]))
    follow_up = FollowUp(times.min(axis=0), times.argmin(axis=0), np.ones(count), 1)
    ids, moments = np.arange(count), write_signs(tmp_path, sign)
    samples = Samples(ids, moments, ids, timed_labels(follow_up), known=follow_up.known_weight)
    train, tuning = samples.take(ids < 2000), samples.take(ids >= 2000)
    trained = training.train_on(model, tmp_path, "time_to_event", train, tuning, tmp_path / "model", seed=0)
    scores = training.find_learner(model).scores(trained.weights, trained.rows.matrix)
    risks = calibrated("time_to_event", trained.saved.calibration, scores)
    assert truth.mean() - follow_up.is_case.mean() > 0.09
    assert np.abs(risks - truth[:2000]).mean() < 0.05 and spearmanr(risks, truth[:2000])[0] > 0.9


def test_a_few_tuning_persons_do_not_set_the_level_of_an_hourly_model(tmp_path):
    rng, ids = np.random.default_rng(0), np.arange(1000)
    labels, is_tuning = (ids // 10 % 5 == 0).astype(float), ids >= 900
    moments = write_signs(tmp_path, 2 * labels + rng.normal(size=1000) - is_tuning)
    samples = Samples(ids, moments, ids // 10, labels)
    sides = samples.take(~is_tuning), samples.take(is_tuning)
    trained = training.train_on(
        "logistic", tmp_path, "binary", *sides, tmp_path / "model", seed=0, shares={0: 0.8, 1: 0.2}
    )
    scores = training.find_learner("logistic").scores(trained.weights, trained.rows.matrix)
    assert calibrated("binary", trained.saved.calibration, scores).mean() == pytest.approx(0.2, abs=0.02)


def test_features_give_way_before_samples_do(tmp_path, monkeypatch):
    paths = Ward(600).write(tmp_path)
    whole = training.train("gbm", *paths, tmp_path / "whole")
    monkeypatch.setattr(capacity, "MAX_ENTRIES", whole.n_train * len(whole.features) // 4)
    monkeypatch.setattr(capacity, "FEWEST_FEATURES", 3)
    monkeypatch.setattr(capacity, "PILOT_SHARE", 1)
    saved = training.train("gbm", *paths, tmp_path / "model")
    assert saved.n_train == whole.n_train and len(saved.features) < len(whole.features)
    assert "keeps the leading" in saved.notes[0]


def test_gru_without_torch_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "medomni.bench.models.gru", raising=False)
    monkeypatch.delattr("medomni.bench.models.gru", raising=False)
    with pytest.raises(MedOmniError, match=r"pip install 'medomni\[gru\]'"):
        training.find_learner("gru")


@pytest.mark.slow
def test_gru_learns_an_hourly_task(workspace, tmp_path):
    pytest.importorskip("torch")
    clinic = hourly_clinic(workspace, tmp_path / "copy", 100)
    clinic.build(training=True)
    selection = select(clinic.workspace, task=TASK)
    run(clinic.workspace, selection, model="gru")
    assert score(clinic.workspace, selection).records[0].value > 0.7


@pytest.mark.slow
def test_an_outside_recipe_gets_copies(workspace, tmp_path):
    clinic = hourly_clinic(workspace, tmp_path / "copy", 60)
    clinic.edit("n10.yaml", "every: 1h", "every: 6h")
    built = clinic.build(training=True)
    assert TrainingSet(built.training()).is_shared
    selection = select(clinic.workspace, task=TASK)
    run(clinic.workspace, selection, model="random_predictor")
    (record,) = score(clinic.workspace, selection).records
    assert (record.n_atoms, record.n_failed) == (len(built.anchors), 0)
