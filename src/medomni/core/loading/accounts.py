"""Accounts for every row of a table: it is loaded, or dropped for one cause."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from medomni.core.contracts.event_table import CAUSES, HARMLESS, Cause, TableReport
from medomni.core.loading.doubts import MARK

ROW = f"{MARK}row"


@dataclass
class Account:
    """Of some rows of one table. The accounts of its parts add up to the table's."""

    rows: int = 0  # Counted where they are read, and the rest where their fate is known.
    loaded: int = 0
    events: int = 0
    duplicates: int = 0
    dropped: Counter[Cause] = field(default_factory=Counter)
    in_doubt: Counter[Cause] = field(default_factory=Counter)
    problems: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "Account") -> "Account":
        return Account(**{name: mine + getattr(other, name) for name, mine in vars(self).items()})

    def drop(self, cause: Cause, rows: int) -> None:
        self.dropped[cause] += rows
        self.in_doubt[cause] += 0 if cause in HARMLESS else rows

    def report(self, table: str, files: tuple[str, ...], expected: tuple[Cause, ...]) -> TableReport:
        return TableReport(
            table=table,
            files=files,
            rows=self.rows,
            loaded=self.loaded,
            dropped=dict(sorted((+self.dropped).items())),
            in_doubt=dict(sorted((+self.in_doubt).items())),
            expected=expected,
            duplicates=self.duplicates,
            events=self.events,
            problems=dict(sorted((+self.problems).items())),
        )


class Fates:
    """What becomes of each row of a table in one shard. Of several causes a row has the gravest."""

    def __init__(self, rows: int, expected: tuple[Cause, ...]) -> None:
        self._order = sorted(CAUSES, key=lambda c: (c != "no_rule", c not in HARMLESS, c not in expected))
        self._loaded = np.zeros(rows, bool)
        self._lost, self._doubted = np.zeros(rows, np.int8), np.zeros(rows, np.int8)

    def load(self, rows: pl.Series) -> None:
        self._loaded[rows.to_numpy()] = True

    def lose(self, rows: pl.Series, causes: pl.Series, *, in_doubt: bool) -> None:
        ranks = causes.cast(pl.Enum(self._order)).to_physical().cast(pl.Int8).to_numpy()
        for kept in (self._lost, self._doubted)[: 1 + in_doubt]:
            np.maximum.at(kept, rows.to_numpy(), ranks)

    def account(self) -> Account:
        def counted(ranks: np.ndarray) -> Counter[Cause]:
            return Counter(dict(zip(self._order, np.bincount(ranks).tolist(), strict=False)))

        return Account(
            loaded=int(self._loaded.sum()),
            dropped=counted(self._lost[~self._loaded]),
            in_doubt=counted(self._doubted[self._doubted > 0]),
        )
