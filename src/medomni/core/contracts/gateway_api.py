"""Requests to the gateway, and the evidence that it returns.

`GET /encoders` takes an EncoderQuery and gives an EncoderList, `GET /families` a FamilyList and
`GET /cards/{id}` a ModelCard. `POST /encode` takes an EncodeRequest and gives Evidence.

Any status but 200 comes with a Problem: 400 a path that is missing or outside the root, 404 an unknown
encoder, 409 not runnable, 413 too large, 422 an unknown field or a bad option, 502 a crash or time-out,
503 busy.
"""

from typing import Literal

from pydantic import ConfigDict, Field

from medomni.core.contracts.base import Contract, Format
from medomni.core.contracts.container_api import Outputs, RuntimeInfo
from medomni.core.contracts.model_card import EncoderId, ModelCard, Option, OptionValue, OutputKind

# A percent-encoded folder under the data root, which becomes the root of one `POST /encode`.
# No reply repeats it, so a proxy can confine an agent to one patient and pass its path on unchanged.
SCOPE_HEADER = "MedOmni-Scope"


class _Request(Contract):
    model_config = ConfigDict(defer_build=False)  # FastAPI warns of a parameter that is built on first use.


class EncoderQuery(_Request):
    q: str | None = Field(None, max_length=200, description="Words that must all be in the card.")
    family: tuple[str, ...] = Field((), description="Any of these families.")
    modality: str | None = None
    kind: OutputKind | None = None
    label: str | None = Field(None, description="Part of the name of a label or event.")
    runnable: bool | None = None


class EncoderSummary(Contract):
    id: EncoderId
    family: str
    modality: str
    summary: str
    kind: tuple[OutputKind, ...]
    labels: tuple[str, ...]
    options: dict[str, Option]
    reliability: Literal["measured", "unmeasured"]
    runnable: bool
    reason: str | None = Field(None, description="Why it is not runnable, and the command that mends that.")


class EncoderList(Contract):
    encoders: tuple[EncoderSummary, ...]


class FamilyStatus(Contract):
    id: str
    status: Literal["working", "needs-setup", "direct", "planned"]
    encoders: tuple[EncoderId, ...]


class FamilyList(Contract):
    families: tuple[FamilyStatus, ...]


class EncodeRequest(_Request):
    encoder_id: str = Field(max_length=200, description="<family>__<name>")
    path: str = Field(min_length=1, max_length=4096, description="Relative to the data root.")
    options: dict[str, OptionValue] = Field(default_factory=dict, description="Those that the card lists.")


class Provenance(RuntimeInfo):
    input_sha256: str = Field(description="Of the file, and of the files that it refers to.")
    options: dict[str, OptionValue] = Field(description="As used, defaults included.")


class Evidence(Contract):
    """It holds no path and no time, so the same input always gives the same bytes."""

    encoder_id: EncoderId
    family: str
    healthy: bool = Field(description="False if the input was unusable: `notes` says why, with no outputs.")
    notes: tuple[str, ...]
    outputs: Outputs
    fingerprint: str = Field(description="A hash of the encoder's id and the provenance.")
    provenance: Provenance
    card: ModelCard


class Problem(Contract):
    detail: str


FORMATS = (Format("gateway-api", EncodeRequest | Evidence | EncoderList | FamilyList | Problem),)
