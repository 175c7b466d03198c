"""Who the patients are, by split, outcome and site, and what is missing of them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from medomni.bench.scoring.subgroups import divide
from medomni.bench.scoring.targets import Question
from medomni.core.splits import HELD_OUT, TRAIN, TUNING
from medomni.core.timeline.series import Floats, Mask
from medomni.studio.report.paper.exhibits import WITHHELD, Cell, Exhibit, Omission, PaperTable, capitalised
from medomni.studio.report.paper.predictors import MOST_CODES, Predictors, answer_of, column_of
from medomni.studio.report.paper.small_counts import ANY_OTHER, OR_OTHER, Division, Headcount
from medomni.studio.report.paper.study import TaskStudy, is_yes_or_no
from medomni.studio.report.plots.figure import file_stem

_MOST_MEASUREMENTS, _MOST_GROUPS, _SITES_IN_A_TABLE = 15, 12, 6
_SCORED, _LEARNERS = "Scored", {TRAIN: "Training", TUNING: "Tuning"}

Counts = dict[str, int]  # Persons, by the name of a group.


@dataclass
class _Patients:
    """A column of a table. What `counts` lacks is withheld, and what it holds as None is not recorded."""

    people: pl.DataFrame  # A row for each, with their numbers.
    counts: dict[str, Counts | None] = field(default_factory=dict)  # By attribute.
    outcomes: dict[str, Cell] = field(default_factory=dict)  # By target.
    ones: dict[str, int] = field(default_factory=dict)  # By measurement that is 0 or 1.


def _number(value: float) -> str:
    text = np.format_float_positional(value, 3, unique=False, fractional=False, trim="-")
    return text.replace("-", "\N{MINUS SIGN}")


def _quartiles(values: Floats, least: int) -> Cell:
    """Of twice the least count, so that no quartile lies near the end."""
    if len(values := values[~np.isnan(values)]) < 2 * least:
        return WITHHELD if len(values) else None
    low, median, high = map(_number, np.quantile(values, [0.25, 0.5, 0.75]))
    return f"{median} ({low} to {high})"


def _share(count: int, total: int) -> str:
    return f"{count:,} ({100 * count / total:.1f})"


def _counts(division: Division, rows: Mask) -> Counts:
    counts = division.heads.by_level(division.numbers, rows)
    return {name: int(counts[number]) for number, name in division.groups.items()}


def _names(divisions: Mapping[str, Division]) -> dict[str, list[str]]:
    return {attribute: list(one.groups.values()) for attribute, one in divisions.items()}


class Characteristics:
    def __init__(self, study: TaskStudy, evidence: Predictors | None) -> None:
        self.study, self.heads, self.evidence = study, study.heads, evidence
        people = study.task.anchors[study.first_anchors]
        self.numbers = {column_of("age"): "Age, years"} if "age" in people.columns else {}
        self.numbers |= {
            column_of(name): capitalised(name)
            for name in study.task.attributes
            if name != "age" and people[name].dtype.is_float()
        }
        own = {name: pl.col(name[1:]).cast(pl.Float64) for name in self.numbers}
        self.people = people.select("anchor", **own)  # In the order of their numbers.
        if evidence:
            measured = evidence.people.select("anchor", *evidence.codes)
            self.people = self.people.join(measured, on="anchor", how="left", maintain_order="left")
            self.numbers |= dict(list(evidence.codes.items())[:_MOST_MEASUREMENTS])
        # The quartiles of these would say little, and could give a small count.
        self.binary = [name for name in self.numbers if self._values(name) == {0, 1}]
        self.divisions = {
            name: one
            for name, one in study.divisions.items()
            if column_of(name) not in self.numbers
            and len(one.groups) <= _MOST_GROUPS
            and not one.is_mostly_pooled
        }

    def _values(self, name: str) -> set[float]:
        people = self.evidence.people if self.evidence and name in self.evidence.codes else self.people
        return set(people[name].drop_nulls().unique())

    def _among(self, rows: Mask) -> pl.DataFrame:
        return self.people[np.flatnonzero(np.bincount(self.heads.person[rows]))]

    def _ones(self, people: pl.DataFrame, *others: pl.DataFrame) -> dict[str, int]:
        """Of each binary measurement, unless few have it, or few lack it, here or among the others."""
        return {
            name: int(people[name].sum())
            for name in self.binary
            if name in people.columns
            and not any(
                self.heads.is_small(count := int(one[name].sum()), len(one) - count)
                for one in (people, *others)
            )
        }

    def _of(self, rows: Mask, divisions: Mapping[str, Division], beside: Iterable[Mask] = ()) -> _Patients:
        """`beside` has the other parts of the scored patients whose counts a reader can work out."""
        people, counts = self._among(rows), {name: _counts(one, rows) for name, one in divisions.items()}
        others = map(self._among, beside if self.binary else ())
        return _Patients(people, dict(counts), ones=self._ones(people, *others))

    def _outcome(self, question: Question, rows: Mask) -> Cell:
        if is_yes_or_no(question):
            return _share(self.heads.of(self.study.cases(question) & rows), self.heads.of(rows))
        answers = np.full(len(rows), np.nan)
        answers[question.included] = question.answers.truth
        first = self.study.first_anchors
        return _quartiles(
            answers[rows if not question.included.all() else first[rows[first]]], self.heads.least
        )

    def _learners(self) -> dict[str, pl.DataFrame]:
        everyone = (
            self.evidence.people.filter(pl.col("split") != HELD_OUT) if self.evidence else pl.DataFrame()
        )
        parts = {title: everyone.filter(split=split) for split, title in _LEARNERS.items() if len(everyone)}
        if self.heads.is_small(*map(len, parts.values())):
            parts = {} if self.heads.is_small(len(everyone)) else {"Training and tuning": everyone}
        return {title: people for title, people in parts.items() if len(people)}

    def _learners_by(self, people: pl.DataFrame, attribute: str, scored: Division) -> Counts | None:
        """In the groups of the scored patients, and in a group of its own for each further value."""
        if column_of(attribute) not in people.columns:
            return None
        own = self.study.task.with_anchors(people.select(pl.col(column_of(attribute)).alias(attribute)))
        levels, values = divide(own, attribute)
        group_of = {
            scored.names[level]: name.removesuffix(OR_OTHER)
            for number, name in scored.groups.items()
            for level in scored.members(number)
        }
        names, groups = np.unique([group_of.get(one, one) for one in values], return_inverse=True)
        heads, everyone = Headcount(np.arange(len(people)), self.heads.least), levels >= 0
        division = Division(groups[levels], names.tolist(), heads).pooling([everyone])
        absent = dict.fromkeys(set(group_of.values()).difference(names[groups[levels]].tolist()), 0)
        return absent | _counts(division, everyone) if len(division.groups) <= _MOST_GROUPS else None

    def _learning(self, people: pl.DataFrame, divisions: Mapping[str, Division]) -> _Patients:
        counts = {name: self._learners_by(people, name, one) for name, one in divisions.items()}
        column, heads = _Patients(people, counts, ones=self._ones(people)), self.heads
        known = [0, len(people)]
        for question in self.study.described:
            answers = people[answer_of(question.target)].to_numpy()
            if not is_yes_or_no(question):
                column.outcomes[question.target.name] = _quartiles(answers, heads.least)
            elif not heads.is_small(*((count := int(answers.sum())) - other for other in known)):
                column.outcomes[question.target.name] = _share(count, len(people))
                known.append(count)
        return column

    def _table(
        self,
        name: str,
        title: str,
        columns: Mapping[str, _Patients],
        groups: Mapping[str, Iterable[str]],
        *notes: str,
    ) -> PaperTable:
        """`groups` names the rows of each attribute."""
        rows: list[dict[str, Cell]] = []

        def add(group: str, label: str, cell: Callable[[_Patients], Cell]) -> None:
            cells = {heading: cell(column) for heading, column in columns.items()}
            if any(cells.values()):
                rows.append({"Part": group, "Characteristic": label, **cells})

        def add_number(group: str, number: str) -> None:
            def cell(one: _Patients) -> Cell:
                if number not in one.people.columns:
                    return None
                if number in self.binary:
                    return _share(one.ones[number], len(one.people)) if number in one.ones else WITHHELD
                return _quartiles(one.people[number].cast(pl.Float64).to_numpy(), self.heads.least)

            add(group, self.numbers[number], cell)

        def add_group(attribute: str, group: str) -> None:
            key = group.removesuffix(OR_OTHER)
            is_mixed = any(key + OR_OTHER in (one.counts.get(attribute) or ()) for one in columns.values())

            def cell(one: _Patients) -> Cell:
                if (counts := one.counts.get(attribute, {})) is None:
                    return None
                count = counts.get(key, counts.get(key + OR_OTHER))
                return WITHHELD if count is None else _share(count, len(one.people))

            add(f"{capitalised(attribute)}, n (%)", key + OR_OTHER * is_mixed, cell)

        def add_outcome(question: Question) -> None:
            target = question.target
            form = "n (%)" if is_yes_or_no(question) else "median (IQR)"
            by_then = f" within {target.horizon:g} h" if target.horizon else ""
            add(
                "Outcomes",
                f"{target.name}{by_then}, {form}",
                lambda one: one.outcomes.get(target.name, WITHHELD),
            )

        add("Size", "Patients", lambda one: len(one.people))
        for question in self.study.described if any(one.outcomes for one in columns.values()) else ():
            add_outcome(question)
        measured = [one for one in self.numbers if one not in self.binary]
        for number in (one for one in measured if one.startswith(":")):
            add_number("At the prediction time, median (IQR)", number)
        for attribute, names in groups.items():
            for group in names:
                add_group(attribute, group)
        for number in self.binary:
            add_number("Recorded as 1 and not 0, n (%)", number)
        for number in (one for one in measured if not one.startswith(":")):
            add_number("Commonest measurements, median (IQR)", number)
        return PaperTable(name, "characteristics", title, rows, [*notes, *self._notes], "Part")

    @property
    def _notes(self) -> list[str]:
        repeats = len(self.people) < len(self.study.everyone)
        is_first = self.evidence and self.evidence.is_first_value
        return [
            "Counts and quartiles are not weighted. IQR is the interquartile range, and a dash is "
            "not recorded.",
            f"A measurement is the {'first one recorded' if is_first else 'latest by the prediction time'}, "
            "in the dataset's own unit." * bool(self.evidence and self.evidence.codes),
            "Numbers are those of a patient's first prediction time. A patient counts for each group and "
            "outcome that they had at any prediction time." * repeats,
            f"Values that fewer than {self.heads.least} patients have in some cell are joined to others.",
        ]

    def by_split(self) -> Iterator[Exhibit]:
        study = self.study
        # What all the scored patients share, such as a site that was held out, can differ among the others.
        shared = {
            name: one
            for name in study.task.attributes
            if column_of(name) not in self.numbers and len((one := study.division(name)).groups) == 1
        }
        divisions = self.divisions | shared
        learners = {title: self._learning(people, divisions) for title, people in self._learners().items()}
        columns = learners | {_SCORED: self._of(study.everyone, divisions)}
        columns[_SCORED].outcomes = {
            one.target.name: self._outcome(one, study.everyone) for one in study.described
        }
        if study.sample is not None:
            columns["Agents' sample"] = sample = self._of(
                study.sample, study.sample_divisions | shared, [~self.heads.ever(study.sample)]
            )
            for part in filter(None, map(study.on_sample, columns[_SCORED].outcomes)):
                sample.outcomes[part.target.name] = self._outcome(part, study.sample)
        groups, scored = _names(divisions), list(columns.values())[len(learners) :]
        for attribute, names in groups.items():
            given = (name for one in learners.values() for name in one.counts[attribute] or ())
            known = {name.removesuffix(OR_OTHER) for name in names}
            further = sorted({name.removesuffix(OR_OTHER) for name in given} - known)
            names += further
            for counts in filter(None, (one.counts.get(attribute) for one in scored)):
                counts |= {name: 0 for name in further if name != ANY_OTHER}
        groups = {attribute: names for attribute, names in groups.items() if len(names) > 1}
        note = "Each scored patient also helped to train the models of the other folds."
        title = "Characteristics of the patients, by split"
        yield self._table("characteristics", title, columns, groups, note * study.is_cross_fitted)

    def by_outcome(self, question: Question) -> Iterator[Exhibit]:
        target, truth, heads = question.target, question.answers.truth, self.heads
        if is_yes_or_no(question):
            cases = self.study.cases(question)
            parts = {f"Without {target.name}": ~heads.ever(cases), f"With {target.name}": cases}
            divisions = self.study.divisions_for(question)
        else:
            first = truth[self.study.first_anchors][heads.person]
            if target.classes:
                levels, names = np.searchsorted(target.classes, first), list(map(str, target.classes))
            else:
                levels, names = (first > np.median(first)).astype(np.int64), ["up to the median", "above it"]
            answers = Division(levels, names, heads, is_ordered=True).pooling([self.study.everyone])
            parts = {f"{target.name} {name}": answers.numbers == n for n, name in answers.groups.items()}
            divisions = {name: one.pooling([], list(parts.values())) for name, one in self.divisions.items()}
            divisions = {name: one for name, one in divisions.items() if len(one.groups) > 1}
        title = f"Characteristics of the scored patients, by {target.name}"
        if len(parts) < 2 or min(map(heads.of, parts.values())) < heads.least:
            yield Omission(title, "Too few patients have one of the outcomes.")
            return
        columns = {heading: self._of(rows, divisions, parts.values()) for heading, rows in parts.items()}
        name = file_stem("characteristics-by", target.name)
        shown = {attribute: divisions[attribute] for attribute in self.divisions if attribute in divisions}
        yield self._table(name, title, columns, _names(shown))

    def by_site(self) -> Iterator[Exhibit]:
        """By the attribute whose values were scored in turn, if there is one."""
        study = self.study
        attribute = study.split_attribute or "site"
        if not (sites := study.divisions.get(attribute)):
            if attribute in study.attributes:
                yield Omission(f"Characteristics by {attribute}", "Its groups are too small.")
            return
        others = {name: one for name, one in self.divisions.items() if name not in (attribute, "site")}
        # A site is shown in a row only if it stays apart when pooled for that row, or totals would give it.
        apart = {
            name: sites.pooling([], [one.numbers == number for number in one.groups])
            for name, one in others.items()
        }
        columns, sizes = {}, self.heads.by_level(sites.numbers, study.everyone)
        largest = sorted(sites.groups, key=lambda number: -sizes[number])[:_MOST_GROUPS]
        if len(largest) < len(sites.groups):
            yield Omission(
                f"Characteristics beyond the {len(largest)} largest by {attribute}", "They are too many."
            )
        parts = [*(sites.numbers == number for number in largest), ~np.isin(sites.numbers, largest)]
        for number, site in ((number, sites.groups[number]) for number in sorted(largest)):

            def is_apart(division: Division | None, members: frozenset[int] = sites.members(number)) -> bool:
                return division is not None and members in map(division.members, division.groups)

            rows = sites.numbers == number
            column = self._of(
                rows, {name: one for name, one in others.items() if is_apart(apart[name])}, parts
            )
            for question in study.described:
                if is_apart(study.divisions_for(question).get(attribute)):
                    column.outcomes[question.target.name] = self._outcome(question, rows)
            columns[f"{capitalised(attribute)}: {site}"] = column
        headings = list(columns)
        for page, start in enumerate(range(0, len(headings), _SITES_IN_A_TABLE), 1):
            some = {heading: columns[heading] for heading in headings[start : start + _SITES_IN_A_TABLE]}
            title = f"Characteristics of the scored patients, by {attribute}" + f" (part {page})" * (page > 1)
            yield self._table(
                "characteristics-of-sites" + f"-{page}" * (page > 1), title, some, _names(others)
            )

    def missing(self) -> Iterator[Exhibit]:
        columns = self._learners() | {_SCORED: self.people}
        names = {name: text for name, text in self.numbers.items() if name.startswith(":")}
        names |= self.evidence.codes if self.evidence else {}

        def cell(people: pl.DataFrame, name: str) -> Cell:
            if name not in people.columns or (name == column_of("age") and not people[name].count()):
                return None
            present = people[name].cast(pl.Float64).fill_nan(None).count()
            if self.heads.is_small(present, len(people) - present):
                return (
                    f"{'under' if 2 * present > len(people) else 'all but under'} {self.heads.least} patients"
                )
            return _whole_percent(1 - present / len(people))

        rows: list[dict[str, Cell]] = [
            {"Predictor": text, **{f"{title}, % missing": cell(one, name) for title, one in columns.items()}}
            for name, text in names.items()
        ]
        is_first = self.evidence and self.evidence.is_first_value
        notes = [
            f"The share of patients with no value by their {'last' if is_first else 'first'} "
            "prediction time.",
            f"These are the commonest numeric codes, {MOST_CODES} at most. A code with no number, such as a "
            "diagnosis, is present or absent and cannot be told to be missing.",
        ]
        if rows:
            yield PaperTable("missing", "missing", "Missing data", rows, notes)

    def exhibits(self) -> Iterator[Exhibit]:
        yield from self.by_split()
        for question in self.study.described:
            yield from self.by_outcome(question)
        yield from self.by_site()
        yield from self.missing()
        if not self.evidence:
            yield Omission("Measurements, and the patients learned from", "The build has no training set.")
        elif not self.evidence.has_source:
            why = "The dataset or the task's config is not on this machine as it was at the build."
            yield Omission("Units, and the attributes of the patients learned from", why)


def _whole_percent(share: float) -> str:
    """Whole, so that two of them do not differ by a known few."""
    whole = round(100 * share)
    return "<1" if share and not whole else ">99" if share < 1 and whole == 100 else str(whole)
