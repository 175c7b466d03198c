"""Perception from Python. For many files, or time limits, use `gateway.core.Gateway` and its workers."""

from collections.abc import Mapping
from pathlib import Path

from medomni.core.contracts.gateway_api import EncoderList, EncoderQuery, Evidence, FamilyList
from medomni.core.errors import UsageError, unknown
from medomni.core.families.registry import get_family
from medomni.core.workspace import Workspace
from medomni.perception import weights
from medomni.perception.catalogue import Catalogue
from medomni.perception.gateway.core import Gateway
from medomni.perception.refusals import BadPath


def _here(workspace: Workspace | None) -> Gateway:
    """The caller's own files need no confinement."""
    return Gateway(workspace or Workspace.open(), Path("/"), workers=0)


def encode(
    path: str | Path,
    encoder: str,
    options: Mapping[str, object] | None = None,
    workspace: Workspace | None = None,
) -> Evidence:
    """Measure one file with an encoder, in this process.

    Args:
        path: A recording, an image, or a patient's `events.csv`.
        encoder: Its id, `<family>__<name>`. The name will do for a staged file, or if it reads one family.
        options: The options that its card lists.
        workspace: A `Workspace`; by default the usual one.

    Returns:
        What it measured under `.outputs`, or under `.notes` why the file was unusable.

    Example:
        >>> mo.encode("events.csv", "lab-trends", {"hours": 48}).outputs.labels
    """
    file = Path(path).expanduser()
    if not file.is_file():
        raise BadPath(f"There is no file {path}. Check the path.")
    file = file.parent.resolve() / file.name  # A linked header's signal files lie beside the link.
    gateway = _here(workspace)
    if "__" not in encoder:
        cards = gateway.catalogue.encoder(encoder).cards
        # A staged file lies in files/<family>/, and events.csv is of a table family.
        staged = [family for family in cards if family == file.parent.name] or [
            family
            for family in cards
            if file.name == "events.csv" and get_family(family, gateway.workspace).kind == "table"
        ]
        if len(staged or cards) > 1:
            ids = "\n".join(f"  {card.id}" for card in cards.values())
            raise UsageError(f"{encoder} reads several families. Give the id for this file's:\n{ids}")
        encoder = cards[next(iter(staged or cards))].id
    return gateway.encode(encoder, file, options)


def list_encoders(query: EncoderQuery | None = None, workspace: Workspace | None = None) -> EncoderList:
    return _here(workspace).encoders(query)


def encoder_status(workspace: Workspace | None = None) -> FamilyList:
    """For every family in use: it has an encoder (working or not set up), is read directly, or is planned."""
    return _here(workspace).families()


def fetch_weights(
    encoder: str, model: str | None = None, workspace: Workspace | None = None
) -> weights.Fetched:
    """Download the card's model, or take `model`: a hub id, or a file or folder on this machine."""
    workspace = workspace or Workspace.open()
    catalogue = Catalogue(workspace)
    found = catalogue.encoder(encoder)
    if found.file.weights is None:
        raise unknown(
            "encoder with weights", found.name, (one.name for one in catalogue.all() if one.file.weights)
        )
    return weights.fetch(workspace, found.name, found.file.weights, model)
