"""Writes the mock model's answer in each API's form."""

import base64
import json

from medomni.bench.agents.doors.wire import Api, Json, ToolCall, Usage


def render(
    api: Api,
    request: Json,
    model: str,
    text: str,
    call: ToolCall | None,
    usage: Usage,
    stop: str | None = None,
    reasoning: str = "",
) -> tuple[Json, str]:
    """The answer as one object, and as a stream of events if the request asks for one."""
    write = {"chat/completions": _chat, "responses": _responses, "messages": _messages}[api]
    whole, events = write(model, text, call, usage, stop)
    if not request.get("stream"):
        if reasoning:
            _add_reasoning(api, request, whole, reasoning)
        return whole, ""
    if api != "chat/completions":
        return whole, "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    counted = (request.get("stream_options") or {}).get("include_usage")
    lines = [json.dumps(event) for event in events if counted or event["choices"]]
    return whole, "".join(f"data: {line}\n\n" for line in [*lines, "[DONE]"])


def _add_reasoning(api: Api, request: Json, whole: Json, reasoning: str) -> None:
    sealed = base64.b64encode(reasoning.encode()).decode()
    if api == "chat/completions":
        whole["choices"][0]["message"]["reasoning"] = reasoning
    elif api == "messages":
        whole["content"].insert(0, {"type": "thinking", "thinking": reasoning, "signature": sealed})
    else:
        asked = "reasoning.encrypted_content" in (request.get("include") or ())
        item = {"type": "reasoning", "id": f"rs_{sealed}", "summary": []}
        whole["output"].insert(0, item | {"encrypted_content": sealed if asked else None})


def _halves(text: str) -> tuple[str, str]:
    return text[: len(text) // 2], text[len(text) // 2 :]


def _chat(
    model: str, text: str, call: ToolCall | None, usage: Usage, stop: str | None
) -> tuple[Json, list[Json]]:
    head = {"id": "chatcmpl-mock", "created": 0, "model": model}
    counts = {
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "total_tokens": usage.input + usage.output,
    }
    message: Json = {"role": "assistant", "content": text}
    deltas: list[Json] = [{"role": "assistant"}, *({"content": half} for half in _halves(text))]
    if call:
        named = {"id": call.id, "type": "function"}
        message["tool_calls"] = [named | {"function": {"name": call.name, "arguments": call.arguments}}]
        deltas.append(
            {"tool_calls": [named | {"index": 0, "function": {"name": call.name, "arguments": ""}}]}
        )
        deltas += [
            {"tool_calls": [{"index": 0, "function": {"arguments": h}}]} for h in _halves(call.arguments)
        ]
    end = {"index": 0, "finish_reason": stop or ("tool_calls" if call else "stop")}
    choices: list[list[Json]] = [
        [{"index": 0, "delta": delta, "finish_reason": None}] for delta in deltas
    ] + [[end | {"delta": {}}]]
    chunk = head | {"object": "chat.completion.chunk"}
    events = [chunk | {"choices": choice} for choice in choices] + [chunk | {"choices": [], "usage": counts}]
    return head | {
        "object": "chat.completion",
        "choices": [end | {"message": message}],
        "usage": counts,
    }, events


def _responses(
    model: str, text: str, call: ToolCall | None, usage: Usage, stop: str | None
) -> tuple[Json, list[Json]]:
    item: Json = {"id": "item_mock", "status": "completed"}
    if call:
        item |= {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
    else:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        item |= {"type": "message", "role": "assistant", "content": content}
    counts = {
        "input_tokens": usage.input,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": usage.input + usage.output,
    }
    head = {"id": "resp_mock", "object": "response", "created_at": 0, "model": model}
    head |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    whole = head | {"status": "completed", "output": [item], "usage": counts}
    whole |= {"status": "incomplete", "incomplete_details": {"reason": stop}} if stop else {}
    return whole, [
        {"type": "response.created", "response": head | {"status": "in_progress", "output": []}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": f"response.{whole['status']}", "response": whole},
    ]


def _messages(
    model: str, text: str, call: ToolCall | None, usage: Usage, stop: str | None
) -> tuple[Json, list[Json]]:
    if call:
        empty: Json = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        block = empty | {"input": json.loads(call.arguments)}
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in _halves(call.arguments)]
    else:
        empty, block = {"type": "text", "text": ""}, {"type": "text", "text": text}
        deltas = [{"type": "text_delta", "text": half} for half in _halves(text)]
    head = {"id": "msg_mock", "type": "message", "role": "assistant", "model": model}
    end = {"stop_reason": stop or ("tool_use" if call else "end_turn"), "stop_sequence": None}
    counts = {"input_tokens": usage.input, "output_tokens": usage.output}
    return head | end | {"content": [block], "usage": counts}, [
        {"type": "message_start", "message": head | {"content": [], "usage": counts | {"output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": end, "usage": {"output_tokens": usage.output}},
        {"type": "message_stop"},
    ]
