"""Files of one record a line, which survive a crash or a full disk in mid-write."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from medomni.core.contracts.reading import Model, parse_json


def _is_whole(line: bytes) -> bool:
    """An editor may drop the last line end. No part of a record is JSON by itself, so a torn one shows."""
    if line.endswith(b"\n"):
        return True
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def append_records(path: Path, records: Iterable[BaseModel]) -> None:
    """Append whole lines, after dropping a torn last one. The caller must be the file's only writer."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        if (size := file.tell()) and os.pread(file.fileno(), 1, size - 1) != b"\n":
            last = path.read_bytes().rpartition(b"\n")[2]
            file.write(b"\n") if _is_whole(last) else file.truncate(size - len(last))
        file.write("".join(f"{record.model_dump_json()}\n" for record in records).encode())


def read_records(path: Path, model: type[Model]) -> Iterator[Model]:
    """The file's records, if it exists. A torn last line is skipped."""
    if path.exists():
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.strip() and _is_whole(line):
                    yield parse_json(line, model, f"{path}, line {number}")
