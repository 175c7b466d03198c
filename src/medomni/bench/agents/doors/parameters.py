"""Puts a config's `parameters` into a request, in the words of the request's API."""

from medomni.bench.agents.doors.wire import Api, Json
from medomni.core.contracts.agent import TOKEN_CAPS

_EFFORT = "reasoning_effort"
_EFFORT_WITHIN = {"responses": "reasoning", "messages": "output_config"}
_CHAT_ONLY = {"seed", "stop", "n", "frequency_penalty", "presence_penalty", "logit_bias", "logprobs"}
_CHAT_ONLY |= {"response_format", "verbosity"}
# Those of the other APIs, and those that would replace a part of our own request. Chat servers add fields
# of their own freely, so none is ruled out there.
_UNUSABLE: dict[Api, set[str]] = {
    "chat/completions": set(),
    "responses": _CHAT_ONLY | {"thinking", "output_config", "stop_sequences", "system", "include"},
    "messages": _CHAT_ONLY | {"reasoning", "text", "include", "store", "instructions", "system"},
}


def unusable(api: Api, parameters: Json) -> list[str]:
    """Those that `shell` and `prompt` cannot send in this API."""
    return sorted(_UNUSABLE[api] & parameters.keys())


def spellings(name: str) -> tuple[str, ...]:
    """The names by which a server's complaint may refer to a parameter."""
    return TOKEN_CAPS if name in TOKEN_CAPS else (name, "effort") if name == _EFFORT else (name,)


def with_parameters(api: Api, request: Json, parameters: Json) -> Json:
    sent = request | parameters
    if cap := next((name for name in TOKEN_CAPS if name in parameters), None):
        sent = {name: value for name, value in sent.items() if name not in TOKEN_CAPS}
        in_chat = "max_tokens" if cap == "max_output_tokens" else cap
        sent[{"responses": "max_output_tokens", "messages": "max_tokens"}.get(api, in_chat)] = parameters[cap]
    if _EFFORT in parameters and (within := _EFFORT_WITHIN.get(api)):
        sent[within] = (sent.get(within) or {}) | {"effort": sent.pop(_EFFORT)}
    return sent
