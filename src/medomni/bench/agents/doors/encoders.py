"""The encoder door of one atom, in front of the run's one gateway."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import aiohttp
from aiohttp import web

from medomni.bench.agents.doors.episode import Episode
from medomni.bench.agents.doors.wire import Json
from medomni.bench.arms import perception
from medomni.bench.sandbox.base import evidence_path
from medomni.bench.sandbox.http import read_json
from medomni.core.contracts.gateway_api import SCOPE_HEADER
from medomni.core.contracts.model_card import encoder_name
from medomni.core.contracts.records import (
    ENCODER_WITHHELD,
    REACHED_AN_ENCODER,
    TABLE_FAMILIES,
    EncoderCall,
    EncoderUse,
)
from medomni.core.errors import MedOmniError
from medomni.core.files import json_sha256
from medomni.core.workspace import Workspace

_BUSY_TRIES, _BUSY_WAIT_SECONDS = 600, 1.0


class GatewayClient:
    """Speaks the Gateway API, and knows nothing else of Perception."""

    def __init__(self, session: aiohttp.ClientSession, root: Path) -> None:
        self._session, self.root = session, root
        self.encoders: list[Json] = []

    @classmethod
    @asynccontextmanager
    async def start(cls, workspace: Workspace) -> AsyncIterator["GatewayClient"]:
        # Not in the workspace, whose path may be longer than a socket's can be. No data is stored here.
        with tempfile.TemporaryDirectory(prefix="medomni-", dir="/tmp") as folder:
            socket = Path(folder, "gateway")
            with perception().serve(workspace, workspace.tasks, socket):
                connector = aiohttp.UnixConnector(str(socket), limit=0)
                timeout = aiohttp.ClientTimeout(total=3600)
                async with aiohttp.ClientSession(connector=connector, timeout=timeout) as session:
                    gateway = cls(session, workspace.tasks)
                    gateway.encoders = (await gateway.ask("GET", "/encoders"))[1]["encoders"]
                    yield gateway

    async def ask(self, method: str, path: str, **request: Any) -> tuple[int, Json]:
        for _ in range(_BUSY_TRIES):
            try:
                async with self._session.request(method, f"http://gateway{path}", **request) as response:
                    if response.status != 503:
                        return response.status, await response.json()
            except (aiohttp.ClientError, TimeoutError) as error:
                raise MedOmniError(f"The encoder gateway failed ({error!r}). Run again to resume.") from None
            await asyncio.sleep(_BUSY_WAIT_SECONDS)
        raise MedOmniError("The encoder gateway stays busy. Run again with a lower --concurrency.")


def _problem(status: int, detail: str) -> tuple[int, Json]:
    return status, {"detail": detail}


class EncoderDoor:
    def __init__(self, episode: Episode, gateway: GatewayClient, withheld: Collection[str]) -> None:
        self._episode, self._gateway = episode, gateway
        self._scope = quote(episode.data.relative_to(gateway.root).as_posix())
        self._families = {*TABLE_FAMILIES, *(reference["family"] for reference in episode.references)}
        offered = [found for found in gateway.encoders if found["family"] in self._families]
        self._withheld = {found["id"] for found in offered if encoder_name(found["id"]) in withheld}
        if self._withheld:
            episode.flag(ENCODER_WITHHELD)
        self.encoders = [f for f in offered if f["runnable"] and f["id"] not in self._withheld]
        # What the score's other atoms must meet too: each family's encoders, and the version of any that ran.
        self.met = {
            family: ", ".join(sorted(one["id"] for one in self.encoders if one["family"] == family)) or "none"
            for family in sorted(self._families)
        }
        self.calls: list[EncoderCall] = []
        self._asked = 0
        self._findings: list[tuple[int, list[str]]] = []  # When a healthy result came, and its words.

    @property
    def served(self) -> tuple[str, ...]:
        return tuple(found["id"] for found in self.encoders)

    @property
    def answered(self) -> set[str]:
        """The encoders that gave the agent a result."""
        return {call.encoder_id for call in self.calls if call.status == 200}

    async def handle(self, request: web.BaseRequest) -> web.Response:
        route = (request.method, *request.path.strip("/").split("/", 1))
        match route:
            case ("GET", "encoders"):
                status, body = await self.search(request.query.items())
            case ("GET", "families"):
                status, body = await self.families()
            case ("GET", "cards", encoder_id):
                status, body = await self.card(encoder_id)
            case ("POST", "encode"):
                status, body = await self.encode(await read_json(request))
            case _:
                status, body = _problem(
                    404, "Use GET /encoders, GET /families, GET /cards/<id>, POST /encode, or MCP at /mcp."
                )
        return web.json_response(body, status=status)

    async def _ask(self, method: str, path: str, **request: Any) -> tuple[int, Json]:
        try:
            return await self._gateway.ask(method, path, **request)
        except MedOmniError as error:
            self._episode.stop_run(error)
            return _problem(503, "This attempt has ended.")

    async def search(self, query: Iterable[tuple[str, str]]) -> tuple[int, Json]:
        if not (filters := list(query)):
            return 200, {"encoders": self.encoders}
        status, body = await self._ask("GET", "/encoders", params=filters)
        if status == 200:
            body = {"encoders": [found for found in body["encoders"] if found["id"] in self.served]}
        return status, body

    async def families(self) -> tuple[int, Json]:
        status, body = await self._ask("GET", "/families")
        own = [one for one in body.get("families", ()) if one["id"] in self._families]
        for one in own:
            one["encoders"] = [found for found in one["encoders"] if found not in self._withheld]
        return status, {"families": own} if status == 200 else body

    def _unknown(self) -> tuple[int, Json]:
        return _problem(404, f"This patient's encoders are: {', '.join(self.served) or 'none'}.")

    async def card(self, encoder_id: object) -> tuple[int, Json]:
        return (
            await self._ask("GET", f"/cards/{encoder_id}") if encoder_id in self.served else self._unknown()
        )

    async def encode(self, asked: object) -> tuple[int, Json]:
        if not isinstance(asked, dict) or not all(
            isinstance(asked.get(n), str) for n in ("encoder_id", "path")
        ):
            return _problem(422, 'Send JSON: {"encoder_id": "<id>", "path": "<path>"}.')
        budget = self._episode.arm.call_budget
        self._asked += 1
        path = evidence_path(asked["path"])
        if (number := self._asked) > budget:
            status, body = _problem(429, f"The budget of {budget} encoder calls is spent.")
        elif asked["encoder_id"] not in self.served:
            status, body = self._unknown()
        else:
            with self._episode.clock.stopped():  # The queue is shared with other atoms.
                status, body = await self._ask(
                    "POST", "/encode", json=asked | {"path": path}, headers={SCOPE_HEADER: self._scope}
                )
        if number <= 2 * budget:
            named, where = (
                text[:300].encode(errors="replace").decode() for text in (asked["encoder_id"], path)
            )
            self.calls.append(
                EncoderCall(encoder_id=named, path=where, status=status, healthy=body.get("healthy"))
            )
        if ran := body.get("provenance"):
            version = json_sha256([ran.get(name) for name in ("code_sha256", "weights_sha256", "model")])
            self.met[body["encoder_id"]] = f"the code and weights {version[:12]}"
        if body.get("healthy"):
            labels = [item["label"] for item in (body["outputs"].get("labels") or {}).get("items", ())]
            self._findings.append((len(self._episode.transcript.steps), [body["encoder_id"], *labels]))
        return status, body

    @property
    def use(self) -> EncoderUse:
        transcript = self._episode.transcript
        cited = any(
            word.lower().replace("_", " ") in transcript.words_since(step).lower().replace("_", " ")
            for step, words in self._findings
            for word in words
        )
        called = any(call.status in REACHED_AN_ENCODER for call in self.calls)
        return EncoderUse(called=called, surfaced=bool(self._findings), cited=cited)
