"""Makes a label undefined unless its outcome was observed, and gives a death its meaning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from medomni.core.loading.after_death import DEATH
from medomni.core.timeline.predicates import Match
from medomni.core.timeline.series import HOUR
from medomni.studio.build.plan import nodes as n
from medomni.studio.contracts import recipe as r
from medomni.studio.contracts.code_patterns import as_regex

DIED = n.Seek(None, Match((DEATH,)), forward=True, inclusive=True, clock="occurred_at")
UNDEFINED = n.Value(Match(), n.Window(), "last")  # No code matches, so there is never a value.
HAS_A_VISIT = n.Defined(n.Count(Match(), n.Window(same_visit=True)))
_MEANINGS = {"positive": n.Constant(1), "negative": n.Constant(0)}
_MAY_BE_DEAD = n.DayEdge(DIED, last=False)
EVERY_CODE = Match(pattern=as_regex("*"))
_RECORD_END = n.Seek(None, EVERY_CODE, forward=False, inclusive=True, clock="occurred_at")

Case = tuple[n.Quantity, n.Quantity]


def settling_answer(rule: r.Rule) -> int | None:
    """The answer, if there is one, that no later event can take back once the record gives it."""
    rising = {">": "max", ">=": "max", "<": "min", "<=": "min"}
    measured = rule.value or rule.change
    if rule.times is not None or rule.bands:
        return None
    if rule.test:
        summarised = rule.across or (measured if measured and not (measured.op or measured.bins) else None)
        picks = {rising[symbol] for symbol, _ in rule.test.tests}
        return 1 if summarised and rule.default is None and picks == {summarised.pick} else None
    if rule.counted or rule.by:
        return 0 if rule.none else 1
    if measured:
        return 1 if rule.default is None and rising.get(measured.op or "") == measured.pick else None
    answers = {settling_answer(part) for part in rule.all_of or rule.one_of or ()}
    return answers.pop() if len(answers) == 1 and rule.default is None else None


def dead_by(t: n.Moment, *, alive_at: n.Moment | None) -> n.Quantity:
    """Whether the patient may be dead by T. A death with only a date can be at any time of its day."""
    may_be = n.Occurs(_MAY_BE_DEAD, by=t)
    if alive_at is None:
        return may_be
    return n.Some((n.Occurs(DIED, by=t), n.All((may_be, n.Not(n.Occurs(t, by=alive_at))))))


def of_a_visit(quantity: n.Quantity) -> n.Quantity:
    """The quantity; but if it goes by the anchor's visit, undefined for an anchor that has none."""
    if not any(isinstance(node, n.Window | n.Seek) and node.same_visit for node in n.walk(quantity)):
        return quantity
    return n.Cases(((HAS_A_VISIT, quantity),), UNDEFINED)


def _narrowed(quantity: n.Quantity, limit: n.Moment, *, at_end: bool) -> n.Quantity:
    """The same question of the events up to the limit, or of those from it on."""

    def narrow(node: object) -> object:
        if isinstance(node, n.CompiledTrial):
            return replace(node, window=narrow(node.window))  # type: ignore[arg-type]
        if isinstance(node, n.Occurs) and node.by:
            if at_end:
                return replace(node, by=n.Clip(node.by, limit, True))
            return n.All((node, n.Occurs(limit, by=node.moment)))
        if not isinstance(node, n.Window):
            return None
        if node.clock == "static":
            return node
        if at_end:
            return replace(node, end=n.Clip(node.end, n.Shift(limit, int(not node.end_inclusive)), True))
        return replace(node, start=n.Clip(node.start, n.Shift(limit, -int(not node.start_inclusive)), False))

    return n.rewritten(quantity, narrow)


def _without_an_end(moments: object) -> list[Case]:
    """Cases that leave a label undefined where the stay has no end: what follows may be of the next."""
    return [
        (n.All((n.Occurs(node.found), n.Not(n.Occurs(node)))), UNDEFINED)
        for node in n.walk(moments)
        if isinstance(node, n.Closing)
    ]


def time_to_event(
    t: n.Moment, outcomes: Sequence[n.Moment], censors: Sequence[n.Moment]
) -> tuple[n.Quantity, n.Quantity]:
    """The hours from T to the first of the moments, and which outcome it was, from 1; 0 if it was a censor.

    Of outcomes at one time, the first listed counts. A death with only a date may be at any time of its day.
    """
    end: n.Moment = _RECORD_END
    for moment in (*outcomes, *censors):
        end = n.Clip(end, moment, earlier=True)
    is_over = [(n.Occurs(end, by=t), UNDEFINED), *_without_an_end((*outcomes, *censors))]
    which = tuple(
        (n.Occurs(_MAY_BE_DEAD if moment == DIED else moment, by=end), n.Constant(number))
        for number, moment in enumerate(outcomes, 1)
    )
    return n.Cases(tuple(is_over), n.Elapsed(t, end, HOUR)), n.Cases(which, n.Constant(0))


def hours_to_onset(t: n.Moment, label: r.Label, value: n.Quantity) -> n.Quantity | None:
    """From T to what makes the rule's `value` true, if the label asks whether one event will have come."""
    moments: list[n.Moment]
    if label.occurs:
        moments = [next(node for node in n.walk(value) if isinstance(node, n.Occurs)).moment]
    elif (events := label.exists or label.any) and events.count == 1 and not events.other_visit:
        count = next(node for node in n.walk(value) if isinstance(node, n.Count))
        window = count.window
        moments = [
            n.Seek(
                window.start, count.predicate, True, window.start_inclusive, window.clock, window.same_visit
            )
        ]
    else:
        return None
    if label.follow_up and label.follow_up.death == "positive":
        moments.append(DIED)
    return n.Combined(tuple(n.Elapsed(t, moment, HOUR) for moment in moments), "min")


@dataclass(frozen=True)
class FollowedLabel:
    label: r.Label
    follow_up: r.FollowUp
    value: n.Quantity  # What the rule gives on the record as it stands.
    until: n.Moment
    observed: n.Quantity
    opens: n.Moment | None  # The start of the label's window, if it has just one.
    repeats_anchor: bool  # It asks about another event of the anchor's kind, which only the living have.

    @property
    def _ends_with_an_event(self) -> bool:
        """Whether follow-up ends at an event, such as a discharge, and not after a length of time."""
        return isinstance(self.until, n.Seek | n.Closing)

    def quantity(self, open_at: n.Moment | None) -> n.Quantity:
        """The label's value, undefined unless it was observed.

        With `open_at`, a follow-up that is over by then leaves nothing to predict.
        """
        in_life = _narrowed(self.value, n.DayEdge(DIED, last=True), at_end=True)
        value = in_life if self.repeats_anchor else self.value
        cases: list[Case] = [(n.Occurs(self.until, by=open_at), UNDEFINED)] if open_at else []
        if open_at and self.label.by:  # After its onset, a patient is no longer at risk of it.
            asked = next(node for node in n.walk(value) if isinstance(node, n.Occurs))
            cases.append((n.Occurs(asked.moment, by=open_at), UNDEFINED))
        cases += _without_an_end(self.until)
        if self.label.change and self.label.default is None:
            # Or, of those without a baseline, only the dead would have a label.
            cases += [
                (n.Not(n.Defined(b)), UNDEFINED) for b in n.walk(value) if isinstance(b, n.BaselinePart)
            ]
        cases += [*self._seen(value, in_life), *self._died(), (self.observed, value)]
        return n.Cases(tuple(cases), UNDEFINED)

    def _seen(self, value: n.Quantity, in_life: n.Quantity) -> list[Case]:
        """The cases in which an event that was seen settles the label, however soon the record then ends."""
        if (settling := settling_answer(self.label)) is None:
            return []

        def settles(quantity: n.Quantity) -> n.Quantity:
            return n.All((n.Defined(quantity), n.Compare(quantity, "==", settling)))

        answer = n.Constant(settling)
        cases: list[Case] = [(settles(in_life), answer)]
        if self._ends_with_an_event:  # The discharge and its codes rightly follow a death.
            cases.append((settles(_narrowed(value, self.until, at_end=False)), answer))
        # Any other event after a death may be a late record of the living patient, or a donor's admission.
        dead_throughout = n.Occurs(_MAY_BE_DEAD, by=self.opens) if self.opens else n.Constant(0)
        if self.follow_up.death == "ignore":
            cases.append((settles(value), n.Cases(((dead_throughout, UNDEFINED),), answer)))
        elif self.follow_up.death == "negative" and settling:
            cases.append((n.All((settles(value), n.Not(dead_throughout))), UNDEFINED))
        return cases

    def _died(self) -> list[Case]:
        """The cases in which a death decides the label, or leaves it undefined."""
        follow_up, counted = self.follow_up, self.label.counted
        meaning: n.Quantity = _MEANINGS.get(follow_up.death, UNDEFINED)
        cases: list[Case] = [(n.Occurs(DIED, by=self.until), meaning)]
        if follow_up.death == "ignore":
            if not (counted and DEATH in counted.patterns and counted.end == follow_up.until):
                return []
            cases, meaning = [], n.Constant(0 if self.label.none else 1)
        # A death with only a date stands at the end of its day, and may have come before `until`.
        on_the_day = n.All((n.Occurs(_MAY_BE_DEAD, by=self.until), n.Not(n.Occurs(DIED, by=self.until))))
        if self._ends_with_an_event:
            return [*cases, (on_the_day, meaning)] if follow_up.death_on_the_day == "before" else cases
        return cases if follow_up.death == "negative" else [*cases, (on_the_day, UNDEFINED)]
