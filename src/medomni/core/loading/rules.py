"""Applies a package's rules to the rows of some subjects."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import polars as pl

from medomni.core.contracts.dataset import STATIC, EventRule, Table, placeholders
from medomni.core.durations import microseconds
from medomni.core.errors import ContractError
from medomni.core.loading.expressions import fill, sql
from medomni.core.loading.package import Package
from medomni.core.loading.trees import PATH, supplies_column
from medomni.core.loading.values import TIME

SUBJECT = "subject_id"
EVENT_SCHEMA = pl.Schema(
    {
        SUBJECT: pl.Int64(),
        "time": TIME,
        "code": pl.String(),
        "numeric_value": pl.Float32(),
        "text_value": pl.String(),
        "unit": pl.String(),
        "occurred_at": TIME,
        "visit": pl.Int64(),
    }
)


@dataclass
class Extracted:
    """What the rules gave, apart from the events. Rules are keyed by table and position."""

    events: Counter[str] = field(default_factory=Counter)
    problems: Counter[tuple[str, str]] = field(default_factory=Counter)
    code_parts: dict[tuple[str, int], pl.DataFrame] = field(default_factory=dict)

    def absorb(self, other: "Extracted") -> None:
        self.events.update(other.events)
        self.problems.update(other.problems)
        for rule, parts in other.code_parts.items():
            self.code_parts[rule] = pl.concat([self.code_parts.get(rule, parts), parts]).unique()


@dataclass(frozen=True)
class Extractor:
    package: Package
    delays: dict[str, str]

    def extract(self, raw: dict[str, pl.DataFrame]) -> tuple[pl.DataFrame, Extracted]:
        """Events by subject and time; ties keep the order of the rules, then of the source rows."""
        found, tables = Extracted(), dict[str, pl.DataFrame]()
        parts, once = list[pl.DataFrame](), list[pl.DataFrame]()
        for name in (name for name in self.package.table_order() if name in raw):
            table = self.package.config.tables[name]
            try:
                tables[name] = self._widen(table, raw[name], tables)
                for position, rule in enumerate(table.rules):
                    events = self._apply(name, position, rule, tables[name], found)
                    (once if rule.once else parts).append(events)
            except pl.exceptions.PolarsError as error:
                raise ContractError(
                    f"{self.package.folder / 'package.yaml'}: a rule of {name} failed: "
                    f"{str(error).splitlines()[0]} "
                    "Is each of its columns listed under `times`, `dates` or `numbers`?"
                ) from None
        if once:
            earliest = pl.concat(once).sort("time", maintain_order=True)
            parts.append(earliest.unique([SUBJECT, "code"], keep="first", maintain_order=True))
        events = pl.concat([EVENT_SCHEMA.to_frame(), *parts], rechunk=True)
        return events.sort(SUBJECT, "time", maintain_order=True), found

    def times_known(self, raw: dict[str, pl.DataFrame]) -> dict[str, list[pl.Series]]:
        """For each table and rule, when each raw row's event is known: null if never, year 1 if static."""
        tables, known = dict[str, pl.DataFrame](), {}
        for name in (name for name in self.package.table_order() if name in raw):
            table = self.package.config.tables[name]
            rows = tables[name] = self._widen(table, raw[name], tables)
            times = [
                pl.lit(datetime.min) if STATIC in r.known else self._times(r, rows)[0] for r in table.rules
            ]
            known[name] = [rows.with_columns(_known=time)["_known"] for time in times]
        return known

    def _subject_column(self, table: Table) -> str:
        return table.subject or self.package.config.subject

    def _widen(self, table: Table, rows: pl.DataFrame, tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
        keys = [self._subject_column(table)]
        for lookup in table.lookups:
            theirs = pl.col(self._subject_column(self.package.config.tables[lookup.table])).alias(keys[0])
            other = tables[lookup.table]
            if lookup.latest:
                other = other.sort(lookup.latest, descending=True, nulls_last=True, maintain_order=True)
            other = other.select(theirs, *lookup.on, *lookup.columns).unique(
                [*keys, *lookup.on], keep="first"
            )
            rows = rows.drop(lookup.columns, strict=False)
            rows = rows.join(other, on=[*keys, *lookup.on], how="left", maintain_order="left")
        return rows.with_columns(**{name: sql(text) for name, text in table.derived.items()})

    def _apply(
        self, name: str, position: int, rule: EventRule, rows: pl.DataFrame, found: Extracted
    ) -> pl.DataFrame:
        config = self.package.config
        table = config.tables[name]
        tests = [pl.col(column).is_not_null() for column in rule.needs] + (
            [sql(rule.where)] if rule.where else []
        )
        if rule.file and rule.file.if_supplied:
            tests.append(pl.col(supplies_column(rule.code)).is_not_null())
        rows = rows.filter(tests) if tests else rows
        value, text = _reading(rule, rows)
        time, occurred = self._times(rule, rows)
        visit = table.visit or config.visit
        columns = {
            SUBJECT: pl.col(self._subject_column(table)),
            "time": time,
            "code": fill(rule.code),
            "numeric_value": value,
            "text_value": text,
            "unit": fill(rule.unit, empty=None) if rule.unit else pl.lit(None),
            "occurred_at": occurred,
            "visit": pl.col(visit) if visit else pl.lit(None),
        }
        events = rows.select(column.cast(EVENT_SCHEMA[key]).alias(key) for key, column in columns.items())
        if STATIC not in rule.known and (untimed := events["time"].null_count()):
            found.problems[name, f"{rule.code}: no time, so event dropped"] += untimed
            timed = events["time"].is_not_null()
            events, rows = events.filter(timed), rows.filter(timed)
        found.events[name] += len(events)
        if len(events):
            code_columns = list(dict.fromkeys(placeholders(rule.code)))
            found.code_parts[name, position] = rows.select(code_columns or pl.lit(0)).unique()
        return events

    def _times(self, rule: EventRule, rows: pl.DataFrame) -> tuple[pl.Expr, pl.Expr]:
        if STATIC in rule.known:
            return pl.lit(None), pl.lit(None)
        moments = [self._moment(text, rows) for text in (*rule.known, *filter(None, [rule.occurred]))]
        latest = pl.when(pl.all_horizontal(m.is_not_null() for m in moments)).then(pl.max_horizontal(moments))
        known = latest + timedelta(microseconds=microseconds(self.delays[rule.delay]) if rule.delay else 0)
        if rule.file:
            known += timedelta(microseconds=microseconds(rule.file.margin))
            known += _seconds(pl.col(supplies_column(rule.code))) if rule.file.if_supplied else timedelta()
        return known, moments[-1] if rule.occurred else latest

    def _moment(self, text: str, rows: pl.DataFrame) -> pl.Expr:
        kind, origin = _type_of(sql(text), rows), self.package.config.origin
        if kind.is_numeric() and origin:
            return pl.lit(origin, TIME) + _seconds(sql(text))
        if not kind.is_temporal():
            raise ContractError(
                f"{self.package.folder / 'package.yaml'}: {text!r} is used as a time. "
                "List its column under `times` or `dates`; or, if it counts seconds, under `numbers`, "
                "and give the package an `origin`."
            )
        return sql(text).cast(TIME)


def _seconds(number: pl.Expr) -> pl.Expr:
    return (number.cast(pl.Float64) * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))


def _type_of(expression: pl.Expr, rows: pl.DataFrame) -> pl.DataType:
    return rows.lazy().select(expression).collect_schema().dtypes()[0]


def _reading(rule: EventRule, rows: pl.DataFrame) -> tuple[pl.Expr, pl.Expr]:
    """The event's number and text."""
    text = pl.col(PATH) if rule.file else sql(rule.text) if rule.text else pl.lit(None)
    if rule.value is None:
        return pl.lit(None), text
    number = sql(rule.value).cast(pl.Float32, strict=False)
    number = pl.when(number.is_finite()).then(number)
    if rule.text is None and _type_of(sql(rule.value), rows) == pl.String:
        text = pl.when(number.is_null()).then(sql(rule.value))
    return number, text
