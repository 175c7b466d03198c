"""Lays the stored answers of one pass over a task beside the task's anchors."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medomni.bench.prediction_table import FILE_NAME, values_by_target
from medomni.bench.stored import BATCHES, KEY, PREDICTIONS, RUNS, WHO, Pass, StoredRuns, pass_of
from medomni.core.built import BuiltTask, read_references
from medomni.core.contracts.built_task import ATOM_DATA, Target
from medomni.core.contracts.records import (
    PARTIAL,
    REACHED_AN_ENCODER,
    TABLE_FAMILIES,
    BatchRecord,
    EncoderUse,
    Intelligence,
    TrainingTask,
)
from medomni.core.targets import kind_of
from medomni.core.timeline.series import Floats

_USES = ("called", "surfaced", "cited")
_SPLIT = ("relevant", "not_relevant")
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Repetition:
    """One pass over a task: an agent's over its atoms, or a model's over all its anchors."""

    rep: int
    task_version: str
    config_hash: str
    predictions: Mapping[str, Floats]  # By target, for every anchor; NaN if it failed or was not asked.
    asked: NDArray[np.bool_]
    not_run: int = 0
    infra: int = 0  # Atoms whose every attempt was lost to infrastructure.
    failures: Mapping[str, int] = field(default_factory=dict)  # By cause. Retried attempts are none.
    api_cost: float | None = 0.0
    flags: tuple[str, ...] = ()
    served: frozenset[str] = frozenset()
    encoder_use: EncoderUse | None = None
    damage: str | None = None  # What its stored files have lost.
    mixed: str | None = None  # A family of which its atoms were served different encoders.
    is_pilot: bool = False  # It was asked about only some of the atoms.
    trained_on: tuple[TrainingTask, ...] = ()  # What it or its encoders learned from, beside the task.

    @property
    def n_failed(self) -> int:
        return sum(self.failures.values())

    @property
    def unfinished(self) -> str | None:
        """Why it cannot be scored, if it cannot."""
        if self.mixed:
            return f"its atoms were served different encoders of {self.mixed}"
        counts = {"lost to infrastructure failures": self.infra, "not run yet": self.not_run}
        atoms = np.count_nonzero(self.asked)
        left = " and ".join(f"{n} of {atoms} atoms {state}" for state, n in counts.items() if n)
        return self.damage or left or None


@dataclass(frozen=True)
class StoredPass:
    """The records of one side on one build of a task, in one repetition."""

    intelligence: Intelligence
    task: str
    content_hash: str
    config_hash: str
    arm: str | None
    variant: str | None
    rep: int
    finished_at: datetime
    attempts: Mapping[str, Any] | None  # A row of `_summed_attempts`.
    batch: BatchRecord | None
    lost: int  # Records that it once had.
    pilot: Sequence[str] | None  # Its atoms, if it was not meant to cover all.


def valid_or_nan(target: Target, values: Floats) -> Floats:
    """A value that the target cannot take is a failure."""
    low, high = kind_of(target).valid_range(target)
    return np.where((low <= values) & (values <= high), values, np.nan)


def read_passes(stored: StoredRuns, tasks: Sequence[BuiltTask]) -> list[StoredPass]:
    """The stored passes over any build of the tasks, in the order in which they ended."""
    attempts = {pass_of(row): row for row in _summed_attempts(stored, tasks).iter_rows(named=True)}

    def stored_pass(one: Pass) -> StoredPass:
        row, batch = attempts.get(one), stored.batches.get(one)
        ended = batch.finished_at if batch else row["finished_at"] if row else _LONG_AGO
        return StoredPass(one[0], *one[1], ended, row, batch, stored.lost.get(one, 0), stored.pilots.get(one))

    names = {task.name for task in tasks}
    known = dict.fromkeys([*attempts, *stored.batches, *stored.lost])
    return sorted((stored_pass(one) for one in known if one[1][0] in names), key=lambda one: one.finished_at)


def _within_pilots(stored: StoredRuns) -> pl.DataFrame:
    """Without what an interrupted, larger run left beside a pilot: those may be the easy patients."""
    if not stored.pilots:
        return stored.attempts
    columns = [*WHO, *KEY]
    rows = [(who.kind, who.name, who.fingerprint, *key, atoms) for (who, key), atoms in stored.pilots.items()]
    schema = {**stored.attempts.select(columns).schema, "atom": pl.List(pl.String)}
    pilots = pl.DataFrame(rows, schema, orient="row")
    outside = stored.attempts.join(pilots, on=columns, how="semi", nulls_equal=True).join(
        pilots.explode("atom"), on=[*columns, "atom"], how="anti", nulls_equal=True
    )
    return stored.attempts.filter(~pl.col("run_id").is_in(outside["run_id"].implode()))


def _summed_attempts(stored: StoredRuns, tasks: Sequence[BuiltTask]) -> pl.DataFrame:
    """One row for each pass, with its results as lists."""
    is_result, cost = pl.col("is_result"), pl.col("api_cost")
    attempts = _within_pilots(stored).filter(pl.col("task").is_in([task.name for task in tasks]))
    attempts = attempts.with_columns(batch=pl.struct(*WHO, *KEY).rank("dense"), **_split_by_relevance(tasks))
    answers = (
        attempts.filter(is_result, pl.col("error_kind").is_null())
        .select("run_id", "batch", "atom")
        .join(stored.values, on="run_id")
        .group_by("batch", "target")
        .agg("atom", "value")
        .group_by("batch")
        .agg(answers=pl.struct("target", "atom", "value"))
    )
    causes = (
        pl.col("cause")
        .cast(pl.String)
        .fill_null("other")
        .filter(is_result & (pl.col("error_kind") == "agent"))
    )
    tells_its_encoders = pl.col("error_kind").is_null() | pl.col("encoder_use").is_not_null()
    unknown_cost = (cost.is_null() & pl.col("error_kind").ne_missing("infra")).any()
    passes = attempts.group_by("batch").agg(
        pl.col(*WHO, *KEY, "task_version").first(),
        pl.col("finished_at").max(),
        *(pl.col("encoder_use").struct.field(use).filter(is_result).mean() for use in _USES),
        pl.col(_SPLIT).filter(is_result).mean(),
        pl.col("flags", "leak_flags").filter(is_result).explode().drop_nulls().unique(),
        pl.col("encoders_trained_on").filter(is_result).explode().drop_nulls().unique(maintain_order=True),
        results=pl.col("atom").filter(is_result),
        encoders=pl.struct("atom", "encoders_served").filter(is_result & tells_its_encoders),
        damaged=pl.col("atom").filter("damaged"),
        tried=pl.col("atom").n_unique(),
        causes=causes,
        api_cost=pl.when(unknown_cost).then(None).otherwise(cost.sum()),
        served=pl.col("model_served").filter(is_result).drop_nulls().unique(),
    )
    return passes.join(answers, on="batch", how="left")


def _split_by_relevance(tasks: Sequence[BuiltTask]) -> dict[str, pl.Expr]:
    """Whether an attempt called an encoder of a family that bears on its task, and one of any other."""
    declared = {t.name: list(t.manifest.relevance.declared) for t in tasks if t.manifest.relevance}
    call = pl.element().struct
    reached = pl.col("encoder_calls").list.filter(call.field("status").is_in(REACHED_AN_ENCODER))
    families = reached.list.eval(call.field("encoder_id").str.split("__").list.first())
    relevant = pl.col("task").replace_strict(declared, default=None, return_dtype=pl.List(pl.String))
    is_known = pl.col("encoder_use").is_not_null() & pl.col("task").is_in(list(declared))
    parts = families.list.set_intersection(relevant), families.list.set_difference(relevant)
    return {
        name: pl.when(is_known).then(part.list.len() > 0) for name, part in zip(_SPLIT, parts, strict=True)
    }


def repetitions_of(
    stored: StoredRuns, task: BuiltTask, passes: Sequence[StoredPass], flags: Sequence[str]
) -> list[Repetition]:
    """One side's passes on one build, in order. Each gets `flags` beside its own."""
    mixed, repetitions = _mixed_family(task, passes), []
    # Repetitions are averaged on the same patients, so a pilot beside a larger pass is an unfinished one.
    widest = max((one.pilot for one in passes), key=lambda atoms: len(atoms or task.content.atoms))
    for one in sorted(passes, key=lambda one: one.rep):
        made = (
            _of_attempts(task, replace(one, pilot=widest))
            if one.intelligence.kind == "agent" or (one.attempts and not one.batch)
            else _of_batch(stored, task, one)
        )
        repetitions.append(replace(made, flags=tuple(dict.fromkeys([*made.flags, *flags])), mixed=mixed))
    return repetitions


def _unanswered(task: BuiltTask, one: StoredPass, rows: NDArray[np.int64] | slice, damage: str) -> Repetition:
    asked = np.zeros(len(task.anchors), np.bool_)
    asked[rows] = True
    nothing = {target.name: np.full(len(asked), np.nan) for target in task.content.targets}
    return Repetition(
        one.rep, task.content.version, one.config_hash, nothing, asked, int(asked.sum()), damage=damage
    )


def _of_batch(stored: StoredRuns, task: BuiltTask, one: StoredPass) -> Repetition:
    if not one.batch:
        return _unanswered(task, one, slice(None), f"the record of its predictions is lost from {BATCHES}")
    if (rows := stored.rows_of(one.batch)) is None:
        return _unanswered(task, one, slice(None), f"its {FILE_NAME} is missing or damaged")
    return Repetition(
        rep=one.rep,
        task_version=one.batch.task_version,
        config_hash=one.config_hash,
        predictions=values_by_target(rows),
        asked=np.ones(len(task.anchors), np.bool_),
        failures={"no answer": one.batch.n_failed} if one.batch.n_failed else {},
        flags=(*one.batch.flags, *one.batch.leak_flags),
        trained_on=tuple(filter(None, (one.batch.trained_on, *one.batch.encoders_trained_on))),
    )


def _of_attempts(task: BuiltTask, one: StoredPass) -> Repetition:
    anchor_of = dict(zip((atom.atom for atom in task.content.atoms), task.sample.tolist(), strict=True))
    if one.pilot:
        anchor_of = {atom: anchor_of[atom] for atom in one.pilot if atom in anchor_of}
    atoms = len(anchor_of)
    lost = f"the records of {one.lost} of {atoms} atoms are lost from {RUNS}"
    blank = replace(
        _unanswered(task, one, np.array([*anchor_of.values()], np.int64), lost), is_pilot=bool(one.pilot)
    )
    if not (row := one.attempts):
        return blank
    given = {answers["target"]: answers for answers in row["answers"] or ()}
    failures, results = Counter[str](row["causes"]), len(row["results"])
    predictions, short = dict(blank.predictions), 0
    for target in task.content.targets:
        answers = given.get(target.name, {"atom": [], "value": []})
        known = [
            (anchor_of[a], v)
            for a, v in zip(answers["atom"], answers["value"], strict=True)
            if a in anchor_of
        ]
        predictions[target.name][[anchor for anchor, _ in known]] = [value for _, value in known]
        predictions[target.name] = valid_or_nan(target, predictions[target.name])
        short = max(short, results - failures.total() - len(known))
    answered = np.count_nonzero(~np.isnan(list(predictions.values())).any(axis=0))
    failures += Counter({"invalid answer": results - failures.total() - short - int(answered)})
    harmed = len(set(row["damaged"]).difference(row["results"]))
    damage = [lost] * bool(one.lost)
    if harmed or short:
        damage.append(
            f"the predictions of {harmed + short} of {atoms} atoms are lost or changed in {PREDICTIONS}"
        )
    return replace(
        blank,
        task_version=row["task_version"],
        predictions=predictions,
        not_run=atoms - row["tried"] + harmed + short,
        infra=row["tried"] - results - harmed,
        failures=dict(failures.most_common()),
        api_cost=row["api_cost"],
        flags=(*[PARTIAL] * blank.is_pilot, *sorted(row["flags"]), *sorted(row["leak_flags"])),
        served=frozenset(row["served"]),
        encoder_use=None if row["called"] is None else EncoderUse(**{u: row[u] for u in _USES + _SPLIT}),
        damage=" and ".join(damage) or None,
        trained_on=tuple(map(_training_task, row["encoders_trained_on"])),
    )


def _training_task(fields: Mapping[str, Any]) -> TrainingTask:
    """A frame holds a null for each route that has no conditions."""
    conditions = {route: own for route, own in fields["policy"]["route_conditions"].items() if own}
    return TrainingTask.model_validate(
        {**fields, "policy": fields["policy"] | {"route_conditions": conditions}}
    )


def _mixed_family(task: BuiltTask, passes: Sequence[StoredPass]) -> str | None:
    """A family of which two atoms that both have it were served different encoders."""
    served: dict[tuple[str, ...], set[str]] = {}  # The atoms that got each list of encoders.
    for row in (one.attempts for one in passes if one.attempts):
        for result in row["encoders"]:
            served.setdefault(tuple(result["encoders_served"] or ()), set()).add(result["atom"])
    for family in sorted({encoder.partition("__")[0] for encoders in served for encoder in encoders}):
        kinds = set()
        for encoders, atoms in served.items():
            own = frozenset(encoder for encoder in encoders if encoder.partition("__")[0] == family)
            if own or any(_has_family(task, passes[0], atom, family) for atom in atoms):
                kinds.add(own)
        if len(kinds) > 1:
            return family
    return None


def _has_family(task: BuiltTask, one: StoredPass, atom: str, family: str) -> bool:
    """As far as can be told: a replaced build has no atoms."""
    arms = (built for built in task.manifest.arms if (built.arm, built.variant) == (one.arm, one.variant))
    folders = [] if task.replaced else [task.atom_folder(arm, atom) / ATOM_DATA for arm in arms]
    return family in TABLE_FAMILIES or any(r["family"] == family for f in folders for r in read_references(f))
