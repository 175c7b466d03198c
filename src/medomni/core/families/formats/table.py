"""Tables. One of numbers over time is long (time, name, value, unit) or has a column for each measure."""

import gzip
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

from medomni.core.families.data import Floats, Header, Series, UnreadableFile, Wanted
from medomni.core.families.formats.omh import GLUCOSE_WORDS, header_of_series
from medomni.core.families.formats.wfdb_header import parse_header
from medomni.core.families.names import plain

_SECONDS_IN = {"seconds": 1, "minutes": 60, "hours": 3600}
_CLOCKS = (*_SECONDS_IN, "time", "timestamp", "datetime", "date-time")
_IDENTIFIER = re.compile(r"(.*-)?id|(subject|patient|person|case)(id)?|mrn")
_WITH_UNIT = re.compile(r"(.+?)\s*[\[(]([^\[\]()]*)[\])]")


def read_rows(path: Path, *, as_text: bool = False) -> pl.DataFrame:
    if path.suffix.lower() == ".parquet":
        return pl.read_parquet(path, glob=False)
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
        lines = file.readlines()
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


def _numbers(column: pl.Series, *, glucose: bool = False) -> Floats:
    text = column.cast(pl.String).str.normalize("NFKC").str.to_lowercase()
    if len(unclear := text.filter(text.str.contains(r"^-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"))):
        raise UnreadableFile(
            f"In the column {column.name!r}, the comma of {unclear[0]!r} could mark thousands or decimals. "
            "Save numbers with a decimal point and no other mark."
        )
    text = text.str.replace(",", ".", literal=True)
    if glucose:
        text = text.replace({word: str(value) for word, value in GLUCOSE_WORDS.items()})
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.count() and len(odd := text.filter(numbers.is_null() & text.str.contains(r"\d"))):
        raise UnreadableFile(
            f"In the column {column.name!r}, {odd[0]!r} is not a number. Correct or empty it."
        )
    return numbers.to_numpy().astype(np.float64)


def _date(column: str, text: str) -> datetime:
    try:
        # The year must come first: 03/04 could be either of two days.
        return datetime.fromisoformat(text.replace("/", "-"))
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


def _load(path: Path, wanted: Wanted) -> tuple[datetime | None, list[Series]]:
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
    found: list[tuple[str, str, Floats, Floats]] = []
    label = next((name for name in ("name", "code") if name in columns), None)
    if label and "value" in columns:
        long = pl.DataFrame(
            {"name": columns[label], "seconds": seconds, "value": _numbers(columns["value"])}
        ).with_columns(unit=columns["unit"].fill_null("") if "unit" in columns else pl.lit(""))
        for (name, unit), part in long.drop_nulls("name").group_by("name", "unit", maintain_order=True):
            found.append((str(name), str(unit), part["seconds"].to_numpy(), part["value"].to_numpy()))
    else:
        for column in columns.values():
            match = _WITH_UNIT.fullmatch(column.name)
            name, unit = match.groups() if match else (column.name, "")
            glucose = unit.casefold() != "mmol/l" and bool(re.search(r"^gl$|glucose|cgm", name.casefold()))
            if wanted(name):
                found.append((name, unit, seconds, _numbers(column, glucose=glucose)))
    series = []
    for name, unit, times, values in found:
        kept = np.flatnonzero(~np.isnan(times) & ~np.isnan(values))
        if len(kept):
            kept = kept[np.argsort(times[kept], kind="stable")]
            series.append(Series(name, times[kept], values[kept], unit))
    return start, series


def read_header(path: Path) -> Header:
    return header_of_series(*_load(path, lambda _: True))


def read_series(path: Path, wanted: Wanted) -> list[Series]:
    return [one for one in _load(path, wanted)[1] if wanted(one.name)]


def write_series(stem: Path, series: Sequence[Series]) -> Path:
    parts = [
        pl.DataFrame({"seconds": one.seconds, "name": one.name, "value": one.values, "unit": one.unit})
        for one in series
    ]
    path = stem.with_name(f"{stem.name}.csv")
    pl.concat(parts).sort("seconds", maintain_order=True).write_csv(path)
    return path
