"""Lengths of time as packages and recipes write them."""

import re
from decimal import Decimal

# No bare `m`: it means minutes to some and months to others.
_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800, "y": 31_557_600}
_SPELLED = {
    "sec": "s",
    "second": "s",
    "min": "min",
    "minute": "min",
    "hr": "h",
    "hour": "h",
    "day": "d",
    "wk": "w",
    "week": "w",
    "yr": "y",
    "year": "y",
}
_LONGEST_SECONDS = 1000 * _SECONDS["y"]


def microseconds(text: str) -> int:
    """The length of `24h`, `-7 days` or `0`. A year is 365.25 days."""
    if text.strip() == "0":
        return 0
    if parts := re.fullmatch(
        r"([+-]?) ?([0-9]{1,12}|[0-9]{0,12}\.[0-9]{1,9}) ?([a-z]+)", " ".join(text.lower().split())
    ):
        sign, number, word = parts.groups()
        unit = _SECONDS.get(_SPELLED.get(word.removesuffix("s"), word))
        if unit and Decimal(number) * unit <= _LONGEST_SECONDS:
            return int(Decimal(sign + number) * unit * 1_000_000)
    raise ValueError(
        f"{text!r} is not a length of time. Write a number and s, min, h, d, w or y, such as 24h."
    )
