"""A bound gives the answer that every value it allows would give, or none."""

import itertools
import operator
import random

import numpy as np
import pyarrow as pa
import pytest

from medomni.core.timeline.predicates import Match
from medomni.core.timeline.shard import Shard
from medomni.studio.build.plan import nodes as n
from medomni.studio.build.plan.execute import run_on_shard
from tests.core.timeline.oracle import Row, table
from tests.studio.plan import oracle

SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
GRID = [step / 2 for step in range(13)]


def run(quantity, results):
    """`results` holds each subject's (number, text) pairs."""
    rows, texts = [], []
    for subject, own in enumerate(results):
        rows += [Row(subject, 0, "T"), *(Row(subject, 1 + i, "A", value) for i, (value, _) in enumerate(own))]
        texts += [None, *(text for _, text in own)]
    shard = Shard(table(rows).append_column("text_value", pa.array(texts, pa.string())))
    outputs = (("answer", n.Bounded(quantity)), ("open", n.LeftOpen(quantity)))
    pool = run_on_shard(n.CohortPlan("t", Match(("T",)), n.Trigger(), outputs=outputs), shard)
    return [None if np.isnan(x) else x for x in pool.outputs["answer"]], pool.outputs["open"].tolist()


@pytest.mark.parametrize("seed", range(25))
def test_against_every_value_that_the_bounds_allow(seed):
    draw = random.Random(seed)
    value = n.Value(Match(("A",)), n.Window(), draw.choice(["first", "last", "min", "max"]))
    between = Match(("A",), None, draw.randint(0, 2), draw.randint(3, 5), *draw.choices([True, False], k=2))
    quantity = [
        n.Compare(value, draw.choice([*SIGNS, "==", "!="]), draw.randint(0, 5)),
        n.Bins(value, (2, 4)),
        n.Compare(n.Count(between, n.Window()), ">=", 1),
    ][seed % 3]
    results, expected = [], []
    for _ in range(12):
        own = [(draw.choice([None, *SIGNS]), draw.randint(1, 5)) for _ in range(draw.randint(1, 2))]
        results.append([(None, f"{sign}{x}") if sign else (x, None) for sign, x in own])
        allowed = [[v for v in GRID if SIGNS[sign](v, x)] if sign else [x] for sign, x in own]
        answers = {
            oracle.Anchor([Row(0, i, "A", v) for i, v in enumerate(values)], Row(0, 0, "T")).quantity(
                quantity
            )
            for values in itertools.product(*allowed)
        }
        expected.append(answers.pop() if len(answers) == 1 else None)
    assert run(quantity, results) == (expected, [answer is None for answer in expected])


def test_spellings_of_a_bound():
    high = n.Compare(n.Value(Match(("A",)), n.Window(), "last"), ">=", 0.04)
    last = [
        (None, "<0.01"),
        (None, "<= .01 ng/mL"),
        (0.04, "<0.04"),
        (None, ">5e1"),
        (None, "<0.1"),
        (None, "<1,500"),
    ]
    assert run(high, [[(9, None), result] for result in last])[0] == [0, 0, 0, 1, None, 1]


def test_a_bound_is_no_number_unless_another_value_outdoes_it():
    peak = n.Value(Match(("A",)), n.Window(), "max")
    assert run(peak, [[(3, None), (None, "<1")], [(3, None), (None, ">5")]]) == ([3, None], [0, 1])
