"""Places in a table of scores."""

from bisect import bisect_right
from collections.abc import Mapping
from typing import TypeVar

Key = TypeVar("Key")


def ranks_of(scores: Mapping[Key, float]) -> dict[Key, int]:
    """The highest is first, and those that tie share a rank."""
    in_order = sorted(scores.values())
    return {key: 1 + len(in_order) - bisect_right(in_order, score) for key, score in scores.items()}
