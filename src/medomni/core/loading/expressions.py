"""Compiles a package's SQL and {column} patterns to polars, and tells which columns they need."""

import functools
import re

import polars as pl

from medomni.core.contracts.dataset import STATIC, DatasetPackage, EventRule, RowSource, Table, placeholders
from medomni.core.errors import ContractError
from medomni.core.loading.trees import PATH, supplies_column

UNKNOWN = "UNK"  # MEDS's spelling of an empty part of a code.
COLUMN_NAME = r'(\b\w+|"[^"]+")'  # As SQL writes it.
_COMPARISON = re.compile(
    COLUMN_NAME + r"\s*(?:=|<>|!=|\s(?:NOT\s+)?IN\b)\s*('[^']*'|\([^()]*\)|TRUE\b|FALSE\b)", re.IGNORECASE
)


@functools.cache
def sql(text: str) -> pl.Expr:
    # Column names are lower case once read; quoted text keeps its case.
    folded = re.sub(r"'[^']*'|[^']+", lambda part: part[0] if part[0][0] == "'" else part[0].lower(), text)
    if folded.isidentifier() and folded != "null":
        return pl.col(folded)
    try:
        # Outside brackets, `result value` is the column `result` with an alias, and `24h_urine` is 24.
        return pl.sql_expr(f"({folded}\n)")
    except pl.exceptions.PolarsError as error:
        if re.fullmatch(r"[\w ]+", folded):
            return pl.col(folded)
        raise ContractError(
            f"{text!r} is not a valid SQL expression: {str(error).splitlines()[0]}\n"
            """If a column's name has spaces or signs, put it in double quotes: `value: '"Temp (C)"'`."""
        ) from None


def value_column(rule: EventRule) -> str | None:
    """The column that is the rule's value as it stands; None if the value is calculated, or there is none."""
    return roots(rule.value).pop() if rule.value and sql(rule.value).meta.is_column() else None


def roots(*texts: str | None) -> set[str]:
    """The columns that these expressions read."""
    return {name for text in texts if text and text != STATIC for name in sql(text).meta.root_names()}


def type_of(expression: pl.Expr, rows: pl.DataFrame) -> pl.DataType:
    return rows.lazy().select(expression).collect_schema().dtypes()[0]


def fill(pattern: str, *, empty: str | None = UNKNOWN) -> pl.Expr:
    """The pattern with each {column} filled in; null where one is empty, if `empty` is None."""
    pieces = re.split(r"\{([^{}]+)\}", pattern)
    parts = [
        pl.col(piece.lower()).cast(pl.String).fill_null(pl.lit(empty, pl.String)) if i % 2 else pl.lit(piece)
        for i, piece in enumerate(pieces)
        if piece
    ]
    return pl.concat_str(parts)


def derived_columns(source: RowSource) -> dict[str, pl.Expr]:
    return {name: sql(text) for name, text in source.derived.items()}


def timed_by(rule: EventRule) -> set[str]:
    """The columns that say when an event happened and when it was known."""
    return roots(*rule.known, rule.occurred)


def shown_by(rule: EventRule) -> set[str]:
    """The columns that decide what an event says, or whether there is one."""
    in_patterns = placeholders(rule.code + (rule.unit or ""))
    return {*rule.needs, *in_patterns, *roots(rule.where, rule.value, rule.text, rule.operator)}


def columns_of_rule(rule: EventRule) -> set[str]:
    return timed_by(rule) | shown_by(rule)


def with_sources(table: Table, columns: set[str]) -> set[str]:
    """These columns, and those from which they are derived."""
    return columns | roots(*map(table.derived.get, columns))


def time_sources(table: Table, rule: EventRule) -> set[str]:
    """The columns that time a rule's events, and those from which they are derived."""
    return with_sources(table, timed_by(rule))


def code_sources(table: Table, rule: EventRule) -> set[str]:
    return with_sources(table, set(placeholders(rule.code)))


def compared_words(table: Table) -> dict[str, set[str]]:
    """For each column that a `where` or a derived column compares as it is written, the texts."""
    words: dict[str, set[str]] = {}
    for text in filter(None, {*table.derived.values(), *(rule.where for rule in table.rules)}):
        for column, listed in _COMPARISON.findall(text):
            texts = [listed.lower()] if listed.isalpha() else re.findall("'([^']*)'", listed)
            words.setdefault(column.strip('"').lower(), set()).update(texts)
    return words


def timing_columns(config: DatasetPackage, name: str) -> set[str]:
    """The columns that place a table's rows: in time, in a join, or in a derived column."""
    table = config.tables[name]
    used = roots(*table.derived.values(), table.ongoing.where if table.ongoing else None)
    used.update(*map(timed_by, table.rules), *table.clocks.items())
    used.update(column for lookup in table.lookups for column in lookup.on)
    for lookup in (
        lookup for other in config.tables.values() for lookup in other.lookups if lookup.table == name
    ):
        used.update(lookup.on, lookup.columns, filter(None, [lookup.latest]))
    if files := [rule for rule in table.rules if rule.file]:
        used.update(
            [PATH], (supplies_column(rule.code) for rule in files if rule.file and rule.file.if_supplied)
        )
    return used


def raw_columns(config: DatasetPackage, name: str) -> set[str]:
    """The columns that a table's file must supply."""
    table = config.tables[name]
    used = timing_columns(config, name).union(
        *map(columns_of_rule, table.rules), [config.subject_column(name)]
    )
    if name == config.subjects and config.person:
        used.add(config.person)
    return used - set(table.derived) - {column for lookup in table.lookups for column in lookup.columns}


def dictionary_columns(config: DatasetPackage, name: str) -> set[str]:
    """The columns that a dictionary's file must supply."""
    dictionary = config.dictionaries[name]
    used = roots(*dictionary.derived.values())
    for rule in (rule for table in config.tables.values() for rule in table.rules if rule.dictionary == name):
        used.update(set(placeholders(rule.description or "")) - set(placeholders(rule.code)))
    return used.union(dictionary.key) - set(dictionary.derived)
