"""A few patients of a task, so that a reviewer can hold the answers against the records. Patient data."""

from dataclasses import dataclass

import polars as pl

from medomni.core.contracts.built_task import Target
from medomni.core.contracts.dataset import FILE_PREFIX
from medomni.core.contracts.event_table import STAGED_COLUMNS
from medomni.core.loading.after_death import DEATH
from medomni.core.loading.event_table import EventTable
from medomni.core.timeline.series import HOUR
from medomni.studio.build.cohorts.compiled import CompiledTask
from medomni.studio.build.cohorts.evidence import cut
from medomni.studio.build.cohorts.pool import Patients, answer
from medomni.studio.contracts.code_patterns import as_regex

_OF_EACH_ANSWER, _ROWS_SHOWN = 3, 1_000


@dataclass(frozen=True)
class NearestRows:
    rows: list[tuple[object, ...]]  # Those nearest the prediction, in order of time.
    total: int

    @classmethod
    def of(cls, events: pl.DataFrame) -> "NearestRows":
        nearest = events.sort(pl.col("hours").abs(), maintain_order=True).head(_ROWS_SHOWN)
        return cls(nearest.sort("hours", maintain_order=True).select(STAGED_COLUMNS).rows(), len(events))


@dataclass(frozen=True)
class Record:
    subject: int
    answers: dict[str, str]
    behind_answer: NearestRows
    shown: NearestRows


def answer_text(target: Target, value: float) -> str:
    return ("no", "yes")[int(value)] if target.kind == "binary" else f"{value:g}"


def sample_records(task: CompiledTask, table: EventTable, eligible: Patients) -> list[Record]:
    first, rows = task.balanced_on or task.targets[0], eligible.rows
    if first.classes:
        rows = rows.group_by(answer(first), maintain_order=True).head(_OF_EACH_ANSWER)
    else:
        rows = rows.head(2 * _OF_EACH_ANSWER)
    if rows.is_empty():
        return []
    events = table.scan(rows["subject"].to_list()).collect()
    known = cut(events, rows["subject"].to_numpy(), rows["time"].to_numpy())
    shown = task.evidence.apply(known, table.codes).with_columns(
        hours=pl.col("offset") / HOUR, text=pl.when(~pl.col("code").str.starts_with(FILE_PREFIX)).then("text")
    )
    read = [pattern for one in task.reads if one.in_label for pattern in one.codes.patterns]
    sources = events.filter(pl.col("code").str.contains(as_regex([*read, DEATH])))
    sources = sources.join(table.codes, on="code", how="left").rename(
        {"numeric_value": "value", "text_value": "text"}
    )
    happened = pl.coalesce("occurred_at", "time").cast(pl.Int64)
    return [
        Record(
            row["subject"],
            {target.name: answer_text(target, row[answer(target)]) for target in task.targets},
            NearestRows.of(
                sources.filter(subject_id=row["subject"]).with_columns(hours=(happened - row["time"]) / HOUR)
            ),
            # A leak is one code among many rows, so each code is shown once.
            NearestRows.of(shown.filter(anchor=position).unique("code", keep="last", maintain_order=True)),
        )
        for position, row in enumerate(rows.iter_rows(named=True))
    ]
