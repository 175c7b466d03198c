"""A small tool-calling loop: bash in the sandbox, and the encoders where the arm offers them."""

import json
from typing import Any

from medomni.bench.agents.desk import Desk
from medomni.bench.agents.doors.provider import Reply
from medomni.bench.agents.doors.wire import Json, ToolCall
from medomni.bench.agents.transcript import parse_arguments
from medomni.bench.sandbox.base import cut_middle

OUTPUT_BYTES = 16_000
COMMAND_SECONDS = 300
CONTEXT_CUT = "context cut"
_MAX_CALLS_A_TURN = 32
_SUBMISSION = "/workspace/submission/predictions.csv"
_DROPPED = "[This output was dropped to make room. Run the command again if you need it.]"
_SYSTEM = f"""\
You work in a Linux sandbox with no internet, through your tools. Each bash call is a new shell in \
/workspace; files stay. Python has NumPy, pandas, SciPy, wfdb, edfio, pydicom, h5py and Pillow. Long output \
is cut. When you have written {_SUBMISSION}, reply with no tool call."""
_REMINDER = f"{_SUBMISSION} does not exist yet. Write it with the bash tool."


def _tool(name: str, description: str, *required: str, **properties: Json) -> Json:
    strings = {field: {"type": "string"} for field in required}
    parameters = {"type": "object", "properties": strings | properties, "required": list(required)}
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


_BASH = [_tool("bash", f"Run a command, for up to {COMMAND_SECONDS} seconds.", "command")]
_ENCODERS = [
    _tool("list_encoders", "List the encoders that can measure this patient's files."),
    _tool("encoder_card", "An encoder's intended use, limits and reliability.", "encoder_id"),
    _tool("encode", "Run an encoder on one file.", "encoder_id", "path", options={"type": "object"}),
]


async def work(desk: Desk) -> str:
    assert desk.model and desk.sandbox
    episode = desk.episode
    messages = [{"role": "system", "content": _SYSTEM}, {"role": "user", "content": episode.instruction}]
    request = {"messages": messages, "tools": _BASH + (_ENCODERS if desk.encoders else [])}
    reminded = False
    while True:
        reply = await desk.model.ask("chat/completions", request)
        if reply.context_is_full and _make_room(messages):
            episode.flag(CONTEXT_CUT)
            continue
        if not reply.answer:
            return ""
        messages.append(_as_history(reply))
        for number, call in enumerate(reply.answer.calls):
            skipped = f"Not run: a turn may hold {_MAX_CALLS_A_TURN} calls."
            result = await _use(desk, call) if number < _MAX_CALLS_A_TURN else skipped
            episode.transcript.observe(call.id, result)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        if not reply.answer.calls:
            if reminded or (await desk.sandbox.exec(["test", "-e", _SUBMISSION])).code == 0:
                return ""
            reminded = True
            messages.append({"role": "user", "content": _REMINDER})


def _as_history(reply: Reply) -> Json:
    """The model's message with what its provider needs back, and no malformed call, which servers reject."""
    assert reply.answer
    given = json.loads(reply.body)["choices"][0]["message"]
    message: Json = {
        name: given[name] for name in ("reasoning_content", "reasoning_details") if given.get(name)
    }
    calls = []
    for call, raw in zip(reply.answer.calls, given.get("tool_calls") or (), strict=True):
        arguments = call.arguments if parse_arguments(call) else "{}"
        function = {"name": call.name, "arguments": arguments}
        calls.append(raw | {"id": call.id, "type": "function", "function": function})
    if calls:
        return message | {"role": "assistant", "content": reply.answer.text or None, "tool_calls": calls}
    return message | {"role": "assistant", "content": reply.answer.text or "(nothing)"}


def _make_room(messages: list[dict[str, str]]) -> bool:
    """Drop the older half of the tool output that is left; false if there is none."""
    outputs = [m for m in messages if m["role"] == "tool" and len(m["content"]) > len(_DROPPED)]
    for message in outputs[: (len(outputs) + 1) // 2]:
        message["content"] = _DROPPED
    return bool(outputs)


async def _use(desk: Desk, call: ToolCall) -> str:
    if (arguments := parse_arguments(call)) is None:
        return "The arguments must be one JSON object. Nothing was run."
    if call.name == "bash":
        return await _bash(desk, arguments.get("command"))
    if desk.encoders and call.name == "list_encoders":
        fields = ("id", "summary", "labels", "options")
        return _shown([{name: found[name] for name in fields} for found in desk.encoders.encoders])
    if desk.encoders and call.name == "encoder_card":
        return _shown((await desk.encoders.card(arguments.get("encoder_id")))[1])
    if desk.encoders and call.name == "encode":
        _, evidence = await desk.encoders.encode(arguments)
        return _shown({n: v for n, v in evidence.items() if n not in ("card", "provenance", "fingerprint")})
    return f"There is no tool named {call.name!r}."


def _shown(value: object) -> str:
    text, half = json.dumps(value, separators=(",", ":")).encode(), OUTPUT_BYTES // 2
    return cut_middle(text[:half], text[half:][-half:], len(text)).decode()


async def _bash(desk: Desk, command: Any) -> str:
    assert desk.sandbox
    if not isinstance(command, str):
        return 'bash takes {"command": "..."}. Nothing was run.'
    merged = ["bash", "-c", f"exec 2>&1\n{command}"]
    done = await desk.sandbox.exec(merged, timeout=COMMAND_SECONDS, keep=OUTPUT_BYTES)
    output = (done.stdout + done.stderr).decode(errors="replace")
    if done.code is None:
        return f"{output}\n[Stopped after {COMMAND_SECONDS} seconds.]"
    return f"{output}\n[Exit code {done.code}.]" if done.code else output or "[No output.]"
