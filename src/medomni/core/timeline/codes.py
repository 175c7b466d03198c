"""Matches predicates on a code dictionary, which is far shorter than the rows."""

import re
from collections.abc import Sequence

import pyarrow as pa

from medomni.core.errors import MedOmniError
from medomni.core.timeline.kernels import has_pattern, is_among, is_ascii
from medomni.core.timeline.predicates import Match
from medomni.core.timeline.series import Mask

# Patterns are in Rust's syntax, as in ACES. Arrow's engine is already loaded, and reads them the same way but
# for flags, nested classes and set operations, some escapes and counts, and classes on text beyond ASCII.
_RUST_ONLY = re.compile(r"\(\?[^:]|\[\^?\]?[^]]*(\[|&&|--|~~)|\\[<>QuU0-9]|\{(?!\d+(,\d*)?\})")
_UNICODE_CLASS = re.compile(r"\\[bdsw]", re.IGNORECASE)
# Always valid, and the same inside an alternation. Joined wildcards are slow, and engines limit size.
_PLAIN, _MOST_JOINED = re.compile(r"[\w/ ^$|-]{1,200}"), 100


def match_codes(codes: pa.Array, match: Match) -> Mask:
    if match.pattern is None:
        return is_among(codes, match.codes)
    found = _search(codes, match.pattern)
    return found | is_among(codes, match.codes) if match.codes else found


def fewest_searches(matches: Sequence[Match]) -> list[Match]:
    """Between them they find the same codes, in fewer passes over a dictionary."""
    patterns = dict.fromkeys(match.pattern for match in matches if match.pattern is not None)
    plain = [pattern for pattern in patterns if _PLAIN.fullmatch(pattern)][:_MOST_JOINED]
    return [
        Match(tuple(code for match in matches for code in match.codes), "|".join(plain) or None),
        *(Match(pattern=pattern) for pattern in patterns if pattern not in plain),
    ]


def _search(codes: pa.Array, pattern: str) -> Mask:
    needs_unicode = _UNICODE_CLASS.search(pattern) and not is_ascii(codes).all()
    if not needs_unicode and not _RUST_ONLY.search(pattern):
        try:
            return has_pattern(codes, pattern)
        except pa.ArrowInvalid:
            pass
    import polars as pl

    try:
        return pl.Series(codes).str.contains(pattern).to_numpy()
    except pl.exceptions.ComputeError as error:
        reason = next((line for line in str(error).splitlines() if line.startswith("error: ")), str(error))
        raise MedOmniError(f"The pattern {pattern!r} cannot be used ({reason}). Correct it.") from None
