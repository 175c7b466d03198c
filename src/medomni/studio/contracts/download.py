"""`download.yaml`: where a dataset's publisher serves it."""

from typing import Annotated

from pydantic import Field

from medomni.core.contracts.base import Contract, Format


class Release(Contract):
    """A folder on a web server, with a SHA256SUMS.txt that lists its files, as PhysioNet publishes them."""

    url: Annotated[str, Field(pattern=r"^https?://[^@\s]+/$")]
    credentialed: bool = False
    recordings: tuple[str, ...] = ()  # Patterns of large files, which are fetched only on request.


class Download(Contract):
    full: Release
    demo: Release | None = None


FORMATS = (Format("dataset-download", Download, ("datasets/*/download.yaml",)),)
