"""How a table's files are written. A package, one of its tables, or a user's copy can state it."""

import codecs
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from medomni.core.contracts.base import Contract, OneOrMore

DAY_NUMBERS = ("excel", "excel-1904")


def _is_encoding(name: str) -> str:
    try:
        "".encode(codecs.lookup(name).name)
    except LookupError:
        raise ValueError("this is no encoding. Write one such as cp1252, latin-1 or utf-16.") from None
    return name


def _is_date_format(text: str) -> str:
    if text not in DAY_NUMBERS and "%" not in text:
        raise ValueError('write a format such as "%d/%m/%y", or `excel` for day numbers.')
    return text


class Spelling(Contract):
    """A table's own settings come before the copy's, and the copy's before the package's."""

    encoding: Annotated[str, AfterValidator(_is_encoding)] | None = Field(
        None, description="Of text files, such as cp1252; by default UTF-8."
    )
    date_format: OneOrMore[Annotated[str, AfterValidator(_is_date_format)]] = Field(
        (),
        description='Such as "%m/%d/%y", which a time of day may follow; or `excel` or `excel-1904` for a '
        "spreadsheet's day numbers. ISO dates are still read.",
    )
    two_digit_years_from: int | None = Field(
        None,
        ge=1800,
        le=2300,
        description="The first of the hundred years that %y can mean; by default 1970.",
    )
    decimal_mark: Literal[".", ","] | None = Field(None, description="Settles what 1,500 and 1.500 mean.")
    quotes: bool | None = Field(None, description='False if `"` is only a character, and encloses no value.')
    suffix: str | None = Field(None, description="Such as .csv: which to read where a table is there twice.")
    sheet: str | None = Field(None, description="Which to read in a workbook that has several.")

    def spelling_over(self, *others: "Spelling") -> "Spelling":
        """These settings, with each that is not stated taken from the first of the others that states it."""
        stated = {
            name: getattr(source, name)
            for source in (*reversed(others), self)
            for name in Spelling.model_fields
            if getattr(source, name) not in (None, ())
        }
        return Spelling(**stated)
