"""Rules that only say that something happened, such as a death, and the cells that say neither yes nor no."""

import re
from collections.abc import Collection

import polars as pl

from medomni.core.contracts.dataset import STATIC, EventRule, placeholders
from medomni.core.loading.expressions import roots, sql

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
UNKNOWN_NUMBERS = (-999, -99, -9, -1, 9, 77, 88, 99, 999)


def is_flag(rule: EventRule) -> bool:
    return bool(rule.where) and not (rule.value or rule.text or rule.file or STATIC in rule.known)


def is_unanswered(rule: EventRule, rows: pl.DataFrame, yes_or_no: Collection[str]) -> pl.Expr:
    """Whether the rule's `where` reads `unknown`, or 9 in a column of 0 and 1, without asking for it.

    So too where only the letter case decides a LIKE.
    """
    tests = [pl.lit(False)]
    if rule.where and is_flag(rule) and not placeholders(rule.code) and len(names := roots(rule.where)) == 1:
        name, asked = names.pop(), re.findall(r"(?<=')[^']*(?=')|-?\d+", rule.where.lower())
        if rows.schema[name] == pl.String:
            tests += [pl.col(name).str.to_lowercase().is_in([w for w in _UNKNOWN_WORDS if w not in asked])]
            if (any_case := re.sub(r"(?i)\sLIKE\s+'", " ILIKE '", rule.where)) != rule.where:
                tests += [sql(any_case) != sql(rule.where)]
        elif name in yes_or_no:
            tests += [pl.col(name) == number for number in UNKNOWN_NUMBERS if str(number) not in asked]
    return pl.any_horizontal(tests).fill_null(False)
