"""Whatever an agent or a server sends, our readers give a result or their own error."""

import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from medomni.bench.agents.doors.wire import APIS, ToolCall, Usage, read_answer
from medomni.bench.agents.mock_wire import render
from medomni.bench.agents.scaffolds.answers import read_reply, read_submission
from medomni.bench.sandbox.base import InvalidAnswer
from medomni.core.contracts.built_task import Target

TARGETS = [Target(name="death", metric="auc", classes=(0, 1))]
PIECES = st.sampled_from(["target", "prediction", "death", "0.5", "1e", "-", *',;\t\r\n" :\0\ufeff٣'])
ODD_VALUES = [None, 0, -1, 1.5, "", "x", True, [], [None], ["x"], {}, {"x": 1}]


@given(st.sampled_from(["", "target,prediction\n"]), st.lists(PIECES), st.binary(max_size=3))
def test_answers(header, pieces, tail):
    text = header + "".join(pieces)
    with suppress(InvalidAnswer):
        assert list(read_submission(text.encode() + tail, TARGETS)) == ["death"]
    with suppress(InvalidAnswer):
        assert list(read_reply(text, TARGETS)) == ["death"]


def with_one_part_replaced(value):
    yield from ODD_VALUES
    if isinstance(value, dict):
        yield from (value | {key: new} for key in value for new in with_one_part_replaced(value[key]))
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from ([*value[:at], new, *value[at + 1 :]] for new in with_one_part_replaced(item))


def test_a_damaged_reply_is_no_answer_or_one_that_can_be_recorded():
    read = 0
    for api in APIS:
        whole, _ = render(api, {}, "m", "text", ToolCall("id", "bash", "{}"), Usage(5, 1))
        for damaged in with_one_part_replaced(whole):
            with suppress(ValueError):
                answer = read_answer(api, json.dumps(damaged).encode())
                read += 1
                counts = vars(answer.usage).values() if answer.usage else ()
                assert all(type(count) is int and count >= 0 for count in counts), damaged
                words = [word for call in answer.calls for word in vars(call).values()]
                assert all(type(word) is str for word in [answer.model or "", answer.text, *words]), damaged
    assert read > 100
