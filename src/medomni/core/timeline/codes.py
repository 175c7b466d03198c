"""Matches predicates on a code dictionary, which is far shorter than the rows."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from medomni.core.errors import MedOmniError
from medomni.core.timeline.arrays import take, to_arrow, to_numpy
from medomni.core.timeline.predicates import Match
from medomni.core.timeline.series import Mask

# Always valid, and the same inside an alternation. Joined wildcards are slow, and the engine limits size.
_PLAIN, _MOST_JOINED = re.compile(r"[\w/ ^$|-]{1,200}"), 100


def match_codes(codes: pa.Array, match: Match) -> Mask:
    """Which codes of a dictionary match. Patterns run on polars' engine, as they do in ACES."""
    series = pl.Series(codes)
    found = series.is_in(list(match.codes))
    if match.pattern is not None:
        try:
            found |= series.str.contains(match.pattern)
        except pl.exceptions.ComputeError as error:
            reason = next((line for line in str(error).splitlines() if line.startswith("error: ")), error)
            raise MedOmniError(
                f"The pattern {match.pattern!r} cannot be used ({reason}). Correct it."
            ) from None
    return found.fill_null(False).to_numpy()


def rows_with(matched: Mask, code_indices: NDArray[np.int32]) -> Mask:
    """Which rows have a matched code. NumPy's own indexing would first widen every index."""
    return to_numpy(take(to_arrow(matched.view(np.uint8)), code_indices), np.uint8).view(bool)


def fewest_searches(matches: Sequence[Match]) -> list[Match]:
    """Join matches into as few as find the same codes, to save passes over a dictionary."""
    patterns = dict.fromkeys(match.pattern for match in matches if match.pattern is not None)
    plain = [pattern for pattern in patterns if _PLAIN.fullmatch(pattern)][:_MOST_JOINED]
    return [
        Match(tuple(code for match in matches for code in match.codes), "|".join(plain) or None),
        *(Match(pattern=pattern) for pattern in patterns if pattern not in plain),
    ]
