"""Labels that no rule can express."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime
from statistics import median

from medomni.studio.build.plan.nodes import Event

_CHRONIC_DAYS = 90


def _egfr(creatinine: float, age: int, *, female: bool) -> float:
    """CKD-EPI 2021, from creatinine in mg/dL."""
    ratio = creatinine / (0.7 if female else 0.9)
    exponent = -1.2 if ratio > 1 else -0.241 if female else -0.302
    return float(142 * ratio**exponent * 0.9938**age * (1.012 if female else 1))


def chronic_kidney_disease(events: Sequence[Event], prediction_time: datetime) -> float | None:
    """No label unless an adult's creatinine was measured on days far enough apart to tell."""
    born = next((event.time for event in events if event.code == "MEDS_BIRTH"), None)
    sex = next((event.code for event in events if event.code in ("GENDER//F", "GENDER//M")), None)
    if born is None or sex is None:
        return None
    by_day: defaultdict[date, list[float]] = defaultdict(list)
    for time, code, value in events:
        if code.startswith("LAB//") and time and value and 0 < value <= 50 and time.year - born.year >= 18:
            by_day[time.date()].append(value)
    if not by_day or (max(by_day) - min(by_day)).days < _CHRONIC_DAYS:
        return None
    female = sex == "GENDER//F"
    low = [
        day
        for day, values in by_day.items()
        if _egfr(median(values), day.year - born.year, female=female) < 60
    ]
    return float(bool(low) and (max(low) - min(low)).days >= _CHRONIC_DAYS)
