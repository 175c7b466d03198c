"""A scripted model server on loopback. It speaks every API that the model door passes, streamed or not."""

import asyncio
import json
import re
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from aiohttp import web
from pydantic import Field

from medomni.bench.agents.doors.wire import APIS, Api, Json, ToolCall, Usage, read_request
from medomni.bench.agents.mock_wire import render
from medomni.core.contracts.base import Contract
from medomni.core.contracts.reading import read_yaml

_VERTEX = "/v1/projects/{project}/locations/{location}"
_PATHS = (
    *(f"{root}/v1/{api}" for root in ("", "/openai", "/anthropic") for api in APIS),
    _VERTEX + "/endpoints/openapi/chat/completions",
    _VERTEX + "/publishers/anthropic/models/{model}:{method:rawPredict|streamRawPredict}",
)


class Turn(Contract):
    """One reply: text, a tool call, or an error."""

    text: str = ""
    bash: str | None = Field(None, description="Short for a call of the tool `bash`.")
    tool: str | None = None
    arguments: str = Field("{}", description="The tool's, as the text that the model would write.")
    reasoning: str = Field("", description="Thought before the reply. A stream leaves it out.")
    status: int = Field(200, description="Any other makes `text` the error's message.")
    finish_reason: str | None = Field(None, description="Why the reply ends, in the words of the API asked.")
    retry_after: float | None = None
    delay: float = Field(0, ge=0, description="Seconds to wait first.")
    model: str | None = Field(None, description="The name to report; by default, the one requested.")
    input_tokens: int = 80
    output_tokens: int = 20


class Script(Contract):
    turns: tuple[Turn, ...] = Field(min_length=1, description="For each conversation; the last one repeats.")

    def __call__(self, request: "Request") -> Turn:
        return self.turns[min(request.turn, len(self.turns) - 1)]


@dataclass(frozen=True)
class Request:
    api: Api
    body: Json
    headers: Mapping[str, str]
    path: str = ""

    @property
    def turn(self) -> int:
        """How often the model has spoken in this conversation."""
        items = self.body.get("messages") or self.body.get("input") or []
        own = [item for item in items if isinstance(item, dict)]
        return sum(item.get("role") == "assistant" or item.get("type") == "function_call" for item in own)

    @property
    def texts(self) -> list[str]:
        """What the model was told, tool results included."""
        return [said.text for said in read_request(self.body)]

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(re.findall(r"(?m)^- `([\w.-]+)`: ", "\n".join(self.texts))))


def answer_one_half(request: Request) -> Turn:
    """The default script, for `shell` and `prompt`: 0.5 for every target."""
    rows = "".join(f"{target},0.5\n" for target in request.targets)
    if request.body.get("tools") and not request.turn:
        return Turn(bash=f"printf 'target,prediction\n{rows}' > /workspace/submission/predictions.csv")
    return Turn(text=rows)


class MockModel:
    """A context manager. The script is a function from a `Request` to a `Turn`, or to None to hang up."""

    def __init__(
        self,
        script: Callable[[Request], Turn | None] = answer_one_half,
        *,
        port: int = 0,
        key: str | None = None,
    ) -> None:
        self.script, self._key = script, key
        self.requests = 0
        self.billed = Usage(0, 0)  # Of the answers that a caller was still waiting for.
        self._listener = socket.create_server(("127.0.0.1", port), backlog=512)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/v1"
        self._loop, self._done = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(
            target=lambda: self._loop.run_until_complete(self._serve()), daemon=True
        )

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._done.set)
        self._thread.join()
        self._loop.close()

    async def _serve(self) -> None:
        app = web.Application(client_max_size=1 << 26)
        app.add_routes([web.post(path, self._answer) for path in _PATHS])
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, self._listener, backlog=512).start()
        await self._done.wait()
        await runner.cleanup()

    async def _answer(self, http: web.Request) -> web.Response:
        self.requests += 1
        api: Api = next((api for api in APIS if http.path.endswith(api)), "messages")
        request = Request(api, await http.json(), http.headers, http.path)
        key = http.headers.get("x-api-key") or http.headers.get("Authorization", "").removeprefix("Bearer ")
        wrong_key = self._key is not None and key != self._key
        turn = Turn(status=401, text=f"Incorrect API key: {key}") if wrong_key else self.script(request)
        if turn is None:
            assert http.transport
            http.transport.abort()
            return web.Response()
        if turn.delay:
            await asyncio.sleep(turn.delay)
        if turn.status != 200:
            headers = {} if turn.retry_after is None else {"Retry-After": f"{turn.retry_after:g}"}
            return web.json_response({"error": {"message": turn.text}}, status=turn.status, headers=headers)
        usage = Usage(turn.input_tokens, turn.output_tokens)
        self.billed = Usage(self.billed.input + usage.input, self.billed.output + usage.output)
        tool, arguments = (
            ("bash", json.dumps({"command": turn.bash})) if turn.bash else (turn.tool, turn.arguments)
        )
        call = ToolCall(f"call_{request.turn}", tool, arguments) if tool else None
        asked = request.body.get("model", http.match_info.get("model", "mock"))
        model = asked if turn.model is None else turn.model
        whole, events = render(
            request.api, request.body, model, turn.text, call, usage, turn.finish_reason, turn.reasoning
        )
        return (
            web.Response(text=events, content_type="text/event-stream")
            if events
            else web.json_response(whole)
        )


def serve_script(script: Path | None, port: int, announce: Callable[[str], None]) -> None:
    with MockModel(read_yaml(script, Script) if script else answer_one_half, port=port) as mock:
        announce(mock.url)
        with suppress(KeyboardInterrupt):
            threading.Event().wait()
