"""Refuses a plan that would misread a test which the source writes in two units, or in two letter cases."""

from collections.abc import Iterable

import polars as pl

from medomni.core.errors import MedOmniError
from medomni.core.loading.doubts import FEW_ROWS, MOST_IN_DOUBT
from medomni.core.loading.event_table import EventTable
from medomni.core.timeline.codes import match_codes
from medomni.core.timeline.predicates import Match
from medomni.studio.build.plan import nodes as n
from medomni.studio.build.plan.bounds import read_by_value
from medomni.studio.contracts.code_patterns import as_regex

_OTHER_SCALE = 1.8  # Less than pounds to kilograms; two names of one unit give about 1.


def _codes_of(matches: Iterable[Match], table: EventTable) -> pl.Series:
    known = table.codes["code"]
    listed = known.to_arrow(compat_level=pl.CompatLevel.oldest())
    return pl.concat([known.clear(), *(known.filter(match_codes(listed, match)) for match in matches)])


def require_one_spelling(task: str, plan: n.CohortPlan, table: EventTable) -> None:
    """A label on `LAB//cr` would take a patient with only `LAB//CR` for one who never had it."""
    if table.copy is None:
        return
    read = _codes_of({m for m in n.walk(plan) if isinstance(m, Match) and m.pattern != as_regex("*")}, table)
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
