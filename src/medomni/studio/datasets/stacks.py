"""Finds the tables of a folder that are spread over many files, such as one for each patient."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from medomni.core.contracts.spelling import Spelling
from medomni.core.errors import MedOmniError
from medomni.core.storage.readers import PACKED, read_header
from medomni.core.text import shared_length

MANY_FILES = 10  # Fewer that are alike are more likely the parts of a table than its patients.
_PLAIN_TEXT = (".txt", ".psv", ".tab", ".dat")
_LONGEST_HEADER = 100_000


def _common_start(names: Sequence[str]) -> str:
    return names[0][: shared_length((min(names), max(names)))]


@dataclass(frozen=True)
class AlikeFiles:
    """Files at one depth, with one ending and the same columns."""

    paths: Sequence[Path]  # Within the folder.

    @cached_property
    def _names(self) -> list[tuple[str, ...]]:
        """For each depth, the name that each file has there."""
        return list(zip(*(path.parts for path in self.paths), strict=True))

    @property
    def _depth_of_ids(self) -> int:
        return max(range(len(names := self._names)), key=lambda depth: (len(set(names[depth])), depth))

    def _around(self, depth: int) -> tuple[str, str]:
        """What all the names at this depth begin and end with, but for digits, which belong to an id."""
        names = list(self._names[depth])
        start = _common_start(names).rstrip("0123456789")
        end = _common_start([name[len(start) :][::-1] for name in names])[::-1]
        return start, re.sub(r"^[^\W_]+", "", end)

    def ids(self, *, whole: bool) -> list[str]:
        """What tells the files apart; `whole` keeps what they all begin with, as in P017."""
        start, end = self._around(self._depth_of_ids)
        return [
            name.removeprefix("" if whole else start).removesuffix(end)
            for name in self._names[self._depth_of_ids]
        ]

    def tree(self, subject: str | None, *, whole: bool = False) -> str:
        """Their pattern, in which the ids are the column `subject`."""
        parts = []
        for depth, names in enumerate(self._names):
            start, end = self._around(depth)
            if len(set(names)) == 1:
                parts.append(names[0])
            elif subject and depth == self._depth_of_ids:
                parts.append(f"{'' if whole else start}{{{subject}}}{end}")
            else:
                parts.append(f"{start}*{end}")
        return "/".join(parts)

    @property
    def name(self) -> str:
        words = re.sub(r"\.[^/]*$", "", self.tree(None)).replace("*", "").split("/")
        return next((word for word in reversed(words) if len(word.strip("_- ")) > 2), "records")


def _beginning(path: Path, spelling: Spelling) -> object:
    """Equal for files with the same columns."""
    if path.name.lower().endswith(PACKED):
        with suppress(MedOmniError):
            return read_header(path, (), spelling).names
        return path
    with path.open("rb") as file:
        return file.readline(_LONGEST_HEADER).strip()


def _is_a_table(path: Path, spelling: Spelling) -> bool:
    with suppress(MedOmniError):
        header = read_header(path, (), spelling)
        return header.lines <= 1 and sum(name[:1].isalpha() for name in header.columns) > 1
    return False


def find_stacks(folder: Path, paths: Iterable[Path], spelling: Spelling) -> Iterator[AlikeFiles]:
    """Many files that are alike, whatever their ending; and text tables whose ending `file` does not take."""
    groups = defaultdict[tuple[int, str, object], list[Path]](list)
    for path in paths:
        groups[len(path.parts), path.suffix.lower(), _beginning(folder / path, spelling)].append(path)
    for (_, suffix, _), alike in groups.items():
        is_wanted = len(alike) >= MANY_FILES or suffix in _PLAIN_TEXT
        if is_wanted and _is_a_table(folder / alike[0], spelling):
            yield AlikeFiles(alike)
