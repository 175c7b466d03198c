"""The corners of the task language, ACES's defects, and the errors."""

import pytest

from medomni.core.errors import MedOmniError
from medomni.core.timeline.series import HOUR
from medomni.studio.build.aces.compiler import compile_aces
from medomni.studio.build.aces.extract import extract_labels
from tests.studio.aces.helpers import read_labels, write_dataset

PREDICATES = {"admit": "{code: ADMIT}", "lab": "{code: LAB}"}
WINDOW = {
    "start": "trigger",
    "end": "start + 24h",
    "start_inclusive": "true",
    "end_inclusive": "true",
    "label": "lab",
    "index_timestamp": "start",
}


def task_text(predicates=(), trigger="admit", more="", **window):
    """A task with one window. `more` continues the file, and a field set to None is left out."""
    lines = ["predicates:", *(f"  {name}: {text}" for name, text in (PREDICATES | dict(predicates)).items())]
    lines += [f"trigger: {trigger}", "windows:", "  target:"]
    lines += [f"    {field}: {text}" for field, text in (WINDOW | window).items() if text is not None]
    return "\n".join([*lines, more])


def other_window(start, end, more=""):
    return f"  other: {{start: {start}, end: {end}, start_inclusive: true, end_inclusive: true, {more}}}"


@pytest.fixture
def extract(tmp_path):
    def extract(text, rows=((1, 0, "ADMIT"), (1, 1, "LAB")), overrides=None):
        (tmp_path / "task.yaml").write_text(text)
        if overrides is not None:
            (tmp_path / "own.yaml").write_text(overrides)
        dataset = write_dataset(tmp_path / "meds", {"0": rows})
        own = None if overrides is None else tmp_path / "own.yaml"
        return extract_labels(tmp_path / "task.yaml", dataset, tmp_path / "out", dataset_predicates_path=own)[
            0
        ]

    return extract


@pytest.fixture
def labels(extract):
    return lambda *arguments: read_labels(extract(*arguments).output_dir, HOUR)


@pytest.mark.parametrize(
    ("bounds", "stored", "passes"),
    [
        ("value_min: 1.3, value_min_inclusive: true", 1.3, True),
        ("value_min: 1.1", 1.1, False),
        ("value_max: 1.3", 1.3, False),
        ("value_min: 0", None, False),
        ("value_min: 0", float("nan"), True),
        ("value_max: .inf", float("nan"), False),
        ("value_min: null", None, True),
    ],
)
@pytest.mark.parametrize("code", ["LAB", "{any: [LAB, X]}", "{regex: AB}"])
def test_value_bounds(labels, code, bounds, stored, passes):
    text = task_text({"lab": f"{{code: {code}, {bounds}}}"})
    assert labels(text, [(1, 0, "ADMIT"), (1, 1, "LAB", stored)]) == [(1, 0, passes)]


@pytest.mark.parametrize("columns", ["unit: mg", "other_cols: {unit: mg}", "numeric_value: 1.1"])
def test_other_columns(labels, columns):
    rows = [(1, 0, "ADMIT"), (1, 1, "LAB", 1.1, None, None, "mg"), (2, 0, "ADMIT"), (2, 1, "LAB")]
    assert labels(task_text({"lab": f"{{code: LAB, {columns}}}"}), rows) == [(1, 0, True), (2, 0, False)]


def test_codes_stay_as_written(labels):
    assert labels(task_text({"lab": "{code: 038}"}), [(1, 0, "ADMIT"), (1, 1, "038")]) == [(1, 0, True)]


def test_a_window_gives_the_same_time_forwards_and_backwards(labels):
    forwards = task_text(index_timestamp="end")
    backwards = task_text(start="end - 24h", end="trigger + 1d", index_timestamp="end")
    assert labels(forwards) == labels(backwards) == [(1, 24, True)]
    assert labels(backwards.replace("index_timestamp: end", "index_timestamp: start")) == [(1, 0, True)]


def test_until_the_next_admission_skips_this_one_and_needs_a_next(labels):
    text = task_text(end="start -> admit", start_inclusive="false")
    rows = [(1, 0, "ADMIT"), (1, 5, "LAB"), (1, 9, "ADMIT"), (2, 0, "ADMIT"), (2, 5, "LAB")]
    assert labels(text, rows) == [(1, 0, True)]


def test_counts_and_labels_hold_on_a_window_of_no_length(labels):
    rows = [(1, 0, "ADMIT"), (1, 0, "LAB"), (2, 0, "ADMIT"), (2, 1, "LAB")]
    assert labels(task_text(end="start"), rows) == [(1, 0, True), (2, 0, False)]
    assert labels(task_text(more=other_window("trigger", "start", "has: {lab: '(0, 0)'}")), rows) == [
        (2, 0, True)
    ]


def test_duplicate_triggers_give_one_sample_but_two_can_reach_one_time(labels):
    rows = [(1, 0, "ADMIT"), (1, 0, "ADMIT"), (1, 2, "ADMIT"), (1, 5, "LAB")]
    assert labels(task_text(start="trigger -> lab"), rows) == [(1, 5, True), (1, 5, True)]


def test_a_static_derived_predicate_filters_the_cohort(labels):
    sexes = {"f": "{code: F}", "m": "{code: M}"}
    text = task_text(sexes, more="patient_demographics:\n  known: {expr: 'or(f, m)'}")
    rows = [(1, None, "F"), (1, None, "F"), (2, 0, "M"), (3, None, "M"), (1, 1, "LAB")]
    assert labels(text, rows + [(s, 0, "ADMIT") for s in (1, 2, 3)]) == [(1, 0, True), (3, 0, False)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (task_text({"lab": "???"}), r"line 3: predicates.lab: this predicate is still `\?\?\?`"),
        (task_text({"lab": "\n    code: ???\n    value_min: 1"}), r"predicates.lab: .* still `\?\?\?`"),
        (task_text({"lab": "{code: null, value_min: 1}"}), "predicates.lab.code: give a code"),
        (task_text({"lab": "{value_min: 1}"}), "predicates.lab.code: this field is required"),
        (task_text({"lab": "LAB"}), "predicates.lab: expected `name: value`"),
        (task_text({"lab": "{code: {any: []}}"}), "predicates.lab.code.any"),
        (task_text({"lab": "{code: {any: [A], regex: A}}"}), "either `regex` or `any`"),
        (task_text({"lab": "{code: {regex: '('}}"}), r"pattern '\(' cannot be used"),
        (task_text({"lab": "{code: LAB, value_mn: 1}"}), "value_mn: unknown field. Did you mean 'value_min'"),
        (task_text({"lab": "{code: LAB, value_min: .nan}"}), "value_min"),
        (task_text({"lab": "{code: LAB, value_min: nan}"}), "value_min"),
        (task_text({"lab": "{code: LAB, units: mg}"}), "no column 'units'. Did you mean 'unit'"),
        (task_text({"lab": "{code: LAB, numeric_value: high}"}), "cannot equal 'high'"),
        (
            task_text({"lab": "{expr: 'or(admit, b)'}", "b": "{expr: 'and(lab, admit)'}"}),
            "cycle: lab -> b -> lab",
        ),
        (task_text({"lab": "{expr: 'not(admit)'}"}), "There is no negation"),
        (task_text({"lab": "{expr: 'or(admit)'}"}), "two or more names"),
        (task_text({"lab": "{code: LAB, static: true}"}), "'lab' is static"),
        (task_text({"lab": "{code: LABS}"}), "label predicate 'lab' matches no code.*Did you mean 'LAB'"),
        (
            task_text({"admit": "{code: {regex: '^ADMIT//.*'}}"}),
            "trigger predicate 'admit'.*Did you mean 'ADMIT'",
        ),
        (
            task_text({"lab": "{expr: 'and(admit, b)'}", "b": "{code: X}"}),
            "'lab' matches no code.*asks for 'X'",
        ),
        (task_text(trigger="admitt"), "trigger: there is no predicate 'admitt'. Did you mean 'admit'"),
        (task_text(label="_ANY_EVENT"), "cannot be a label"),
        (task_text(end="start + 1y"), "'1y' is not a duration"),
        (task_text(end="start + 99999999999999d"), "up to 1,000 years"),
        (task_text(end="start - 1h"), "end before it starts"),
        (task_text(end="start -> _RECORD_START"), "never lies that way"),
        (task_text(end="trigger + 1h"), "exactly one side"),
        (task_text(start="null", end="null"), "exactly one side"),
        (task_text(start="triger"), "Did you mean 'trigger'"),
        (task_text(start_inclusive=None), "start_inclusive: this field is required"),
        (task_text(has="{lab: '(None, None)'}"), "both counts are open"),
        (task_text(has="{lab: '(2, 1)'}"), "swap them"),
        (task_text(has="{lab: 1}"), r"has.lab: write the counts as \(min, max\)"),
        (task_text(start="other.end", more=other_window("target.end", "start")), "target -> other -> target"),
        (task_text(more=other_window("trigger", "start", "label: lab")), "only one window"),
        (task_text(more="window: 1"), "window: unknown field. Did you mean 'windows'"),
        ("", "trigger: this field is required"),
        (
            task_text(
                {"lab": "{expr: 'or(p0, p0)'}", "p25": "{code: LAB}"}
                | {f"p{i}": f"{{expr: 'or(p{i + 1}, p{i + 1})'}}" for i in range(25)}
            ),
            "over 5,000 parts",
        ),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_a_mistake_is_named_and_nothing_is_written(extract, tmp_path, text, message):
    with pytest.raises(MedOmniError, match=message):
        extract(text)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "overrides", "note"),
    [
        (task_text(), None, "Every label is True"),
        (task_text({"gone": "{code: X}"}, has="{gone: '(0, 0)'}"), None, "'gone' matches no code"),
        (
            task_text(has="{lab: '(2, None)'}"),
            None,
            "nothing was left after the step 'target: at least 2 lab'",
        ),
        (task_text({"lab": "{code: LAB, value_min: 9}"}), None, "'lab' matches codes, but no row passes"),
        (task_text(label=None), None, "No window has `label`"),
        (task_text(index_timestamp=None), None, "prediction_time is null"),
        (
            task_text({"lab": "{code: OLD, value_min: 2}"}),
            "predicates: {lab: {code: LAB}}",
            "value_min: 2 no longer",
        ),
    ],
    ids=range(7),
)
def test_a_doubtful_result_is_said_plainly(extract, text, overrides, note):
    assert note in " ".join(extract(text, overrides=overrides).notes)


def test_filling_in_a_code_cannot_drop_the_tasks_threshold_unasked(extract):
    text = task_text({"lab": "{code: '???', value_min: 2}"})
    with pytest.raises(MedOmniError, match=r"own\.yaml, line 1: .*value_min: 2 no longer applies"):
        extract(text, overrides="predicates: {lab: {code: LAB}}")
    assert extract(text, overrides="predicates: {lab: {code: LAB, value_min: null}}").positives == 1


def test_the_hash_follows_the_meaning(tmp_path):
    def sha256(content):
        (tmp_path / "task.yaml").write_bytes(content)
        return compile_aces(tmp_path / "task.yaml").task_sha256

    resaved = "# A comment\ndescription: Prose\n" + task_text()
    assert sha256(task_text().encode()) == sha256(resaved.replace("\n", "\r\n").encode("utf-8-sig"))
    assert sha256(task_text().encode()) != sha256(task_text(end="start + 25h").encode())
