"""Future invariance: rewrite the future in a copy of the patients' raw data, and require the same evidence.

The package's word on when a column is known is not trusted alone. Every raw column is read, also those that
the package ignores, and its name can mark it as later: a store time holds back its whole row, and an outcome
or total is open until the row's last time.
"""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from medomni.core.contracts.dataset import Table
from medomni.core.errors import MedOmniError
from medomni.core.loading import loader
from medomni.core.loading.copy import Copy
from medomni.core.loading.event_table import EventTable
from medomni.core.loading.expressions import columns_of_rule, timing_columns
from medomni.core.loading.rules import Extractor
from medomni.core.loading.values import TIME
from medomni.studio.build.leaks.raw_rows import RawRows
from medomni.studio.build.leaks.subject import Checked, NotApplicable
from medomni.studio.contracts.dummy import CANARY

_STORE_TIME = re.compile(
    r"store|ent(er|ry)|verif|result|report|issue|sign(ed)?_|recorded|creat(e|ion)|insert|avail"
)
_OUTCOME = re.compile(r"disch|death|dead|died|expire|mortal|outcome|^dod$|^last_|(^|_)los($|_)|total")
_LATER = pl.duration(days=400)


class _TimedRows:
    """The cohort's rows of one table, with each one's T and every time in its files."""

    def __init__(self, copy: Copy, name: str, anchors: pl.DataFrame, raw_rows: RawRows) -> None:
        self.source, self.table = copy.source(name), copy.package.config.tables[name]
        raw = raw_rows.of(copy, name, anchors["subject"])
        self.rows, subjects = raw.used, raw.used[self.source.subject]
        t = subjects.replace_strict(anchors["subject"], anchors["time"], return_dtype=pl.Int64)
        self.t = t.cast(TIME).alias("_t")
        self.times = pl.DataFrame([self.t, *filter(_is_time, map(self._as_time, [*raw.used, *raw.unused]))])

    def _as_time(self, column: pl.Series) -> pl.Series:
        if column.dtype != pl.String or not column.str.contains(r"^\d+[-/.]\w+[-/.]\d+").all():
            return column
        try:
            # A bare date is taken at its start: it must not count against a time of the same day.
            times = self.source.times.read(column, column.name)
            return times.zip_with(column.str.contains(":"), times.dt.truncate("1d"))
        except MedOmniError:
            return column


def _is_time(column: pl.Series) -> bool:
    return column.dtype == TIME


def _changed(column: pl.Series) -> pl.Expr:
    name = pl.col(column.name)
    if column.dtype == TIME:
        return name + _LATER
    if column.dtype == pl.Float64:
        return pl.when(name == 0).then(1.0).otherwise(0.0)
    return pl.lit(CANARY)


def _rewrite_future(raw: _TimedRows, known: list[pl.Series], fixed: set[str]) -> pl.DataFrame:
    """`known` has, for each rule, when the package says that each row's event became known."""
    table, nothing = raw.table, pl.zeros(len(raw.rows), pl.Boolean, eager=True)
    later = {name: (raw.times[name] > raw.t).fill_null(False) for name in raw.times.columns if name != "_t"}
    after = [(times > raw.t).fill_null(False) for times in known]
    by_t = [(times <= raw.t).fill_null(False) for times in known]

    def any_of(masks: list[pl.Series]) -> pl.Series:
        return pl.select(pl.any_horizontal(nothing, *masks)).to_series()

    def is_named(pattern: re.Pattern[str], name: str) -> bool:
        return bool(pattern.search(name)) and name not in table.misleading_names

    stored_later = any_of(
        [mask for name, mask in later.items() if is_named(_STORE_TIME, name) and name not in table.dates]
    )
    is_open, changes = any_of([*later.values(), *after]), []
    for column in raw.rows:
        readers = [i for i, rule in enumerate(table.rules) if column.name in columns_of_rule(rule)]
        if column.name in later:
            future = later[column.name]
        elif column.name in raw.source.ids or column.name in fixed:
            continue
        elif is_named(_OUTCOME, column.name):
            future = is_open
        else:
            future = any_of([after[i] for i in readers]) & ~any_of([by_t[i] for i in readers])
        changes.append(pl.when(future).then(_changed(column)).otherwise(column).alias(column.name))
    return raw.rows.with_columns(changes).filter(~(stored_later | (any_of(after) & ~any_of(by_t))))


def _write_copy(copy: Copy, anchors: pl.DataFrame, raw_rows: RawRows, folder: Path) -> Copy:
    config = copy.package.config
    raw = {
        name: _TimedRows(copy, name, anchors, raw_rows) for name in config.tables if name in copy.layout.files
    }
    known = Extractor(copy.package, copy.delays).times_known({name: rows.rows for name, rows in raw.items()})
    tables: dict[str, Table] = {}
    for name, rows in raw.items():
        table = config.tables[name]
        rewritten = _rewrite_future(rows, known[name], timing_columns(config, name))
        if name == config.subjects:
            # A subject stays listed, even if the row's own facts are all to come.
            subject = table.subject or config.subject
            rewritten = pl.concat(
                [rewritten, rows.rows.select(subject).join(rewritten, on=subject, how="anti")], how="diagonal"
            )
        rewritten.write_parquet(folder / f"{name}.parquet")
        tables[name] = table.model_copy(update={"file": (name,), "tree": (), "module": "core"})
    return copy.with_tables(tables, folder)


def future_invariance(checked: Checked) -> Iterator[str]:
    copy = checked.table.copy
    if copy is None:
        raise NotApplicable(
            "a MEDS folder has no raw files; its ETL must time events by when they were known"
        )
    anchors = checked.anchors.with_row_index("position").sort("time").unique("subject", keep="first")
    with tempfile.TemporaryDirectory(dir=checked.scratch) as scratch:
        raw, events = Path(scratch, "raw"), Path(scratch, "events")
        raw.mkdir()
        events.mkdir()
        loader.load(_write_copy(copy, anchors, checked.raw_rows, raw), events)
        again = checked.stage(EventTable(checked.table.dataset, events, copy), anchors)
    for position, evidence in zip(anchors["position"], again, strict=True):
        before = checked.evidence[position]
        lines = set(before.events_csv.splitlines()) ^ set(evidence.events_csv.splitlines())
        for code in sorted({line.decode().split(",")[1] for line in lines if b"," in line})[:3]:
            name = code.replace(CANARY, "...")
            yield f"{name} changes with raw data that was not known at T. Correct its `known`."
        if not lines and (before.events_csv, before.references) != (evidence.events_csv, evidence.references):
            yield "Files, or counts of equal rows, change with raw data that was not known at T."
