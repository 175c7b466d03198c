"""Compiles a recipe's moments and windows, and keeps account of what they read."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import TypeVar

from medomni.core.contracts.base import Contract, canonical
from medomni.core.contracts.dataset import PLACEHOLDER, Table
from medomni.core.contracts.event_table import STAY_END
from medomni.core.durations import microseconds
from medomni.core.errors import MedOmniError, unknown
from medomni.core.loading.after_death import DEATH
from medomni.core.timeline.predicates import Match, Predicate
from medomni.core.timeline.shard import Clock
from medomni.studio.build.cohorts.definition import TaskDefinition
from medomni.studio.build.cohorts.follow_up import DIED, HAS_A_VISIT
from medomni.studio.build.concepts.mapping import is_concept
from medomni.studio.build.plan import nodes as n
from medomni.studio.contracts import recipe as r
from medomni.studio.contracts.code_patterns import as_regex, could_match

Entry = TypeVar("Entry", bound=Contract | tuple[Contract, ...])


def ends_a_stay(patterns: tuple[str, ...]) -> bool:
    """Whether these codes are named as a discharge is."""
    return any(re.search(STAY_END, pattern) for pattern in patterns)


@dataclass(frozen=True)
class Read:
    """Events that a rule reads."""

    place: str
    codes: r.Codes
    in_label: bool = False
    past_t: bool = False
    only_past_t: bool = False
    needs_a_match: bool = True  # A part of a score can do without its codes.


@dataclass(frozen=True)
class Scope:
    """Where a rule stands."""

    place: str
    t: n.Moment
    in_label: bool = False
    clock: Clock | None = None  # Within a score or a trial, all windows are on one clock.
    horizon: n.Moment | None = None  # Nothing later is seen.
    within: tuple[str, ...] = ()  # The scores and onsets that are being written out.

    def entering(self, name: str) -> "Scope":
        if name in self.within:
            raise MedOmniError(f"{self.place}: {name} refers to itself. Unwind it.")
        return replace(self, within=(*self.within, name))

    def closed(self) -> "Scope":
        """This scope, blind after T. A label reads what had happened by then; all else, what was known."""
        return replace(self, horizon=self.t, clock=self.clock or ("occurred_at" if self.in_label else "time"))


@dataclass
class WindowCompiler(ABC):
    task: TaskDefinition
    trigger: Predicate
    prediction_time: n.Moment
    anchor_to_t: int | None  # Microseconds, to the first T if it is repeated. None if it varies by patient.
    reads: list[Read] = field(default_factory=list)
    used: dict[str, object] = field(default_factory=dict)  # The library entries that the config hash covers.
    _stay_ends: tuple[str, ...] = ()  # The moments that the label in hand follows patients until.

    @abstractmethod
    def rule(self, rule: r.Rule, scope: Scope) -> n.Quantity: ...

    def _entry(self, kind: str, name: str, entries: dict[str, Entry]) -> Entry:
        if name not in entries:
            raise unknown(f"{kind} of {self.task.template.dataset}", name, entries)
        entry = entries[name]
        self.used[f"{kind} {name}"] = (
            list(map(canonical, entry)) if isinstance(entry, tuple) else canonical(entry)
        )
        return entry

    def moment(self, text: str, scope: Scope) -> n.Moment | None:
        """Compile a moment's text. None stands for the record's start or end."""
        name, offset = r.split_moment(text)
        if name in ("start", "end"):
            return None
        origin = scope.t if name == "T" else n.Trigger() if name == "anchor" else self._named(name, scope)
        return n.Shift(origin, offset) if offset else origin

    def definite(self, text: str, scope: Scope) -> n.Moment:
        if (moment := self.moment(text, scope)) is None:
            raise MedOmniError(f"{scope.place}: give a moment, such as T + 30d, in place of `{text}`.")
        return moment

    def _named(self, name: str, scope: Scope) -> n.Moment:
        library = self.task.library
        if name in library.onsets:
            if name in library.moments:
                raise MedOmniError(f"{name!r} is under both `moments` and `onsets`. Rename one.")
            inner = replace(scope.entering(f"the onset {name}"), clock=scope.clock or "occurred_at")
            onset = self._entry("onset", name, library.onsets)
            return n.Onset(self.trial(onset.model_copy(update={"end": onset.end or "end"}), inner))
        if name == "death" and name not in library.moments:
            self.reads.append(Read(scope.place, r.Codes(codes=(DEATH,)), needs_a_match=scope.clock is None))
            died = replace(DIED, clock=scope.clock or DIED.clock)
            return n.Reached(died, scope.horizon) if scope.horizon else died
        if name not in library.moments:
            raise unknown(
                f"moment of {self.task.template.dataset}", name, [*library.moments, *library.onsets]
            )
        named = self._entry("moment", name, library.moments)
        is_a_source = scope.in_label and scope.horizon is not None  # Of a hidden fact, which guards it.
        self.reads.append(Read(f"Moment {name!r}", named, is_a_source, needs_a_match=scope.clock is None))
        match, clock = Match(pattern=as_regex(named.patterns)), scope.clock or "occurred_at"
        may_end_a_stay = named.pick == "next" and not named.same_visit and DEATH not in named.patterns
        is_paired = may_end_a_stay and self._ends_the_anchors_row(named)
        start = n.Handover(self.trigger, match) if is_paired else n.Trigger()
        since = scope.horizon if named.pick == "last" else start
        found = n.Seek(since, match, named.pick == "next", True, clock, named.same_visit)
        if scope.horizon:
            return n.Reached(found, scope.horizon) if named.pick == "next" else found
        if may_end_a_stay and name in self._stay_ends:
            return n.Closing(found, self.trigger, is_paired)
        return found

    def _ends_the_anchors_row(self, named: r.NamedMoment) -> bool:
        """Whether one source row, such as a stay's, gives the anchor and, at another time, this moment."""
        anchor = self.task.cohort.anchor
        return bool(anchor and self._paired(anchor.event, named.patterns))

    def _paired(self, these: tuple[str, ...], those: tuple[str, ...]) -> list[str]:
        """The codes of the rules that give `those` from a source row that gives `these` at another time."""

        def times(table: Table, patterns: tuple[str, ...]) -> set[tuple[tuple[str, ...], str]]:
            patterns = (
                self.task.concepts.raw_patterns(patterns) if any(map(is_concept, patterns)) else patterns
            )
            rules = (rule for rule in table.rules if not rule.code.startswith("{"))
            return {(rule.known, rule.code) for rule in rules if could_match(rule.code, patterns)}

        tables = self.task.package.tables.values() if self.task.package else ()
        return sorted(
            code
            for ours, theirs in ((times(table, these), times(table, those)) for table in tables)
            if ours and dict(ours).keys().isdisjoint(dict(theirs))
            for _, code in theirs
        )

    def on_the_day_before(self, events: r.Events, match: Match, window: n.Window) -> n.Quantity | None:
        """Whether a window opens at a discharge with only a date, on which another stay has such an event.

        It stands before the window, and may have come in it. None if no record could be so.
        """
        name, offset = r.split_moment(events.start or "start")
        anchor, named = self.task.cohort.anchor, self.task.library.moments.get(name)
        if offset or events.include_from or events.same_visit or window.start is None or anchor is None:
            return None
        is_anchor = name == "anchor" or (name == "T" and self.anchor_to_t == 0)
        ends = anchor.event if is_anchor else named.patterns if named else ()
        starts = [PLACEHOLDER.sub("*", code) for code in self._paired(ends, events.patterns)]
        if not (ends_a_stay(ends) or starts) or ends_a_stay(events.patterns) or DEATH in events.patterns:
            return None
        dawn, dusk = (n.DayEdge(window.start, last) for last in (False, True))
        day = n.Window(dawn, window.start, clock=window.clock)
        before = n.Window(end=dawn, end_inclusive=False, clock=window.clock)
        that_day = n.Count(match, day)
        of_others = n.Compare(n.Difference(that_day, n.Count(match, replace(day, same_visit=True))), ">", 0)
        is_second: n.Quantity = n.Constant(0)
        if starts or any("ADMI" in pattern.upper() for pattern in events.patterns):
            # Without visits: one admission of that day is the stay's own, unless a stay was open already.
            opener, closer = (Match(pattern=as_regex(codes)) for codes in (starts or events.patterns, ends))
            was_open = n.Compare(n.Difference(n.Count(opener, before), n.Count(closer, before)), ">", 0)
            are_several = n.Compare(n.Count(opener, day), ">", 1)
            is_second = n.All((n.Compare(that_day, ">", 0), n.Some((was_open, are_several))))
        is_a_day = n.All((n.Occurs(dawn), n.Not(n.Occurs(dusk, by=dawn))))
        return n.All((is_a_day, n.Cases(((HAS_A_VISIT, of_others),), is_second)))

    def ends_by_t(self, text: str) -> bool:
        name, offset = r.split_moment(text)
        named = self.task.library.moments.get(name)
        if name == "anchor" or (named and named.pick == "previous"):
            return self.anchor_to_t is not None and offset <= self.anchor_to_t
        return name == "T" and offset <= 0

    def _require_length(self, span: r.Span, end: str, scope: Scope) -> None:
        """Refuse an empty window: it holds no event, so `none` would be true of everyone."""

        def placed(text: str) -> tuple[str, int]:
            name, offset = r.split_moment(text)
            is_from_anchor = name == "T" and self.anchor_to_t is not None and scope.t != n.Now()
            return ("anchor", offset + (self.anchor_to_t or 0)) if is_from_anchor else (name, offset)

        (origin, first), (other, last) = placed(span.start or "start"), placed(end)
        if origin == other and last - first < (0 if span.include_from and span.include_to else 1):
            raise MedOmniError(
                f"{scope.place}: the window from {span.start} to {end} is empty. Set a later `to`."
            )

    def window(self, span: r.Span, codes: r.Codes, scope: Scope) -> n.Window:
        end = span.end or ("end" if scope.in_label and not scope.clock else "T")
        if span.start == "end" or end == "start":
            raise MedOmniError(f"{scope.place}: a window cannot run from the record's end, or to its start.")
        self._require_length(span, end, scope)
        past_t = not (scope.horizon or self.ends_by_t(end))
        origin, offset = r.split_moment(span.start or "start")
        only_past_t = origin == "T" and offset >= 0 and not scope.clock
        self.reads.append(Read(scope.place, codes, scope.in_label, past_t, only_past_t, not scope.clock))
        last = self.moment(end, scope)
        if scope.horizon and not self.ends_by_t(end):
            seen = n.Shift(scope.horizon, int(not span.include_to))
            last = n.Clip(seen, last, earlier=True) if last else seen
        clock = scope.clock or ("occurred_at" if scope.in_label or past_t else "time")
        return n.Window(
            self.moment(span.start or "start", scope), last, span.include_from, span.include_to, clock
        )

    def events(self, events: r.Events, scope: Scope) -> tuple[Match, n.Window]:
        low = events.above if events.at_least is None else events.at_least
        high = events.below if events.at_most is None else events.at_most
        match = Match((), as_regex(events.patterns), low, high, events.above is None, events.below is None)
        return match, replace(self.window(events, events, scope), same_visit=events.same_visit)

    def trial(self, trial: r.Trial, scope: Scope) -> n.CompiledTrial:
        window = self.window(trial, trial.at or r.Codes(), scope)
        if trial.every and None in (window.start, window.end):
            raise MedOmniError(f"{scope.place}: with `every`, give moments for both `from` and `to`.")
        # On the clock of what was known, a part may look ahead of the time that is tried, but not of T.
        horizon = scope.horizon or (scope.t if window.clock == "time" else None)
        inner = replace(scope, t=n.Now(), clock=window.clock, horizon=n.Horizon() if horizon else None)
        part = self.rule(trial.of, inner)
        at = Match(pattern=as_regex(trial.at.patterns)) if trial.at else microseconds(trial.every or "")
        looks_ahead = any(isinstance(node, n.Horizon) for node in n.walk(part))
        return n.CompiledTrial(part, at, window, horizon if looks_ahead else None)
