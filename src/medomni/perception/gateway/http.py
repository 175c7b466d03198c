"""The Gateway API over HTTP."""

import functools
from typing import Annotated, Any
from urllib.parse import unquote

import anyio
import uvicorn
from fastapi import FastAPI, Header, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.types import ASGIApp

from medomni import __version__
from medomni.core.contracts.container_api import MAX_REQUEST_BYTES
from medomni.core.contracts.gateway_api import (
    SCOPE_HEADER,
    EncodeRequest,
    EncoderList,
    EncoderQuery,
    Evidence,
    FamilyList,
    Problem,
)
from medomni.core.contracts.model_card import ModelCard
from medomni.perception.gateway.core import Gateway
from medomni.perception.refusals import Refusal

_MEANINGS = {
    400: "The path is missing or outside the data root.",
    404: "There is no such encoder.",
    409: "The encoder cannot run here; `detail` gives the command that mends that.",
    413: "The request is over 1 MiB.",
    422: "A field is unknown or wrong, or the card does not allow an option.",
    502: "The encoder crashed or ran out of time.",
    503: "Too many calls are waiting.",
}


def _problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": _MEANINGS[status]} for status in statuses}


def problem(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status, {"Retry-After": "1"} if status == 503 else None)


def _json(model: BaseModel) -> Response:
    return Response(model.model_dump_json(exclude_none=True), media_type="application/json")


async def _refused(_: Request, error: Exception) -> Response:
    assert isinstance(error, Refusal)
    return problem(error.status, str(error))


async def _invalid(_: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    if first["type"] == "json_invalid" or isinstance(first.get("input"), bytes):
        return problem(422, "The body is not JSON. Send JSON, with `Content-Type: application/json`.")
    field = (*first["loc"][1:3], first.get("ctx", {}).get("field"))
    name = ".".join(str(part)[:80] for part in field if part is not None) or first["loc"][0]
    return problem(422, f"{ascii(name)[1:-1]}: {first['msg']}")


async def _not_text(_: Request, error: Exception) -> Response:
    return problem(422, "The request holds half of a surrogate pair. Send valid Unicode.")


async def _failed(_: Request, error: Exception) -> Response:
    return problem(502, f"The gateway failed with {type(error).__name__}. The cause is on its terminal.")


def create_app(gateway: Gateway, factory: Any = FastAPI, **settings: Any) -> FastAPI:
    gateway.catalogue.all()  # A broken card stops the start, and never shows its path in a reply.
    app: FastAPI = factory(
        title="MedOmni Perception",
        version=__version__,
        description="Medical encoders that measure the files under one folder.",
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        max_body_size=MAX_REQUEST_BYTES,
        exception_handlers={
            Refusal: _refused,
            RequestValidationError: _invalid,
            UnicodeEncodeError: _not_text,
            Exception: _failed,
        },
        **settings,
    )
    # More threads than calls, so that the call over the limit is told so at once.
    threads = functools.cache(lambda: anyio.CapacityLimiter(gateway.max_calls + 8))

    @app.get("/encoders", response_model=EncoderList, responses=_problems(422))
    def search_encoders(query: Annotated[EncoderQuery, Query()]) -> Response:
        """The encoders that pass every filter given."""
        return _json(gateway.encoders(query))

    @app.get("/families", response_model=FamilyList)
    def list_families() -> Response:
        """Each family in use, and whether an encoder reads it."""
        return _json(gateway.families())

    @app.get("/cards/{encoder_id}", response_model=ModelCard, responses=_problems(404, 422))
    def read_card(encoder_id: str) -> Response:
        """An encoder's intended use, limits, options and reliability."""
        return _json(gateway.card(encoder_id))

    @app.post("/encode", response_model=Evidence, responses=_problems(*_MEANINGS))
    async def encode(
        request: EncodeRequest,
        scope: Annotated[
            str | None, Header(alias=SCOPE_HEADER, description="Confines the call to this subfolder.")
        ] = None,
    ) -> Response:
        """Run an encoder on a file. A file that cannot be measured gives `healthy: false`, not an error."""
        folder = None if scope is None else unquote(scope)
        call = functools.partial(
            gateway.encode, request.encoder_id, request.path, request.options, scope=folder
        )
        return _json(await anyio.to_thread.run_sync(call, limiter=threads(), abandon_on_cancel=True))

    return app


def create_server(app: ASGIApp) -> uvicorn.Server:
    # Idle connections stay open: closing one can cross a caller's next request, and lose it.
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        ws="none",
        proxy_headers=False,  # Else a caller could name another connection as its own.
        timeout_keep_alive=3600,
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)
