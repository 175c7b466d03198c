"""What the gateway and an encoder's process or image say to each other.

`GET /healthz` gives a Health, `GET /card` a list of model cards (one a family), and `POST /encode` takes a
ContainerRequest and gives a ContainerReply. A bad request is 400 and a crash 500, each with a `detail`.
"""

from typing import Literal

from pydantic import Field

from medomni import __version__
from medomni.core.contracts.base import Contract, Format
from medomni.core.contracts.model_card import EncoderId, OptionValue, Scale

PORT = 8080
MAX_REQUEST_BYTES = 2**20
LAST_CHANGED = "0.3.0"  # The gateway refuses an image built by an earlier release.


class Label(Contract):
    label: str
    value: float
    unit: str | None = None
    source: str | None = Field(None, description="The channel, code or layer that it was measured on.")


class Labels(Contract):
    scale: Scale
    items: tuple[Label, ...]


class Event(Contract):
    label: str
    t_start: float = Field(description="Seconds from the start of the recording.")
    t_end: float
    value: float | None = None
    score: float | None = None


class Embedding(Contract):
    dim: int
    vector: tuple[float, ...]


class Outputs(Contract):
    labels: Labels | None = None
    events: tuple[Event, ...] | None = None
    text: str | None = None
    embedding: Embedding | None = None


class RuntimeInfo(Contract):
    release: str = Field(__version__, description="The release that runs the encoder, or built its image.")
    code_sha256: str = Field(description="Of the card, the code and the versions of its modules.")
    weights_sha256: str | None = None
    model: str | None = Field(None, description="The name of the fetched model.")


class Health(Contract):
    status: Literal["ok"] = "ok"
    runtime: RuntimeInfo


class ContainerRequest(Contract):
    family: str
    path: str = Field(description="Relative to the data root, which an image has at /data.")
    options: dict[str, OptionValue] = Field(default_factory=dict)
    input_sha256: str | None = Field(None, description="If the file here differs, the request is refused.")


class ContainerReply(Contract):
    encoder_id: EncoderId
    family: str
    healthy: bool = Field(description="False if the input was unusable: `notes` says why, with no outputs.")
    notes: tuple[str, ...] = ()
    outputs: Outputs = Field(default_factory=Outputs)
    runtime: RuntimeInfo


FORMATS = (Format("container-api", ContainerRequest | ContainerReply | Health),)
