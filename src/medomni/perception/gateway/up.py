"""The gateway on a TCP port, with its OpenAPI page and MCP endpoint."""

import logging
import socket
from collections.abc import Callable
from ipaddress import ip_address

from fastapi_offline import FastAPIOffline
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from medomni.core.contracts.container_api import MAX_REQUEST_BYTES
from medomni.core.errors import MedOmniError
from medomni.perception.gateway.core import Gateway
from medomni.perception.gateway.http import create_app, create_server, problem
from medomni.perception.gateway.tools import create_tools
from medomni.perception.runtime.origins import FOREIGN, is_foreign

_log = logging.getLogger(__name__)

# The browser itself then refuses to load anything from another host, or to show the page inside another.
_POLICY = "default-src 'self' 'unsafe-inline' data:; frame-ancestors 'none'"


def _guarded(app: ASGIApp, host: str) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _POLICY
            await send(message)

        headers = Headers(scope=scope) if scope["type"] == "http" else None
        foreign = headers is not None and is_foreign(headers.get("host"), headers.get("origin"), host)
        await (problem(403, FOREIGN) if foreign else app)(scope, receive, send_with_policy)

    return guard


def create_full_app(gateway: Gateway, host: str) -> ASGIApp:
    tools = create_tools(gateway).streamable_http_app(
        stateless_http=True,
        json_response=True,
        max_request_body_size=MAX_REQUEST_BYTES,
        # `_guarded` checks Host and Origin for every route.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    app = create_app(gateway, FastAPIOffline, redoc_url=None, lifespan=tools.router.lifespan_context)
    app.router.routes.extend(tools.routes)
    return _guarded(app, host)


def serve(gateway: Gateway, host: str, port: int, announce: Callable[[str], object]) -> None:
    """Answer until interrupted. `announce` gets the URL once the port is open."""
    server = create_server(create_full_app(gateway, host))
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise MedOmniError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Else a reply can wait 40 ms.
        address, port = listener.getsockname()[:2]
        if not ip_address(address).is_loopback:
            _log.warning(
                "There is no login: whoever can reach this port can measure every file under the data root."
            )
        announce(f"http://{f'[{host}]' if ':' in host else host}:{port}")
        server.run([listener])
