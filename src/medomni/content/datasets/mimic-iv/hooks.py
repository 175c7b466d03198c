"""Labels that no rule can express."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime
from itertools import groupby
from statistics import median

from medomni.core.age import age_in_years
from medomni.studio.build.plan.nodes import Event

_CHRONIC_DAYS = 90


def _egfr(creatinine: float, age: float, *, female: bool) -> float:
    """CKD-EPI 2021, from creatinine in mg/dL."""
    ratio = creatinine / (0.7 if female else 0.9)
    exponent = -1.2 if ratio > 1 else -0.241 if female else -0.302
    return float(142 * ratio**exponent * 0.9938**age * (1.012 if female else 1))


def chronic_kidney_disease(events: Sequence[Event], prediction_time: datetime) -> float | None:
    """Whether eGFR stayed under 60 for 90 days. No label unless an adult's tests span that long."""
    born = next((event.time for event in events if event.code == "MEDS_BIRTH"), None)
    sex = next((event.code for event in events if event.code in ("GENDER//F", "GENDER//M")), None)
    if born is None or sex is None:
        return None
    by_day: defaultdict[date, list[float]] = defaultdict(list)
    for time, code, value in events:
        if code.startswith("LAB//") and time and value and 0 < value <= 50:
            by_day[time.date()].append(value)
    ages = dict(zip(by_day, age_in_years(born, list(by_day)).tolist(), strict=True))
    days = sorted(day for day, age in ages.items() if age >= 18)
    if not days or (days[-1] - days[0]).days < _CHRONIC_DAYS:
        return None

    def is_low(day: date) -> bool:
        return _egfr(median(by_day[day]), ages[day], female=sex == "GENDER//F") < 60

    spells = (list(spell) for low, spell in groupby(days, is_low) if low)
    return float(any((spell[-1] - spell[0]).days >= _CHRONIC_DAYS for spell in spells))
