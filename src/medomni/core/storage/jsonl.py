"""Files of one record a line, which survive a crash or a full disk in mid-write."""

import json
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from medomni.core.contracts.reading import Model, parse_json
from medomni.core.errors import ContractError
from medomni.core.files import atomic_file

_log = logging.getLogger(__name__)


def _is_whole(line: bytes) -> bool:
    """No part of a record is a JSON object by itself, so a torn one shows."""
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


def read_records(path: Path, model: type[Model], *, skip_damaged: bool = False) -> Iterator[Model]:
    """The file's records, if it exists. A torn last line is skipped.

    `skip_damaged` also passes over torn lines in the middle, for a caller that can tell what is missing.
    """
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield parse_json(line, model, f"{path}, line {number}")
            except ContractError:
                is_last = not line.endswith(b"\n")
                if _is_whole(line) or not (is_last or skip_damaged):
                    raise
                if not is_last:
                    _log.warning(f"{path}, line {number} is damaged, and is passed over.")


def drop_damaged_lines(path: Path) -> None:
    """Keep only whole records. The caller must be the file's only writer."""
    lines = path.read_bytes().splitlines() if path.exists() else []
    if len(whole := list(filter(_is_whole, lines))) < len(lines):
        with atomic_file(path, durable=True) as partial:
            partial.write_bytes(b"".join(line + b"\n" for line in whole))
