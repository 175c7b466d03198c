"""What an event's value means: a number, a bound, a text, no answer, or something that cannot be."""

import fnmatch
import re
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from medomni.core.contracts.dataset import EventRule, Range
from medomni.core.contracts.event_table import BOUND
from medomni.core.loading.doubts import MARK
from medomni.core.loading.expressions import sql, type_of, value_column
from medomni.core.loading.trees import PATH
from medomni.core.storage.cells import number_text, truth_as_number

_SIGNS = {"\N{LESS-THAN OR EQUAL TO}": "<=", "\N{GREATER-THAN OR EQUAL TO}": ">=", "=<": "<=", "=>": ">="}
_FLAGGED = r"^(-?\d+(?:\.\d+)?) ?\(?(?:HH?|LL?|[*!]+)\)?$"  # As a laboratory marks what is abnormal.
_BOUNDING = ["<", "<=", ">", ">="]
_LIMITS_SCHEMA = pl.Schema({"min": pl.Float32(), "max": pl.Float32(), "strange": pl.Boolean()})
_NO_LIMITS = (None, None, False)


@dataclass(frozen=True)
class Reading:
    number: pl.Expr
    text: pl.Expr
    fault: pl.Expr  # The cause for which the event is set aside, if any.


def bound_of(column: str) -> str:
    """The mark that holds the bounds which stand in a column of numbers."""
    return f"{MARK}bound {column}"


def as_bound(words: pl.Expr) -> pl.Expr:
    """With plain signs, and null where it is no bound. A comma that could be for thousands makes it none."""
    signed = words.str.replace_many(_SIGNS).str.replace(r"^([<>]=?\s*-?\d+),(\d\d?|\d{4,})$", "$1.$2")
    signed = signed.str.replace(r"^([<>]=?\s*-?0),", "$1.")
    return pl.when(signed.str.contains(BOUND)).then(signed)


def reading_of(rule: EventRule, rows: pl.DataFrame) -> Reading:
    nothing = pl.lit(None, pl.String)
    text = pl.col(PATH) if rule.file else sql(rule.text).cast(pl.String) if rule.text else nothing
    if rule.value is None:
        return Reading(pl.lit(None, pl.Float32), text, nothing)
    value, fault = sql(rule.value), nothing
    number, bound = value.cast(pl.Float32, strict=False), nothing
    if is_text := type_of(value, rows) == pl.String:
        number = pl.coalesce(number, truth_as_number(value).cast(pl.Float32))
    number = pl.when(number.is_finite()).then(number)
    if is_text:
        words = pl.when(number.is_null()).then(value)
        bound = as_bound(words)
        number = pl.coalesce(number, words.str.extract(_FLAGGED).cast(pl.Float32, strict=False))
        text = text if rule.text else pl.coalesce(bound, words)
    elif (column := value_column(rule)) and bound_of(column) in rows.columns:
        is_text, bound = True, pl.col(bound_of(column))
        text = text if rule.text else bound
    if rule.no_answer:
        is_no_answer = number.is_in(pl.Series(rule.no_answer, dtype=pl.Float32).implode())
        fault = pl.when(is_no_answer).then(pl.lit("no_answer"))
    if rule.operator:
        sign = sql(rule.operator).cast(pl.String).str.replace_many(_SIGNS)
        is_strange = number.is_not_null() & ~sign.is_in([*_BOUNDING, "=", "=="])
        fault = pl.coalesce(fault, pl.when(is_strange).then(pl.lit("unreadable_value")))
        limit = pl.when(sign.is_in(_BOUNDING)).then(sign + number_text(number))
        bound, number = pl.coalesce(limit, bound), pl.when(limit.is_null()).then(number)
    if rule.operator or (is_text and rule.text):
        joined = pl.concat_str(bound, text, separator=" ", ignore_nulls=True)
        text = pl.when(bound.is_null() | text.str.contains(BOUND)).then(text).otherwise(joined)
    return Reading(number, text, fault)


def _regex(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(fnmatch.translate(re.sub(r"[?\[]", r"[\g<0>]", one)) for one in patterns))


@dataclass(frozen=True)
class Ranges:
    ranges: tuple[Range, ...]

    @cached_property
    def _any(self) -> re.Pattern[str]:
        return _regex(tuple(code for one in self.ranges for code in one.codes))

    @cached_property
    def _each(self) -> list[tuple[re.Pattern[str], Range]]:
        return [(_regex(one.codes), one) for one in self.ranges]

    def _limits(self, code: str, unit: str | None) -> tuple[float | None, float | None, bool]:
        """The least and the greatest value, and whether the unit is one that no range names."""
        if not self._any.match(code):
            return _NO_LIMITS
        for regex, one in self._each:
            if regex.match(code) and (
                unit is None or not one.unit or unit.casefold() in map(str.casefold, one.unit)
            ):
                return one.min, one.max, False
        return None, None, True

    def faults(self, kinds: pl.DataFrame, kind: pl.Series) -> pl.Expr | None:
        """The cause for which an event's value cannot be right; None if no range applies.

        `kind` is each event's place among the `kinds`, which have a code and a unit.
        """
        if not self.ranges:
            return None
        limits = [self._limits(*one) for one in kinds.iter_rows()]
        if all(one is _NO_LIMITS for one in limits):
            return None
        least, most, strange = pl.DataFrame(limits, _LIMITS_SCHEMA, orient="row")[kind]
        number = pl.col("numeric_value")
        is_measured = number.is_not_null() | pl.col("text_value").str.contains(BOUND)
        return (
            pl.when(pl.lit(strange) & is_measured if strange.any() else False)
            .then(pl.lit("other_unit"))
            .when((number < pl.lit(least)) | (number > pl.lit(most)))
            .then(pl.lit("impossible_value"))
        )
