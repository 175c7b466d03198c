"""Future invariance: rewrite the future in the patients' raw rows, and require the same evidence.

It takes the package's word on when each fact is known, and proves that no rule reaches past that word.
"""

from collections.abc import Iterator
from itertools import takewhile

import numpy as np
import polars as pl

from medomni.core.loading.expressions import columns_of_rule, timing_columns
from medomni.core.loading.values import TIME
from medomni.core.timeline.series import Mask
from medomni.studio.build.cohorts.evidence import cut
from medomni.studio.build.concepts.events import with_concepts
from medomni.studio.build.leaks.row_times import as_floats
from medomni.studio.build.leaks.subject import Checked, NotApplicable
from medomni.studio.build.leaks.tables import SampledTable
from medomni.studio.contracts.dummy import CANARY

_MOST_PATIENTS = 300
_LATER = pl.duration(days=400)


def _changed(column: pl.Series) -> pl.Expr:
    name = pl.col(column.name)
    if column.dtype == TIME:
        return name + _LATER
    if column.dtype == pl.Float64:
        return pl.when(name == 0).then(1.0).otherwise(0.0)
    return pl.lit(CANARY)


def _rewritten(table: SampledTable, is_theirs: Mask) -> pl.DataFrame:
    """A table with another future: rows that give only events after T are dropped, and such cells changed."""
    config, rows = table.sample.copy.package.config, table.raw.used
    fixed = timing_columns(config, table.name) | table.config.vouched.keys()
    known = [(columns_of_rule(rule), table.known(rule)) for rule in table.rules]

    def is_only_later(times: list[np.ndarray]) -> Mask:
        nothing = np.zeros(len(rows), bool)
        after, by_t = (
            np.any([nothing, *(test(t, table.t) for t in times)], axis=0)
            for test in (np.greater, np.less_equal)
        )
        return np.asarray(after & ~by_t)

    changes = []
    for column in rows:
        if column.dtype == TIME and column.name not in table.config.vouched:
            is_later = as_floats(column) > table.t
        elif column.name in table.columns and column.name not in fixed:
            is_later = is_only_later([times for columns, times in known if column.name in columns])
        else:
            continue
        if is_later.any():
            changes.append(
                pl.when(pl.Series(is_later)).then(_changed(column)).otherwise(column).alias(column.name)
            )
    return rows.with_columns(changes).filter(is_theirs & ~is_only_later([times for _, times in known]))


def future_invariance(checked: Checked) -> Iterator[str]:
    sample = checked.tables
    size = min([_MOST_PATIENTS, *(table.covered for table in sample.tables.values())])
    subjects, times = (checked.sample[name].head(size).to_numpy() for name in ("subject", "time"))

    def extracted(raw: dict[str, pl.DataFrame]) -> pl.DataFrame:
        events = sample.extractor.events(raw)
        return with_concepts(checked.task.evidence.concepts, events, checked.table.codes)

    def evidence(events: pl.DataFrame) -> pl.DataFrame:
        shown = checked.task.evidence.apply(cut(events, subjects, times), checked.table.codes)
        return shown.group_by(shown.columns).len()

    theirs = {name: table.patients < size for name, table in sample.tables.items()}
    real = {name: table.raw.used.filter(theirs[name]) for name, table in sample.tables.items()}
    rewritten = {name: _rewritten(table, theirs[name]) for name, table in sample.tables.items()}
    if all(real[name].equals(rewritten[name]) for name in real):
        raise NotApplicable("the sampled patients' rows hold nothing from after T to rewrite")
    after = evidence(extracted(rewritten))

    def changed_codes(events: pl.DataFrame) -> pl.Series:
        both = pl.concat([evidence(events), after])
        return both.filter(both.is_unique())["code"].unique().sort()

    # The loaded events are at hand, but can also differ by what only a load of all the rows sets aside.
    parts = takewhile(lambda part: part[0]["subject"][0] in subjects, checked.records.known())
    loaded = pl.concat(events.filter(pl.col("patient") < size) for _, events in parts)
    for code in changed_codes(extracted(real)) if len(changed_codes(loaded)) else ():
        yield f"{code} changes with raw data that was not known at T. Correct its `known`."
