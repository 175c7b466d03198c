"""Applies a package's rules to the rows of some subjects."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property

import polars as pl

from medomni.core.contracts.dataset import STATIC, EventRule, placeholders
from medomni.core.contracts.event_table import BIRTH, Cause
from medomni.core.durations import microseconds
from medomni.core.errors import ContractError
from medomni.core.loading.accounts import ROW, Account
from medomni.core.loading.date_sums import CLOCKS, day_columns, unclear_sum
from medomni.core.loading.doubts import DOUBT_SCHEMA, DROPPED, MARK, doubt_of, first_doubt
from medomni.core.loading.expressions import derived_columns, fill, roots, sql, type_of
from medomni.core.loading.flags import is_unanswered
from medomni.core.loading.habits import Habits
from medomni.core.loading.losses import FAULT, KIND, Losses, Yield, found_in
from medomni.core.loading.ordering import distinct_facts, earliest_of_each_code, in_order
from medomni.core.loading.package import Package
from medomni.core.loading.readings import Ranges, bound_of, reading_of
from medomni.core.loading.trees import supplies_column
from medomni.core.loading.values import FIRST_REAL_TIME, LAST_REAL_TIME, TIME
from medomni.core.timeline.days import LAST_SECOND

SUBJECT = "subject_id"
OFFSET_FROM_DATE = "admitted + minutes * INTERVAL '1 minute'"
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
# Few of these differ, so they are sorted and copied as numbers until they are written.
_COMPACT_SCHEMA = pl.Schema({**EVENT_SCHEMA, "code": pl.Categorical(), "unit": pl.Categorical()})


@dataclass
class Extracted:
    """What the rules gave, apart from the events. Rules are keyed by table and position."""

    accounts: dict[str, Account] = field(default_factory=dict)
    doubts: list[pl.DataFrame] = field(default_factory=lambda: [DOUBT_SCHEMA.to_frame()])
    code_parts: dict[tuple[str, int], pl.DataFrame] = field(default_factory=dict)
    matched: set[tuple[str, str]] = field(default_factory=set)  # Each table and `where` that some row fits.

    def absorb(self, other: "Extracted") -> None:
        for table, account in other.accounts.items():
            self.accounts[table] = self.accounts.get(table, Account()) + account
        self.doubts += filter(len, other.doubts)
        self.matched |= other.matched
        for rule, parts in other.code_parts.items():
            self.code_parts[rule] = pl.concat([self.code_parts.get(rule, parts), parts]).unique()


@dataclass(frozen=True)
class Extractor:
    package: Package
    delays: dict[str, str]
    habits: Mapping[str, Habits] = field(default_factory=dict)
    expected: Mapping[str, tuple[Cause, ...]] = field(default_factory=dict)

    def events(self, raw: dict[str, pl.DataFrame]) -> pl.DataFrame:
        """The events of these rows, in the types in which an event table is read."""
        return self.extract(raw)[0].cast(EVENT_SCHEMA)

    def extract(self, raw: dict[str, pl.DataFrame]) -> tuple[pl.DataFrame, Extracted]:
        """Events by subject and time; ties keep the order of the rules, then of the source rows."""
        config, yields = self.package.config, list[Yield]()
        tables = self.widened({name: rows.with_row_index(ROW) for name, rows in raw.items()})
        losses = Losses(config, tables, self.habits, self.expected)
        for name, rows in tables.items():
            rules = config.tables[name].rules
            with self._explained(name):
                texts = (text for r in rules for text in (*r.known, r.occurred, r.where, r.value, r.text))
                self._require_clear_sums(name, texts, rows)
                yields += (self._apply(name, *rule, rows, losses) for rule in enumerate(rules))
        losses.set_aside_what_cannot_be(yields)
        found = Extracted(losses.accounts(yields), losses.doubts)
        found.matched = _matched(yields, tables)
        static, timed, once = list[pl.DataFrame](), [_COMPACT_SCHEMA.to_frame()], list[pl.DataFrame]()
        for one in (one for one in yields if len(one.events)):
            found.code_parts[one.table, one.position] = one.code_parts[one.events[KIND].unique()]
            parts = once if one.rule.once else static if STATIC in one.rule.known else timed
            parts.append(one.events.drop(ROW, KIND))
        static, once = static and [distinct_facts(static)], once and [earliest_of_each_code(once)]
        return in_order([*static, *timed, *once]), found

    def widened(self, raw: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
        """Each table, row for row, with its lookups and derived columns."""
        tables = dict[str, pl.DataFrame]()
        for name in (name for name in self.package.table_order() if name in raw):
            with self._explained(name):
                tables[name] = self._widen(name, raw[name], tables)
        return tables

    def row_events(self, rule: EventRule, rows: pl.DataFrame) -> pl.DataFrame:
        """For each widened row, whether the rule `applies`, and the event that it would give."""
        columns = self._columns(rule, rows)
        wanted = {"applies": pl.all_horizontal(True, *_tests(rule, rows))} | {
            name: columns[name].cast(EVENT_SCHEMA[name])
            for name in ("time", "code", "numeric_value", "text_value")
        }
        return rows.with_columns(**wanted).select(list(wanted))

    @cached_property
    def _ranges(self) -> Ranges:
        return Ranges(self.package.config.ranges)

    @contextmanager
    def _explained(self, name: str) -> Iterator[None]:
        try:
            yield
        except pl.exceptions.PolarsError as error:
            raise ContractError(
                f"{self.package.folder / 'package.yaml'}: a rule of {name} failed: "
                f"{str(error).splitlines()[0].rstrip('.')}. "
                "Is each of its columns listed under `times`, `dates` or `numbers`? "
                f"A number is added to a time with its unit: {OFFSET_FROM_DATE}. {CLOCKS}."
            ) from None

    def _require_clear_sums(self, name: str, texts: Iterable[str | None], rows: pl.DataFrame) -> None:
        days = day_columns(self.package.config, name, self.habits)
        for text in dict.fromkeys(filter(None, texts)):
            if fault := unclear_sum(text, rows, days):
                raise ContractError(f"{self.package.folder / 'package.yaml'}: in {name}, {fault}")

    def _widen(self, name: str, rows: pl.DataFrame, tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
        """Adds the lookups and derived columns. A cell's doubt goes along to each column made from it."""
        config = self.package.config
        table, subject = config.tables[name], config.subject_column(name)
        for lookup in table.lookups:
            theirs = pl.col(config.subject_column(lookup.table)).alias(subject)
            other, on = tables[lookup.table], [column for column in lookup.on if column != subject]
            keys = [subject, *on]
            if DROPPED in other.columns:
                other = other.filter(pl.col(DROPPED).is_null())
            if lookup.latest:
                other = other.sort(lookup.latest, descending=True, nulls_last=True, maintain_order=True)
            marks = [doubt_of(column) for column in lookup.columns]
            other = other.select(theirs, *on, *lookup.columns, *(m for m in marks if m in other.columns))
            other = other.unique(keys, keep="first").with_columns(pl.lit(True).alias(found_in(lookup)))
            rows = rows.drop(*lookup.columns, *marks, strict=False)
            rows = rows.join(other, on=keys, how="left", maintain_order="left")
        self._require_clear_sums(name, table.derived.values(), rows)
        doubts = {doubt_of(column): first_doubt(rows, roots(text)) for column, text in table.derived.items()}
        return rows.with_columns(
            **derived_columns(table),
            **{mark: doubt for mark, doubt in doubts.items() if doubt is not None},
        )

    def _columns(self, rule: EventRule, rows: pl.DataFrame) -> dict[str, pl.Expr]:
        reading, (time, occurred) = reading_of(rule, rows), self._times(rule, rows)
        fault = reading.fault
        if STATIC not in rule.known:
            is_real = (occurred >= FIRST_REAL_TIME) & (time < LAST_REAL_TIME)
            untimed = pl.when(time.is_null()).then(pl.lit("no_time"))
            fault = pl.coalesce(fault, untimed.when(~is_real).then(pl.lit("placeholder_time")))
        return {
            "time": time,
            "code": fill(rule.code),
            "numeric_value": reading.number,
            "text_value": reading.text,
            "unit": fill(rule.unit, empty=None) if rule.unit else pl.lit(None),
            "occurred_at": occurred,
            FAULT: pl.coalesce(DROPPED, fault) if DROPPED in rows.columns else fault,
        }

    def _apply(self, name: str, position: int, rule: EventRule, rows: pl.DataFrame, losses: Losses) -> Yield:
        visit = self.package.config.visit_column(name)
        columns = self._columns(rule, rows) | {
            SUBJECT: pl.col(self.package.config.subject_column(name)),
            "visit": pl.col(visit) if visit else pl.lit(None),
        }
        tests = _tests(rule, rows, self.habits.get(name, Habits()).yes_or_no)
        events, kinds = self._events_by_kind(
            rule, rows.lazy().filter(tests) if tests else rows.lazy(), columns
        )
        in_code = list(dict.fromkeys(placeholders(rule.code))) or [KIND]
        one = Yield(name, position, rule, events.drop(FAULT), kinds.select(in_code))
        if events[FAULT].count():
            one.events = one.events.filter(events[FAULT].is_null())
            losses.record_faults(one, events.drop_nulls(FAULT))
        losses.record_doubtful_cells(one, columns)
        losses.record_empty_flags(one, columns)
        return one

    def _events_by_kind(
        self, rule: EventRule, rows: pl.LazyFrame, columns: dict[str, pl.Expr]
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The events, and the cells of each KIND. A code, a unit and a range are found once for each kind."""
        typed = {key: columns[key].cast(kind) for key, kind in _COMPACT_SCHEMA.items()}
        of_kinds = {key: typed.pop(key) for key in ("code", "unit")}
        cells = {MARK + name: name for name in placeholders(rule.code + (rule.unit or ""))}
        events = rows.select(ROW, columns[FAULT].alias(FAULT), **cells, **typed).collect(engine="in-memory")
        kinds, kind = _distinct(events.select(list(cells)).rename(cells), len(events))
        names = kinds.with_columns(**of_kinds).select(list(of_kinds))
        events = events.with_columns(kind, *names[kind]).select(*EVENT_SCHEMA, ROW, KIND, FAULT)
        if rule.value and (faults := self._ranges.faults(names, kind)) is not None:
            events = events.with_columns(pl.coalesce(FAULT, faults))
        return events, kinds

    def _times(self, rule: EventRule, rows: pl.DataFrame) -> tuple[pl.Expr, pl.Expr]:
        if STATIC in rule.known:
            return pl.lit(None, TIME), pl.lit(None, TIME)
        moments = [self._moment(rule, text, rows) for text in (*rule.known, *filter(None, [rule.occurred]))]
        latest = pl.when(pl.all_horizontal(m.is_not_null() for m in moments)).then(pl.max_horizontal(moments))
        known = latest + timedelta(microseconds=microseconds(self.delays[rule.delay]) if rule.delay else 0)
        if rule.file:
            known += timedelta(microseconds=microseconds(rule.file.margin))
            known += _seconds(pl.col(supplies_column(rule.code))) if rule.file.if_supplied else timedelta()
        return known, moments[-1] if rule.occurred else latest

    def _moment(self, rule: EventRule, text: str, rows: pl.DataFrame) -> pl.Expr:
        kind, origin = type_of(sql(text), rows), self.package.config.origin
        if kind.is_numeric() and origin:
            return pl.lit(origin, TIME) + _seconds(
                sql(text).cast(pl.Float64) * self.package.config.seconds_in_unit
            )
        if kind not in (pl.Date, pl.Datetime):
            raise ContractError(
                f"{self.package.folder / 'package.yaml'}: {text!r} is used as a time. "
                "List its column under `times` or `dates`; or, if it counts from the subject's start, under "
                "`numbers` or `elapsed`, and give the package an `origin` and a `time_unit`. "
                f"If it counts from a date, add it to that: {OFFSET_FROM_DATE}. {CLOCKS}."
            )
        # A birth that is put together from its year tells nothing by being early.
        if kind == pl.Date and rule.code != BIRTH:
            return sql(text).cast(TIME) + timedelta(microseconds=LAST_SECOND)
        return sql(text).cast(TIME)


def _matched(yields: list[Yield], tables: dict[str, pl.DataFrame]) -> set[tuple[str, str]]:
    """A `where` is run again only if it gave no event, for which there can be other causes."""
    tests = [(one.table, one.rule.where, len(one.events)) for one in yields if one.rule.where]
    matched = {(name, where) for name, where, events in tests if events}
    others = {(name, where) for name, where, _ in tests} - matched
    return matched | {
        (name, where)
        for name, where in others
        if tables[name].with_columns(sql(where).alias(MARK))[MARK].any()
    }


def _distinct(cells: pl.DataFrame, rows: int) -> tuple[pl.DataFrame, pl.Series]:
    """The distinct rows, numbered by KIND, and the kind of each row."""
    if not cells.width:
        return pl.DataFrame({KIND: [0]}), pl.zeros(rows, pl.UInt32, eager=True).alias(KIND)
    kinds = cells.unique().with_row_index(KIND)
    return kinds, cells.join(kinds, cells.columns, how="left", nulls_equal=True, maintain_order="left")[KIND]


def _tests(rule: EventRule, rows: pl.DataFrame, yes_or_no: tuple[str, ...] = ()) -> list[pl.Expr]:
    needed = [*rule.needs, *([supplies_column(rule.code)] if rule.file and rule.file.if_supplied else [])]
    cells = ([name, *([bound_of(name)] if bound_of(name) in rows.columns else [])] for name in needed)
    tests = [pl.any_horizontal(pl.col(names).is_not_null()) for names in cells]
    if rule.where is None:
        return tests
    return [*tests, sql(rule.where).fill_null(False), ~is_unanswered(rule, rows, yes_or_no)]


def _seconds(number: pl.Expr) -> pl.Expr:
    return (number.cast(pl.Float64) * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
