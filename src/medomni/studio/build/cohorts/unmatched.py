"""Refuses a code that matches nothing, or that may be absent but looks mistyped: it would guard nothing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from medomni.core.errors import NotInCopy, did_you_mean
from medomni.studio.build.concepts.mapping import is_concept
from medomni.studio.contracts.code_patterns import WILDCARD, as_regex
from medomni.studio.contracts.recipe import Codes

_MOST_SHOWN, _NEIGHBOURS = 10, 1_000
_NOISE = r"[.\s]"


@dataclass(frozen=True)
class Use:
    place: str
    codes: Codes
    needs_a_match: bool = False  # As a whole, even if each of its codes may be absent.


def _unmatched(patterns: Sequence[str], codes: pl.Series) -> Iterator[str]:
    """One pass for all the patterns leaves few codes for each to look at."""
    candidates = codes.filter(codes.str.contains(as_regex(patterns))) if patterns else codes
    return (pattern for pattern in patterns if not candidates.str.contains(as_regex([pattern])).any())


def _loosely(pattern: str) -> list[str]:
    """What it may have meant: no dots or spaces, a prefix, or several codes in one."""
    return [re.sub(_NOISE, "", part) + "*" for part in re.split(r"[,;](?=[^,;]*//)", pattern)]


def _near_misses(patterns: Sequence[str], codes: pl.Series) -> Iterator[tuple[str, str]]:
    def is_near(absent: Sequence[str]) -> pl.Expr:
        loose = as_regex(one for pattern in absent for one in _loosely(pattern))
        return pl.col("code").str.replace_all(_NOISE, "").str.contains(f"(?i){loose}")

    if absent := list(_unmatched(patterns, codes)):
        near = codes.to_frame("code").filter(is_near(absent))
        for pattern in absent if len(near) else ():
            yield from ((pattern, code) for code in near.filter(is_near([pattern]))["code"].head(1))


def _hint(text: str, codes: pl.Series) -> str:
    """Likeness is slow to measure, so only codes that hold the text, or sort beside it, are compared."""
    ordered = codes.sort()
    beside = ordered.slice(max(0, ordered.search_sorted(text) - _NEIGHBOURS), 2 * _NEIGHBOURS)
    holding = ordered.filter(ordered.str.to_lowercase().str.contains(text.lower(), literal=True))
    return did_you_mean(text, {*beside, *holding.head(_NEIGHBOURS)})


def _problems(use: Use, codes: pl.Series, dataset: str) -> Iterator[str]:
    required = list(_unmatched(use.codes.codes, codes))
    if use.needs_a_match and not codes.str.contains(as_regex(use.codes.patterns)).any():
        required = required or list(use.codes.patterns[:1])
    for pattern in required:
        hint = _hint(WILDCARD.sub("", pattern), codes)
        yield f"{use.place}: no code of {dataset} matches {pattern!r}.{hint}"
    for pattern, code in _near_misses([p for p in use.codes.if_present if not is_concept(p)], codes):
        yield (
            f"{use.place}: {pattern!r} matches nothing, but {dataset} has {code!r}. Write codes one to an "
            "item and as the dataset spells them, and end a prefix with `*`."
        )


def require_matches(uses: Sequence[Use], codes: pl.Series, dataset: str, absent_tables: list[str]) -> None:
    problems: dict[str, None] = {}
    for problem in (problem for use in uses for problem in _problems(use, codes, dataset)):
        problems[problem] = None
        if len(problems) == _MOST_SHOWN:
            break
    if problems:
        advice = (
            "Correct the code; or, if it is right but rare, list it under `if_present` beside a common one."
        )
        if absent_tables:
            advice += f" Or add the table that holds it: this copy lacks {', '.join(absent_tables)}."
        raise NotInCopy("\n".join([*problems, advice]))
