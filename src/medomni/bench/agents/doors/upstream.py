"""Talks to the model's server for a whole run: it sends the key, and tries again."""

import asyncio
import json
import logging
import random
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Protocol
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from medomni.bench.agents.doors.endpoint import Endpoint
from medomni.bench.agents.doors.faults import Fault, fault_of
from medomni.bench.agents.doors.keys import Keys
from medomni.bench.agents.doors.wire import Answer, Api, Json, error_in, read_answer
from medomni.core.contracts.records import Cause
from medomni.core.errors import MedOmniError

_log = logging.getLogger(__name__)

FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS, LONGEST_RETRY_AFTER_SECONDS = 0.5, 60, 900
SHOWN_WAIT_SECONDS = 5
MAX_REPLY_BYTES = 32 << 20
_MOST_KEYS_A_CALL = 4


class Outage(Exception):
    """The server gave no answer, however often it was asked."""


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    answer: Answer | None = None  # None if the request was rejected.

    @property
    def complaint(self) -> str:
        if self.answer:
            return f"a reply that was cut short ({self.answer.stop})."
        return f"HTTP {self.status}: {' '.join(self.body[:2000].decode(errors='replace').split())[:400]}"

    @property
    def fault(self) -> Fault | None:
        """Why the request could not be served, if it could not."""
        if self.answer:
            return "full context" if self.answer.stop == "full context" else None
        return fault_of(self.status, self.body)

    @property
    def refuses_key(self) -> bool:
        return self.status in (401, 403) and self.fault not in ("content filter", "no credit")

    @property
    def cut_short(self) -> Cause | None:
        """What kept the model from finishing, where that is scored under a cause of its own."""
        stop = self.answer.stop if self.answer else self.fault
        return "token cap" if stop == "token cap" else "content filter" if stop == "content filter" else None


class Upstream(Protocol):
    async def ask(self, api: Api, request: Json, headers: Mapping[str, str]) -> Reply: ...


def _retry_after(headers: Mapping[str, str]) -> float:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["Retry-After"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["Retry-After"]).timestamp() - time.time()
    return 0


async def _read(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for chunk in response.content.iter_chunked(1 << 16):
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise Outage(
                f"The server's reply is over the limit of {MAX_REPLY_BYTES >> 20} MiB. "
                "Set max_tokens in settings.parameters, or check settings.api_base."
            )
    return bytes(body)


def _without_key(body: bytes, key: str | None) -> bytes:
    """Servers quote a key that they reject. A short one is a local placeholder, and may be a word."""
    return body.replace(key.encode(), b"[key]") if key and len(key) >= 8 else body


def _common_headers(api: Api, passed: Mapping[str, str]) -> dict[str, str]:
    headers = {"Content-Type": "application/json"}
    if api == "messages":
        headers["anthropic-version"] = passed.get("anthropic-version", "2023-06-01")
        if "anthropic-beta" in passed:
            headers["anthropic-beta"] = passed["anthropic-beta"]
    return headers


class Connection:
    def __init__(self, endpoint: Endpoint, session: aiohttp.ClientSession) -> None:
        self._endpoint, self._session, self._settings = endpoint, session, endpoint.config.settings
        self._keys = Keys(endpoint.key(), self._settings.token_command)
        self._reached = False
        self._wait_shown_until = 0.0
        proxied = endpoint.config.route == "cloud" and endpoint.url.startswith("https:")
        self._proxy = getproxies().get("https") if proxied and not proxy_bypass(endpoint.host) else None

    @classmethod
    @asynccontextmanager
    async def connect(cls, endpoint: Endpoint) -> AsyncIterator["Connection"]:
        timeout = aiohttp.ClientTimeout(total=endpoint.config.settings.request_timeout_sec, sock_connect=30)
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), timeout=timeout, cookie_jar=aiohttp.DummyCookieJar()
        ) as session:
            connection = cls(endpoint, session)
            await connection._keys.current()  # A token command that fails stops the run at its start.
            yield connection

    async def ask(self, api: Api, request: Json, headers: Mapping[str, str]) -> Reply:
        """An answer or a rejection. Raises `Outage`, or a `MedOmniError` if no atom could fare better."""
        if api == "responses":
            request = {"store": False} | request
        for tries in range(self._settings.retries + 1):
            asked_wait, step = 0.0, "Check the server, or raise settings.retries."
            try:
                reply, retry_after = await self._post(api, request, headers)
            except (aiohttp.ClientError, TimeoutError) as error:
                if isinstance(error, aiohttp.ClientConnectorError) and not self._reached and tries >= 2:
                    raise MedOmniError(
                        f"Nothing answers at {self._endpoint.url} ({error.os_error}). "
                        "Start the server, or correct settings.api_base."
                    ) from None
                trouble = type(error).__name__  # Its text can quote the request's headers.
                if isinstance(error, TimeoutError):
                    step = "Raise settings.request_timeout_sec, or lower --concurrency."
            else:
                if reply.status == 200:
                    with suppress(ValueError):
                        return Reply(200, reply.body, read_answer(api, reply.body))
                    reply = Reply(200, error_in(reply.body))
                self._stop_if_hopeless(reply)
                if reply.fault != "passing":
                    return Reply(400 if reply.status == 200 else reply.status, reply.body)
                trouble, asked_wait = reply.complaint, retry_after
            if tries < self._settings.retries:
                await self._wait(tries, asked_wait)
        raise Outage(f"The model gave no answer in {tries + 1} tries. The last gave {trouble}\n{step}")

    async def _post(self, api: Api, request: Json, passed: Mapping[str, str]) -> tuple[Reply, float]:
        """The reply, and the wait that it asks for. A token that has lapsed is replaced on the way."""
        endpoint = self._endpoint
        for _ in range(_MOST_KEYS_A_CALL):
            key = await self._keys.current()
            call = endpoint.provider.call(endpoint.url, api, request, key)
            if urlsplit(call.url)[:2] != urlsplit(endpoint.url)[:2]:
                raise MedOmniError(
                    f"The provider's plug-in would send evidence elsewhere than {endpoint.url}, which is the "
                    "address that was checked. It must give its host in `base_url`."
                )
            async with self._session.post(
                call.url,
                data=json.dumps(call.body).encode(),
                headers=_common_headers(api, passed) | call.headers,
                proxy=self._proxy,
                allow_redirects=False,
            ) as response:
                self._reached = True
                reply = Reply(response.status, _without_key(await _read(response), key))
            if not reply.refuses_key or not await self._keys.replace(key):
                break
        return reply, _retry_after(response.headers)

    async def _wait(self, tries: int, asked: float) -> None:
        asks = f"{self._endpoint.url} asks us to wait {asked:,.0f} seconds (Retry-After)."
        if asked > LONGEST_RETRY_AFTER_SECONDS:
            raise MedOmniError(f"{asks} Run again after that, to resume.")
        # The atoms that are under way all get the same wait, and one line says it.
        if asked >= SHOWN_WAIT_SECONDS and (until := time.monotonic() + asked) > self._wait_shown_until:
            self._wait_shown_until = until + asked / 2
            _log.warning(f"{asks} Waiting.")
        backoff = min(FIRST_WAIT_SECONDS * 2**tries, LONGEST_WAIT_SECONDS) * random.uniform(0.5, 1)
        await asyncio.sleep(max(backoff, asked))

    def _stop_if_hopeless(self, reply: Reply) -> None:
        endpoint = self._endpoint
        if reply.fault == "no credit":
            step = "Add credit to the account or raise its spending limit"
        elif reply.refuses_key and self._settings.token_command:
            step = "Check that the account behind settings.token_command may use this model"
        elif reply.refuses_key:
            step = f"Check the key {endpoint.provider.key_name} in settings.env"
        elif reply.status in (404, 405) or 300 <= reply.status < 400:
            step = f"Check settings.api_base, settings.api and the model's name, {endpoint.model}"
        else:
            return
        raise MedOmniError(f"{endpoint.url} refused with {reply.complaint}\n{step}, then run again.")
