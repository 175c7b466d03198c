"""Finds an encoder's cards, and makes a sample for one."""

from pathlib import Path

from medomni.core.contracts.model_card import ModelCard
from medomni.core.families.registry import get_family
from medomni.core.workspace import Workspace
from medomni.perception.catalogue import Catalogue
from medomni.studio.preview.dummy_files import Patient, write_family


def cards_of(workspace: Workspace, reference: str) -> list[ModelCard]:
    """An id's one card, or a name's card for each family."""
    catalogue = Catalogue(workspace)
    return (
        [catalogue.card(reference)] if "__" in reference else [*catalogue.encoder(reference).cards.values()]
    )


def generated_input(workspace: Workspace, card: ModelCard, folder: Path, seed: int = 1) -> Path:
    return write_family(get_family(card.family, workspace), folder / "sample", Patient(seed))
