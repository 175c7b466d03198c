"""Serves the viewer on the loopback address, to whoever holds its token."""

import secrets
import socket
from collections.abc import Awaitable, Callable

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import PlainTextResponse, Response

from medomni.core.errors import MedOmniError
from medomni.core.workspace import Workspace
from medomni.perception.runtime.origins import FOREIGN, is_foreign
from medomni.studio.report.pages import CONTENT_POLICY
from medomni.studio.report.viewer.store import Store
from medomni.studio.report.viewer.views import router, show

_HEADERS = {
    "Content-Security-Policy": f"{CONTENT_POLICY}; frame-ancestors 'none'",
    "Cache-Control": "no-store",  # The browser's cache is outside the workspace.
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def create_app(workspace: Workspace, token: str) -> FastAPI:
    """The token is in the path and not in a cookie, which every other port of this host would be sent."""
    app = FastAPI(
        openapi_url=None,
        # A trace would hold the token, and what was searched for.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.store = Store(workspace)
    app.include_router(router, prefix=f"/{token}")

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        given = request.scope["path"].removeprefix("/").partition("/")[0]
        if is_foreign(request.headers.get("host"), request.headers.get("origin")):
            response: Response = PlainTextResponse(FOREIGN, 403)
        elif not secrets.compare_digest(given.encode(), token.encode()):
            response = PlainTextResponse("Open the whole address that `medomni studio view` printed.", 403)
        else:
            response = await answer(request)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(MedOmniError)
    def explain(request: Request, error: MedOmniError) -> Response:
        return show(request, "scores.html", 404, tables=[], problems=[str(error)])

    return app


def serve(workspace: Workspace, port: int, announce: Callable[[str], object]) -> None:
    """Answer until interrupted. `announce` gets the address once the port is open."""
    token = secrets.token_urlsafe(24)
    config = uvicorn.Config(create_app(workspace, token), log_config=None, access_log=False, ws="none")
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise MedOmniError(f"Port {port} cannot be used: {error.strerror}. Try another --port.") from None
    with listener:
        announce(f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/")
        uvicorn.Server(config).run([listener])
