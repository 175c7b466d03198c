"""Finds the part of a request that would have the provider pass patient data on, or keep it."""

import re
from typing import Any

from medomni.bench.agents.doors.wire import Json

BEYOND_THE_MODEL = "it would take patient data beyond the model."

# Tools that the agent runs itself. Any other runs at the provider.
_OWN_TOOL = re.compile(r"function|custom|namespace|local_shell|apply_patch|(bash|text_editor|memory)_\d+")
_FIELDS = (
    *("web_search_options", "search_parameters", "plugins", "mcp_servers"),  # Third parties.
    *("models", "fallbacks"),  # Other models.
    *("background", "conversation", "thread", "container"),  # State that the provider holds.
    "prompt",  # A stored one brings its own tools.
)
_LINK_FIELDS = ("url", "image_url", "file_url", "audio_url", "video_url", "file_data")
_LINK = re.compile(r"\s*(?!data:)[\w+.-]+:")


def _hosted_tool(tools: Any) -> str | None:
    if tools and not isinstance(tools, list):
        return "the change of tools"
    kinds = (tool.get("type") or "custom" for tool in tools or ())
    return next((f"the tool {kind}" for kind in kinds if not _OWN_TOOL.fullmatch(kind)), None)


def outward_reach(request: Json) -> str | None:
    for name in _FIELDS:
        if request.get(name) not in (None, False, []):
            return name
    pending = [{"tools": request.get("tools")}, *map(request.get, ("messages", "input", "system"))]
    while pending:
        if isinstance(part := pending.pop(), list):
            pending += part
        elif isinstance(part, dict) and part.get("type") != "tool_use":
            if tool := _hosted_tool(part.get("tools")):  # An item of the conversation can add tools too.
                return tool
            if any(isinstance(link, str) and _LINK.match(link) for link in map(part.get, _LINK_FIELDS)):
                return "a link to a file"
            pending += [value for name, value in part.items() if name != "tools"]
    return None
