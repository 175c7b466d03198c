"""Leaves out the patients whose anchor, eligibility or label rests on a row that could not be loaded.

Each such event is put back, with an unknown value, at each time that could matter. If the plan then gives
something else, the patient is in doubt. So too if it does once a row is given the number, or the visit, that
it lacks.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from medomni.core.errors import MedOmniError
from medomni.core.loading.doubts import MOST_IN_DOUBT, remedy
from medomni.core.loading.event_table import EventTable
from medomni.core.loading.rules import EVENT_SCHEMA
from medomni.core.timeline.series import NO_TIME, Ints
from medomni.studio.build.cohorts.codes import matches_in, matching
from medomni.studio.build.cohorts.compiled import CompiledTask
from medomni.studio.build.cohorts.evidence import as_shard
from medomni.studio.build.cohorts.filling import CAUSE_SCHEMA, NO_VISIT_CAUSE, any_value, filled
from medomni.studio.build.concepts.mapping import is_concept
from medomni.studio.build.concepts.table import remedy as concept_remedy
from medomni.studio.build.plan import nodes as n
from medomni.studio.build.plan.execute import Left, Pool, first_anchors, run_on_shard
from medomni.studio.contracts.code_patterns import as_regex
from medomni.studio.contracts.concepts import CONCEPT_PREFIX

STEP = "not in doubt"
FEW_PATIENTS = 2  # So many in doubt stop no build, however small their class.
_SUBJECTS_AT_ONCE = 1_000
_FAULTS = {NO_VISIT_CAUSE: "have no visit", "unreadable_value": "have a value that cannot be read"}
_SUBJECT, _ANCHOR = "subject_id", ["subject_id", "T"]


def without_doubts(task: CompiledTask, table: EventTable, pool: Pool, with_gaps: Ints) -> Pool:
    """The pool after one more step, if any of it is in doubt. Much doubt that is not expected is refused.

    `with_gaps` are the subjects that `run_plans` names so.
    """
    plan = replace(task.plan, outputs=task.answers)
    doubts = _read_by(plan, table)
    subjects = np.union1d(doubts[_SUBJECT].to_numpy(), with_gaps)
    if not len(subjects):
        return pool
    changes, causes = list[pl.DataFrame](), [doubts.select(CAUSE_SCHEMA.names())]
    for part in pl.DataFrame({_SUBJECT: subjects}).iter_slices(_SUBJECTS_AT_ONCE):
        events, theirs = table.scan(part[_SUBJECT].to_list()).collect(), doubts.join(part, _SUBJECT)
        before = _rows(plan, run_on_shard(plan, as_shard(events)))
        changes += _changes(plan, before, _other_records(plan, events, theirs) if len(theirs) else ())
        for records, lacking in filled(task, plan, table, events):
            changes.append(pl.concat(_changes(plan, before, records)))
            causes.append(lacking.join(changes[-1], _SUBJECT, "semi"))
    rows, touched = _rows(plan, pool), pl.concat(changes)
    _require_little(task, table, rows, touched, pl.concat(causes).filter(~pl.col("expected")))
    kept = rows.with_row_index("row").join(touched, _ANCHOR, "anti", maintain_order="left")["row"].to_numpy()
    if len(kept) == len(rows):
        return pool
    subjects = pool.subjects[kept]
    return Pool(
        subjects,
        pool.prediction_times[kept],
        {name: values[kept] for name, values in pool.outputs.items()},
        (*pool.attrition, Left(STEP, len(kept), len(np.unique(subjects)))),
    )


def _read_by(plan: n.CohortPlan, table: EventTable) -> pl.DataFrame:
    """The doubts about codes that the plan reads. A code with a `*` is replaced by ones that it reads."""
    doubted = table.doubts["code"].unique().sort()
    if doubted.is_empty():
        return table.doubts
    read = matching(matches_in(plan), pl.concat([table.codes["code"], doubted]))
    pairs = [
        pl.DataFrame({"code": doubted, "read": doubted}).filter(
            pl.col("code").is_in(pl.concat(read).implode())
        )
    ]
    for code in doubted.filter(doubted.str.contains("*", literal=True)):
        firsts = pl.concat(codes.filter(codes.str.contains(as_regex([code]))).head(1) for codes in read)
        pairs.append(firsts.to_frame("read").select(pl.lit(code).alias("code"), "read"))
    return table.doubts.join(pl.concat(pairs).unique(), "code").drop("code").rename({"read": "code"})


def _rows(plan: n.CohortPlan, pool: Pool) -> pl.DataFrame:
    """A pool as a table. Its answers are in columns named by position, since a target can have any name."""
    answers = {str(i): pool.outputs[name] for i, (name, _) in enumerate(plan.outputs)}
    return pl.DataFrame({_SUBJECT: pool.subjects, "T": pool.prediction_times, **answers})


def _changes(
    plan: n.CohortPlan, before: pl.DataFrame, records: Iterable[pl.DataFrame]
) -> Iterator[pl.DataFrame]:
    """The anchors, with their answers, that only one of the record and another reading of it gives."""
    yield before.clear()
    for record in records:
        after = _rows(plan, run_on_shard(plan, as_shard(record)))
        theirs = before.join(record, _SUBJECT, "semi")
        yield theirs.join(after, after.columns, "anti")
        yield after.join(theirs, after.columns, "anti")


def _other_records(plan: n.CohortPlan, events: pl.DataFrame, doubts: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """What the records could be. Each frame has only the subjects whose record has not been tried so."""
    # Unlike the other events in doubt, such a death was loaded. It may have come later, or never.
    deaths = doubts.filter(cause="doubtful_death")
    sure = events.join(deaths, [_SUBJECT, "code"], "anti", maintain_order="left")
    if len(deaths):
        yield sure.join(deaths, _SUBJECT, "semi", maintain_order="left")
    unknown = any_value(plan)
    time = pl.col("at").cast(EVENT_SCHEMA["time"])
    tried = pl.DataFrame(schema={_SUBJECT: pl.Int64, "times": pl.List(pl.Int64)})
    for placed in _placements(plan, events, doubts):
        new = placed.group_by(_SUBJECT).agg(times=pl.col("at").sort()).join(tried, tried.columns, "anti")
        if len(new):
            tried = pl.concat([tried, new])
            added = placed.select(_SUBJECT, "code", "visit", time=time, occurred_at=time, text_value=unknown)
            yield pl.concat([sure, added], how="diagonal").join(new, _SUBJECT, "semi", maintain_order="left")


def _placements(plan: n.CohortPlan, events: pl.DataFrame, doubts: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The doubts with a time, `at`: as near as each can be to either side of each moment of the plan."""
    anchors = first_anchors(plan, as_shard(events))
    moments: list[n.Moment | None] = [n.Trigger(), plan.prediction_time]
    for node in n.walk(plan):
        moments += [node.start, node.end] if isinstance(node, n.Window) else []
        moments += [node.by] if isinstance(node, n.Occurs) else []
    earliest, latest = pl.col("earliest").cast(pl.Int64), pl.col("latest").cast(pl.Int64)
    for moment in dict.fromkeys(m for m in moments if m and not isinstance(m, n.Clip)):
        times = pl.DataFrame({_SUBJECT: anchors.triggers.owners, "near": anchors.moment(moment)})
        near = doubts.join(times.filter(pl.col("near") != NO_TIME), _SUBJECT, "left")
        for side in (-1, 1):
            at = pl.min_horizontal(pl.max_horizontal(pl.col("near") + side, earliest), latest)
            yield near.select(_SUBJECT, "code", "visit", at=at).drop_nulls("at").unique().sort(pl.all())


def _require_little(
    task: CompiledTask, table: EventTable, rows: pl.DataFrame, touched: pl.DataFrame, unexpected: pl.DataFrame
) -> None:
    """Refuse a build in which too many patients are in doubt, overall or in one class.

    A patient in doubt counts against each class that the patient could be of.
    """
    groups = {"patients": pl.lit(True)}
    for i, target in enumerate(task.targets):
        groups |= {f"patients with {target.name} = {c}": pl.col(str(i)) == c for c in target.classes or ()}
    for group, is_member in groups.items():
        theirs = unexpected.join(touched.filter(is_member), _SUBJECT, "semi")
        count, total = (
            frame[_SUBJECT].n_unique() for frame in (theirs, pl.concat([rows, touched]).filter(is_member))
        )
        if count > max(FEW_PATIENTS, MOST_IN_DOUBT * total):
            name, cause = theirs.group_by("table", "cause").len().sort("len", "table", "cause").row(-1)[:2]
            fault = _FAULTS.get(cause, "were set aside")
            if cause == NO_VISIT_CAUSE:
                advice = (
                    "Fill in their visit, and name its column in the package. Or, in place of `same_visit`, "
                    "give the window moments, as in `from: anchor, to: discharge`."
                )
            elif is_concept(name):
                advice = concept_remedy(table.dataset, name.removeprefix(CONCEPT_PREFIX))
            else:
                advice = remedy(table.dataset, name, cause)
            raise MedOmniError(
                f"{task.name}: {count:,} of the {total:,} possible {group} are in doubt, as rows of {name} "
                f"that could change their anchor or answer {fault}. {advice}"
            )
