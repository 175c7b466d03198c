"""Files of one record a line, which survive a crash or a full disk in mid-write."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from medomni.core.contracts.reading import Model, parse_json


def append_records(path: Path, records: Iterable[BaseModel]) -> None:
    """Append whole lines, after dropping a torn last one. The caller must be the file's only writer."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        if file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n":
            file.truncate(path.read_bytes().rfind(b"\n") + 1)
        file.write("".join(f"{record.model_dump_json()}\n" for record in records).encode())


def read_records(path: Path, model: type[Model]) -> Iterator[Model]:
    """The file's records, if it exists. A last line with no line end was never finished, and is skipped."""
    if path.exists():
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.endswith(b"\n") and line.strip():
                    yield parse_json(line, model, f"{path}, line {number}")
