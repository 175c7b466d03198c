"""`download.yaml`: where a dataset's publisher serves it."""

from typing import Annotated

from pydantic import Field

from medomni.core.contracts.base import Contract, Format, Name


class Release(Contract):
    """A folder on a web server, with a SHA256SUMS.txt that lists its files, as PhysioNet publishes them."""

    url: Annotated[str, Field(pattern=r"^https?://[^@\s]+/$")]
    credentialed: bool = False
    recordings: tuple[str, ...] = ()  # Patterns of large files, which are fetched only on request.
    size: str | None = Field(None, description="Of the other files, in words, such as 40 MB.")
    checksums: dict[Name, Annotated[str, Field(pattern="^[0-9a-f]{64}$")]] = Field(
        default_factory=dict, description="For a folder with no SHA256SUMS.txt: each file's SHA-256."
    )
    unpack: tuple[str, ...] = Field((), description="Patterns of tar archives that are unpacked in place.")


class Download(Contract):
    full: Release
    demo: Release | None = None


FORMATS = (Format("dataset-download", Download, ("datasets/*/download.yaml",)),)
