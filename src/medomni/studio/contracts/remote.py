"""remote.yaml: where a publisher keeps each file of a dataset, so that a list of downloads can be written."""

from pydantic import Field

from medomni.core.contracts.base import Contract, Format, Name
from medomni.core.contracts.dataset import Column


class Place(Contract):
    source: str = Field(description="Below the module's address. A folder ends with /.")
    path: str | None = Field(None, description="In the copy, if that differs.")


class RowFiles(Place):
    """A file for each row of a table; {column} and {column:04} stand for its values."""

    rows: Name
    latest: Column | None = Field(None, description="Only each subject's row where this is greatest.")


class RemoteModule(Contract):
    url: str | None = Field(None, description="None, where each user is given an address.")
    how: str = Field(description="How to get access.")
    credentialed: bool = False
    suffix: str = Field(".csv.gz", description="Of the tables.")
    also: tuple[str, ...] = Field((), description="Always needed, such as the file that tells the edition.")
    tables: dict[Name, Place] = Field(default_factory=dict, description="Those not at the package's `file`.")
    files: dict[Name, RowFiles] = Field(
        default_factory=dict, description="Trees whose paths follow from a table."
    )
    listings: dict[Name, str] = Field(
        default_factory=dict, description="For each other tree, the publisher's file that lists its paths."
    )
    parts: dict[Name, tuple[str, ...]] = Field(
        default_factory=dict,
        description="Trees that are published as a few files. An archive unpacks to the folder of its name.",
    )
    leave_out: tuple[str, ...] = Field((), description="Patterns of listed paths that no task needs.")


class Remote(Contract):
    modules: dict[Name, RemoteModule]


FORMATS = (Format("dataset-remote", Remote, ("datasets/*/remote.yaml",)),)
