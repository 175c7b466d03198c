"""Tables. One of numbers over time is long (time, name, value, unit) or has a column for each measure."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

from medomni.core.families.data import Floats, Header, Series, UnreadableFile, Wanted, Window, known_at
from medomni.core.families.formats.omh import GLUCOSE_WORDS, header_of_series
from medomni.core.families.formats.wfdb_header import parse_header
from medomni.core.families.limits import check_unpacked, gunzipped
from medomni.core.families.names import plain, unit_factor

_SECONDS_IN = {"seconds": 1, "minutes": 60, "hours": 3600, "time-[s]": 1, "time-(s)": 1}
_CLOCKS = (*_SECONDS_IN, "time", "timestamp", "datetime", "date-time")
_IDENTIFIER = re.compile(r"(.*-)?id|(subject|patient|person|case)(id)?|mrn")
_OTHER_CLOCK = re.compile(r"(.*-)?(date|date-?time|timestamp|epoch)|((unix|utc|local|epoch)-?)?time")
_WITH_UNIT = re.compile(r"(.+?)\s*[\[(]([^\[\]()]*)[\])]")


def read_rows(path: Path, *, as_text: bool = False) -> pl.DataFrame:
    if path.suffix.lower() == ".parquet":
        scan = pl.scan_parquet(path, glob=False)
        check_unpacked(path, 8 * len(scan.collect_schema()) * scan.select(pl.len()).collect().item())
        return scan.collect()
    data = b"".join(gunzipped(path)) if path.suffix.lower() == ".gz" else path.read_bytes()
    lines = io.StringIO(data.decode("utf-8-sig", "replace"), newline=None).readlines()
    # A device's export can have a title above the names of the columns.
    naming = (
        at for at, line in enumerate(lines[:30]) if set(map(plain, re.split('[,;\t"]', line))) & {*_CLOCKS}
    )
    first = next(naming, 0)
    separator = max(",;\t", key="".join(lines[first : first + 1]).count)
    rows = pl.read_csv(
        "".join(lines[first:]).encode(),
        separator=separator,
        decimal_comma=separator == ";",
        infer_schema=not as_text,
        infer_schema_length=None,
    )
    rows = rows.rename(str.strip).with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    return rows.filter(~pl.all_horizontal(pl.all().is_null()))


def companions(path: Path) -> list[Path]:
    """The numerics of a WFDB record, `<record>n.csv.gz`, are timed by the record's counter."""
    record = path.with_name(re.sub(r"n\.csv(\.gz)?$", ".hea", path.name))
    return [record] if record != path and record.is_file() else []


def _glucose_words(name: str, unit: str) -> dict[str, str]:
    factor = (
        unit_factor("mg/dL", unit or "mg/dL") if re.search(r"^gl$|glucose|cgm", name.casefold()) else None
    )
    return {word: str(value * factor) for word, value in GLUCOSE_WORDS.items()} if factor else {}


def _numbers(column: pl.Series, words: Mapping[str, str] | None = None) -> Floats:
    text = column.cast(pl.String).str.normalize("NFKC").str.to_lowercase()
    if len(unclear := text.filter(text.str.contains(r"^-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"))):
        raise UnreadableFile(
            f"In the column {column.name!r}, the comma of {unclear[0]!r} could mark thousands or decimals. "
            "Save numbers with a decimal point and no other mark."
        )
    text = text.str.replace(",", ".", literal=True)
    if words:
        text = text.replace(words)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.count() and len(odd := text.filter(numbers.is_null() & text.str.contains(r"\d"))):
        raise UnreadableFile(
            f"In the column {column.name!r}, {odd[0]!r} is not a number. Correct or empty it."
        )
    return numbers.to_numpy().astype(np.float64)


def _date(column: str, text: str) -> datetime:
    try:
        # The year must come first: 03/04 could be either of two days.
        return known_at(text.replace("/", "-"))
    except ValueError:
        raise UnreadableFile(
            f"The column {column!r} holds {text!r}. Write dates like 2020-03-04 16:50:00, "
            "or give numbers in a column named seconds, minutes or hours."
        ) from None


def _clock(path: Path, column: pl.Series) -> tuple[datetime | None, Floats]:
    if plain(column.name) in _SECONDS_IN:
        return None, _numbers(column) * _SECONDS_IN[plain(column.name)]
    for record in map(parse_header, companions(path)):
        return record.start, (_numbers(column) - record.counter_base) / record.counter_rate
    times = [_date(column.name, text) if text else None for text in column.cast(pl.String)]
    start = min(filter(None, times), default=None)
    seconds = [(time - start).total_seconds() if time and start else np.nan for time in times]
    return start and start.replace(tzinfo=None), np.array(seconds, dtype=np.float64)


def _measures(columns: dict[str, pl.Series], seconds: Floats) -> Iterator[tuple[str, str, Floats, pl.Series]]:
    """The name, unit, times and cells of each."""
    label = next((name for name in ("name", "code") if name in columns), None)
    if label and "value" in columns:
        long = pl.DataFrame({"name": columns[label], "seconds": seconds, "value": columns["value"]})
        long = long.with_columns(unit=columns["unit"].fill_null("") if "unit" in columns else pl.lit(""))
        for (name, unit), part in long.drop_nulls("name").group_by("name", "unit", maintain_order=True):
            yield str(name), str(unit), part["seconds"].to_numpy(), part["value"]
    else:
        for column in columns.values():
            match = _WITH_UNIT.fullmatch(column.name)
            name, unit = match.groups() if match else (column.name, "")
            yield name, unit, seconds, column


def _load(path: Path, wanted: Wanted, window: Window) -> tuple[datetime | None, list[Series]]:
    rows = read_rows(path, as_text=True)
    columns = {plain(column.name): column for column in rows}
    clock = next((name for name in _CLOCKS if name in columns), None)
    if clock is None:
        raise UnreadableFile(
            f"{path.name} has no column of times. Its first line must name one of: {', '.join(_CLOCKS)}."
        )
    start, seconds = _clock(path, columns.pop(clock))
    for name in [name for name in columns if _IDENTIFIER.fullmatch(name)]:
        if columns.pop(name).drop_nulls().n_unique() > 1:
            raise UnreadableFile(f"{path.name} has more than one {name}. Save one person to a file.")
    columns.pop("", None)  # Row numbers, as R and pandas write them.
    # The cut comes first, so that a later cell can neither spoil the file nor change how it is read.
    rows_kept = np.flatnonzero(window.holds(seconds))
    rows_kept = rows_kept[np.argsort(seconds[rows_kept], kind="stable")]
    columns = {name: column.gather(rows_kept) for name, column in columns.items()}
    series = []
    for name, unit, times, cells in _measures(columns, seconds[rows_kept]):
        if wanted(name) and not any(kind.fullmatch(plain(name)) for kind in (_IDENTIFIER, _OTHER_CLOCK)):
            values = _numbers(cells, _glucose_words(name, unit))
            if (present := ~np.isnan(values)).any():
                series.append(Series(name, times[present], values[present], unit))
    return start, series


def read_header(path: Path) -> Header:
    return header_of_series(*_load(path, lambda _: True, Window()))


def read_series(path: Path, wanted: Wanted, window: Window) -> list[Series]:
    return _load(path, wanted, window)[1]


def write_series(stem: Path, series: Sequence[Series]) -> Path:
    parts = [
        pl.DataFrame({"seconds": one.seconds, "name": one.name, "value": one.values, "unit": one.unit})
        for one in series
    ]
    path = stem.with_name(f"{stem.name}.csv")
    pl.concat(parts).sort("seconds", maintain_order=True).write_csv(path)
    return path
