"""A task's rules in a clinician's words. They are made from the rules themselves, so they cannot drift."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from medomni.core.durations import microseconds
from medomni.studio.build.cohorts.follow_up import settling_answer
from medomni.studio.contracts import recipe as r
from medomni.studio.contracts.code_patterns import is_abbreviation

_UNITS = (("day", 86_400_000_000), ("hour", 3_600_000_000), ("minute", 60_000_000), ("second", 1_000_000))
_PICKS = {
    "min": "lowest",
    "max": "highest",
    "sum": "summed",
    "mean": "mean",
    "first": "first",
    "last": "latest",
}
_OPERATORS = {"<": "below", "<=": "at most", "==": "exactly", "!=": "not", ">=": "at least", ">": "above"}
_DEATHS = {
    "positive": "A death before then counts as yes.",
    "negative": "A death before then counts as no.",
    "exclude": "A patient who dies before then is left out.",
    "ignore": "A death before then changes nothing.",
}


@dataclass(frozen=True)
class Line:
    """A sentence, in which codes stand between backticks, and the points under it."""

    text: str
    under: Sequence["Line"] = ()

    @property
    def pieces(self) -> list[tuple[str, bool]]:
        """Each run of text, and whether it is a code."""
        return [(piece, bool(i % 2)) for i, piece in enumerate(re.split("`(.*?)`", self.text))]


def length(span: int) -> str:
    whole = (pair for pair in _UNITS if span % pair[1] == 0 and (pair[0] != "day" or span > 2 * pair[1]))
    unit, size = next(whole, _UNITS[-1])
    return f"{span / size:,.10g} {unit}{'' if span == size else 's'}"


def codes(patterns: Sequence[str], joint: str = " or ") -> str:
    return joint.join(f"`{pattern}`" for pattern in patterns)


def anchor(event: r.Anchor) -> str:
    which = "each" if event.pick == "all" else f"the patient's {event.pick}"
    plus = microseconds(event.plus)
    when = f"{length(plus)} after" if plus else "at"
    names = "That event is called the anchor, and the time of the prediction T."
    return f"The prediction is made {when} {which} {codes(event.event)}. {names}"


@dataclass(frozen=True)
class Wording:
    library: r.LabelLibrary

    def moment(self, text: str) -> str:
        name, offset = r.split_moment(text)
        plain = {"T": "the prediction", "anchor": "the anchor"}
        plain |= {"start": "the start of the record", "end": "the end of the record"}
        if name not in plain:
            named = self.library.moments[name]
            side = {"next": " from the anchor on", "previous": " up to the anchor", "last": ""}[named.pick]
            visit = " of the same visit" if named.same_visit else ""
            plain[name] = (
                f"the {'first' if named.pick == 'next' else 'last'} {codes(named.patterns)}{visit}{side}"
            )
        if not offset or name in ("start", "end"):
            return plain[name]
        return f"{length(abs(offset))} {'after' if offset > 0 else 'before'} {plain[name]}"

    def _events(self, events: r.Events, in_label: bool) -> str:
        bounds = {"at least": events.at_least, "above": events.above}
        bounds |= {"at most": events.at_most, "below": events.below}
        limits = " and ".join(f"{word} {x:.10g}" for word, x in bounds.items() if x is not None)
        start, end = events.start or "start", events.end or ("end" if in_label else "T")
        window = []
        if start != "start":
            window.append(f"{'at or after' if events.include_from else 'after'} {self.moment(start)}")
        if end != "end":
            window.append(f"{'no later than' if events.include_to else 'before'} {self.moment(end)}")
        parts = [
            codes(events.patterns),
            limits and f"with a value {limits}",
            "in the anchor's visit" if events.same_visit else "",
            "outside the anchor's visit" if getattr(events, "other_visit", False) else "",
            ", and ".join(window) or ("" if events.same_visit else "at any time in the record"),
        ]
        return " ".join(filter(None, parts))

    def rule(self, rule: r.Rule, *, in_label: bool) -> Line:
        line = self._rule(rule, in_label)
        if rule.default is None:
            return line
        return Line(line.text, [*line.under, Line(f"Where this cannot be told, {rule.default:g} is taken")])

    def _rule(self, rule: r.Rule, in_label: bool) -> Line:
        def each(rules: Sequence[r.Rule]) -> list[Line]:
            return [self.rule(one, in_label=in_label) for one in rules]

        if counted := rule.counted:
            one, several = ("no", "fewer than") if rule.none else ("a", "at least")
            amount = f"is {one} record" if counted.count == 1 else f"are {several} {counted.count} records"
            return Line(f"There {amount} of {self._events(counted, in_label)}")
        if value := rule.value or rule.change:
            number = self._number(value, in_label)
            if value.op:
                return Line(f"{number} is {_OPERATORS[value.op]} {value.x:.10g}")
            return Line(number, list(_bins(value.bins)))
        if hook := rule.hook:
            context = f", with {codes(hook.context, ' and ')}" if hook.context else ""
            return Line(
                f"The function `{hook.function}`, printed below, of {self._events(hook, in_label)}{context}"
            )
        if rule.cases is not None:
            whens = zip(rule.cases, each([case.when for case in rule.cases]), strict=True)
            cases = [Line(f"{case.then}: {when.text}", when.under) for case, when in whens]
            return Line("The first of these that holds:", [*cases, Line(f"{rule.otherwise}: None of them")])
        if rule.occurs:
            return Line(f"The record has {self.moment(rule.occurs)}")
        if rule.one_of is not None:
            return Line("At least one of these holds:", each(rule.one_of))
        return Line("All of these hold:", each(rule.all_of or ()))

    def _number(self, value: r.ValueRule, in_label: bool) -> str:
        if not isinstance(value, r.ChangeRule):
            return f"The {_PICKS[value.pick]} value of {self._events(value, in_label)}"
        later, baseline = value.later, value.before
        return (
            f"The {_PICKS[later.pick]} value of {self._events(later, in_label)}, "
            f"{'divided by' if value.measure == 'ratio' else 'less'} "
            f"the {_PICKS[baseline.pick]} value of {self._events(baseline, False)},"
        ).removesuffix("" if value.op else ",")

    def requirements(self, requirements: Sequence[r.Requirement]) -> Iterator[Line]:
        for one in requirements:
            if one.definition:
                yield from self.requirements(self.library.definitions[one.definition])
                continue
            if one.has_label:
                label = self.library.labels[one.has_label]
                line = Line("This can be worked out:", [self.rule(label, in_label=True)])
            elif one.files:
                line = Line(f"There is a file of {codes(one.files, ' and ')} by the prediction")
            else:
                line = self.rule(one, in_label=False)
            yield Line(f"{one.name[:1].upper()}{one.name[1:]}", [line]) if one.name else line

    def follow_up(self, label: r.Label) -> str:
        if (follow_up := label.follow_up) is None:
            return ""
        visit = " in the anchor's visit" if follow_up.same_visit else ""
        proof = follow_up.observed_by
        is_settled = settling_answer(label) is not None
        sentence = (
            "Once such records are found, that settles it. Other patients" if is_settled else "Patients"
        )
        sentence += f" are followed until {self.moment(follow_up.until)}. "
        if proof:
            record = "any record" if "*" in proof.patterns else codes(proof.patterns)
            sentence += f"The proof of follow-up is {record}{visit}, then or later. "
        elif r.split_moment(follow_up.until)[0] in ("T", "anchor"):
            sentence += "No proof is asked that the patient was still observed then. "
        if follow_up.death_on_the_day == "after":
            sentence += "A death that has only that day's date is taken to have come later. "
        return sentence + f"{_DEATHS[follow_up.death]} A patient whose answer cannot be told is left out."


def _bins(edges: Sequence[float]) -> Iterator[Line]:
    for number in range(len(edges) + 1) if edges else ():
        low = [f"at least {edges[number - 1]:.10g}"] if number else []
        high = [f"below {edges[number]:.10g}"] if number < len(edges) else []
        yield Line(f"Class {number}: {' and '.join(low + high)}")


def guards(all_guards: Sequence[r.Guard]) -> Iterator[Line]:
    patterns = list(dict.fromkeys(pattern for guard in all_guards for pattern in guard.patterns))
    words = list(dict.fromkeys(word for guard in all_guards for word in guard.mentions))
    families = list(dict.fromkeys(family for guard in all_guards for family in guard.families))
    if patterns:
        yield Line(f"Every record of {codes(patterns, ', ')}")
    for wording, is_whole in (("a word that begins", False), ("the word", True)):
        if quoted := [f"“{word.removesuffix('*')}”" for word in words if is_abbreviation(word) == is_whole]:
            yield Line(f"Every record with {wording} {', '.join(quoted)}")
    if families:
        yield Line(f"Every file of {codes(families, ', ')}")
