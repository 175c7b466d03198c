"""Refuses a rule that would compare one code's values in two units with the same threshold."""

import polars as pl

from medomni.core.errors import MedOmniError
from medomni.core.loading.event_table import EventTable
from medomni.core.timeline.codes import match_codes
from medomni.studio.build.plan import nodes as n
from medomni.studio.build.plan.bounds import read_by_value

_OTHER_SCALE = 1.8  # Less than pounds to kilograms; two names of one unit give about 1.


def require_one_unit(task: str, plan: n.CohortPlan, table: EventTable) -> None:
    quantities = (*(step.condition for step in plan.steps), *(quantity for _, quantity in plan.outputs))
    matches = {match for quantity in quantities for match in read_by_value(quantity)}
    # A MEDS folder is read as it is, and a rule that tests another column may be testing the unit.
    matches = {match for match in matches if table.copy and not match.columns}
    if not matches:
        return
    known = table.codes["code"]
    listed = known.to_arrow(compat_level=pl.CompatLevel.oldest())
    codes = pl.concat(known.filter(match_codes(listed, match)) for match in matches)
    usual = pl.col("usual")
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
