"""Reads a table of predictions that was made elsewhere, and is keyed by the source's own ids and times."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from medomni.bench.outside.values import Values, known_by_t
from medomni.core.built import BuiltTask
from medomni.core.contracts.built_task import Target
from medomni.core.contracts.dataset import SECONDS_IN
from medomni.core.errors import MedOmniError
from medomni.core.loading.event_table import EventTable
from medomni.core.loading.values import TIME, TimeReader, read_ids
from medomni.core.storage import readers
from medomni.core.storage.cells import filled, read_numbers, unread
from medomni.core.targets import kind_of

UNCHECKED = "made outside: not checked for leaks"
UNDATED = "undated: may use what was not known by T"
AT_T, KNOWN = "prediction_time", "time"
_VALUE_COLUMNS = ("prediction", "probability", "risk", "score")


@dataclass(frozen=True)
class PredictionFile:
    path: Path
    column: str | None  # That of the values, if the user named it.
    task: BuiltTask
    source: EventTable | None  # None where the task's dataset is not on this machine.

    def values(self, target: Target, *, allow_later: bool) -> Values:
        anchors = self.task.anchors
        rows = self._keys.with_columns(value=self._numbers(self._value_column(target))).unique()
        if self._time_column == KNOWN:
            rows = rows.drop_nulls("value")
        self._require_one_value_each(rows)
        if self._time_column == KNOWN:
            known = known_by_t(anchors, rows, str(self.path), allow_later=allow_later)
            return Values(known.column, (UNCHECKED, *known.flags))
        moments = anchors.select("subject", time=AT_T)
        keys = self._keys.columns
        if self._time_column and moments.join(rows, on=keys, how="semi").is_empty():
            raise MedOmniError(
                f"No {AT_T} in {self.path} is a prediction time of that patient in {self.task.name}. Check "
                f"their zone and unit. If they say when each value became known, call the column `{KNOWN}`."
            )
        matched = moments.join(rows, on=keys, how="left", maintain_order="left")
        return Values(matched["value"], (UNCHECKED,) if self._time_column else (UNCHECKED, UNDATED))

    @cached_property
    def _id_names(self) -> list[str]:
        copy = self.source and self.source.copy
        return list(dict.fromkeys([*([copy.package.config.subject] if copy else []), "subject_id"]))

    @cached_property
    def _table(self) -> pl.DataFrame:
        table = readers.read_table(self.path, self._id_names)
        if table.is_empty():
            raise MedOmniError(f"{self.path} holds no rows. Save the predictions again.")
        return table

    def _first_of(self, names: Sequence[str]) -> str | None:
        """Of the columns that hold anything."""
        names = [name.strip().lower() for name in names]
        return next((name for name in names if name in self._table and self._table[name].count()), None)

    def _lacks(self, what: str, advice: str) -> MedOmniError:
        return MedOmniError(f"{self.path} has {what}, among {', '.join(self._table.columns[:20])}. {advice}")

    @cached_property
    def _id_column(self) -> str:
        if name := self._first_of(self._id_names):
            return name
        advice = f"Key it by the ids that {self.task.content.dataset} has under that name."
        raise self._lacks(f"no column {' or '.join(self._id_names)}", advice)

    @cached_property
    def _time_column(self) -> str | None:
        return self._first_of([AT_T, KNOWN])

    def _value_column(self, target: Target) -> str:
        others = [name for name in self._table.columns if name not in (*self._id_names, AT_T, KNOWN)]
        if len(self.task.content.targets) > 1:
            names, advice = [target.name], "The task has several targets: name a column after each."
            if self.column:
                raise MedOmniError(f"#{self.column} names one column. {advice} Then leave out the #.")
        elif self.column:
            names, advice = [self.column], "Check the name after the #."
        else:
            # A column with the target's name is as likely to hold the answers, so it is never preferred.
            usual = [name for name in _VALUE_COLUMNS if self._first_of([name])] or others
            names = [*kind_of(target).prediction_columns, *usual * (len(usual) == 1)]
            advice = f"Name it, as in {self.path.name}#COLUMN."
        if name := self._first_of(names):
            return name
        raise self._lacks(f"no column that plainly holds predictions of {target.name}", advice)

    @cached_property
    def _keys(self) -> pl.DataFrame:
        """Each row's `subject`, and its `time` if the file has times."""
        written = self._table[self._id_column]
        subjects = read_ids(written)
        self._refuse(subjects.is_null(), self._id_column, "Write each id in full, as the dataset has it.")
        dataset, scored = self.task.content.dataset, self.task.anchors["subject"]
        # A file may hold patients who are not eligible, but none whom the dataset does not know.
        strangers = ~subjects.is_in((_subjects_of(self.source) if self.source else scored).implode())
        if strangers.any() if self.source else strangers.all():
            unknown = written.filter(strangers).unique(maintain_order=True)
            raise MedOmniError(
                f"{self.path}: {len(unknown):,} of {written.n_unique():,} ids under {self._id_column} are "
                f"not in {dataset}, such as {_listed(unknown[:3])}. Write each as {self._id_names[0]} is "
                "written in the connected copy, and remove the rows of other patients."
            )
        times = {"time": self._times(self._time_column)} if self._time_column else {}
        return pl.DataFrame({"subject": subjects, **times})

    def _times(self, name: str) -> pl.Series:
        """They are read as the dataset's own are."""
        raw, copy = self._table[name], self.source and self.source.copy
        reader = (
            copy.source(copy.package.config.subjects).times if copy else TimeReader(self.task.content.dataset)
        )
        times = pl.repeat(None, len(raw), dtype=TIME, eager=True)
        if copy and (origin := copy.package.config.origin) and not raw.dtype.is_temporal():
            seconds = self._as_numbers(raw) * SECONDS_IN[copy.package.config.time_unit]
            times = origin + (seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
        if times.has_nulls():
            times = times.fill_null(reader.read(raw, f"{self.path}, column {name},"))
        self._refuse(times.is_null(), name, "Write times as the dataset does, or as 2150-01-31 08:00:00.")
        return times

    def _as_numbers(self, raw: pl.Series) -> pl.Series:
        header = readers.read_header(self.path, self._id_names)
        return read_numbers(raw, decimal_comma=header.suggests_decimal_comma)

    def _numbers(self, name: str) -> pl.Series:
        raw = self._table[name]
        if raw.dtype == pl.String:  # A spreadsheet saves 0.12 as it shows it, which can be 12%.
            text = filled(raw)
            scale = text.str.ends_with("%").cast(pl.Int64) * 99 + 1
            numbers = self._as_numbers(text.str.strip_suffix("%")) / scale
        else:
            numbers = self._as_numbers(raw)
        self._refuse(unread(raw, numbers), name, "Write a number, or nothing where there is no prediction.")
        return numbers

    def _refuse(self, is_wrong: pl.Series, column: str, advice: str) -> None:
        if is_wrong.any():
            row = is_wrong.arg_true()[0] + 1
            raise MedOmniError(f"{self.path}: {column} cannot be read in row {row:,} of the data. {advice}")

    def _require_one_value_each(self, rows: pl.DataFrame) -> None:
        torn = rows.filter(pl.struct(self._keys.columns).is_duplicated())["subject"]
        if len(torn):
            written = self._table[self._id_column].filter(self._keys["subject"].is_in(torn.implode()))
            dating = f"Call the column of times `{AT_T}`, or `{KNOWN}` if they say when a value became known."
            raise MedOmniError(
                f"{self.path} has several values for one patient{' at one time' * bool(self._time_column)}, "
                f"such as {_listed(written[:1])}. {'Keep one.' if self._time_column else dating}"
            )


def _subjects_of(source: EventTable) -> pl.Series:
    if source.copy:
        return source.copy.subjects["subject_id"]
    return source.scan().select("subject_id").unique().collect(engine="streaming").to_series()


def _listed(ids: Collection[object] | pl.Series) -> str:
    return ", ".join(repr(str(one)) for one in ids)
