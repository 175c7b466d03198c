"""What a record could be if its rows had the number, or the visit, that a plan reads of them."""

from collections.abc import Iterator

import polars as pl

from medomni.core.loading.event_table import EventTable
from medomni.studio.build.cohorts.compiled import CompiledTask
from medomni.studio.build.cohorts.evidence import as_shard
from medomni.studio.build.plan import nodes as n
from medomni.studio.build.plan.bounds import DIGITS, TEXT, read_by_value
from medomni.studio.build.plan.gaps import read_by_visit, unread_rows, visitless_rows
from medomni.studio.contracts.code_patterns import could_match

CAUSE_SCHEMA = pl.Schema(
    {"subject_id": pl.Int64(), "table": pl.String(), "cause": pl.String(), "expected": pl.Boolean()}
)
NO_VISIT_CAUSE = "no_visit"
_SUBJECT, _ROW, _LEAST = "subject_id", "row", 0.001


def any_value(plan: n.CohortPlan) -> pl.Expr:
    """A bound, which the plan reads at every value. A hook was not written for values below zero."""
    return pl.lit(f">{_LEAST}" if any(isinstance(node, n.Hook) for node in n.walk(plan)) else ">-1e9")


def filled(
    task: CompiledTask, plan: n.CohortPlan, table: EventTable, events: pl.DataFrame
) -> Iterator[tuple[list[pl.DataFrame], pl.DataFrame]]:
    """For each kind of gap: other records of the subjects who have it, and their causes of doubt."""
    shard, events, aces = as_shard(events), events.with_row_index(_ROW), task.definition.aces
    # ACES says what such a row means for its own predicates.
    by_value = set(read_by_value(plan)) - set(read_by_value(aces and aces.plan))
    if len(unread := events[unread_rows(shard, by_value)]):
        # The number in the text tells which class the patient is likely lost from.
        likely = pl.col(TEXT).str.extract(DIGITS, 0).cast(pl.Float32, strict=False).clip(_LEAST)
        readings = unread.select(_ROW, any_value(plan).alias(TEXT)), unread.select(_ROW, numeric_value=likely)
        yield [_with(events, reading) for reading in readings], _unread_causes(table, unread)
    if len(visitless := events[visitless_rows(shard, read_by_visit(plan))]):
        spans = (
            events.drop_nulls("visit")
            .group_by(_SUBJECT, "visit")
            .agg(began=pl.min("occurred_at").dt.date(), ended=pl.max("time").dt.date())
        )
        during = (
            visitless.drop("visit")
            .join(spans, _SUBJECT)
            .filter(
                pl.col("time").dt.date() >= pl.col("began"),
                pl.col("occurred_at").dt.date() <= pl.col("ended"),
            )
            .sort(_ROW, "visit")
        )
        # Visits can share a day, so a row is tried in each.
        turns = during.with_columns(turn=pl.int_range(pl.len()).over(_ROW)).partition_by("turn")
        causes = during.select(_SUBJECT, table="code", cause=pl.lit(NO_VISIT_CAUSE), expected=False)
        yield [_with(events, turn.select(_ROW, "visit")) for turn in turns], causes


def _with(events: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    """The records that these cells are of, with the cells in their rows."""
    subjects = events[_SUBJECT].gather(cells[_ROW]).implode()
    return events.filter(pl.col(_SUBJECT).is_in(subjects)).update(cells, on=_ROW).drop(_ROW)


def _unread_causes(table: EventTable, unread: pl.DataFrame) -> pl.DataFrame:
    """A MEDS folder has no table to mend, so its patients are left out without stopping the build."""
    cause, copy, sources = "unreadable_value", table.copy, []
    tables = copy.package.config.tables if copy else {}
    for code in unread["code"].unique():
        names = [t for t in tables if any(r.value and could_match(r.code, [code]) for r in tables[t].rules)]
        is_expected = not copy or not names or any(cause in copy.expected[name] for name in names)
        sources.append((code, next(iter(names), code), cause, is_expected))
    causes = pl.DataFrame(sources, ["code", *CAUSE_SCHEMA.names()[1:]], orient="row")
    return unread.join(causes, "code").select(CAUSE_SCHEMA.names())
