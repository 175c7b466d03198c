"""Reads a table's cells as people write them: blanks, spaces, and numbers with either decimal mark."""

import polars as pl

_BLANKS = ["", "na", "n/a", "nan", "nat", "null", "none", "#n/a", "<na>", "-", ".", "\\n"]

GAPS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_WIDE = {chr(ord(plain) + 0xFEE0): plain for plain in "0123456789.,:/+-"} | {"\N{MINUS SIGN}": "-"}
_NUMBER = r"^[-+]?([1-9]\d{0,2}([%s]\d{3})+|\d*)([%s]\d+)?([eE][-+]?\d+)?$"
_WITH_POINT, _WITH_COMMA = _NUMBER % (f",{GAPS}", "."), _NUMBER % (f".{GAPS}", ",")
THOUSANDS_OR_DECIMALS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


def without(column: pl.Series, unwanted: pl.Series) -> pl.Series:
    return column.set(unwanted.fill_null(False), None) if unwanted.any() else column


def trimmed(text: pl.Series) -> pl.Series:
    """Without the spaces around each value, and null where nothing else is there."""
    bare = text.str.strip_chars()
    if bare.str.starts_with('"').any():
        # After `, ` a CSV parser leaves the quotes on.
        bare = bare.zip_with(bare == text, bare.str.replace(r'^"([^"]*)"$', "$1"))
    return without(bare, bare == "")


def filled(column: pl.Series) -> pl.Series:
    """As text, and null where a word stands for no value."""
    text = trimmed(column.cast(pl.String)).str.replace_many(_WIDE)
    return without(text, text.str.to_lowercase().is_in(_BLANKS))


def unread(raw: pl.Series, parsed: pl.Series) -> pl.Series:
    """Which values were there but could not be read."""
    if parsed.null_count() == raw.null_count():
        return pl.zeros(len(raw), pl.Boolean, eager=True)
    return parsed.is_null() & filled(raw).is_not_null()


def plain_numbers(text: pl.Series, *, decimal_comma: bool) -> pl.Series:
    """The text with each number written as -1234.5, or null where its one mark could be for thousands.

    `1,234` and `1.234` are read only if their mark is the column's decimal mark: the one that most of
    its other numbers have, or else the file's.
    """
    if not decimal_comma and not text.str.contains(f"\\d[,{GAPS}]\\d|[{''.join(_WIDE)}]").any():
        return text
    written, text = text, text.str.replace_many(_WIDE)
    either = text.str.contains(THOUSANDS_OR_DECIMALS)
    points, commas = (text.str.contains(form) & ~either for form in (_WITH_POINT, _WITH_COMMA))
    mark = "," if (commas.sum(), decimal_comma) > (points.sum(), False) else "."
    decimals = text.str.replace(",", ".", literal=True)
    return pl.select(
        pl.when(either)
        .then(pl.when(text.str.contains(mark, literal=True)).then(decimals))
        .when(points)
        .then(text.str.replace_all(f"[,{GAPS}]", ""))
        .when(commas)
        .then(text.str.replace_all(f"[.{GAPS}]", "").str.replace(",", ".", literal=True))
        .otherwise(written)
        .alias(text.name)
    ).to_series()


def read_numbers(raw: pl.Series, *, decimal_comma: bool) -> pl.Series:
    numbers = raw.cast(pl.Float64, strict=False)
    if raw.dtype == pl.String and (decimal_comma or numbers.null_count() > raw.null_count()):
        numbers = plain_numbers(trimmed(raw), decimal_comma=decimal_comma).cast(pl.Float64, strict=False)
    return without(numbers, ~numbers.is_finite())
