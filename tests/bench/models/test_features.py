import statistics
from datetime import timedelta
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest

from medomni.bench.models import histories, walking
from medomni.bench.models.features import AGE, SHAPES, feature_matrix, fit_vocabulary, missing_codes
from medomni.bench.models.samples import Samples
from medomni.bench.models.walking import Walker
from medomni.core.contracts.saved_model import Feature
from medomni.core.errors import MedOmniError
from tests.bench.models.data import START, events_table, write_dataset

# Most are a look-back apart from others, so that events fall on the edges of windows.
HOURS = [0, 1, 6, 7, 24, 25, 30, 168, 192, 720, 744, 8760, 8784, 9000]


def naive(rows, now, feature):
    """One feature of one patient's rows (time, code, value, text), or None."""
    known = [row for row in rows if row[0] is None or row[0] <= now]
    known.sort(key=lambda row: (row[0] is not None, row[0] or now))
    if feature.summary in ("years", "age"):
        stated = [value for _, code, value, _ in known if code == "AGE" and is_number(value)]
        born = [time for time, code, *_ in known if code == "MEDS_BIRTH" and time]
        births = [now.year - time.year - (f"{now:%m%d}" < f"{time:%m%d}") for time in born]
        if feature.summary == "age":  # As models saved by 0.3.0 read it.
            births = [(now - time) / timedelta(days=365.25) for time in born]
        return (stated or births or [None])[-1]
    window = [
        (time, value)
        for time, code, value, text in known
        if feature.code == code
        or (text and len(text) <= 80 and is_absent(value) and feature.code == f"{code} = {text}")
        if feature.hours is None or (time and time > now - timedelta(hours=feature.hours))
    ]
    values = [value for _, value in window if is_number(value)]
    if feature.summary == "count":
        return len(window) or None
    if feature.summary == "hours_since":
        return (now - window[-1][0]) / timedelta(hours=1) if window and window[-1][0] else None
    if feature.summary == "trend":
        times = [time for time, value in window if is_number(value)]
        if None in times or len(set(times)) < 2:
            return None
        hours = [(time - now) / timedelta(hours=1) for time in times]
        return float(statistics.linear_regression(hours, values).slope)
    if feature.summary in ("spread", "change"):
        summarise = statistics.pstdev if feature.summary == "spread" else lambda v: v[-1] - v[0]
        return summarise(values) if len(values) > 1 else None
    ends = {"first": lambda values: values[0], "last": lambda values: values[-1]}
    summarise = (ends | {"mean": np.mean, "min": min, "max": max, "sum": sum})[feature.summary]
    return summarise(values) if values else None


def is_absent(value):
    return value is None or np.isnan(value)


def is_number(value):
    return value is not None and np.isfinite(value)


def every_feature(codes):
    return [AGE, *(Feature(code=code, summary=s, hours=hours) for code in codes for s, hours in SHAPES)]


def samples_of(pairs):
    rows = pl.DataFrame(pairs, {"subject_id": pl.Int64, "prediction_time": pl.Datetime("us")}, orient="row")
    return Samples.of(rows.with_columns(person_id="subject_id"))


def assert_equals_loop(dataset, events, pairs, features):
    matrix = feature_matrix(Walker(dataset), samples_of(pairs), features).tocoo()
    found = np.full(matrix.shape, np.nan)
    found[matrix.row, matrix.col] = matrix.data
    by_subject = events.select("subject_id", "time", "code", "numeric_value", "text_value").rows_by_key(
        "subject_id"
    )
    expected = [
        [naive(by_subject.get(subject, []), now, f) for f in features] for subject, now in sorted(pairs)
    ]
    assert matrix.nnz > len(pairs)
    np.testing.assert_allclose(found, np.array(expected, float), rtol=1e-6, atol=1e-7)


def test_codes_that_no_feature_reads_do_not_cut_a_patients_samples_into_more_blocks(tmp_path, monkeypatch):
    """Each block goes through the patient's events again."""
    monkeypatch.setattr(histories, "BLOCK_WORK", 1000)
    events = events_table([(0, START, f"C{code}", 1.0, None) for code in range(500)])
    walker = Walker(write_dataset(tmp_path, events, {0: "train"}))
    samples = samples_of([(0, START + timedelta(hours=hours)) for hours in range(100)])
    ((few,), (every,)) = (walker.walk(samples, codes, list) for codes in (["C1"], None))
    assert len(few) == 1 and len(every) >= 50


@pytest.mark.parametrize(
    ("seed", "shards", "block", "samples"),
    [(0, 1, 1024, 45), (1, 7, 1024, 45), (2, 2, 3, 45), (3, 1, 1, 45), (4, 1, 1024, 15), (5, 2, 40, 150)],
)
def test_features_equal_a_loop_over_patients(tmp_path, monkeypatch, seed, shards, block, samples):
    """Samples are sought among the events where they are few, and events among the samples where not."""
    monkeypatch.setattr(histories, "BLOCK_WORK", 10 * block)
    monkeypatch.setattr(histories, "SORTED_TOGETHER", 40 * block)
    monkeypatch.setattr(walking, "ROWS_TOGETHER", 200)
    random = np.random.default_rng(seed)

    def pick(choices):
        return choices[random.integers(len(choices))]

    times = [START + timedelta(hours=hours) for hours in HOURS]
    rows = [
        (
            int(random.integers(-3, 9)),
            pick([None, *times]),
            pick(["A", "A", "A", "B", "B", "C", "other", "MEDS_BIRTH"] * 5 + ["AGE"]),
            pick([None, None, float("nan"), float("inf"), 0.0, 0.0, -1.5, 2.0, 7.25, 1e9]),
            pick([None, None, "", "high", "low", "prose " * 20]),
        )
        for _ in range(500)
    ]
    events = events_table(rows)
    dataset = write_dataset(tmp_path, events, {0: "train"}, shards)
    # Repeated, unordered, and some of a subject who has no events.
    pairs = [(int(random.integers(-2, 11)), pick(times)) for _ in range(samples)]
    codes = ["A", "B", "C", "A = high", "B = low", "A = " + "prose " * 20, "absent"]
    assert_equals_loop(dataset, events, pairs, every_feature(codes))
    some = [feature for feature in every_feature(codes) if random.random() < 0.2]
    assert_equals_loop(dataset, events, pairs, some[::-1])
    assert_equals_loop(dataset, events, pairs, [Feature(code="AGE", summary="age"), *every_feature("A")[1:]])


def test_features_equal_the_loop_on_published_shards(real_data):
    dataset = next((real_data / "mimic-iv-demo-meds").rglob("data")).parent
    events = pl.concat(map(pl.read_parquet, sorted(dataset.glob("data/**/*.parquet"))), how="diagonal")
    discharges = events.filter(pl.col("code").str.starts_with("HOSPITAL_DISCHARGE"))
    pairs = discharges.select("subject_id", "time").sample(6, seed=0).rows()
    commonest = events.drop_nulls("numeric_value")["code"].value_counts().sort("count", "code")["code"][-2:]
    codes = [*commonest, "GENDER//F", "LAB//50912//mg/dL"]
    events = events.filter(pl.col("code").is_in([*codes, "MEDS_BIRTH"]))
    assert_equals_loop(dataset, events, pairs, every_feature(codes))


def test_rows_in_any_order_give_the_same_features(tmp_path):
    rows = [(s, START + timedelta(hours=h), "A", float(h + s), None) for h in HOURS[::-1] for s in (2, 1)]
    (tmp_path / "data").mkdir()
    events_table(rows).write_parquet(tmp_path / "data/0.parquet")
    pairs = [(subject, START + timedelta(hours=30)) for subject in (1, 2)]
    assert_equals_loop(tmp_path, events_table(rows), pairs, every_feature(["A"]))


def test_the_vocabulary_has_what_five_training_persons_had_by_their_time(tmp_path):
    later = START + timedelta(microseconds=1)
    rows = [(s, START, "COMMON", None, f"name {s}") for s in range(12)]
    rows += [(s, START, "FIVE", None, "yes") for s in range(5)]
    rows += [(s, START, "FOUR", None, None) for s in range(4)] * 3
    rows += [(s, later, "LATE", None, None) for s in range(12)]
    rows += [(s, START, "OUTSIDE", None, None) for s in range(6, 12)]
    dataset = write_dataset(tmp_path, events_table(rows), {0: "train"}, 2)
    train = samples_of([(subject, START) for subject in range(6)] * 2)
    assert fit_vocabulary(Walker(dataset), train, 10, 0) == ["COMMON", "FIVE", "FIVE = yes"]
    assert missing_codes(dataset, every_feature(["FIVE = yes", "FIVE = no", "LATE"])) == {"AGE", "FIVE = no"}


def test_a_subject_in_two_shards_is_refused(tmp_path):
    events = events_table([(1, START, "A", 1.0, None)])
    dataset = write_dataset(tmp_path, events, {1: "train"})
    events.write_parquet(dataset / "data/1.parquet")
    with pytest.raises(MedOmniError, match="two shards"):
        feature_matrix(Walker(dataset), samples_of([(1, START)]), every_feature(["A"]))


def test_small_shards_of_different_types_are_read_together(tmp_path):
    events = events_table([(s, START, "A", None if s == 3 else float(s), "x") for s in (1, 2, 3)])
    one, two, three = events.iter_slices(1)
    shards = [
        one.cast({"time": pl.Datetime("ns"), "code": pl.Categorical, "subject_id": pl.UInt32}),
        two.drop("text_value").cast({"numeric_value": pl.Float64}),
        three.drop("numeric_value"),
    ]
    for number, shard in enumerate(shards):
        shard.write_parquet(tmp_path / f"data/{number}.parquet", mkdir=True)
    assert_equals_loop(tmp_path, events, [(s, START) for s in (1, 2, 3)], every_feature(["A", "A = x"]))


@pytest.mark.parametrize(("room", "reads"), [(1000, 2), (0, 6)])
def test_what_one_walk_keeps_for_the_next_changes_no_feature(tmp_path, monkeypatch, room, reads):
    monkeypatch.setattr(walking, "ROWS_TOGETHER", 10)
    monkeypatch.setattr(walking, "MAX_EVENTS_KEPT", room)
    rows = [(s, START + timedelta(hours=h), "A", float(h + s), None) for s in range(4) for h in HOURS]
    dataset, features = write_dataset(tmp_path, events_table(rows), {0: "train"}, 2), every_feature(["A"])
    early, late = (samples_of([(s, START + timedelta(hours=h)) for s in range(4)]) for h in (7, 800))
    expected = [feature_matrix(Walker(dataset), samples, features) for samples in (early, late, early)]
    monkeypatch.setattr(walking, "read_known", reader := Mock(wraps=walking.read_known))
    walker = Walker(dataset, [late, early])
    for samples, matrix in zip((early, late, early), expected, strict=True):
        assert matrix.nnz and not (feature_matrix(walker, samples, features) != matrix).nnz
    assert reader.call_count == reads
