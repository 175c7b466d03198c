"""Compiles a recipe's rules, labels and requirements to the quantities of a cohort plan."""

import ast
import runpy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from medomni.core.contracts.dataset import FILE_PREFIX
from medomni.core.contracts.event_table import RECORD_BREAKS
from medomni.core.durations import microseconds
from medomni.core.errors import MedOmniError, unknown
from medomni.core.loading.after_death import DEATH
from medomni.core.timeline.predicates import Match
from medomni.studio.build.cohorts.follow_up import (
    DIED,
    FollowedLabel,
    hours_to_onset,
    of_a_visit,
    time_to_event,
)
from medomni.studio.build.cohorts.windows import Read, Scope, WindowCompiler
from medomni.studio.build.plan import nodes as n
from medomni.studio.build.plan.bounds import bounded
from medomni.studio.contracts import recipe as r
from medomni.studio.contracts.code_patterns import as_regex

_MOST_REQUIREMENTS, _MOST_RULES = 200, 20_000
_NUMBERS = {"number", "duration", "rate", "across", "score", "logistic", "time_to"}
_COMBINED: dict[str, Literal["sum", "max", "min", "first"]] = {
    "sum": "sum",
    "highest": "max",
    "lowest": "min",
    "first_of": "first",
}


def _some(predicate: Match, window: n.Window) -> n.Quantity:
    return n.Compare(n.Count(predicate, window), ">=", 1)


@dataclass
class RuleCompiler(WindowCompiler):
    steps_by_t: list[n.Step] = field(default_factory=list)  # Those that claim to read nothing after T.
    to_onset: dict[str, n.Quantity] = field(default_factory=dict)  # By label, of those that have an onset.
    ties: list[n.Quantity] = field(default_factory=list)  # When a day's order leaves the last label open.
    _requirements_seen: int = 0
    _rules_seen: int = 0

    def scope(self, place: str, *, in_label: bool = False) -> Scope:
        return Scope(place, self.prediction_time, in_label)

    def score(self, name: str) -> n.Quantity:
        """One of the library's scores, from what was known by T."""
        return bounded(self.rule(r.Rule(score=name), self.scope(f"Score {name!r}")))

    def repeat(self, anchor: r.Anchor, *, sees_ahead: bool) -> tuple[n.Repeat | None, list[n.Step]]:
        """How an anchor is repeated, if it is, and the steps that end it at an onset.

        They are steps so that the anchors which an onset takes are counted.
        """
        if not (anchor.every and anchor.up_to):
            return None, []
        known = replace(self.scope("The anchor's `until`"), clock="time")
        ends: list[n.Moment] = [n.Seek(n.Trigger(), self.trigger, forward=True, inclusive=False)]
        ends += [] if sees_ahead else [replace(DIED, clock="time")]
        steps = []
        for text in anchor.until:
            name, offset = r.split_moment(text)
            named = self.task.library.moments.get(name)
            if name == "T" or not (sees_ahead or (offset >= 0 and not (named and named.pick == "last"))):
                raise MedOmniError(
                    f"{known.place}: whether {text} has come is not known at the time. Name the next event "
                    "of a kind, or an onset, and take nothing off it."
                )
            if name in self.task.library.onsets:
                has_come = n.Occurs(self.definite(text, known.closed()), by=self.prediction_time)
                steps.append(n.Step(f"before {text} is known", n.Not(has_come)))
            else:
                ends.append(self.definite(text, known))
        self.steps_by_t += steps
        first, every, last = map(microseconds, (anchor.plus, anchor.every, anchor.up_to))
        return n.Repeat(first, every, last, tuple(ends)), steps

    def steps(self, requirements: tuple[r.Requirement, ...], within: tuple[str, ...] = ()) -> list[n.Step]:
        steps = []
        for requirement in requirements:
            self._stay_ends = ()
            self._requirements_seen += 1
            if self._requirements_seen > _MOST_REQUIREMENTS:
                raise MedOmniError(
                    f"With its definitions written out, {self.task.name} has over {_MOST_REQUIREMENTS} "
                    "requirements. Use fewer."
                )
            name = requirement.name or _describe(requirement)
            already, scope = len(self.reads), self.scope(f"Step {name!r}")
            if requirement.definition:
                if requirement.definition in within:
                    raise MedOmniError(
                        f"The definition {requirement.definition!r} refers to itself. Unwind it."
                    )
                parts = self._entry("definition", requirement.definition, self.task.library.definitions)
                steps += self.steps(parts, (*within, requirement.definition))
            elif requirement.has_label:
                steps.append(n.Step(name, n.Defined(bounded(self.label(requirement.has_label)[1]))))
            elif requirement.files:
                each = (r.Rule(exists=r.CountedEvents(codes=(FILE_PREFIX + f,))) for f in requirement.files)
                steps.append(n.Step(name, self.rule(r.Rule(all_of=tuple(each)), scope)))
            elif classes_of(requirement) != (0, 1):
                raise MedOmniError(
                    f"The requirement {name!r} gives a number, not true or false. Add `op` and `x`, or `is`."
                )
            else:
                condition = self.rule(requirement, scope)
                # A count is undefined without a visit. A moment is merely missing, which would pass for a no.
                if any(isinstance(node, n.Seek) and node.same_visit for node in n.walk(condition)):
                    condition = of_a_visit(condition)
                steps.append(n.Step(name, bounded(condition)))
            reads_past_t = any(read.past_t for read in self.reads[already:])
            is_open = requirement.has_label or (requirement.occurs and not requirement.by)
            if not (requirement.definition or is_open or reads_past_t):
                self.steps_by_t.append(steps[-1])
        return steps

    def label(self, name: str) -> tuple[r.Label, n.Quantity]:
        label = self._entry("label", name, self.task.library.labels)
        self.ties = []
        if label.time_to:
            return label, of_a_visit(self.time_to(name, label.time_to)[0])
        place, already = f"Label {name!r}", len(self.reads)
        self._stay_ends = (r.split_moment(label.follow_up.until)[0],) if label.follow_up else ()
        value = self.rule(label, self.scope(place, in_label=True))
        looks_past_t = any(read.past_t for read in self.reads[already:])
        if label.follow_up:
            # A hidden fact can be recorded by T, and read from a window that merely stays open.
            is_hidden = self.task.template.hidden_fact and not any(
                read.only_past_t for read in self.reads[already:]
            )
            forward = looks_past_t and not is_hidden
            if forward and (hours := hours_to_onset(self.prediction_time, label, value)):
                self.to_onset[name] = hours
            return label, of_a_visit(self._followed_up(label, label.follow_up, value, place, forward=forward))
        if looks_past_t:
            raise MedOmniError(
                f"{place} can look past T, so it must say how long patients are followed and what a death "
                "means. Add `follow_up`, or end its window with `to: T`."
            )
        return label, of_a_visit(value)

    def time_to(self, name: str, rule: r.TimeToRule) -> tuple[n.Quantity, n.Quantity, tuple[str, ...]]:
        """The hours, which outcome it was, and the names of the competing ones."""
        scope = self.scope(f"Label {name!r}", in_label=True)
        self._stay_ends = tuple(
            r.split_moment(text)[0] for text in (rule.event, *rule.competing, *rule.censored)
        )
        self.reads.append(Read(scope.place, r.Codes(), in_label=True, past_t=True))
        outcomes = {text: self.definite(text, scope) for text in (rule.event, *rule.competing)}
        censors = [self.definite(text, scope) for text in rule.censored] + self._gaps()
        named = (self.task.library.moments.get(text) for text in (*outcomes, *rule.censored))
        if DIED not in (*outcomes.values(), *censors) and not any(m and DEATH in m.patterns for m in named):
            outcomes["death"] = DIED
        return *time_to_event(self.prediction_time, [*outcomes.values()], censors), tuple(outcomes)[1:]

    def unfollowed(self, name: str, rule: r.TimeToRule, outcome: n.Quantity) -> n.Quantity | None:
        """Whether a time is censored though the event is recorded after a gap. None if there are no gaps."""
        if not (gaps := self._gaps()):
            return None
        (gap,), scope = gaps, self.scope(f"Label {name!r}", in_label=True)
        event, *others = (self.definite(text, scope) for text in (rule.event, *rule.censored))
        is_first = (n.Not(n.Occurs(other, by=gap)) for other in others)
        return n.All((n.Compare(outcome, "==", 0), n.Occurs(gap, by=event), *is_first))

    def _gaps(self) -> list[n.Moment]:
        """When the record first breaks off after the anchor, in a dataset that says so."""
        tables = self.task.package.tables.values() if self.task.package else ()
        if not any(rule.code == RECORD_BREAKS for table in tables for rule in table.rules):
            return []
        return [n.Seek(n.Trigger(), Match((RECORD_BREAKS,)), True, True, "occurred_at")]

    def _followed_up(
        self, label: r.Label, follow_up: r.FollowUp, value: n.Quantity, place: str, *, forward: bool
    ) -> n.Quantity:
        until = self.moment(follow_up.until, self.scope(place, in_label=True))
        if until is None:
            raise MedOmniError(f"{place}: `follow_up.until` must be a moment, such as T + 30d.")
        self._require_death_in_window(label, follow_up, place)
        observed: n.Quantity = n.Occurs(until)
        if follow_up.observed_by:
            self.reads.append(Read(place, follow_up.observed_by))
            proof = n.Window(start=until, same_visit=follow_up.same_visit)
            observed = _some(Match(pattern=as_regex(follow_up.observed_by.patterns)), proof)
            for gap in self._gaps():  # What follows a gap is no proof for the time in it.
                observed = n.All((observed, n.Not(n.Occurs(gap, by=n.Shift(until, -1)))))
        elif not (label.value or label.change) and "observed_by" not in follow_up.model_fields_set:
            self._require_an_event(follow_up.until, place)
        if follow_up.death != "ignore":
            self.reads.append(Read(f"{place}, `follow_up.death`", r.Codes(codes=(DEATH,))))
        counted, anchor = label.counted, self.task.cohort.anchor
        opens = self.moment(counted.start or "start", self.scope(place, in_label=True)) if counted else None
        repeats_anchor = bool(counted and anchor and set(counted.patterns) <= set(anchor.event))
        followed = FollowedLabel(label, follow_up, value, until, observed, opens, repeats_anchor)
        return followed.quantity(self.prediction_time if forward else None)

    @staticmethod
    def _require_death_in_window(label: r.Label, follow_up: r.FollowUp, place: str) -> None:
        """Refuse a label that a death after its own window would turn into a yes."""
        window = label.counted or label.value or label.change
        end = label.by or (window and window.end)
        if follow_up.death != "positive" or not end or end == "end":
            return
        (origin, offset), (followed_from, followed_for) = map(r.split_moment, (end, follow_up.until))
        if origin != followed_from or offset < followed_for:
            raise MedOmniError(
                f"{place} asks about the time up to {end}, but counts any death up to {follow_up.until} as "
                f"a yes. Set `follow_up.until` to {end}; or, if a later death is meant, say so with `one_of`."
            )

    @staticmethod
    def _require_an_event(until: str, place: str) -> None:
        """Refuse follow-up for a length of time with no proof of it, which would make the lost a no."""
        name, offset = r.split_moment(until)
        if offset > 0 or name in ("T", "anchor"):
            raise MedOmniError(
                f"{place}: nothing shows that a patient was followed until {until}. In `follow_up`, add "
                '`observed_by: {codes: "*"}`; or, if the data misses no outcome, `observed_by: null`.'
            )

    def rule(self, rule: r.Rule, scope: Scope) -> n.Quantity:
        self._rules_seen += 1
        if self._rules_seen > _MOST_RULES:
            raise MedOmniError(
                f"With its scores written out, {self.task.name} has over {_MOST_RULES:,} rules. Use fewer."
            )
        quantity = self._rule(rule, scope)
        if rule.times is not None:
            quantity = n.Combined((quantity, n.Constant(rule.times)), "product")
        if rule.test:
            quantity = n.Bands(quantity, (n.CompiledBand(rule.test.tests, 1),), 0)
        if rule.bands:
            bands = tuple(n.CompiledBand(band.tests, band.then) for band in rule.bands)
            quantity = n.Bands(quantity, bands, rule.otherwise or 0)
        return quantity if rule.default is None else n.Combined((quantity, n.Constant(rule.default)), "first")

    def _rule(self, rule: r.Rule, scope: Scope) -> n.Quantity:
        def part(inner: r.Rule) -> n.Quantity:
            return self.rule(inner, scope)

        if counted := rule.counted:
            match, window = self.events(counted, scope)
            found = self._found(counted, match, window)
            if scope.in_label and not scope.clock and (tie := self.on_the_day_before(counted, match, window)):
                # If evidence shows the event, keeping those who have a later one would make it tell a yes.
                is_shown = self.ends_by_t(counted.start or "start")
                self.ties.append(tie if is_shown else n.All((tie, n.Compare(found, "==", 0))))
            return n.Not(found) if rule.none else found
        if rule.value:
            return _classed(rule.value, _value(*self.events(rule.value, scope), rule.value.pick))
        if rule.change:
            return _classed(rule.change, self._change(rule.change, scope))
        if rule.rate:
            return self._rate(rule.rate, scope)
        if rule.duration:
            start, end = (self._asked(text, scope) for text in (rule.duration.start, rule.duration.end))
            return n.Elapsed(start, end, microseconds(f"1{rule.duration.unit}"))
        if rule.across:
            return n.Across(self.trial(rule.across, scope), rule.across.pick)
        if rule.score:
            score = self._entry("score", rule.score, self.task.library.scores)
            return self.rule(score, scope.entering(f"the score {rule.score}").closed())
        if rule.number is not None:
            return n.Constant(rule.number)
        if rule.logistic:
            return n.Logistic(part(rule.logistic))
        if rule.ratio or rule.difference:
            later, is_ahead = self._and_whether_past_t(rule.terms[0], scope)
            other, is_also = self._and_whether_past_t(rule.terms[1], scope)
            return n.Change(
                later, n.BaselinePart(other) if is_ahead and not is_also else other, bool(rule.ratio)
            )
        if rule.terms:
            return n.Combined(tuple(map(part, rule.terms)), _COMBINED[rule.kinds[0]])
        if rule.hook:
            match, window = self.events(rule.hook, scope)
            match = replace(match, pattern=as_regex(rule.hook.patterns + rule.hook.context))
            return n.Hook(self._hook(rule.hook.function), match, window, scope.t)
        if rule.cases is not None and rule.otherwise is not None:
            cases = tuple((part(case.when), n.Constant(case.then)) for case in rule.cases)
            return n.Cases(cases, n.Constant(rule.otherwise))
        if rule.occurs and rule.by:
            scope = scope.closed() if self.ends_by_t(rule.by) and not scope.horizon else scope
            return n.Occurs(self.definite(rule.occurs, scope), by=self._asked(rule.by, scope))
        if rule.occurs:
            moment = self.moment(rule.occurs, scope)
            return n.Constant(1) if moment is None else n.Occurs(moment)
        if rule.one_of is not None:
            return n.Some(tuple(map(part, rule.one_of)))
        return n.All(tuple(map(part, rule.all_of or ())))

    def _and_whether_past_t(self, rule: r.Rule, scope: Scope) -> tuple[n.Quantity, bool]:
        already = len(self.reads)
        return self.rule(rule, scope), any(read.past_t for read in self.reads[already:])

    def _asked(self, text: str, scope: Scope) -> n.Moment:
        """A moment whose own time a rule asks about."""
        past_t = not (scope.horizon or self.ends_by_t(text))
        self.reads.append(Read(scope.place, r.Codes(), scope.in_label, past_t))
        return self.definite(text, scope if past_t or scope.horizon else scope.closed())

    def _rate(self, rule: r.RateRule, scope: Scope) -> n.Quantity:
        rate = n.Rate(
            n.Value(*self.events(rule, scope), "sum"),
            self.moment(rule.since or "start", scope),
            microseconds(rule.covers_at_least),
            microseconds(rule.covers_under) if rule.covers_under else None,
        )
        return n.Change(rate, n.BaselinePart(self.rule(rule.per, scope)), relative=True) if rule.per else rate

    def _change(self, rule: r.ChangeRule, scope: Scope) -> n.Quantity:
        if not self.ends_by_t(rule.baseline.end):
            raise MedOmniError(
                f"{scope.place}: a baseline must be known by T. Set `baseline.to` to T or earlier."
            )
        later = self.events(rule.later, scope)
        # The baseline is one that the evidence can show, but is placed in time as the later value is.
        match, window = self.events(rule.before, replace(scope, in_label=False))
        known_by = None if window.clock == later[1].clock else scope.t
        before = _value(match, replace(window, clock=later[1].clock), rule.baseline.pick, known_by)
        return n.Change(
            _value(*later, rule.pick), n.BaselinePart(n.Bounded(before)), relative=rule.measure == "ratio"
        )

    @staticmethod
    def _found(events: r.CountedEvents, match: Match, window: n.Window) -> n.Quantity:
        count: n.Quantity = n.Count(match, window)
        if events.other_visit:
            count = n.Difference(count, n.Count(match, replace(window, same_visit=True)))
        found = n.Compare(count, ">=", events.count)
        if not _holds_static_facts(window):
            return found
        return n.Some((found, n.Compare(n.Count(match, n.Window(clock="static")), ">=", events.count)))

    def _hook(self, name: str) -> n.HookFunction:
        functions: dict[str, n.HookFunction] = {}
        for path in filter(Path.exists, (folder / "hooks.py" for folder in self.task.dataset_folders)):
            defined = runpy.run_path(str(path))
            functions |= {key: value for key, value in defined.items() if callable(value) and key[0] != "_"}
            if name in defined:
                # Unparsed, so that comments and line ends leave the config hash alone.
                self.used[f"hook {name}"] = ast.unparse(ast.parse(path.read_bytes()))
        if name not in functions:
            raise unknown(f"function in {self.task.template.dataset}'s hooks.py", name, functions)
        return functions[name]


def _holds_static_facts(window: n.Window) -> bool:
    return window.start is None and not window.same_visit


def _value(match: Match, window: n.Window, pick: r.Pick, known_by: n.Moment | None = None) -> n.Quantity:
    value = n.Value(match, window, pick, known_by)
    if not _holds_static_facts(window):
        return value
    return n.Combined((value, n.Value(match, n.Window(clock="static"), pick)), "first")


def _classed(rule: r.ValueRule, value: n.Quantity) -> n.Quantity:
    if rule.op and rule.x is not None:
        return n.Compare(value, rule.op, rule.x)
    return n.Bins(value, rule.bins) if rule.bins else value


def classes_of(rule: r.Rule) -> tuple[int, ...] | None:
    """The values that a rule can give; None if it gives any number."""
    if rule.test:
        return (0, 1)
    if rule.bands:
        points = {band.then for band in rule.bands} | {rule.otherwise or 0}
        return tuple(sorted(map(int, points))) if all(p == int(p) for p in points) else None
    if rule.times is not None or rule.terms or rule.kinds[0] in _NUMBERS:
        return None
    if (measured := rule.value or rule.change) and not measured.op:
        return tuple(range(len(measured.bins) + 1)) if measured.bins else None
    if rule.cases is not None:
        return tuple(sorted({rule.otherwise or 0, *(case.then for case in rule.cases)}))
    return rule.hook.classes if rule.hook else (0, 1)


def _describe(requirement: r.Requirement) -> str:
    kind = requirement.kinds[0]
    part = getattr(requirement, kind)
    if isinstance(part, r.Codes):
        return f"{kind}: {', '.join(part.patterns)}"
    if kind == "files":
        return f"{kind}: {', '.join(part)}"
    return f"{kind}: {part}" if isinstance(part, str) else kind
