"""What the server or its set-up caused is never scored against the agent."""

import pytest
from aiohttp import web

from medomni.bench.agents.doors import upstream
from medomni.bench.agents.doors.faults import fault_of
from medomni.bench.mock_model import MockModel, Script, Turn
from medomni.core.errors import MedOmniError
from tests.bench.runs.rig import ANSWER, say_one


@pytest.mark.parametrize(
    "turn",
    [
        Turn(status=500, text="Failed to allocate the context window."),
        Turn(status=503, text="The content filter is not available."),
        Turn(status=500, text="error parsing tool call"),
        Turn(text="death,0.", finish_reason="abort"),
        Turn(text="death,0.", finish_reason="network_error"),
        Turn(status=400, text="The content filtering service is unavailable."),
        Turn(text="", output_tokens=0),
    ],
)
def test_a_servers_failure_is_retried_whatever_it_says(rig, turn):
    rig.task()
    agent = rig.agent(lambda request: turn, scaffold="prompt", retries=1)
    rig.run(agent, limit=1)
    assert rig.mock.requests == 2 and [record.error_kind for record in rig.records()] == ["infra"]
    rig.mock.script = say_one
    assert rig.run(agent).complete and rig.values() == [1, 1]


@pytest.mark.parametrize("scaffold", ["prompt", "shell"])
@pytest.mark.parametrize(
    ("turn", "cause"),
    [
        (Turn(text="death,0.", bash=ANSWER, finish_reason="length"), "token cap"),
        (Turn(text="death,0.5", finish_reason="content_filter"), "content filter"),
        (Turn(status=400, text="bio_policy"), "content filter"),
        (Turn(status=403, text="cyber_policy"), "content filter"),
    ],
)
def test_a_token_cap_and_a_filter_are_causes_of_their_own(rig, scaffold, turn, cause):
    rig.task()
    rig.run(rig.agent(lambda request: turn, scaffold=scaffold), limit=1)
    assert [(record.cause, record.flags) for record in rig.results()] == [(cause, (cause,))]


@pytest.mark.parametrize(
    ("settings", "complaint", "step"),
    [
        ({"scaffold": "prompt"}, "The maximum context length is 512 tokens.", "--max-model-len"),
        ({"scaffold": "prompt", "parameters": {"top_k": 3}}, "Unknown field 'top_k'.", "remove top_k"),
        ({}, '"auto" tool choice requires --enable-auto-tool-choice', "tool calling"),
    ],
)
def test_a_wrong_set_up_stops_the_run_and_is_named(rig, settings, complaint, step):
    rig.task(20)
    summary = rig.run(rig.agent(lambda request: Turn(status=400, text=complaint), **settings), concurrency=1)
    assert step in summary.stopped and [record.error_kind for record in rig.records()] == ["infra"]


@pytest.mark.parametrize(
    ("status", "words", "fault"),
    [
        (403, "<html>Blocked by the hospital's content filter</html>", "other"),
        (400, "Unrecognized request argument: content_filter", "other"),
        (400, '{"code": "invalid_prompt", "message": "Invalid Responses API request"}', "other"),
        (
            400,
            '{"code": "invalid_prompt", "message": "Your prompt was flagged as violating"}',
            "content filter",
        ),
        (200, '"error": {"message": "content filter crashed", "code": 502}', "passing"),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 4096", "full context"),
    ],
)
def test_only_a_providers_judgement_of_the_content_counts_as_a_filter(status, words, fault):
    assert fault_of(status, words.encode()) == fault


def test_a_server_with_no_tool_parser_is_named(rig):
    rig.task()
    call = '<tool_call>{"name": "bash", "arguments": {"command": "ls"}}</tool_call>'
    rig.run(rig.agent(lambda request: Turn(text=call)), limit=1)
    assert not rig.results() and "--tool-call-parser" in rig.records()[0].error


def test_a_program_that_gave_up_on_a_slow_server_is_not_scored(rig):
    rig.task()
    post = r"POST /v1/messages HTTP/1.0\r\nContent-Length: 2\r\n\r\n{}"
    script = f"exec 3<>/dev/tcp/perception/8900; printf '{post}' >&3; read -t 0.2 <&3; {ANSWER}"
    slow = Turn(text="death,1", delay=1.5)
    rig.run(rig.agent(lambda request: slow, scaffold="command", command=["bash", "-c", script]), limit=1)
    assert not rig.results() and "time-out" in rig.records()[0].error


def test_a_long_wait_is_shown_once(rig, monkeypatch, caplog):
    monkeypatch.setattr(upstream, "SHOWN_WAIT_SECONDS", 0.5)
    rig.task()
    busy = iter([Turn(status=429, retry_after=1)] * 2)
    rig.run(rig.agent(lambda request: next(busy, Turn(text="death,1")), scaffold="prompt"))
    assert rig.values() == [1, 1] and caplog.text.count("wait 1 seconds") == 1


def test_an_endless_reply_is_broken_off(rig):
    class Endless(MockModel):
        async def _answer(self, http):
            await (response := web.StreamResponse()).prepare(http)
            while True:
                await response.write(bytes(1 << 20))

    rig.task()
    with Endless() as rig.mock:
        rig.run(rig.agent(scaffold="prompt"), limit=1)
    assert not rig.results() and "limit of 32 MiB" in rig.records()[0].error


def test_shell_sends_reasoning_back(rig):
    sent = []

    class Thinking(MockModel):
        async def _answer(self, http):
            sent[:] = (await http.json())["messages"]
            message = {"content": "Done.", "reasoning": "Hmm."}
            return web.json_response({"model": "m", "choices": [{"message": message}]})

    rig.task()
    with Thinking() as rig.mock:
        rig.run(rig.agent(), limit=1)
    assert sent[2]["reasoning"] == "Hmm."


@pytest.mark.parametrize(
    ("written", "meant"), [("shel", "shell"), ("Prompt", "prompt"), ("comand", "command")]
)
def test_a_misspelt_scaffold_is_not_taken_for_one_of_harbors(rig, written, meant):
    rig.task()
    with pytest.raises(MedOmniError, match=f"Did you mean '{meant}'") as refusal:
        rig.run(rig.agent(Script(turns=[Turn()]), scaffold=written))
    assert "Harbor" not in str(refusal.value)
