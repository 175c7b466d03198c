"""The kinds of target. One object for each says how it is stored, asked and answered."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from medomni.core.contracts.built_task import KindName, Target

LARGEST_PREDICTION = 1e30  # Far past any measurement; sums of higher powers of it are still finite.


class TargetKind(ABC):
    name: ClassVar[KindName]
    label_column: ClassVar[str]  # Of MEDS labels.
    prediction_columns: ClassVar[tuple[str, ...]]  # Of MEDS predictions, the most telling first.
    default_metric: ClassVar[str]
    predicts_risk: ClassVar[bool] = False  # Whether a prediction is a probability.

    def answer_columns(self, target: Target) -> tuple[str, ...]:
        """The target's columns in a built task's table of answers."""
        return (target.name,)

    @property
    def label_columns(self) -> tuple[str, ...]:
        """Where MEDS labels hold each of the `answer_columns`."""
        return (self.label_column,)

    def answer_text(self, answer: float) -> str:
        """An answer as answers.csv holds it."""
        return str(int(answer))

    def is_answer(self, target: Target, value: float) -> bool:
        return value in (target.classes or ())

    def valid_range(self, target: Target) -> tuple[float, float]:
        """The least and the greatest prediction that can be scored."""
        assert target.classes
        return min(target.classes), max(target.classes)

    def prediction_problem(self, target: Target, value: float) -> str | None:
        """Why a submitted value cannot be scored, if it cannot."""
        low, high = self.valid_range(target)
        if not math.isfinite(value):
            return f"{target.name} is {value}, not a finite number"
        return None if low <= value <= high else f"{target.name} is {value:g}, outside {low:g} to {high:g}"

    @abstractmethod
    def wording(self, target: Target, *, balanced: bool) -> str:
        """Tells an agent the form of its answer, and the population that it is scored on."""


class Binary(TargetKind):
    name = "binary"
    label_column = "boolean_value"
    prediction_columns = ("predicted_boolean_probability", "predicted_boolean_value")
    default_metric = "auc"
    predicts_risk = True

    def wording(self, target: Target, *, balanced: bool) -> str:
        form = "Give the probability of yes, from 0 to 1."
        if not target.pool_counts:
            return form
        rate = _rough_share(target.pool_counts[1] / sum(target.pool_counts))
        return f"{form} Expect yes for {rate} of such patients."


class Ordinal(TargetKind):
    name = "ordinal"
    label_column = "integer_value"
    prediction_columns = ("predicted_float_value", "predicted_integer_value")
    default_metric = "qwk"

    def wording(self, target: Target, *, balanced: bool) -> str:
        low, high = self.valid_range(target)
        mix = " The classes are about equally common in this task." if balanced else ""
        return f"Give the class, from {low} to {high}.{mix}"


class Number(TargetKind):
    name: ClassVar[KindName] = "number"
    label_column = "float_value"
    prediction_columns: ClassVar[tuple[str, ...]] = ("predicted_float_value",)
    default_metric = "mae"

    def answer_text(self, answer: float) -> str:
        return np.format_float_positional(np.float32(answer), trim="0")

    def is_answer(self, target: Target, value: float) -> bool:
        return math.isfinite(value)

    def valid_range(self, target: Target) -> tuple[float, float]:
        return -LARGEST_PREDICTION, LARGEST_PREDICTION

    def wording(self, target: Target, *, balanced: bool) -> str:
        return "Give a number."


class TimeToEvent(Number):
    """The hours from T, and what ended them: 0 is censoring, 1 the event, and any more a competing one."""

    name = "time_to_event"
    prediction_columns = ("predicted_boolean_probability", "predicted_float_value")
    default_metric = "concordance"
    predicts_risk = True

    def answer_columns(self, target: Target) -> tuple[str, ...]:
        return target.name, event_column(target.name)

    @property
    def label_columns(self) -> tuple[str, ...]:
        return self.label_column, "integer_value"

    def is_answer(self, target: Target, value: float) -> bool:
        return 0 < value < math.inf

    def valid_range(self, target: Target) -> tuple[float, float]:
        return 0, 1

    def wording(self, target: Target, *, balanced: bool) -> str:
        rivals = " or ".join(name.replace("_", " ") for name in target.competing)
        before = f", and before any {rivals}" if rivals else ""
        return f"Give the probability, from 0 to 1, that it happens within {target.horizon:g} hours{before}."


# Number is last, so that labels with only a `float_value` are read as numbers.
KINDS: dict[KindName, TargetKind] = {
    kind.name: kind for kind in (Binary(), Ordinal(), TimeToEvent(), Number())
}


def event_column(target: str) -> str:
    """Of a time to event, the answer column that says what ended the time."""
    return f"{target}:event"


def onset_column(target: str) -> str:
    """Of a target with `alarms`, the answer column of the hours from T to the onset; null for none."""
    return f"{target}:onset"


def kind_of(target: Target) -> TargetKind:
    return KINDS[target.kind]


def _rough_share(share: float) -> str:
    """Rounded, so that it says nothing of any one patient: to a whole percent, or one digit near the ends."""
    rarer = 100 * min(share, 1 - share)
    if rarer < 0.1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"about {round(100 * share, 1 if rarer < 1 else 0):g}%"
