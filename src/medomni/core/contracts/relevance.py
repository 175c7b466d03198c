"""The relevance table: which families bear on a template's question."""

from pydantic import Field

from medomni import __version__
from medomni.core.contracts.base import Contract, Format, Name


class RelevanceTable(Contract):
    """relevance.yaml. Agents never see it, so it changes no hash and no run."""

    release: str = __version__
    template: Name
    declared: tuple[Name, ...] = Field((), description="Families that bear on the question, and are shown.")
    declared_unstaged: tuple[Name, ...] = Field((), description="They bear on it, but the task shows none.")
    banned: tuple[Name, ...] = Field((), description="Guarded, as sources of a label.")
    class_labels_dropped: tuple[str, ...] = Field((), description="Streams that only name a target.")
    unmapped: tuple[str, ...] = Field((), description="Streams that name no family.")
    source: str = Field(description="Whose judgement this is.")


FORMATS = (Format("relevance-table", RelevanceTable, ("datasets/*/tasks/*/relevance.yaml",)),)
