"""Which counts, scores and flags may leave.

No count is given exactly, but a reader can work out the sizes of a cohort and of its classes from a score's
interval. So those sizes are treated as known: a score is shown only if none of them is small, and no
subtraction between them gives a small group of patients.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise, product
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from medomni.bench.scoring.sample import Sample
from medomni.bench.scoring.targets import Question
from medomni.core.built import BuiltTask
from medomni.core.contracts.built_task import StepCount
from medomni.core.contracts.leak_checks import CheckName

MIN_COUNT, LOWEST_MIN_COUNT = 10, 5
# Any other flag, such as a plug-in's, could count patients or quote a record. They are written out, not
# imported, so that a flag that is reworded is withheld until it is allowed here.
PLAIN_FLAGS = (
    "an encoder crashed",
    "configured differently",
    "constant predictions",
    "content filter",
    "context cut",
    "cross-fitted",
    "evidence cut",
    "a sample gave no answer",
    "may have memorised patients",
    "not tuned or calibrated",
    "older version",
    "pictures left out",
    "prompt cut by the server",
    "ran with no sandbox",
    "rare answers unknown",
    "reads tables only",
    "replay diverged",
    "served by several models",
    "tables only",
    "token cap",
    "told another prevalence",
    "trained on a sample",
    "an encoder was withheld",
    "an encoder's own probability",
    "averaged with an encoder's probability",
    "unchecked for leaks",
    "made outside: not checked for leaks",
    "undated: may use what was not known by T",
    "uses what was not known by T",
    "reads what the task hides",
    "trained on some of the same persons",
    "the data lacks most of what the model learned from",
)
_CHECK = f"(?:{'|'.join(get_args(CheckName))})"
# These name a check, a protocol, a task or a target, all of which an author wrote.
_NAMING_FLAGS = re.compile(
    rf"failed leak checks: {_CHECK}(?:, {_CHECK})*|departs from the check '{_CHECK}', following .+"
    r"|given the baseline [\w./-]+|one feature ranks [\w.-]+ better|repetition \d+ incomplete"
    r"|trained on [\w.-]+@[\w.-]+|each [\w.-]+ left out in turn|taken to be in the unit of [\w.-]+"
    r"|no probability of [\w.-]+: scored by its ranks only|lacks codes with \d+% of the model's importance",
    re.DOTALL,
)
_OF_TRAINING_TASK = re.compile(r"^[\w.-]+@[\w.-]+: ")
_SMALL_CLASS, _OTHER_FLAGS = "too few in a class", "has other flags"
# A build has these steps only if they leave someone out.
_OCCASIONAL_STEPS = ("not in doubt", "on one side of the split")
SAMPLING_STEP = "sampled for agents"

Group = frozenset[int]  # Of persons.


def band_width(min_count: int) -> int:
    """Each width is twice the last. Bands of 10 and of 11, from two bundles, could overlap in one number."""
    width = LOWEST_MIN_COUNT
    while width < min_count:
        width *= 2
    return width


def band(count: int, min_count: int) -> tuple[int, int]:
    width = band_width(min_count)
    low = count - count % width
    return low, low + width - 1


def failed_band(repetitions: Sequence[Sample], min_count: int) -> tuple[int, int] | None:
    """Of the repetition with most. The whole is known, so the rest must be as safe to show as the part."""
    counts = [
        [len(np.unique(sample.person[rows])) for rows in (sample.failed, ~sample.failed)]
        for sample in repetitions
    ]
    if any(0 < count < min_count for both in counts for count in both):
        return None
    most = max(failed for failed, _ in counts)
    return band(most, min_count) if most else (0, 0)


def safe_flags(flags: Iterable[str], *, is_binary: bool = False) -> tuple[str, ...]:
    """Both classes of a binary target that is shown are large, so there a small class is one of weights."""
    shown = (flag for flag in flags if is_binary or flag != _SMALL_CLASS)
    return tuple(dict.fromkeys(flag if _is_known(flag) else _OTHER_FLAGS for flag in shown))


def _is_known(flag: str) -> bool:
    words = _OF_TRAINING_TASK.sub("", flag)
    return words in (*PLAIN_FLAGS, _SMALL_CLASS) or bool(_NAMING_FLAGS.fullmatch(words))


def safe_split(words: str | None) -> str | None:
    """Without the date, or the values of an attribute, by which patients were held out."""
    if words is None or re.fullmatch(r"\d+ folds|[\d.]+% of persons held out|each [\w.-]+ in turn", words):
        return words
    if words.startswith("held out from"):
        return "held out by date"
    return "held out by an attribute" if words.endswith(" held out") else "another split"


def safe_steps(steps: Sequence[StepCount], min_count: int) -> list[StepCount]:
    """Without those whose mere presence, beside the cohort's size, could give the few that they left out."""
    return [*steps[:1]] + [
        step
        for before, step in pairwise(steps)
        if step.step not in _OCCASIONAL_STEPS or before.subjects - step.subjects >= min_count
    ]


def safe_questions(questions: Iterable[Question], min_count: int) -> list[Question]:
    """Of two that differ by a few patients, the first is kept.

    Such are death within 30 and 31 days, and a cohort and an agents' sample that has nearly all its deaths.
    """
    safe: list[Question] = []
    known: set[Group] = set()
    for question in questions:
        if question.undefined or _is_small(question, min_count):
            continue
        groups = _sized_groups(question)
        if not any(_differ_by_few(*pair, min_count) for pair in product(groups, known)):
            safe.append(question)
            known |= groups
    return safe


def sample_tells_few(task: BuiltTask, min_count: int, *, is_halved: bool) -> bool:
    """Whether the size of the agents' sample gives that of a small group.

    A sample takes equally many from each class, or from each half of one if it `is_halved`. It shrinks until
    the smallest of these groups is taken whole, and such a group's anchors stand for no others. A sample of
    everyone tells that the halves are equal.
    """
    anchors, balanced_on = task.anchors, task.content.balanced_on
    was_drawn = any(one.step == SAMPLING_STEP for one in task.manifest.steps)
    if not (anchors["atom"].has_nulls() or (is_halved and was_drawn)):
        return False
    has_classes = any(one.classes for one in task.content.targets if one.name == balanced_on)
    answers = task.anchor_answers[balanced_on] if balanced_on and has_classes else 0
    for members in anchors.select("person", "weight", "atom_weight", answer=answers).partition_by("answer"):
        whole = members.filter(np.isclose(members["atom_weight"], members["weight"]))
        groups = 2 if is_halved and len(whole) == len(members) else 1
        if 0 < whole["person"].n_unique() < groups * min_count:
            return True
    return False


def _persons(question: Question, rows: NDArray[np.bool_] | slice) -> Group:
    return frozenset(question.persons[question.answers.person[rows]].tolist())


def _is_small(question: Question, min_count: int) -> bool:
    """Where all but a few patients have the same answer, any score is about those few."""
    truth = question.answers.plain_answers
    values, counts = np.unique(truth, return_counts=True)
    is_usual = truth == values[np.argmax(counts)]
    parts = [~is_usual, is_usual] if len(values) == 2 else [~is_usual]
    if question.target.classes and not question.included.all():
        # An agents' sample shrinks to the size of the cohort's smallest class, and so tells that size.
        parts += [truth == value for value in values]
    return any(len(_persons(question, rows)) < min_count for rows in parts)


def _sized_groups(question: Question) -> set[Group]:
    """The cohort, and its classes if there are two."""
    truth = question.answers.plain_answers
    classes = values if len(values := np.unique(truth)) == 2 else ()
    return {_persons(question, slice(None)), *(_persons(question, truth == answer) for answer in classes)}


def _differ_by_few(one: Group, other: Group, min_count: int) -> bool:
    return 0 < abs(len(one) - len(other)) < min_count and (one < other or other < one)
