"""Rules that only say that something happened, such as a death, and the cells that say neither yes nor no."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from medomni.core.contracts.dataset import STATIC, EventRule, Table, placeholders
from medomni.core.loading.doubts import FEW_ROWS, MOST_IN_DOUBT
from medomni.core.loading.expressions import COLUMN_NAME, roots, sql

_UNKNOWN_WORDS = (
    "?",
    "unknown",
    "unk",
    "not known",
    "not recorded",
    "not documented",
    "missing",
    "null",
    "nan",
)
_UNKNOWN_NUMBERS = (-999, -99, -9, -1, 9, 77, 88, 99, 999)
_ASKS_YES_OR_NO = re.compile(rf"\s*{COLUMN_NAME}\s*=\s*'?[01](\.0)?'?\s*")
_ANSWERS_FOR_A_STRAY = 5  # With fewer, a small column does not show that it has only two codes.


def is_flag(rule: EventRule) -> bool:
    return bool(rule.where) and not (rule.value or rule.text or rule.file or STATIC in rule.known)


def is_unanswered(rule: EventRule, rows: pl.DataFrame, yes_or_no: Collection[str]) -> pl.Expr:
    """Whether the rule's `where` reads `unknown`, or 2 or 9 among 0 and 1, without asking for it.

    So too where only the letter case decides a LIKE.
    """
    tests = [pl.lit(False)]
    if rule.where and is_flag(rule) and not placeholders(rule.code) and len(names := roots(rule.where)) == 1:
        name, asked = names.pop(), re.findall(r"(?<=')[^']*(?=')|-?\d+", rule.where.lower())
        if rows.schema[name] == pl.String:
            tests += [pl.col(name).str.to_lowercase().is_in([w for w in _UNKNOWN_WORDS if w not in asked])]
            if (any_case := re.sub(r"(?i)\sLIKE\s+'", " ILIKE '", rule.where)) != rule.where:
                tests += [sql(any_case) != sql(rule.where)]
        if name in yes_or_no:
            codes = [0.0, 1.0, *(float(word) for word in asked if re.fullmatch(r"-?\d+", word))]
            tests += [~pl.col(name).cast(pl.Float64, strict=False).is_in(codes)]
    return pl.any_horizontal(tests).fill_null(False)


@dataclass
class FlagCounter:
    """Counts, batch by batch, the codes in the columns that flags test."""

    table: Table
    _zeros: Counter[str] = field(default_factory=Counter)
    _answers: Counter[str] = field(default_factory=Counter)
    _strays: Counter[str] = field(default_factory=Counter)

    @cached_property
    def _asked_yes_or_no(self) -> set[str]:
        """Under any other test, such as `> 0` or `= 2`, a 2 may be a count or a code of its own."""
        tests = {rule.where for rule in self.table.rules if rule.where}
        return roots(*tests) - roots(*(test for test in tests if not _ASKS_YES_OR_NO.fullmatch(test)))

    @cached_property
    def _tested(self) -> set[str]:
        tested = roots(*(rule.where for rule in self.table.rules if is_flag(rule)))
        return tested & {*self.table.numbers, *self._asked_yes_or_no}

    def add(self, rows: pl.DataFrame) -> None:
        for column in self._tested.intersection(rows.columns):
            codes = rows[column].cast(pl.Float64, strict=False)
            zeros, ones = int((codes == 0).sum()), int((codes == 1).sum())
            self._zeros[column] += zeros
            self._answers[column] += zeros + ones
            self._strays[column] += (
                int((~codes.is_in(list(map(float, _UNKNOWN_NUMBERS)))).sum()) - zeros - ones
            )

    def yes_or_no(self) -> tuple[str, ...]:
        """The columns of 0 and 1, but for codes that stand for neither and a few strays."""
        return tuple(sorted(name for name, n in self._strays.items() if n <= self._most_strays(name)))

    def _most_strays(self, column: str) -> float:
        if not (column in self._asked_yes_or_no and self._zeros[column]):
            return 0
        answers = self._answers[column]
        return min(max(FEW_ROWS, MOST_IN_DOUBT * answers), answers / _ANSWERS_FOR_A_STRAY)
