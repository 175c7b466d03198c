"""Which counts and scores may leave.

No count is given exactly: each is a band as wide as the smallest count allowed. A difference of two bands
is a range too, so subtraction finds no small count, within one bundle or between several.
"""

from collections.abc import Sequence

import numpy as np

from medomni.bench.scoring.targets import Question

MIN_COUNT = 10


def band(count: int, min_count: int) -> tuple[int, int]:
    low = count - count % min_count
    return low, low + min_count - 1


def part_band(parts: Sequence[int], whole: int, min_count: int) -> tuple[int, int] | None:
    """For some of a cohort's patients, counted in each repetition.

    A task's name can tell the whole, so the rest must be as safe to show as the part.
    """
    if not parts or any(0 < count < min_count for part in parts for count in (part, whole - part)):
        return None
    return band(max(parts), min_count) if any(parts) else (0, 0)


def is_too_small(question: Question, min_count: int) -> bool:
    """An AUC and its interval tell the sizes of the classes, so each class must be large enough."""
    answers = question.answers
    groups = [answers.person]
    if question.target.classes and len(question.target.classes) == 2:
        groups = [answers.person[answers.truth == answer] for answer in question.target.classes]
    return bool(question.undefined) or any(len(np.unique(persons)) < min_count for persons in groups)
