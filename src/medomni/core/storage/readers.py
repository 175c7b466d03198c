"""Streams CSV, Parquet and .xlsx files as batches with lower-case column names.

Arrow parses CSV, because it refuses a row of the wrong width. Polars fills a short row with nulls and,
unless every column is read, takes a long one with its values shifted.
"""

import codecs
import csv
import gzip
import itertools
import threading
import weakref
import zlib
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from medomni.core.contracts.spelling import Spelling
from medomni.core.errors import MedOmniError, did_you_mean
from medomni.core.storage.quotes import swallowing_row
from medomni.core.storage.workbooks import sheet_rows

BATCH_ROWS = 250_000
BATCH_BYTES = 64_000_000
MAX_ROW_BYTES = 2_000_000
MAX_EXPANSION = 200  # Of a gzip file past its first BATCH_BYTES. Real tables expand 4 to 30 times.
MAX_COLUMNS = 20_000
PACKED = (".gz", ".parquet", ".xlsx")  # A file with any other ending is plain text.
SAVED_BY_USERS = (".csv", ".tsv", ".txt", ".gz", ".xlsx")  # The endings of such tables.
_LINES_BEFORE_HEADER = 20
_FETCH_AGAIN = "If it is cut short, copy or download it again"


class OtherEncoding(MedOmniError):
    """A file's bytes are not text in the stated encoding."""


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]  # As written.
    separator: str = ","
    lines: int = 0  # Down to its last line.
    has_rows: bool = True
    spelling: Spelling | None = None

    @property
    def encoding(self) -> str:
        return _encoding(self.spelling)

    @property
    def columns(self) -> list[str]:
        return [name.strip().lower() for name in self.names]

    @property
    def suggests_decimal_comma(self) -> bool:
        """Spreadsheets part columns with semicolons where the comma marks decimals."""
        return self.separator == ";"

    def is_quoted(self, plain_tabs: bool) -> bool:
        stated = self.spelling.quotes if self.spelling else None
        return not (plain_tabs and self.separator == "\t") if stated is None else stated


@dataclass(frozen=True)
class RowFilter:
    column: str
    keeps: Callable[[pl.Series], pl.Series]


def _is(path: Path, suffix: str) -> bool:
    return path.suffix.lower() == suffix


def _encoding(spelling: Spelling | None) -> str:
    return codecs.lookup((spelling and spelling.encoding) or "utf-8").name.removesuffix("-sig")


def _row_too_long(path: Path) -> MedOmniError:
    return MedOmniError(
        f"{path} has a row of over {MAX_ROW_BYTES:,} bytes. Is this the right file, and is each quote closed?"
    )


@contextmanager
def explained(path: Path, encoding: str = "utf-8") -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise
    except (pl.exceptions.PolarsError, pa.ArrowInvalid, UnicodeError, OSError, EOFError, zlib.error) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        if isinstance(error, UnicodeError) or "invalid UTF8" in cause:
            raise OtherEncoding(
                f"{path} is not {encoding.upper()} text. Save it as CSV UTF-8; or, for a table of a dataset, "
                "set `encoding` (such as cp1252) in package.yaml or under the dataset in workspace.yaml."
            ) from None
        if "straddl" in cause:
            raise _row_too_long(path) from None
        raise MedOmniError(f"{path} cannot be read: {cause}. {_FETCH_AGAIN}.") from None


def _first_lines(path: Path, encoding: str) -> list[str]:
    lines = []
    with (gzip.open if _is(path, ".gz") else open)(path, "rt", encoding=encoding, newline="") as file:
        for line in itertools.islice(
            iter(lambda: file.readline(MAX_ROW_BYTES), ""), _LINES_BEFORE_HEADER + 1
        ):
            if len(line) == MAX_ROW_BYTES:
                raise _row_too_long(path)
            lines.append(line.removeprefix("\ufeff"))
    return lines


def _possible_headers(lines: list[str]) -> Iterator[Header]:
    for above, separator in itertools.product(range(len(lines))[:_LINES_BEFORE_HEADER], ",;\t|"):
        rows = csv.reader(lines[above:], delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):  # A field too long to be a name.
            names, end = next(rows), above + rows.line_num
            with suppress(csv.Error):
                # Some programs end each row with a separator, but not the header.
                if len(first := next(rows, [])) == len(names) + 1 and not first[-1].strip():
                    names.append("")
            yield Header(tuple(names), separator, end, has_rows=end < len(lines))


def _sheet_headers(rows: list[list[str]]) -> Iterator[Header]:
    for above, names in enumerate(rows[:_LINES_BEFORE_HEADER]):
        yield Header(tuple(names), lines=above + 1)


def read_header(path: Path, wanted: Collection[str] = (), spelling: Spelling | None = None) -> Header:
    """The header is the line, and the separator the one, that gives most of the wanted columns."""

    def fit(header: Header) -> int:
        named = sum(name[:1].isalpha() for name in header.columns)
        return len(set(wanted).intersection(header.columns)) if wanted else named

    with explained(path, _encoding(spelling)):
        if _is(path, ".parquet"):
            return Header(tuple(pl.read_parquet_schema(path)))
        if _is(path, ".xlsx"):
            headers = _sheet_headers(sheet_rows(path, spelling.sheet if spelling else None))
        else:
            headers = _possible_headers(_first_lines(path, _encoding(spelling)))
    best = None
    for header in headers:
        best = max(best or header, header, key=fit)
        if wanted and fit(best) == len(wanted):
            break
    if best is None:
        raise MedOmniError(f"{path} is empty, or is no table. Copy or download it again.")
    if len(best.names) > MAX_COLUMNS:
        raise MedOmniError(f"{path} has over {MAX_COLUMNS:,} columns. Save only those that are needed.")
    return replace(best, spelling=spelling)


def header_problems(path: object, header: Header, required: Collection[str]) -> list[str]:
    columns = header.columns
    missing = [
        f"{path} has no column {name!r}.{did_you_mean(name, set(columns) - set(required))}"
        for name in sorted(required)
        if name not in columns
    ]
    return missing + [
        f"{path} has two columns named {name!r}. Rename one."
        for name in sorted(required)
        if columns.count(name) > 1
    ]


def _text_of(file: pa.NativeFile, path: Path) -> pa.NativeFile:
    return pa.CompressedInputStream(file, "gzip") if _is(path, ".gz") else file


def _csv_blocks(path: Path, header: Header, places: list[str], *, quoted: bool) -> Iterator[pa.RecordBatch]:
    """Columns are named by their place, since names can be empty or repeated.

    Those that are not among `places` come as bytes: a stray quote in any column can swallow rows.
    """
    every = [str(place) for place in range(len(header.names))]
    misfits: list[pa.csv.InvalidRow] = []

    def skip_if_empty(row: pa.csv.InvalidRow) -> str:
        if not row.text.strip(f'{header.separator} \t"\x1a'):
            return "skip"
        misfits.append(row)
        return "error"

    file, released = pa.OSFile(str(path)), threading.Event()
    weakref.finalize(skip_if_empty, released.set)
    try:
        blocks = pa.csv.open_csv(
            _text_of(file, path),
            pa.csv.ReadOptions(
                use_threads=False,
                block_size=MAX_ROW_BYTES,
                skip_rows=header.lines,
                column_names=every,
                encoding=header.encoding,
            ),
            pa.csv.ParseOptions(
                delimiter=header.separator,
                quote_char='"' if quoted else False,
                newlines_in_values=quoted,
                invalid_row_handler=skip_if_empty,
            ),
            pa.csv.ConvertOptions(
                include_columns=every if quoted else places,
                column_types=dict.fromkeys(every, pa.binary()) | dict.fromkeys(places, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        rows = header.lines
        for number, block in enumerate(blocks):
            if quoted and (stray := swallowing_row(block, header.separator)) is not None:
                raise MedOmniError(
                    f"{path}, row {rows + stray + 1:,}, opens a quote that takes in the rows after it. "
                    "Remove the stray quote; or, if no value in the file is in quotes, set `quotes: false` "
                    "for the table in package.yaml or the dataset in workspace.yaml."
                )
            rows += len(block)
            if number * MAX_ROW_BYTES > BATCH_BYTES + MAX_EXPANSION * file.tell():
                raise MedOmniError(
                    f"{path} unpacks to over {MAX_EXPANSION} times its size, which no real table does. "
                    "If it is the right file, unpack it first."
                )
            yield block.select(places)
    except pa.ArrowInvalid:
        for row in misfits:
            raise MedOmniError(
                f"{path}, row {row.number}, has {row.actual_columns} columns and the header has "
                f"{row.expected_columns}: {row.text[:60]!r}. {_FETCH_AGAIN}; otherwise remove the row, "
                f"or put each value that holds {header.separator!r} in quotes."
            ) from None
        raise
    finally:
        # A thread of Arrow's lets go of the function a moment later, and aborts a Python that is exiting.
        blocks = None
        del skip_if_empty
        released.wait(5)


def _require_closing_quote(path: Path, encoding: str) -> None:
    """Arrow lets a quote that is never closed take all the rows after it."""
    with pa.transcoding_input_stream(_text_of(pa.OSFile(str(path)), path), encoding, "utf-8") as text:
        end = b"".join(deque(iter(lambda: text.read(MAX_ROW_BYTES), b""), 2))
    if not end.rstrip().endswith(b'"'):
        raise MedOmniError(f"{path} has a quote that is never closed. {_FETCH_AGAIN}; otherwise close it.")


def _csv_batches(
    path: Path, header: Header, names: list[str], only: RowFilter | None, *, quoted: bool
) -> Iterator[pl.DataFrame]:
    places = {str(header.columns.index(name)): name for name in names}
    last_place, last_value = str(len(header.names) - 1), ""
    held: list[pa.RecordBatch] = []

    def release() -> pl.DataFrame:
        rows = pa.Table.from_batches(held).select(list(places)).rename_columns(names)
        held.clear()
        if only:  # First, since handing text to polars takes almost as long as parsing it.
            cells = pc.unique(rows[only.column])
            kept = cells.filter(only.keeps(pl.Series(cells)).to_arrow())
            rows = rows.filter(pc.is_in(rows[only.column], kept)) if len(kept) else rows[:0]
        return _without_repeated_header(pl.DataFrame(rows), header)

    for block in _csv_blocks(path, header, [*{*places, last_place}], quoted=quoted):
        held.append(block)
        last_value = block[last_place][-1].as_py() or "" if len(block) else last_value
        if sum(map(len, held)) >= BATCH_ROWS or len(held) * MAX_ROW_BYTES >= BATCH_BYTES:
            yield release()
    if "\n" in last_value:
        _require_closing_quote(path, header.encoding)
    if held:
        yield release()


def _sheet_batch(path: Path, header: Header, names: list[str]) -> pl.DataFrame:
    rows = sheet_rows(path, header.spelling.sheet if header.spelling else None)[header.lines :]
    places = {name: header.columns.index(name) for name in names}
    cells = {name: [row[place] or None for row in rows] for name, place in places.items()}
    return _without_repeated_header(pl.DataFrame(cells, dict.fromkeys(names, pl.String)), header)


def _without_repeated_header(batch: pl.DataFrame, header: Header) -> pl.DataFrame:
    """Exports that were joined end to end have a header each."""
    written = dict(zip(header.columns, header.names, strict=True))
    if batch.width < 2 or not any((column == written[column.name]).any() for column in batch[:, -2:]):
        return batch
    return batch.remove(
        pl.col(name).str.strip_chars("\ufeff ") == written[name].strip() for name in batch.columns
    )


def read_table(path: Path, wanted: Collection[str] = ()) -> pl.DataFrame:
    """The whole of a small table, without its empty rows. `wanted` helps to find its header."""
    header = read_header(path, wanted)
    names = [name for name in header.columns if name]
    for problem in header_problems(path, header, names):
        raise MedOmniError(problem)
    batches = list(read_batches(path, header, names))
    return without_empty_rows(as_one_table(batches, names))


def as_one_table(batches: Sequence[pl.DataFrame], names: Collection[str]) -> pl.DataFrame:
    """These columns of a file's batches, of which there may be none."""
    return (
        pl.concat(batches)[list(names)] if batches else pl.DataFrame(schema=dict.fromkeys(names, pl.String))
    )


def without_empty_rows(table: pl.DataFrame) -> pl.DataFrame:
    return table.remove(pl.all_horizontal(pl.all().is_null()))


def read_batches(
    path: Path,
    header: Header,
    wanted: Collection[str],
    *,
    plain_tabs: bool = False,
    only: RowFilter | None = None,
) -> Iterator[pl.DataFrame]:
    """CSV columns come as text, so that the code `038` stays `038`. A column that the file lacks is null."""
    columns, names = header.columns, sorted(wanted)
    present = sorted(set(columns).intersection(names))
    absent = dict.fromkeys(set(names) - set(present), pl.lit(None, pl.String))
    with explained(path, header.encoding):
        batches: Iterator[pl.DataFrame] = iter(())
        if _is(path, ".parquet"):
            selected = {name: pl.nth(columns.index(name)) for name in present}
            batches = (
                pl.scan_parquet(path, glob=False).select(**selected).collect_batches(chunk_size=BATCH_ROWS)
            )
        elif _is(path, ".xlsx"):
            batches = iter([_sheet_batch(path, header, present)])
        elif header.has_rows:
            batches, only = (
                _csv_batches(path, header, present, only, quoted=header.is_quoted(plain_tabs)),
                None,
            )
        if only:
            batches = (batch.filter(only.keeps(batch[only.column])) for batch in batches)
        for batch in batches:
            yield (batch.with_columns(**absent) if absent else batch)[names]
