"""A run's limits, and the cause that each kind of failure is recorded under."""

import asyncio
import json
import socket

import pytest
from aiohttp import web

from medomni.bench.agents.scaffolds import shell
from medomni.bench.mock_model import MockModel, Turn
from medomni.bench.sandbox.http import serve
from medomni.core.contracts.built_task import Target
from medomni.core.errors import UsageError
from medomni.core.targets import kind_of
from tests.bench.runs.rig import ANSWER, SUBMISSION, say_one


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("true", "no answer"),
        (f"echo target,prediction > {SUBMISSION}", "no answer"),
        (f"echo It ran past > {SUBMISSION}", "invalid answer"),
        (f"printf 'target,prediction\\ndeath,7' > {SUBMISSION}", "invalid answer"),
        (ANSWER, None),
    ],
)
def test_a_failed_answer_is_recorded_with_its_cause(rig, script, cause):
    rig.task()
    rig.run(rig.command(script), limit=1)
    assert [record.cause for record in rig.results()] == [cause]


def test_a_number_past_any_measurement_is_no_prediction():
    target = Target.model_construct(name="days", classes=None)
    assert [kind_of(target).prediction_problem(target, value) for value in (1e30, -1e30)] == [None, None]
    assert all("outside" in kind_of(target).prediction_problem(target, value) for value in (1.1e30, -1.1e30))


def test_concurrency_is_bounded(rig):
    rig.task()
    agent = rig.agent(say_one, scaffold="prompt")
    with pytest.raises(UsageError, match="from 1 to 256"):
        rig.run(agent, concurrency=257)
    assert rig.run(agent, concurrency=256).complete


def test_a_turn_runs_only_its_first_calls(rig, monkeypatch):
    ran, heard = [], []

    async def bash(desk, command):
        ran.append(command)
        return "Done."

    class Eager(MockModel):
        async def _answer(self, http):
            heard[:] = [m["content"] for m in (await http.json())["messages"] if m["role"] == "tool"]
            functions = [{"name": "bash", "arguments": json.dumps({"command": str(n)})} for n in range(34)]
            message = {} if heard else {"tool_calls": [{"function": one} for one in functions]}
            return web.json_response({"model": "m", "choices": [{"message": message}]})

    monkeypatch.setattr(shell, "_bash", bash)
    rig.task()
    with Eager() as rig.mock:
        rig.run(rig.agent(), limit=1)
    assert ran == list(map(str, range(32)))
    assert heard == ["Done."] * 32 + ["Not run: a turn may hold 32 calls."] * 2


INSISTENT = """
import os, urllib.request
for _ in range(30):
    try:
        urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", b'{"messages": []}')
    except OSError:
        pass
"""


def test_rejected_requests_end_the_attempt(rig):
    rig.task()
    too_long = Turn(status=400, text="This model's maximum context length is exceeded.")
    first = iter([Turn(text="Go on.")])
    agent = rig.agent(
        lambda request: next(first, too_long), scaffold="command", command=["python", "-c", INSISTENT]
    )
    rig.run(agent, limit=1)
    (record,) = rig.results()
    assert (rig.mock.requests, record.cause) == (21, "request rejected")
    assert record.error.startswith("20 of its requests")


def test_a_door_closes_connections_past_its_limit():
    async def door(request):
        return web.Response()

    async def answered():
        writers, lines = [], []
        with socket.create_server(("127.0.0.1", 0)) as listener:
            async with serve(door, listener):
                for number in range(33):
                    reader, writer = await asyncio.open_connection(*listener.getsockname())
                    writers.append(writer)
                    if number < 32:
                        writer.write(b"GET / HTTP/1.1\r\nHost: door\r\n\r\n")
                    lines.append(await asyncio.wait_for(reader.readline(), 60))
                for writer in writers:
                    writer.close()
        return lines

    assert asyncio.run(answered()) == [b"HTTP/1.1 200 OK\r\n"] * 32 + [b""]
