"""The Gateway API as MCP tools."""

import logging
from collections.abc import Callable

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel

from medomni import __version__
from medomni.core.contracts.gateway_api import EncoderQuery
from medomni.core.contracts.model_card import OptionValue, OutputKind
from medomni.perception.gateway.core import Gateway
from medomni.perception.refusals import Refusal


def _answer(call: Callable[[], BaseModel]) -> str:
    try:
        return call().model_dump_json(exclude_none=True)
    except Refusal as refusal:
        raise ToolError(f"{refusal.status}: {refusal}") from None


def create_tools(gateway: Gateway) -> MCPServer:
    gateway.catalogue.all()
    logging.basicConfig()  # Else the SDK installs a handler that folds tracebacks into a narrow column.
    server = MCPServer(
        "medomni-perception",
        version=__version__,
        instructions="Measures medical files. Find an encoder, read its card, then encode a file.",
        log_level="WARNING",
    )
    server.middleware[:] = [part for part in server.middleware if "Telemetry" not in type(part).__name__]
    tool = server.tool(
        annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False), structured_output=False
    )

    @tool
    def search_encoders(
        q: str | None = None,
        family: str | None = None,
        modality: str | None = None,
        kind: OutputKind | None = None,
        label: str | None = None,
        runnable: bool | None = None,
    ) -> str:
        """List the encoders that pass every filter given. `q` is words that must all be in the card."""
        families = (family,) if family else ()
        query = EncoderQuery(
            q=q, family=families, modality=modality, kind=kind, label=label, runnable=runnable
        )
        return _answer(lambda: gateway.encoders(query))

    @tool
    def list_families() -> str:
        """List the families of files, each with its encoders."""
        return _answer(gateway.families)

    @tool
    def read_card(encoder_id: str) -> str:
        """Give an encoder's intended use, limits, options and reliability."""
        return _answer(lambda: gateway.card(encoder_id))

    @tool
    def encode(encoder_id: str, path: str, options: dict[str, OptionValue] | None = None) -> str:
        """Run an encoder on the file at `path`, relative to the data root. Check `healthy` in the result."""
        return _answer(lambda: gateway.encode(encoder_id, path, options))

    return server
