"""Stages a source file as a family: cropped, converted and without identifiers.

The staged bytes depend only on the source's values inside the span, and on the arguments.
"""

import json
import math
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from medomni.core.contracts.family import Family
from medomni.core.errors import UsageError
from medomni.core.families.converting import Converted, convert_observations, convert_pixels, convert_signals
from medomni.core.families.data import MissingDecoder, NoValues, Observations, Pixels, Signals, UnreadableFile
from medomni.core.families.formats import format_of, module
from medomni.core.families.reading import Part, read, source_files
from medomni.core.families.registry import get_family
from medomni.core.files import atomic_file
from medomni.core.storage.cache import Cache

CONVERTER_VERSION = 2  # Raise it when the same source and arguments would give other bytes.


@dataclass(frozen=True)
class Staged:
    path: Path
    files: tuple[Path, ...]  # `path` and any that go with it.
    start: float  # Seconds from the source's start to the staged file's own time zero.
    end: float
    notes: tuple[str, ...]  # For the user: they can quote the source, so they are not evidence.


@dataclass(frozen=True)
class NotConverted:
    reason: str
    faulty: bool = True  # False if the file is sound and merely has nothing of the family in the span.


def stage(
    family: Family | str,
    source: Path,
    folder: Path,
    stem: str,
    *,
    cache: Cache | None = None,
    **part: Unpack[Part],
) -> Staged | NotConverted:
    """Write `<folder>/<stem>.<suffix>`.

    With a cache, the conversion is done once, and `folder` gets hard links to it where it can.
    """
    if not re.fullmatch(r"[\w-]+", stem, re.ASCII):
        raise UsageError(f"{stem!r} cannot name a staged file. Use letters, digits, - and _.")
    family = get_family(family)

    def make(into: Path) -> None:
        (into / "files").mkdir()
        outcome = _write(family, source, into / "files" / stem, part)
        (into / "outcome.json").write_text(json.dumps(outcome))

    if cache is None:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as made:
            make(Path(made))
            return _deliver(Path(made), folder)
    try:
        inputs = source_files(source.absolute())
    except UnreadableFile as error:
        return NotConverted(str(error))
    # The order of a channel map matters, and the cache ignores the order of keys.
    settings = [CONVERTER_VERSION, family.model_dump(mode="json"), stem, json.dumps(part, default=dict)]
    return _deliver(cache.folder("staged", settings, make, inputs), folder)


def why_not(family: Family | str, source: Path, **part: Unpack[Part]) -> str | None:
    """The reason that `stage` would give for not converting, or None if it would. Nothing is written."""
    try:
        _convert(get_family(family), source, part)
    except UnreadableFile as error:
        return str(error)
    return None


def _convert(family: Family, source: Path, part: Part) -> Converted:
    if family.kind == "table":
        raise UnreadableFile(f"{family.id} comes from the event table and is never staged from a raw file.")
    content, until = read(family, source, **part), part.get("until")
    until = math.inf if until is None else until
    if isinstance(content, Signals):
        return convert_signals(family, content, format_of(source), until)
    if isinstance(content, Observations):
        return convert_observations(family, content, chosen=bool(part.get("channels")))
    assert isinstance(content, Pixels)
    return convert_pixels(family, content, until)


def _write(family: Family, source: Path, stem: Path, part: Part) -> dict[str, Any]:
    try:
        converted = _convert(family, source, part)
    except MissingDecoder:
        raise  # Else it would be cached as the file's fault, and outlast the install.
    except UnreadableFile as error:
        return {"reason": str(error), "faulty": not isinstance(error, NoValues)}
    writer = {"signals": "write_channels", "series": "write_series", "pixels": "write_pixels"}[family.kind]
    path = getattr(module(converted.format), writer)(stem, converted.content)
    return {"name": path.name, "start": converted.start, "end": converted.end, "notes": converted.notes}


def _deliver(made: Path, folder: Path) -> Staged | NotConverted:
    outcome = json.loads((made / "outcome.json").read_bytes())
    if "reason" in outcome:
        return NotConverted(**outcome)
    files = sorted((made / "files").iterdir())
    for file in files:
        with atomic_file(folder / file.name) as partial:
            try:
                os.link(file, partial)
            except OSError:  # Another file system, or one without hard links.
                shutil.copyfile(file, partial)
    delivered = tuple(folder / file.name for file in files)
    return Staged(
        folder / outcome["name"], delivered, outcome["start"], outcome["end"], tuple(outcome["notes"])
    )
