"""Checks requests and replies against the types of the `openai` and `anthropic` packages."""

import functools
import types
import typing
from collections.abc import Iterable

from anthropic.types import Message, message_create_params
from openai.types.chat import ChatCompletion, completion_create_params
from openai.types.responses import Response, response_create_params
from typing_extensions import NotRequired, Required, get_type_hints, is_typeddict  # noqa: UP035

REQUESTS = {
    "chat/completions": completion_create_params.CompletionCreateParamsNonStreaming,
    "responses": response_create_params.ResponseCreateParamsNonStreaming,
    "messages": message_create_params.MessageCreateParamsNonStreaming,
}
REPLIES = {"chat/completions": ChatCompletion, "responses": Response, "messages": Message}


@functools.cache
def _fields(kind):
    return get_type_hints(kind, include_extras=True)


def fits(value, kind):
    """Pydantic would pass over unknown fields and leave `Iterable` unchecked. The servers do neither."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (Required, NotRequired, typing.Annotated):
        return fits(value, arguments[0])
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, option) for option in arguments)
    if origin is typing.Literal:
        return value in arguments
    if is_typeddict(kind):
        fields = _fields(kind)
        required = {name for name, field in fields.items() if typing.get_origin(field) is Required}
        return (
            isinstance(value, dict)
            and required <= value.keys() <= fields.keys()
            and all(fits(item, fields[name]) for name, item in value.items())
        )
    if origin is dict:
        return isinstance(value, dict) and all(fits(item, arguments[1]) for item in value.values())
    if origin:
        assert issubclass(origin, Iterable), kind
        return isinstance(value, list) and all(fits(item, arguments[0]) for item in value)
    return isinstance(value, int | float if kind is float else kind)
