"""One module for each file format, imported only when a file of that format is met."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from medomni.core.contracts.family import Family, Kind
from medomni.core.errors import MedOmniError
from medomni.core.families.data import UnreadableFile, UnsupportedField

_BY_SUFFIX = {
    ".hea": "wfdb",
    ".edf": "edf",
    ".h5": "hdf5",
    ".hdf5": "hdf5",
    ".vital": "vital",
    ".json": "omh",
    ".csv": "table",
    ".tsv": "table",
    ".csv.gz": "table",
    ".parquet": "table",
    ".dcm": "dicom",
    ".png": "image",
    ".jpg": "image",
    ".jpeg": "image",
}
READ_AS: dict[Kind, tuple[str, ...]] = {
    "signals": ("wfdb", "edf", "hdf5", "vital"),
    "series": ("omh", "table", "wfdb"),
    "pixels": ("dicom", "image"),
    "table": ("table",),
}


def format_of(path: Path, family: Family | None = None) -> str:
    """The format that the file's name gives it, which must be one that the family can be read from."""
    usable = {
        suffix: name for suffix, name in _BY_SUFFIX.items() if not family or name in READ_AS[family.kind]
    }
    for suffix, name in usable.items():
        if path.name.lower().endswith(suffix):
            return name
    wanted = f" as {family.id}" if family else ""
    raise UnreadableFile(f"{path.name} cannot be read{wanted}. Give a file that ends in {', '.join(usable)}.")


def module(format_: str) -> Any:
    return importlib.import_module(f"{__name__}.{format_}")


@contextmanager
def opened(path: Path, family: Family | None = None) -> Iterator[Any]:
    """Yield the format's module, and report whatever its library makes of a damaged file."""
    format_ = format_of(path, family)
    if not path.is_file():
        raise UnreadableFile(f"{path}: there is no such file. Check the path.")
    reader = module(format_)
    try:
        yield reader
    except (MedOmniError, MemoryError):
        raise
    except UnsupportedField as error:
        raise UnreadableFile(f"{path.name} {error}") from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno and not isinstance(error, FileNotFoundError):
            # This says nothing of the file's content, so it must not pass for a file that does not convert.
            raise MedOmniError(
                f"{path} could not be opened: {error.strerror}. Fix that and try again."
            ) from error
        raise UnreadableFile(
            f"{path.name} cannot be read as {format_}: {str(error).rstrip('.') or type(error).__name__}. "
            "Check that the file is whole."
        ) from error
