"""Streams CSV and Parquet files as batches with lower-case column names."""

import csv
import gzip
import itertools
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from medomni.core.errors import MedOmniError, did_you_mean

BATCH_ROWS = 250_000
_LINES_BEFORE_HEADER = 20
_LONGEST_HEADER = 1_000_000


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]  # As written.
    separator: str = ","
    lines_above: int = 0

    @property
    def columns(self) -> list[str]:
        return [name.strip().lower() for name in self.names]


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise MedOmniError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except (pl.exceptions.PolarsError, OSError, EOFError, zlib.error, csv.Error) as error:
        cause = str(error).strip().splitlines()[0].rstrip(".")
        raise MedOmniError(
            f"{path} cannot be read: {cause}. If it is cut short, copy or download it again; "
            "if it was edited, save it as CSV UTF-8 with the same columns in every row."
        ) from None


def read_header(path: Path, wanted: Collection[str] = ()) -> Header:
    """The header is the line, and the separator the one, that gives most of the wanted columns."""
    with _explained(path):
        if path.suffix.lower() == ".parquet":
            return Header(tuple(pl.read_parquet_schema(path)))
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig") as file:
            lines = list(
                itertools.islice(iter(lambda: file.readline(_LONGEST_HEADER), ""), _LINES_BEFORE_HEADER)
            )
        candidates = [
            Header(tuple(next(csv.reader([line], delimiter=separator))), separator, number)
            for number, line in enumerate(lines)
            for separator in ",;\t|"
        ]
    if not candidates:
        raise MedOmniError(f"{path} is empty. Copy or download it again.")
    if wanted:
        return max(candidates, key=lambda header: len(set(wanted) & set(header.columns)))
    return max(candidates, key=lambda header: sum(name[:1].isalpha() for name in header.columns))


def header_problems(path: Path, header: Header, required: Collection[str]) -> list[str]:
    columns = header.columns
    missing = [
        f"{path} has no column {name!r}.{did_you_mean(name, set(columns) - set(required))}"
        for name in sorted(required)
        if name not in columns
    ]
    return missing + [
        f"{path} has two columns named {name!r}." for name in required if columns.count(name) > 1
    ]


def read_batches(
    path: Path, header: Header, wanted: Collection[str], *, plain_tabs: bool = False
) -> Iterator[pl.DataFrame]:
    """CSV columns come as text, so that the code `038` stays `038`. A column that the file lacks is null."""
    with _explained(path):
        if path.suffix.lower() == ".parquet":
            frame = pl.scan_parquet(path, glob=False)
        else:
            frame = pl.scan_csv(
                path,
                separator=header.separator,
                quote_char=None if plain_tabs and header.separator == "\t" else '"',
                skip_lines=header.lines_above,
                infer_schema=False,
                glob=False,
            )
        columns = header.columns
        selected = frame.select(
            (pl.nth(columns.index(name)) if name in columns else pl.lit(None, pl.String)).alias(name)
            for name in sorted(wanted)
        )
        yield from selected.collect_batches(chunk_size=BATCH_ROWS)
