"""Finds asserted numbers that sum up a patient's whole record, such as the highest lactate of the stay."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from medomni.core.timeline.series import Floats, Ints
from medomni.studio.build.leaks.features import last_values
from medomni.studio.build.leaks.records import IS_KNOWN
from medomni.studio.build.leaks.signs import Sign, of_agreement
from medomni.studio.build.leaks.subject import Checked

_VALUE = pl.col("numeric_value").cast(pl.Float64)
# Each with the decimals that are compared: an export rounds what it works out.
_SUMMARIES: dict[str, tuple[Callable[[pl.Expr], pl.Expr], int]] = {
    "the last value": (partial(pl.Expr.last, ignore_nulls=True), 3),
    "the highest value": (pl.Expr.max, 3),
    "the lowest value": (pl.Expr.min, 3),
    "the mean": (pl.Expr.mean, 1),
    "the sum": (pl.Expr.sum, 0),
    "the count": (pl.Expr.count, 0),
}
_FEWEST_AGREEING = 10


def _changed_after_t(events: pl.LazyFrame) -> pl.LazyFrame:
    """patient, of, summary, decimals and value, where what followed T changed the summary.

    One that equals the code's first value is left out, since a weight at admission is often copied forward.
    """
    rows = events.drop_nulls(["numeric_value", "time"])
    rows = rows.with_columns(value=_VALUE, by_t=pl.when(IS_KNOWN).then(_VALUE))
    values, by_t = pl.col("value"), pl.col("by_t")
    groups = (
        rows.group_by("patient", of="code")
        .agg(
            values.first().alias("first"),
            *(summarise(values).alias(name) for name, (summarise, _) in _SUMMARIES.items()),
            *(summarise(by_t).alias(f"{name} by T") for name, (summarise, _) in _SUMMARIES.items()),
        )
        .cast({"of": pl.String})
        .collect()
    )

    def changed(name: str, decimals: int) -> pl.LazyFrame:
        whole, earlier, first = (
            pl.col(c).cast(pl.Float64).round(decimals) for c in (name, f"{name} by T", "first")
        )
        return (
            groups.lazy()
            .filter(whole.ne_missing(earlier), whole != first)
            .select("patient", "of", summary=pl.lit(name), decimals=pl.lit(decimals), value=whole)
        )

    return pl.concat(changed(name, decimals) for name, (_, decimals) in _SUMMARIES.items())


def signs_by_code(checked: Checked, shown: pl.DataFrame) -> dict[str, list[Sign]]:
    """Tests each code's last value in `shown`, whose rows are patient, code and value."""
    found: dict[str, list[Sign]] = defaultdict(list)
    shown = last_values(shown)
    if shown.is_empty():
        return found
    later = pl.concat(_changed_after_t(events).collect() for _, events in checked.records.whole())
    rounded = pl.concat(
        shown.select("patient", "code", decimals=pl.lit(n), value=pl.col("value").cast(pl.Float64).round(n))
        for n in {decimals for _, decimals in _SUMMARIES.values()}
    )
    pair = ["code", "of", "summary"]
    agreeing = rounded.join(later, ["patient", "decimals", "value"]).group_by(pair).len()
    sizes = later.group_by("of", "summary").len("theirs")
    agreeing = agreeing.join(sizes, ["of", "summary"]).join(shown.group_by("code").len("ours"), "code")
    likely = agreeing.filter(
        pl.col("len") >= _FEWEST_AGREEING, pl.col("len") >= 0.5 * pl.min_horizontal("ours", "theirs")
    )
    # Parted once: counts agree by chance in thousands of pairs.
    values = _by_patient(rounded.join(likely, "code", how="semi"), "code", "decimals")
    summaries = _by_patient(later.join(likely, ["of", "summary"], how="semi"), "of", "summary")
    for code, of, summary in likely.select(pair).sort(pair).iter_rows():
        (patients, x), (others, theirs) = values[code, _SUMMARIES[summary][1]], summaries[of, summary]
        _, here, there = np.intersect1d(patients, others, assume_unique=True, return_indices=True)
        says = f"the value of {code} is {summary} of {of}, counting those after T"
        found[code].append(of_agreement(x[here], theirs[there], len(sizes), says))
    return found


def _by_patient(rows: pl.DataFrame, *keys: str) -> dict[tuple[object, ...], tuple[Ints, Floats]]:
    parts = rows.partition_by(keys, as_dict=True)
    return {key: (part["patient"].to_numpy(), part["value"].to_numpy()) for key, part in parts.items()}
