"""Reads times, numbers and ids as people write them. What cannot be read is counted, never guessed."""

from dataclasses import dataclass

import polars as pl

from medomni.core.errors import MedOmniError
from medomni.core.files import stable_rank

TIME = pl.Datetime("us")
_BLANKS = ["", "na", "n/a", "nan", "nat", "null", "none", "#n/a", "-", "\\n"]
# A spreadsheet rounds a long id to 1.23457E+11, which many patients then share.
_ROUNDED = r"^-?\d+([.,]\d+([eE][-+]?\d+)?|[eE]\+\d+)$"
_CLOCKS = (" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_PLAIN_DATES = ("%Y-%m-%d", "%Y%m%d", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")


def _trimmed(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String).str.strip_chars()
    return text.set(text.str.to_lowercase().is_in(_BLANKS).fill_null(False), None)


def unread(raw: pl.Series, parsed: pl.Series) -> pl.Series:
    """Which values were there but could not be read."""
    if parsed.null_count() == raw.null_count():
        return pl.zeros(len(raw), pl.Boolean, eager=True)
    return parsed.is_null() & _trimmed(raw).is_not_null()


def end_of_day(times: pl.Series) -> pl.Series:
    return times.dt.truncate("1d").dt.offset_by("23h59m59s")


def read_numbers(raw: pl.Series, *, decimal_comma: bool) -> pl.Series:
    numbers = raw.cast(pl.Float64, strict=False)
    if numbers.null_count() > raw.null_count():
        text = _trimmed(raw).str.replace("\N{MINUS SIGN}", "-", literal=True)
        numbers = (text.str.replace(",", ".", literal=True) if decimal_comma else text).cast(
            pl.Float64, strict=False
        )
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def hashed_id(text: str) -> int:
    return 2**62 + stable_rank(text) // 4


def read_ids(raw: pl.Series) -> pl.Series:
    """Whole numbers, also as a spreadsheet or pandas leaves them: `17.0`. Text such as `P-17` is hashed."""
    ids = raw.cast(pl.Int64, strict=False)
    if ids.null_count() > raw.null_count():
        text = _trimmed(raw)
        ids = text.str.replace(r"[.,]0+$", "").cast(pl.Int64, strict=False)
        words = text.filter(ids.is_null() & ~text.str.contains(_ROUNDED)).unique()
        hashed = {word: hashed_id(word) for word in words}
        if hashed:
            ids = ids.fill_null(text.replace_strict(hashed, default=None, return_dtype=pl.Int64))
    return ids


@dataclass(frozen=True)
class TimeReader:
    dataset: str
    date_order: str | None = None
    timezone: str | None = None

    def read(self, raw: pl.Series, place: str) -> pl.Series:
        if raw.dtype == pl.Date:
            return end_of_day(raw.cast(TIME))
        if isinstance(raw.dtype, pl.Datetime):
            return self._local(raw, place) if raw.dtype.time_zone else raw.cast(TIME)
        times = raw.cast(pl.String).str.strptime(TIME, "%Y-%m-%d %H:%M:%S", strict=False)
        if times.null_count() > raw.null_count():
            times = times.fill_null(
                self._other_spellings(_trimmed(raw).set(times.is_not_null(), None), place)
            )
        # A two-digit year is read as the first century, and its real century cannot be known.
        return times.set((times.dt.year() < 1000).fill_null(False), None)

    def _other_spellings(self, text: pl.Series, place: str) -> pl.Series:
        text = text.str.replace(r"(\d)T(\d)", "$1 $2").str.replace(r"^(\d+)[/.](\d+)[/.](\d+)", "$1-$2-$3")
        dates = list(_PLAIN_DATES)
        numeric = text.str.contains(r"^\d\d?-\d\d?-\d").fill_null(False)
        if numeric.any():
            if self.date_order is None:
                raise self._needs(
                    "date_order: dmy` or `date_order: mdy", place, "dates that do not begin with the year"
                )
            dates = ["%d-%m-%Y" if self.date_order == "dmy" else "%m-%d-%Y", *dates]
        times = text.str.replace(r"(Z| UTC)$", "+00:00").str.strptime(
            pl.Datetime("us", "UTC"), "%Y-%m-%d %H:%M:%S%.f%#z", strict=False
        )
        times = self._local(times, place) if times.is_not_null().any() else times.cast(TIME)
        for date in dates:
            for clock in ("", *_CLOCKS):
                if times.null_count() == text.null_count():
                    return times
                parsed = text.str.strptime(TIME, date + clock, strict=False)
                times = times.fill_null(parsed if clock else end_of_day(parsed))
        return times

    def _local(self, times: pl.Series, place: str) -> pl.Series:
        if self.timezone is None:
            raise self._needs(
                "timezone: <the zone of the times without one, or UTC>", place, "times with a zone"
            )
        try:
            return times.dt.convert_time_zone(self.timezone).dt.replace_time_zone(None).cast(TIME)
        except pl.exceptions.ComputeError:
            raise self._needs("timezone: <a name such as Europe/Paris>", place, "times with a zone") from None

    def _needs(self, setting: str, place: str, what: str) -> MedOmniError:
        return MedOmniError(
            f"{place} holds {what}. Set `{setting}` under datasets.{self.dataset} in workspace.yaml."
        )
