"""Whatever a task file holds, it gives labels or one of our errors, soon."""

import json
import random
from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pytimeparse import parse

from medomni.core.contracts.reading import Document
from medomni.core.errors import MedOmniError
from medomni.studio.build.aces.compiler import compile_documents
from medomni.studio.build.aces.files import PredicatesFile
from medomni.studio.build.plan.execute import run_plans
from tests.capped import capped
from tests.studio.aces.helpers import write_dataset
from tests.studio.aces.random_tasks import RandomTask, random_shards

WORDS = (
    *("trigger", "start", "end", "w0.end", "w1.start", "p0", "d1", "female", "_RECORD_END", "_ANY_EVENT"),
    *(
        "->",
        "<-",
        "+",
        "-",
        " ",
        ".",
        ",",
        "(",
        ")",
        "and(",
        "or(",
        "None",
        "???",
        "[",
        "\\",
        "*",
        "{9}",
        "\0",
    ),
    *("0", "1", "24", "1.5", "1e999", "inf", "9" * 30, "h", "d", "w", ":", "²", "٣", "é", "\n", "true"),
)
KEYS = (
    "code",
    "any",
    "regex",
    "expr",
    "static",
    "value_min",
    "time",
    "subject_id",
    "unit",
    "has",
    "label",
    "p0",
)
WINDOW = {"start": "trigger", "end": "start + 1h", "start_inclusive": "true", "end_inclusive": "true"}


def as_text(value):
    """As the YAML reader gives it."""
    if isinstance(value, dict):
        return {key: as_text(part) for key, part in value.items()}
    return list(map(as_text, value)) if isinstance(value, list) else None if value is None else str(value)


def places(value):
    for key in (
        list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    ):
        yield value, key
        yield from places(value[key])


def junk(rng, old):
    text = "".join(rng.choices(WORDS, k=rng.randint(0, 5)))
    cut = rng.randint(0, len(str(old)))
    spliced = str(old)[:cut] + rng.choice(WORDS) + str(old)[cut + rng.randint(0, 3) :]
    return rng.choice(
        [text, text, spliced, spliced, rng.choice(WORDS), None, [], {}, [text], [old], {text: old}]
    )


def damaged(seed):
    rng, files = random.Random(seed), as_text(list(RandomTask(seed).files()))
    for _ in range(rng.choice([1, 1, 2, 3])):
        holder, key = rng.choice(list(places(files)))
        if isinstance(holder, dict) and rng.random() < 0.3:
            value = holder.pop(key) if rng.random() < 0.5 else junk(rng, "1")
            holder[rng.choice(KEYS)] = value
        else:
            holder[key] = junk(rng, holder[key])
    return [Document("task.yaml", data) for data in files]


@pytest.mark.parametrize("seeds", [range(800), pytest.param(range(800, 10_000), marks=pytest.mark.slow)])
def test_damaged_tasks(seeds, tmp_path):
    shard, ran = write_dataset(tmp_path, random_shards(0)) / "data/train/0.parquet", 0
    for seed in seeds:
        task, predicates = damaged(seed)
        with suppress(MedOmniError):
            predicates.check(PredicatesFile)
            run_plans([compile_documents(task, predicates).plan], [shard])
            ran += 1
    assert 0.1 < ran / len(seeds) < 0.9


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*"0159.:, wdhms", "days", "min", "mo", "y"]), min_size=1, max_size=7).map(
        "".join
    )
)
@example("1w 2d")
@example("1.5h")
def test_a_duration_is_refused_or_read_as_aces_reads_it(text):
    window = WINDOW | {"end": f"start + {text}", "index_timestamp": "end"}
    document = Document("task.yaml", {"trigger": "_ANY_EVENT", "windows": {"w": window}})
    try:
        plan = compile_documents(document, None).plan
    except MedOmniError:
        assert text not in ("1w 2d", "1.5h")
    else:
        assert (
            plan.prediction_time.microseconds
            == timedelta(seconds=parse(text.strip())) // timedelta.resolution
        )


def chain(length):
    return {"p0": {"code": "A"}} | {f"p{i}": {"expr": f"or(p{i - 1}, p0)"} for i in range(1, length)}


@pytest.mark.parametrize(
    ("predicates", "windows", "message"),
    [
        (chain(2000), {"w": WINDOW | {"has": dict.fromkeys(chain(2000), "(1, None)")}}, "over 30 deep"),
        (
            chain(1) | {"a": {"expr": f"or({'p0,' * 4000}p0)"}, "b": {"expr": f"or({'a,' * 300_000}a)"}},
            {"w": WINDOW | {"label": "b"}},
            "over 5,000 parts",
        ),
        (chain(1), {f"w{i}": WINDOW for i in range(61)}, "at most 60"),
        (chain(1), {"w": WINDOW | {"end": "start + " + "1" * 500_000}}, "not a duration"),
        ({"p0": {"code": {"regex": "((a{999}){999}){999}"}}}, {}, "cannot be used"),
    ],
    ids=["depth", "parts", "windows", "duration", "pattern"],
)
def test_past_a_limit_comes_a_quick_refusal(tmp_path, predicates, windows, message):
    task, dataset = tmp_path / "task.yaml", write_dataset(tmp_path / "meds", {"0": [(1, 0, "A")]})
    task.write_text(json.dumps({"predicates": predicates, "trigger": "p0", "windows": windows}))
    printed = capped("meds-dev-task", f"task={task}", f"dataset_dir={dataset}", f"output_dir={tmp_path}/out")
    assert message in printed
    assert len(printed) < 1000
