"""Sorts what a task shows into facts whose time is witnessed, asserted, or contradicted by their row."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from medomni.core.age import AGE
from medomni.core.contracts.dataset import FILE_PREFIX, STATIC, EventRule
from medomni.core.contracts.event_table import BIRTH
from medomni.core.loading.doubts import MOST_IN_DOUBT
from medomni.core.loading.expressions import shown_by, timed_by, value_column
from medomni.core.timeline.series import Floats, Mask
from medomni.studio.build.cohorts.evidence import NOTE_PREFIX, EvidenceRules
from medomni.studio.build.leaks import names
from medomni.studio.build.leaks.later_times import SourceRow, Stays, Uses, has_reading
from medomni.studio.build.leaks.row_times import as_floats
from medomni.studio.build.leaks.tables import RowLink, SampledCopy, SampledTable
from medomni.studio.contracts.code_patterns import could_match

_ROUNDING = 1_000  # Microseconds, of a time that is worked out from an offset.


@dataclass
class Fact:
    """What one rule shows the sampled patients."""

    code: str
    why: str | None = None  # Why its time is only asserted; None if it is witnessed.
    # patient, code, value, text and row: where it is shown and its row may still have been filled in after T.
    open_rows: pl.DataFrame = field(default_factory=pl.DataFrame)
    among: Mask = field(default_factory=lambda: np.zeros(0, bool))  # The patients that it is tested on.
    shown: pl.DataFrame = field(default_factory=pl.DataFrame)  # Like `open_rows`, and all that is shown.
    table: SampledTable | None = None  # None for a MEDS folder.
    sources: dict[RowLink, set[str]] = field(default_factory=dict)  # The raw columns that it shows.
    faults: list[str] = field(default_factory=list)
    doubt: str | None = None  # Fails it, if it also tells the answer.
    spans: dict[str, Floats] = field(default_factory=dict)  # For each row, until each of its later times.
    is_timeless: bool = False  # Its own row gives it no time.
    is_at_an_end: bool = False
    vouched: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(sorted({name for columns in self.sources.values() for name in columns}))

    @property
    def label(self) -> str:
        if self.table is None:
            return self.code
        places = [f"{origin.table.name}.{c}" for origin, cs in self.sources.items() for c in sorted(cs)]
        return f"{self.code} ({', '.join(places) or self.table.name}{self.table.file_note})"

    @property
    def is_a_trait(self) -> bool:
        """The codes that MedOmni itself takes for sex and age."""
        return self.code == AGE or self.code.startswith("GENDER//")


@dataclass(frozen=True)
class FactFinder:
    sample: SampledCopy
    evidence: EvidenceRules
    visible: pl.Series  # Codes.
    anchor_codes: tuple[str, ...]
    anchors: pl.DataFrame  # subject and time: every anchor of the sampled subjects.

    @cached_property
    def stays(self) -> Stays:
        def gives_the_anchor(rule: EventRule) -> bool:
            return not has_reading(rule) and could_match(rule.code, self.anchor_codes)

        listed = self.sample.copy.package.config.subjects
        tables = self.sample.tables.values()
        stays = (t for t in tables if t.name == listed or any(map(gives_the_anchor, t.rules)))
        return Stays(tuple(t for t in stays if not t.is_a_series))

    @cached_property
    def _uses(self) -> dict[SampledTable, Uses]:
        return {}

    def uses(self, table: SampledTable) -> Uses:
        if table not in self._uses:
            self._uses[table] = Uses.of(table)
        return self._uses[table]

    def facts(self) -> Iterator[Fact]:
        for table, rule in self.sample.rules():
            is_of_a_family = rule.code.startswith((FILE_PREFIX, NOTE_PREFIX))
            if rule.code != BIRTH and (is_of_a_family or self.evidence.could_show(rule.code)):
                reading = _Reading(self, table, rule)
                if reading.applies.any() and reading.is_ever_shown.any():
                    yield reading.fact()


class _Reading:
    """One rule, on its table's rows."""

    def __init__(self, finder: FactFinder, table: SampledTable, rule: EventRule) -> None:
        self.finder, self.table, self.rule = finder, table, rule
        self.events, self.known = table.events(rule), table.known(rule)
        is_visible = self.events["applies"] & self.events["code"].is_in(finder.visible.implode())
        self.applies: Mask = is_visible.fill_null(False).to_numpy() & ~np.isnan(self.known)
        self.applies &= table.patients < table.covered
        self.clocks = table.origins(timed_by(rule))
        shown = table.origins(shown_by(rule))
        shown = {o: {c for c in cs if self._can_tell_more(o, c)} for o, cs in shown.items()}
        self.sources = {table.itself: set[str]()} | {o: columns for o, columns in shown.items() if columns}
        if rule.once or STATIC in rule.known:
            self.applies &= self._is_first_of_its_kind()

    def _can_tell_more(self, origin: RowLink, column: str) -> bool:
        return not (self._has_passed(origin, column) or self._is_a_fact_of_its_own(origin, column))

    def _is_a_fact_of_its_own(self, origin: RowLink, column: str) -> bool:
        """Whether a looked-up number is shown as it is by the same T, as the weight behind a dose may be.

        It is then tested as that fact, and casts no doubt on this one.
        """
        lender = origin.table
        if origin.rows is None or column in lender.config.derived:
            return False
        rules = [
            r for r in lender.rules if value_column(r) == column and self.finder.evidence.could_show(r.code)
        ]
        for theirs in (_Reading(self.finder, lender, rule) for rule in rules):
            from_when = origin.take(np.where(theirs.applies, theirs.known, np.nan))
            is_filled = origin.take(lender.columns[column].is_not_null().to_numpy().astype(float)) == 1
            is_shown = self.applies & ~np.isnan(self.first_t)
            if theirs.is_ever_shown.any() and np.all((from_when <= self.first_t)[is_shown & is_filled]):
                return True
        return False

    def _has_passed(self, origin: RowLink, column: str) -> bool:
        """Whether the column is a time that the event waits for or follows, so that it tells nothing new."""
        return column in origin.times and (
            column in self.clocks.get(origin, ())
            or not np.any(self.applies & (origin.times[column] > self.known + _ROUNDING))
        )

    def _is_first_of_its_kind(self) -> Mask:
        """Which rows are the earliest to give their event, for a rule whose equal events are kept once."""
        if not self.table.has_several_rows_each:
            return self.applies
        first = self.finder.uses(self.table).first
        begins = self.table.times[first] if first else self.known
        kind = ["subject", "code", *([] if self.rule.once else ["numeric_value", "text_value"])]
        rows = self.events.with_columns(subject=self.table.subjects, known=self.known, begins=begins)
        kept = rows.with_row_index().filter(self.applies).sort("known", "begins", "index")
        return np.isin(np.arange(len(rows)), kept.unique(kind, keep="first")["index"].to_numpy())

    @cached_property
    def first_t(self) -> Floats:
        """For each row, the first prediction time at which it is shown."""
        anchors = self.finder.anchors
        if len(anchors) == len(self.finder.sample.subjects):
            return np.where(self.known <= self.table.t, self.table.t, np.nan)
        rows = pl.DataFrame({"subject": self.table.subjects, "known": np.nan_to_num(self.known, nan=np.inf)})
        later = anchors.select("subject", t=pl.col("time").cast(pl.Float64)).sort("t")
        found = (
            rows.with_row_index()
            .sort("known")
            .join_asof(
                later, left_on="known", right_on="t", by="subject", strategy="forward", check_sortedness=False
            )
        )
        return as_floats(found.sort("index")["t"])

    @cached_property
    def is_ever_shown(self) -> Mask:
        return self.applies & ~np.isnan(self.first_t)

    @cached_property
    def has_own_time(self) -> Mask:
        """For each row, whether it gives the fact its time."""
        times = {(o, name) for o, columns in self.clocks.items() for name in columns & o.times.keys()}
        own = [~np.isnan(o.times[name]) for o, name in times if o is self.table.itself]
        # A time can also be put together from parts, none of which is one.
        return (
            np.any(own, axis=0)
            if own
            else np.full(len(self.known), not times and self.table.itself in self.clocks)
        )

    def fact(self) -> Fact:
        table, rule = self.table, self.rule
        fact = Fact(rule.code, table=table, sources=self.sources)
        fact.is_timeless = not self.has_own_time[self.applies].any()
        fact.is_at_an_end = any(names.role_of_time(c) == "end" for cs in self.clocks.values() for c in cs)
        vouched = {
            (o, c): o.table.config.vouched.get(c) for o, cs in self.sources.items() for c in sorted(cs)
        }
        reasons = [reason for reason in vouched.values() if reason]
        is_vouched = bool(vouched) and all(vouched.values())
        fact.why = self._why_asserted(fact)
        # A result that borrows its specimen's time is held back by that row's time of validation too.
        lenders = [
            o for o in self.clocks if o not in self.sources and o.table not in self.finder.stays.tables
        ]
        later = [name for o in (*self.sources, *lenders) for name in self._later_times(fact, o, reasons)]
        if later and (fact.columns or fact.faults or reasons):
            fact.why = fact.why or f"its row holds a later time, {later[0]}"
        for lookup, lender in zip(table.config.lookups, table.lenders, strict=True):
            if lookup.latest and lender in self.sources and lookup.latest not in lender.times:
                fact.doubt = f"it is taken from the last row by {lender.table.name}.{lookup.latest}"
        if is_vouched:
            fact.faults, fact.doubt = [], None
        fact.vouched = " ".join(dict.fromkeys(reasons)) or None
        if fact.why:
            self._choose_rows(fact, is_tested=not is_vouched)
        return fact

    def _why_asserted(self, fact: Fact) -> str | None:
        if STATIC in self.rule.known:
            return "it is static"
        if not self.has_own_time[self.applies].all():
            lenders = [origin.table.name for origin in self.clocks if origin is not self.table.itself]
            return f"its time is borrowed from {lenders[0]}" if lenders else "its time is a constant"
        for origin in self.sources:
            if origin is not self.table.itself and not origin.times:
                fact.is_timeless = True
                return f"it is looked up in {origin.table.name}, which has no time"
        if name := self._column_about_the_discharge(fact):
            fact.is_timeless = True
            return f"its row was written during a stay, and {name} speaks of the stay's end"
        if why := self._why_its_time_says_little(fact):
            fact.is_timeless = len(self.table.times) <= 1
        return why

    def _column_about_the_discharge(self, fact: Fact) -> str | None:
        """A shown column that is filled in at discharge with no new time, such as `active_at_discharge`."""
        table, stays = self.table, self.finder.stays
        own = self.sources[table.itself] - {*table.config.misleading_names, *table.times}
        named = sorted(filter(names.names_a_discharge, own))
        if not named or fact.is_at_an_end or self.rule.free_text or table in stays.tables:
            return None
        is_outside = stays.hold(table, self.known) | stays.have_ended_before(table, self.known)
        return named[0] if is_outside[self.applies].mean() < 0.2 else None

    def _why_its_time_says_little(self, fact: Fact) -> str | None:
        """A row can carry a time that is only the stay's, or a column that is only the patient's."""
        table, stays = self.table, self.finder.stays
        if table in stays.tables:
            return "its row describes a whole stay" if fact.columns and len(table.times) <= 1 else None
        is_bare = not fact.columns and table.has_several_rows_each
        if not is_bare and stays.hold(table, self.known)[self.applies].mean() >= 0.9:
            return "its time only repeats one of the stay's"
        if fact.columns and table.has_several_rows_each and self._is_the_same_in_all_rows():
            return "it is the same in all of a patient's rows"
        return None

    def _is_the_same_in_all_rows(self) -> bool:
        said = pl.when("applies").then(pl.struct("code", "numeric_value", "text_value").hash())
        rows = self.events.select(subject=self.table.subjects, said=said, time="time")
        each = rows.group_by("subject").agg(pl.col("time").n_unique(), kinds=pl.col("said").n_unique())
        several = each.filter(pl.col("time") > 1)["kinds"].to_numpy()
        return len(several) >= 20 and bool(np.mean(several == 1) >= 0.98) and rows["said"].n_unique() > 1

    def _later_times(self, fact: Fact, origin: RowLink, reasons: list[str]) -> Iterator[str]:
        """Yields the names of the row's later times, and notes in the fact what follows from each."""
        source, shows = origin.table, self.sources.get(origin, set())
        is_its_time = bool(self.clocks.get(origin))
        row = SourceRow(
            self.rule, self.table, origin, self.finder.uses(source), shows, is_its_time, self.applies,
            self.finder.stays, self.events,
        )  # fmt: skip
        for name, times in origin.times.items():
            if not np.any(self.applies & (times > self.known + _ROUNDING)):
                continue
            yield name
            early = int(np.count_nonzero(self.applies & (times > self.first_t + _ROUNDING)))
            if not early:
                continue
            place = f"{source.name}.{name}, which is after T in {early:,} of the sampled rows"
            role, add = row.role_of(name), self._how_to_wait_for(name, times)
            is_spared = source in self.finder.stays.tables and (fact.is_a_trait or not fact.columns)
            if name in source.config.vouched:
                reasons += [source.config.vouched[name]] if name in shows or role != "end" else []
            elif name in shows:
                fact.faults.append(
                    f"{fact.label} is worked out from {place}. {add}; or, if it is "
                    "a plan that was never changed afterwards, give the reason under `vouched`."
                )
            elif role == "entry" and not is_spared:
                whose = (
                    "is looked up in a row with" if shows and origin.rows is not None else "is shown before"
                )
                fact.faults.append(
                    f"{fact.label} {whose} {place}. {add}; or, if it does not say "
                    "when the row was entered or changed, give the reason under `vouched`."
                )
            elif role == "unclear":
                fact.doubt = f"its row holds {place}"

    def _how_to_wait_for(self, name: str, times: Floats) -> str:
        """A row that lacks one of its `known` is dropped, so a column with gaps needs a stand-in."""
        if STATIC in self.rule.known or np.isnan(times[self.applies]).mean() <= MOST_IN_DOUBT:
            return "Add that time to its `known`"
        column = name if name.isidentifier() else f'"{name}"'
        return f"That time is often empty, so add `COALESCE({column}, {self.rule.known[0]})` to its `known`"

    def _choose_rows(self, fact: Fact, *, is_tested: bool) -> None:
        table, is_shown = self.table, self.applies & (self.known <= self.table.t)
        is_open = is_shown & self._is_open(fact) & is_tested
        rows = self.events.select(
            "code",
            value="numeric_value",
            text="text_value",
            patient=table.patients,
            row=pl.int_range(pl.len()),
        )
        rows = rows.with_columns(known=self.known, is_open=is_open).filter(is_shown).sort("known", "row")
        fact.shown, fact.open_rows = rows, rows.filter("is_open")
        # A patient who is shown it only from rows that had ended says nothing of the rows that had not.
        fact.among = np.arange(len(self.finder.sample.subjects)) < table.covered
        fact.among[table.patients[is_shown]] = False
        fact.among[table.patients[is_open]] = True

    def _is_open(self, fact: Fact) -> Mask:
        """Whether each row may still have been filled in after T. One whose times had all passed was not."""
        t, is_open = self.table.t, np.zeros(len(self.known), bool)
        has_an_end = self.has_own_time & (not fact.is_timeless)
        for origin in {**self.sources, **self.clocks}:
            first = self.finder.uses(origin.table).first
            begins = origin.times[first] if first else self.known
            for name, times in origin.times.items():
                is_an_end = not names.names_a_death(name) and np.mean(~np.isnan(times)) >= 0.5
                if is_an_end or origin.table not in self.finder.stays.tables:
                    is_open |= times > t
                    has_an_end |= times > begins
                if np.any(times > t):
                    start = np.where(np.isfinite(self.known), self.known, begins)
                    fact.spans[f"the time until {origin.table.name}.{name}"] = times - start
            # A detail of an order, say, has the time of that order and no span to be filled in over.
            if origin in self.clocks and origin.table not in self.finder.stays.tables:
                has_an_end |= origin.rows is not None and len(origin.table.rows) > 1.5 * origin.table.covered
        return is_open | ~has_an_end | (STATIC in self.rule.known) | (not self.clocks)
