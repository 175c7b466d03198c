"""Counts the rows of many small tables by class, so that each file becomes one row."""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from medomni.core.contracts.dataset import Tally
from medomni.core.contracts.spelling import Spelling
from medomni.core.errors import ContractError, MedOmniError
from medomni.core.storage.readers import header_problems, read_batches, read_header

_LABELS_SHOWN = 100


def _plain(label: object) -> str:
    return "" if label is None else " ".join(str(label).split()).lower()


@functools.cache
def _fits(regexes: tuple[str, ...], label: str) -> bool:
    """Rust's engine takes linear time on any pattern, which Python's does not."""
    try:
        return bool(pl.Series([label]).str.contains(f"(?i)^(?:{'|'.join(regexes)})$").item())
    except pl.exceptions.ComputeError:
        raise ContractError(
            f"The tally's patterns {', '.join(regexes)} are too large, or look around or back. Simplify them."
        ) from None


@dataclass
class Tallier:
    dataset: str
    tally: Tally
    own_labels: Mapping[str, Sequence[str]]  # The user's, by class. They come before the package's.
    spelling: Spelling | None = None
    _unclassified: Counter[str] = field(default_factory=Counter)
    _first_unclassified: Path | None = None

    def _class_of(self, label: str) -> str | None:
        classes = sorted(self.tally.classes)
        found = [name for name in classes if label in map(_plain, self.own_labels.get(name, ()))] or [
            name for name in classes if _fits(self.tally.classes[name], label)
        ]
        if len(found) > 1:
            raise MedOmniError(
                f"{label!r} is both {found[0]} and {found[1]} in {self.dataset}. Keep it in one."
            )
        return found[0] if found else None

    def problems(self, path: Path) -> list[str]:
        return header_problems(
            path, read_header(path, [self.tally.column], self.spelling), [self.tally.column]
        )

    def count(self, path: Path) -> dict[str, str]:
        counts, column = dict.fromkeys(self.tally.classes, 0), self.tally.column
        for batch in read_batches(path, read_header(path, [column], self.spelling), [column]):
            for label, rows in Counter(map(_plain, batch[column].to_list())).items():
                if name := self._class_of(label):
                    counts[name] += rows
                else:
                    self._unclassified[label] += rows
                    self._first_unclassified = self._first_unclassified or path
        return {name: str(rows) for name, rows in counts.items()}

    def require_all_classified(self) -> None:
        """Called after the last file, so that one message lists every label."""
        if not self._unclassified:
            return
        common = self._unclassified.most_common(_LABELS_SHOWN)
        raise MedOmniError(
            f"The column {self.tally.column!r} has labels of no class, first in {self._first_unclassified}: "
            f"{', '.join(f'{label!r} ({rows:,})' for label, rows in common)}. They could change a count. "
            f"List each under datasets.{self.dataset}.classes in workspace.yaml, as `<class>: [<label>]`. "
            f"The classes are: {', '.join(self.tally.classes)}."
        )
