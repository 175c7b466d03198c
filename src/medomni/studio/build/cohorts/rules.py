"""Compiles a recipe's rules, labels and requirements to the quantities of a cohort plan."""

import ast
import runpy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from medomni.core.contracts.base import Contract
from medomni.core.contracts.dataset import FILE_PREFIX, Table
from medomni.core.errors import MedOmniError, unknown
from medomni.core.loading.after_death import DEATH
from medomni.core.timeline.predicates import Match, Predicate
from medomni.studio.build.cohorts.definition import TaskDefinition
from medomni.studio.build.cohorts.follow_up import FollowedLabel
from medomni.studio.build.concepts.mapping import is_concept
from medomni.studio.build.plan import nodes as n
from medomni.studio.build.plan.bounds import read_by_value
from medomni.studio.contracts import recipe as r
from medomni.studio.contracts.code_patterns import as_regex, could_match

Entry = TypeVar("Entry", bound=Contract | tuple[Contract, ...])
HookFunction = Callable[[Sequence[n.Event], datetime], float | None]

_MOST_REQUIREMENTS = 200


def canonical(contract: Contract) -> object:
    return contract.model_dump(mode="json", exclude_defaults=True)


def _some(predicate: Match, window: n.Window) -> n.Quantity:
    return n.Compare(n.Count(predicate, window), ">=", 1)


def bounded(quantity: n.Quantity) -> n.Quantity:
    """So that a result such as `<0.01` counts for what it says, and for no more."""
    return n.Bounded(quantity) if read_by_value(quantity) else quantity


@dataclass(frozen=True)
class Read:
    """Events that a rule reads."""

    place: str
    codes: r.Codes
    in_label: bool = False
    past_t: bool = False
    only_past_t: bool = False


@dataclass
class RuleCompiler:
    task: TaskDefinition
    trigger: Predicate
    prediction_time: n.Moment
    anchor_to_t: int | None  # Microseconds, where that is the same for every patient.
    reads: list[Read] = field(default_factory=list)
    steps_by_t: list[n.Step] = field(default_factory=list)  # Those that claim to read nothing after T.
    used: dict[str, object] = field(default_factory=dict)  # The library entries that the config hash covers.
    _requirements_seen: int = 0
    _followed_until: str | None = None  # The moment that the follow-up of the label in hand counts from.

    def _entry(self, kind: str, name: str, entries: dict[str, Entry]) -> Entry:
        if name not in entries:
            raise unknown(f"{kind} of {self.task.template.dataset}", name, entries)
        entry = entries[name]
        self.used[f"{kind} {name}"] = (
            list(map(canonical, entry)) if isinstance(entry, tuple) else canonical(entry)
        )
        return entry

    def steps(self, requirements: tuple[r.Requirement, ...], within: tuple[str, ...] = ()) -> list[n.Step]:
        steps = []
        for requirement in requirements:
            self._followed_until = None
            self._requirements_seen += 1
            if self._requirements_seen > _MOST_REQUIREMENTS:
                raise MedOmniError(
                    f"With its definitions written out, {self.task.name} has over {_MOST_REQUIREMENTS} "
                    "requirements. Use fewer."
                )
            name = requirement.name or _describe(requirement)
            already = len(self.reads)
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
                steps.append(
                    n.Step(name, self.rule(r.Rule(all_of=tuple(each)), f"Step {name!r}", in_label=False))
                )
            elif classes_of(requirement) != (0, 1):
                raise MedOmniError(
                    f"The requirement {name!r} gives a number, not true or false. Add `op` and `x`."
                )
            else:
                steps.append(n.Step(name, bounded(self.rule(requirement, f"Step {name!r}", in_label=False))))
            reads_past_t = any(read.past_t for read in self.reads[already:])
            if not (requirement.definition or requirement.has_label or requirement.occurs or reads_past_t):
                self.steps_by_t.append(steps[-1])
        return steps

    def label(self, name: str) -> tuple[r.Label, n.Quantity]:
        label = self._entry("label", name, self.task.library.labels)
        place, already = f"Label {name!r}", len(self.reads)
        self._followed_until = r.split_moment(label.follow_up.until)[0] if label.follow_up else None
        value = self.rule(label, place, in_label=True)
        looks_past_t = any(read.past_t for read in self.reads[already:])
        if label.follow_up:
            # A hidden fact can be recorded by T, and read from a window that merely stays open.
            is_hidden = self.task.template.hidden_fact and not any(
                read.only_past_t for read in self.reads[already:]
            )
            forward = looks_past_t and not is_hidden
            return label, self._followed_up(label, label.follow_up, value, place, forward=forward)
        if looks_past_t:
            raise MedOmniError(
                f"{place} can look past T, so it must say how long patients are followed and what a death "
                "means. Add `follow_up`, or end its window with `to: T`."
            )
        return label, value

    def _followed_up(
        self, label: r.Label, follow_up: r.FollowUp, value: n.Quantity, place: str, *, forward: bool
    ) -> n.Quantity:
        until = self.moment(follow_up.until, place)
        if until is None:
            raise MedOmniError(f"{place}: `follow_up.until` must be a moment, such as T + 30d.")
        observed: n.Quantity = n.Occurs(until)
        if follow_up.observed_by:
            self.reads.append(Read(place, follow_up.observed_by))
            proof = n.Window(start=until, same_visit=follow_up.same_visit)
            observed = _some(Match(pattern=as_regex(follow_up.observed_by.patterns)), proof)
        elif not (label.value or label.change) and "observed_by" not in follow_up.model_fields_set:
            self._require_an_event(follow_up.until, place)
        if follow_up.death != "ignore":
            self.reads.append(Read(f"{place}, `follow_up.death`", r.Codes(codes=(DEATH,))))
        counted, anchor = label.counted, self.task.cohort.anchor
        opens = self.moment(counted.start or "start", place) if counted else None
        repeats_anchor = bool(counted and anchor and set(counted.patterns) <= set(anchor.event))
        followed = FollowedLabel(label, follow_up, value, until, observed, opens, repeats_anchor)
        return followed.quantity(self.prediction_time if forward else None)

    @staticmethod
    def _require_an_event(until: str, place: str) -> None:
        """A named moment is its own proof. A length of time is none, and would make the lost a no."""
        name, offset = r.split_moment(until)
        if offset > 0 or name in ("T", "anchor"):
            raise MedOmniError(
                f"{place}: nothing shows that a patient was followed until {until}. In `follow_up`, add "
                '`observed_by: {codes: "*"}`; or, if the data misses no outcome, `observed_by: null`.'
            )

    def moment(self, text: str, place: str) -> n.Moment | None:
        """None is the record's start or end."""
        name, offset = r.split_moment(text)
        origin: n.Moment
        if name in ("start", "end"):
            return None
        if name in ("T", "anchor"):
            origin = self.prediction_time if name == "T" else n.Trigger()
        else:
            named = self._entry("moment", name, self.task.library.moments)
            self.reads.append(Read(f"Moment {name!r}", named))
            since = None if named.pick == "last" else n.Trigger()
            match = Match(pattern=as_regex(named.patterns))
            origin = n.Seek(since, match, named.pick == "next", True, "occurred_at", named.same_visit)
            may_end_a_stay = named.pick == "next" and not named.same_visit and DEATH not in named.patterns
            if may_end_a_stay and name == self._followed_until:
                origin = n.Closing(origin, self.trigger, self._ends_the_anchors_row(named))
        return n.Shift(origin, offset) if offset else origin

    def _ends_the_anchors_row(self, named: r.NamedMoment) -> bool:
        """Whether one source row, such as a stay's, gives the anchor and, at another time, this moment."""
        anchor, package = self.task.cohort.anchor, self.task.package
        if anchor is None or package is None:
            return False

        def times(table: Table, patterns: tuple[str, ...]) -> set[tuple[str, ...]]:
            patterns = (
                self.task.concepts.raw_patterns(patterns) if any(map(is_concept, patterns)) else patterns
            )
            rules = (rule for rule in table.rules if not rule.code.startswith("{"))
            return {rule.known for rule in rules if could_match(rule.code, patterns)}

        both = (
            (times(table, anchor.event), times(table, named.patterns)) for table in package.tables.values()
        )
        return any(starts and ends and starts.isdisjoint(ends) for starts, ends in both)

    def _ends_by_t(self, text: str) -> bool:
        name, offset = r.split_moment(text)
        named = self.task.library.moments.get(name)
        if name == "anchor" or (named and named.pick == "previous"):
            return self.anchor_to_t is not None and offset <= self.anchor_to_t
        return name == "T" and offset <= 0

    def _require_length(self, events: r.Events, end: str, place: str) -> None:
        """An empty window holds no event, so `none` would be true of everyone."""

        def placed(text: str) -> tuple[str, int]:
            name, offset = r.split_moment(text)
            is_from_anchor = name == "T" and self.anchor_to_t is not None
            return ("anchor", offset + (self.anchor_to_t or 0)) if is_from_anchor else (name, offset)

        (origin, first), (other, last) = placed(events.start or "start"), placed(end)
        if origin == other and last - first < (0 if events.include_from and events.include_to else 1):
            raise MedOmniError(
                f"{place}: the window from {events.start} to {end} is empty. Set a later `to`."
            )

    def _events(self, events: r.Events, place: str, in_label: bool) -> tuple[Match, n.Window]:
        end = events.end or ("end" if in_label else "T")
        if events.start == "end" or end == "start":
            raise MedOmniError(f"{place}: a window cannot run from the record's end, or to its start.")
        self._require_length(events, end, place)
        past_t = not self._ends_by_t(end)
        origin, offset = r.split_moment(events.start or "start")
        self.reads.append(Read(place, events, in_label, past_t, origin == "T" and offset >= 0))
        low = events.above if events.at_least is None else events.at_least
        high = events.below if events.at_most is None else events.at_most
        match = Match((), as_regex(events.patterns), low, high, events.above is None, events.below is None)
        return match, n.Window(
            self.moment(events.start or "start", place),
            self.moment(end, place),
            events.include_from,
            events.include_to,
            "occurred_at" if in_label or past_t else "time",
            events.same_visit,
        )

    def rule(self, rule: r.Rule, place: str, *, in_label: bool) -> n.Quantity:
        quantity = self._rule(rule, place, in_label)
        if rule.default is None:
            return quantity
        return n.Cases(((n.Defined(quantity), quantity),), n.Constant(rule.default))

    def _rule(self, rule: r.Rule, place: str, in_label: bool) -> n.Quantity:
        def part(inner: r.Rule) -> n.Quantity:
            return self.rule(inner, place, in_label=in_label)

        if counted := rule.counted:
            found = self._found(counted, *self._events(counted, place, in_label))
            return n.Not(found) if rule.none else found
        if rule.value:
            return _classed(rule.value, _value(*self._events(rule.value, place, in_label), rule.value.pick))
        if rule.change:
            return _classed(rule.change, self._change(rule.change, place, in_label))
        if rule.hook:
            match, window = self._events(rule.hook, place, in_label)
            match = replace(match, pattern=as_regex(rule.hook.patterns + rule.hook.context))
            return n.Hook(self._hook(rule.hook.function), match, window, self.prediction_time)
        if rule.cases is not None and rule.otherwise is not None:
            cases = tuple((part(case.when), n.Constant(case.then)) for case in rule.cases)
            return n.Cases(cases, n.Constant(rule.otherwise))
        if rule.occurs:
            moment = self.moment(rule.occurs, place)
            return n.Constant(1) if moment is None else n.Occurs(moment)
        if rule.one_of is not None:
            return n.Some(tuple(map(part, rule.one_of)))
        return n.All(tuple(map(part, rule.all_of or ())))

    def _change(self, rule: r.ChangeRule, place: str, in_label: bool) -> n.Quantity:
        if not self._ends_by_t(rule.baseline.end):
            raise MedOmniError(f"{place}: a baseline must be known by T. Set `baseline.to` to T or earlier.")
        later = self._events(rule.later, place, in_label)
        # Read as a requirement is, so that the baseline is one that the evidence can show.
        before = _value(*self._events(rule.before, place, in_label=False), rule.baseline.pick)
        return n.Change(
            _value(*later, rule.pick), n.Baseline(n.Bounded(before)), relative=rule.measure == "ratio"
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

    def _hook(self, name: str) -> HookFunction:
        functions: dict[str, HookFunction] = {}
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


def _value(match: Match, window: n.Window, pick: r.Pick) -> n.Quantity:
    value = n.Value(match, window, pick)
    if not _holds_static_facts(window):
        return value
    return n.Cases(((n.Defined(value), value),), n.Value(match, n.Window(clock="static"), pick))


def _classed(rule: r.ValueRule, value: n.Quantity) -> n.Quantity:
    if rule.op and rule.x is not None:
        return n.Compare(value, rule.op, rule.x)
    return n.Bins(value, rule.bins) if rule.bins else value


def classes_of(rule: r.Rule) -> tuple[int, ...] | None:
    """The values that a rule can give; None if it gives any number."""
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
