"""Holds the codes that a task names against those that the dataset has.

A build stops at a code that matches nothing or looks mistyped, since it would guard nothing; and at a test
that the source writes in two units or two letter cases, since a rule would misread it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from medomni.core.contracts.event_table import BIRTH
from medomni.core.errors import MedOmniError, NotInCopy, did_you_mean
from medomni.core.loading.after_death import DEATH
from medomni.core.loading.doubts import FEW_ROWS, MOST_IN_DOUBT
from medomni.core.loading.event_table import EventTable
from medomni.core.timeline.codes import match_codes
from medomni.core.timeline.predicates import Match
from medomni.studio.build.cohorts.evidence import with_age_code
from medomni.studio.build.cohorts.follow_up import EVERY_CODE
from medomni.studio.build.concepts.mapping import is_concept
from medomni.studio.build.plan import nodes as n
from medomni.studio.build.plan.bounds import read_by_value
from medomni.studio.contracts.code_patterns import WILDCARD, as_regex
from medomni.studio.contracts.recipe import Codes

_OTHER_SCALE = 1.8  # Less than pounds to kilograms; two names of one unit give about 1.
_MOST_SHOWN, _NEIGHBOURS = 10, 1_000
_NOISE = r"[.\s]"


@dataclass(frozen=True)
class Use:
    """Codes that some part of a task names."""

    place: str
    codes: Codes
    needs_a_match: bool = False  # As a whole, even if each of its codes may be absent.


def _unmatched(patterns: Sequence[str], codes: pl.Series) -> Iterator[str]:
    """The patterns that match no code. One pass for all the patterns leaves few codes for each to look at."""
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
    """A suggestion of codes that are like the text.

    Likeness is slow to measure, so only codes that hold the text, or sort beside it, are compared.
    """
    ordered = codes.sort()
    beside = ordered.slice(max(0, ordered.search_sorted(text) - _NEIGHBOURS), 2 * _NEIGHBOURS)
    holding = ordered.filter(ordered.str.to_lowercase().str.contains(text.lower(), literal=True))
    return did_you_mean(text, {*beside, *holding.head(_NEIGHBOURS)})


def _problems(use: Use, codes: pl.Series, dataset: str) -> Iterator[str]:
    required = list(_unmatched(use.codes.codes, codes))
    if use.needs_a_match and not codes.str.contains(as_regex(use.codes.patterns)).any():
        required = required or list(use.codes.patterns[:1])
    for pattern in required:
        # A birth is spelt much like a death, and is never what was meant.
        hint = _hint(WILDCARD.sub("", pattern), codes.filter(codes != BIRTH) if pattern == DEATH else codes)
        yield f"{use.place}: no code of {dataset} matches {pattern!r}.{hint}"
    for pattern, code in _near_misses([p for p in use.codes.if_present if not is_concept(p)], codes):
        yield (
            f"{use.place}: {pattern!r} matches nothing, but {dataset} has {code!r}. Write codes one to an "
            "item and as the dataset spells them, and end a prefix with `*`."
        )


def require_matches(uses: Sequence[Use], table: EventTable) -> None:
    """Raise NotInCopy, with the likely spellings, if a code that must be there is not."""
    codes, dataset = with_age_code(table.codes)["code"], table.dataset
    problems: dict[str, None] = {}
    for problem in (problem for use in uses for problem in _problems(use, codes, dataset)):
        problems[problem] = None
        if len(problems) == _MOST_SHOWN:
            break
    if problems:
        advice = (
            "Correct the code, or add a rule for it to the dataset's package. "
            "If it is right but rare, list it under `if_present` beside a common one."
        )
        if table.copy and (absent_tables := sorted(table.copy.layout.absent)):
            advice += f" Or add the table that holds it: this copy lacks {', '.join(absent_tables)}."
        raise NotInCopy("\n".join([*problems, advice]))


def matches_in(plan: n.CohortPlan) -> set[Match]:
    """The codes and patterns that a plan reads, but for `*`, which only proves follow-up."""
    return {Match(m.codes, m.pattern) for m in n.walk(plan) if isinstance(m, Match)} - {EVERY_CODE}


def matching(matches: Iterable[Match], codes: pl.Series) -> list[pl.Series]:
    """For each match, the codes that it takes."""
    listed = codes.to_arrow(compat_level=pl.CompatLevel.oldest())
    return [codes.filter(match_codes(listed, match)) for match in matches]


def _codes_of(matches: Iterable[Match], table: EventTable) -> pl.Series:
    return pl.concat([table.codes["code"].clear(), *matching(matches, table.codes["code"])])


def require_one_spelling(task: str, plan: n.CohortPlan, table: EventTable) -> None:
    """Refuse a plan that reads a code which the dataset also writes in another letter case.

    A label on `LAB//cr` would take a patient with only `LAB//CR` for one who never had it.
    """
    if table.copy is None:
        return
    read = _codes_of(matches_in(plan), table)
    code, is_read = pl.col("code"), pl.col("code").is_in(read.implode())
    alike = table.codes.filter((is_read.any() & ~is_read.all()).over(code.str.to_lowercase()))["code"]
    if alike.is_empty():
        return
    counts = table.scan().filter(code.is_in(alike.implode())).group_by("code").len().collect()
    most = pl.max_horizontal(FEW_ROWS, MOST_IN_DOUBT * pl.col("len").sum().over(code.str.to_lowercase()))
    for missed, count in counts.filter(~is_read, pl.col("len") > most).sort("code").iter_rows():
        raise MedOmniError(
            f"{task} would pass over {count:,} events {missed}, though it reads that code in another letter "
            "case. Name both codes in the task, or join them with LOWER() under `derived` in package.yaml."
        )


def require_one_unit(task: str, plan: n.CohortPlan, table: EventTable) -> None:
    """Refuse a plan that reads the values of a code which comes in units of different sizes."""
    quantities = (*(step.condition for step in plan.steps), *(quantity for _, quantity in plan.outputs))
    matches = {match for quantity in quantities for match in read_by_value(quantity)}
    # A MEDS folder is read as it is, and a rule that tests another column may be testing the unit.
    matches = {match for match in matches if table.copy and not match.columns}
    if not matches:
        return
    codes, usual = _codes_of(matches, table), pl.col("usual")
    mixed = (
        table.scan()
        .filter(pl.col("code").is_in(codes.implode()), pl.col("unit").is_not_null())
        .group_by("code", "unit")
        .agg(usual=pl.col("numeric_value").abs().median())
        .group_by("code")
        .agg(
            low=pl.col("unit").get(usual.arg_min()),
            high=pl.col("unit").get(usual.arg_max()),
            ratio=usual.max() / usual.min(),
        )
        .filter(pl.col("ratio").fill_nan(1) > _OTHER_SCALE)
        .sort("code")
        .collect()
    )
    for code, low, high, _ in mixed.iter_rows():
        raise MedOmniError(
            f"{task} reads the values of {code}, which are in {low!r} and in {high!r}. In package.yaml, "
            "convert them to one unit, put the unit in the code, or give the code `ranges` in one unit."
        )
