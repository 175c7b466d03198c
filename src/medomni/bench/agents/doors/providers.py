"""Providers: where each one takes a request, in which APIs, and how it wants its key."""

from dataclasses import dataclass, replace
from urllib.parse import quote, urlsplit

from medomni.bench.agents.doors.wire import Api, Json
from medomni.core.errors import MedOmniError


@dataclass(frozen=True)
class Call:
    """One POST to the provider."""

    url: str
    body: Json
    headers: dict[str, str]


class Provider:
    """A server that copies OpenAI's chat API. A plug-in registers a subclass, and changes what differs."""

    key_name = "API_KEY"  # In `settings.env`.
    public_url: str | None = None  # Used if the config gives no `api_base`.
    example_url = "http://localhost:8000/v1"
    always_cloud = False  # If true, it needs a key and is never `route: local`, whatever its address.
    domains: tuple[str, ...] = ()  # Its own. A private link gives their hosts private addresses.

    def owns(self, url: str) -> bool:
        return f".{urlsplit(url).hostname}".rstrip(".").endswith(tuple(f".{name}" for name in self.domains))

    def base_url(self, given: str, model: str) -> str:
        """Completes `api_base`. The route is checked against this address."""
        return given if urlsplit(given).path else f"{given}/v1"

    def apis(self, url: str, model: str) -> tuple[Api, ...]:
        """What `shell` and `prompt` may speak if `settings.api` does not say, the best first."""
        return ("chat/completions",)

    def call(self, url: str, api: Api, request: Json, key: str | None) -> Call:
        return Call(f"{url}/{api}", request, {"Authorization": f"Bearer {key}"} if key else {})


def _with_completion_cap(request: Json) -> Json:
    """OpenAI's reasoning models refuse the older name in a chat."""
    return {"max_completion_tokens" if name == "max_tokens" else name: v for name, v in request.items()}


def _is_claude(model: str) -> bool:
    return "claude" in model.lower()


class OpenAI(Provider):
    """OpenAI itself, or with `api_base` any compatible server."""

    key_name = "OPENAI_API_KEY"
    public_url = "https://api.openai.com/v1"
    domains = ("api.openai.com",)

    def apis(self, url: str, model: str) -> tuple[Api, ...]:
        return ("responses", "chat/completions") if self.owns(url) else ("chat/completions",)

    def call(self, url: str, api: Api, request: Json, key: str | None) -> Call:
        if api == "chat/completions" and self.owns(url):
            # It logs chats, by a project's setting, unless told not to. Some other servers reject being told.
            request = {"store": False} | _with_completion_cap(request)
        return super().call(url, api, request, key)


class Anthropic(Provider):
    key_name = "ANTHROPIC_API_KEY"
    public_url = "https://api.anthropic.com/v1"
    domains = ("api.anthropic.com",)

    def base_url(self, given: str, model: str) -> str:
        return f"{given.removesuffix('/v1')}/v1"

    def apis(self, url: str, model: str) -> tuple[Api, ...]:
        return ("messages",)

    def call(self, url: str, api: Api, request: Json, key: str | None) -> Call:
        call = super().call(url, api, request, key)
        return replace(call, headers={"x-api-key": key}) if key and api == "messages" else call


class Azure(Provider):
    """Azure OpenAI's v1 API. The model's name is the deployment's."""

    key_name = "AZURE_OPENAI_API_KEY"
    example_url = "https://RESOURCE.openai.azure.com"
    always_cloud = True
    domains = ("openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com")

    def base_url(self, given: str, model: str) -> str:
        if "/openai/deployments" in given:
            raise MedOmniError(
                f"settings.api_base must end at the resource, as in {self.example_url}. "
                "The deployment goes in `model: azure/DEPLOYMENT`."
            )
        return f"{given.removesuffix('/v1').removesuffix('/openai')}/openai/v1"

    def apis(self, url: str, model: str) -> tuple[Api, ...]:
        return ("responses", "chat/completions")

    def call(self, url: str, api: Api, request: Json, key: str | None) -> Call:
        body = _with_completion_cap(request) if api == "chat/completions" else request
        return super().call(url, api, body, key)


class Bedrock(Provider):
    """Amazon Bedrock's mantle and runtime endpoints, with a Bedrock API key."""

    key_name = "AWS_BEARER_TOKEN_BEDROCK"
    example_url = "https://bedrock-mantle.REGION.api.aws"
    always_cloud = True

    def owns(self, url: str) -> bool:
        host = (urlsplit(url).hostname or "").rstrip(".")
        return "bedrock" in host and host.endswith((".api.aws", ".amazonaws.com"))

    def base_url(self, given: str, model: str) -> str:
        parts = urlsplit(given)
        if not parts.path and _is_claude(model):
            given += "/anthropic"
        elif not parts.path and ("bedrock-runtime" in parts.netloc or "responses" in self.apis(given, model)):
            given += "/openai"
        return f"{given.removesuffix('/v1')}/v1"

    def apis(self, url: str, model: str) -> tuple[Api, ...]:
        if _is_claude(model):
            return ("messages",)
        return ("responses",) if "openai." in model and "gpt-oss" not in model else ("chat/completions",)


class Vertex(Provider):
    """Google's Vertex AI: Claude at its publisher's path, and other models at the OpenAI-compatible one."""

    key_name = "VERTEX_ACCESS_TOKEN"
    example_url = "https://LOCATION-aiplatform.googleapis.com/v1/projects/PROJECT/locations/LOCATION"
    always_cloud = True
    domains = ("googleapis.com",)

    def base_url(self, given: str, model: str) -> str:
        url = given.removesuffix("/endpoints/openapi")
        if urlsplit(url).path.split("/")[-4::2] != ["projects", "locations"]:
            raise MedOmniError(f"settings.api_base must name a project and location: {self.example_url}.")
        return url

    def apis(self, url: str, model: str) -> tuple[Api, ...]:
        return ("messages",) if _is_claude(model) else ("chat/completions",)

    def call(self, url: str, api: Api, request: Json, key: str | None) -> Call:
        call = super().call(f"{url}/endpoints/openapi", api, request, key)
        if api != "messages":
            return call
        body = request | {"anthropic_version": "vertex-2023-10-16"}
        model = quote(body.pop("model").removeprefix("anthropic/"), safe="@")
        method = "streamRawPredict" if body.get("stream") else "rawPredict"
        return Call(f"{url}/publishers/anthropic/models/{model}:{method}", body, call.headers)
