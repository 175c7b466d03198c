"""The workspace config: where copies, built tasks, runs and results are kept."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator

from medomni import __version__
from medomni.core.contracts.base import Contract, Duration, Format, Name, OneOrMore
from medomni.core.contracts.event_table import Cause
from medomni.core.contracts.spelling import Spelling


def _absolute(path: Path) -> Path:
    path = path.expanduser()
    if not path.is_absolute():
        raise ValueError(f"{str(path)!r} is relative; write the full path.")
    return path


AbsolutePath = Annotated[Path, AfterValidator(_absolute)]


class DatasetCopy(Spelling):
    path: AbsolutePath
    date_order: Literal["dmy", "mdy"] | None = Field(
        None, description="How to read a date such as 01/02/2024."
    )
    timezone: str | None = Field(
        None, description="Times with an offset are moved to this zone, such as UTC."
    )
    delays: dict[Name, Duration] = Field(default_factory=dict, description="Replace the package's own.")
    classes: dict[Name, OneOrMore[str]] = Field(
        default_factory=dict, description="More labels for each class of the package's tallies."
    )
    expect: dict[Name, OneOrMore[Cause]] = Field(
        default_factory=dict, description="By table, more causes of doubt that are normal in this copy."
    )


class CacheConfig(Contract):
    backend: Literal["folder", "none"] = "folder"
    path: AbsolutePath | None = None


class WorkspaceConfig(Contract):
    release: str = __version__
    datasets: dict[Name, DatasetCopy] = Field(default_factory=dict)
    cache: CacheConfig = Field(default_factory=CacheConfig)
    tasks: AbsolutePath | None = None
    runs: AbsolutePath | None = None
    results: AbsolutePath | None = Field(None, description="The file that holds the score records.")
    scratch: AbsolutePath | None = Field(
        None, description="For temporary files, which can hold patient data."
    )
    scheduler: str | None = Field(None, description="The address of a Dask scheduler that does the work.")

    @field_validator("cache", mode="before")
    @classmethod
    def _short_form(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"backend": value} if value in ("folder", "none") else {"path": value}
        return value


FORMATS = (Format("workspace-config", WorkspaceConfig),)
