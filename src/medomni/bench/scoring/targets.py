"""The targets of a selection, each with its metric, answers and patients."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from medomni.bench.scoring.checks import answers_of, person_of
from medomni.bench.scoring.metrics import Metric, find_metric
from medomni.bench.scoring.sample import Sample
from medomni.bench.scoring.sides import Repetition
from medomni.bench.stats.estimate import Estimate, Mean
from medomni.bench.stats.rows import Integers
from medomni.core.built import BuiltTask
from medomni.core.contracts.built_task import Atom, Target

Grouping = Literal["sex", "age"]

AGE_BANDS = {18: "under 18", 45: "18-44", 65: "45-64", 80: "65-79", np.inf: "80+"}


@dataclass(frozen=True)
class Question:
    """One target of one task, for the whole cohort or for a subgroup."""

    task: BuiltTask
    target: Target
    metric: Metric
    cohort: Sample  # The answers of the whole cohort.
    answers: Sample
    persons: Integers  # For each person of `answers`, a number that is the same in all tasks.
    included: NDArray[np.bool_]
    subgroup: str | None = None

    @property
    def undefined(self) -> str | None:
        return self.target.unscorable or self.metric.undefined(self.answers)

    def sample(self, repetition: Repetition) -> Sample:
        return self.answers.predicting(repetition.predictions[self.target.name][self.included])

    def estimate(self, repetitions: Sequence[Repetition]) -> Estimate:
        return self.metric.estimate([self.sample(repetition) for repetition in repetitions])

    def subgroups(self, by: Grouping) -> Iterator["Question"]:
        groups = np.array([_group(atom, by) for atom in self.task.content.atoms])
        order = [*AGE_BANDS.values(), "unknown"] if by == "age" else sorted(set(groups.tolist()))
        for group in order:
            if (included := groups == group).any():
                own, person = np.unique(self.answers.person[included], return_inverse=True)
                answers = replace(self.answers.rows(included), person=person)
                yield replace(
                    self,
                    answers=answers,
                    persons=self.persons[own],
                    included=included,
                    subgroup=f"{by}={group}",
                )


def _group(atom: Atom, by: Grouping) -> str:
    if by == "sex":
        return atom.sex or "unknown"
    return "unknown" if atom.age is None else next(band for end, band in AGE_BANDS.items() if atom.age < end)


def questions_of(tasks: Sequence[BuiltTask]) -> list[Question]:
    numbers: dict[tuple[str, str, int], int] = {}
    questions = []
    for task in tasks:
        source = task.content.dataset, task.manifest.edition
        own = sorted({person_of(atom) for atom in task.content.atoms})
        persons = np.array([numbers.setdefault((*source, person), len(numbers)) for person in own])
        everyone = np.ones(len(task.content.atoms), dtype=np.bool_)
        for target in task.content.targets:
            metric, answers = find_metric(target.metric), answers_of(task, target)
            questions.append(Question(task, target, metric, answers, answers, persons, everyone))
    return questions


def mean_skill(scored: Sequence[tuple[Question, Estimate]]) -> Mean:
    """Over targets, each counting the same, on the scale where 0 is chance and 1 is perfect."""
    skills = [question.metric.as_skill(estimate, question.answers) for question, estimate in scored]
    return Mean.of(skills, [question.persons for question, _ in scored])
