"""Where an agent's model is, and the key that opens it."""

import ipaddress
import os
import re
import socket
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from medomni.core.contracts.agent import REFERENCE, AgentConfig
from medomni.core.errors import MedOmniError

_PUBLIC = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com/v1"}
_PRIVATE = (
    "0.0.0.0",  # As servers print their address; it leads to this machine.
    "127.0.0.0/8",
    "10.0.0.0/8",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "100.64.0.0/10",
    "::1",
    "fc00::/7",
)


def is_private(address: str) -> bool:
    return any(ipaddress.ip_address(address) in ipaddress.ip_network(network) for network in _PRIVATE)


def _expand(value: str) -> str:
    if not (reference := REFERENCE.fullmatch(value)):
        return value
    if not (found := os.environ.get(reference[1], "").strip()):
        raise MedOmniError(f"{reference[1]} is not set. Run `export {reference[1]}=...` in this shell.")
    return found


@dataclass(frozen=True)
class Endpoint:
    config: AgentConfig = field(repr=False)
    provider: str
    model: str  # As it is requested.
    url: str

    @classmethod
    def of(cls, config: AgentConfig) -> "Endpoint":
        assert config.model
        provider, _, model = config.model.partition("/")
        variable = f"{provider.upper()}_BASE_URL"
        # Someone who has pointed their shell at an approved endpoint must not end up at the public one.
        given = config.settings.api_base or config.settings.env.get(variable) or os.environ.get(variable)
        if config.route == "local" and not given:
            raise MedOmniError("`route: local` needs `settings.api_base`, such as http://localhost:8000/v1.")
        url = _expand(given or _PUBLIC[provider]).rstrip("/")
        try:
            parts = urlsplit(url)
            plain = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            plain = False
        if not plain or "@" in parts.netloc or parts.query or parts.fragment:
            raise MedOmniError(
                "settings.api_base must be a plain URL with no password or query, such as "
                "http://localhost:8000/v1. A key goes in settings.env, as ${VARNAME}."
            )
        if not parts.path or (provider == "anthropic" and not url.endswith("/v1")):
            url += "/v1"
        endpoint = cls(config, provider, model, url)
        if config.route == "local" and not endpoint.is_near():
            raise MedOmniError(
                f"`route: local` needs a server on this machine or a private network, and {parts.hostname} "
                "is not. Use `route: cloud`, if the dataset's policy allows it."
            )
        if config.route == "local" and re.search(r":(.*-)?cloud$", model):
            raise MedOmniError(
                f"Ollama passes requests for {model} on to its cloud, so this is not `route: local`. "
                "Choose a model that runs on your machine."
            )
        if parts.scheme == "http" and not endpoint.is_near():
            raise MedOmniError(f"{url} would carry patient data unencrypted. Use https.")
        return endpoint

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def may_log_chats(self) -> bool:
        """OpenAI does, by a project's setting, unless told not to. Some other servers reject being told."""
        return f".{self.host}".endswith(".api.openai.com")

    @property
    def served(self) -> str:
        return self.config.settings.model_served or self.model

    @property
    def key_name(self) -> str:
        return f"{self.provider.upper()}_API_KEY"

    def is_near(self) -> bool:
        try:
            found = socket.getaddrinfo(self.host, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise MedOmniError(f"No host is named {self.host}. Check settings.api_base.") from None
        return all(is_private(str(address[4][0])) for address in found)

    def key(self) -> str | None:
        """Only a key that the config names is sent, so none goes to a server that it was not meant for."""
        if self.key_name in self.config.settings.env:
            key = _expand(self.config.settings.env[self.key_name])
            if not (key.isascii() and key.isprintable()):
                raise MedOmniError(
                    f"{self.key_name} holds a line break or an odd character. Export it again."
                )
            return key
        if self.url in _PUBLIC.values():
            raise MedOmniError(f"Add the key to settings.env: `{self.key_name}: ${{{self.key_name}}}`.")
        return None
