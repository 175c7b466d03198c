"""Gathers each intelligence's answers to the tasks as they are built now."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from medomni.bench.runners.base import Batch
from medomni.bench.scoring.frames import predicted_values, runs_frame
from medomni.bench.stats.rows import Floats
from medomni.core.built import BuiltTask
from medomni.core.contracts.records import REACHED_AN_ENCODER, EncoderUse, Intelligence
from medomni.core.errors import MedOmniError, did_you_mean
from medomni.core.selection import Selection
from medomni.core.targets import kind_of
from medomni.core.workspace import Workspace

RUN_FIELDS = (
    *("run_id", "task", "config_hash", "content_hash", "atom", "rep", "intelligence", "agent"),
    *("model_served", "error_kind", "flags", "api_cost", "finished_at"),
)
_SIDE = ("intelligence_kind", "intelligence_name", "intelligence_fingerprint", "arm", "arm_variant")
_USES = ("called", "surfaced", "cited")
_SPLIT = ("relevant", "not_relevant")


@dataclass(frozen=True)
class Repetition:
    """One pass over a task's atoms."""

    rep: int
    predictions: Mapping[str, Floats]  # By target, in the order of the atoms; NaN for a failure.
    not_run: int
    infra: int  # Atoms whose every attempt was lost to infrastructure.
    api_cost: float | None
    flags: tuple[str, ...]
    served: frozenset[str]
    encoder_use: EncoderUse | None

    @property
    def unfinished(self) -> str | None:
        counts = {"lost to infrastructure failures": self.infra, "not run yet": self.not_run}
        atoms = len(next(iter(self.predictions.values())))
        return " and ".join(f"{n} of {atoms} atoms {state}" for state, n in counts.items() if n) or None


@dataclass(frozen=True)
class Side:
    """One config of an intelligence, under one arm."""

    intelligence: Intelligence
    arm: str | None
    variant: str | None
    name: str  # With `#<fingerprint>` where several configs share the name.
    newest: bool  # Of the configs that share the name, the one that ran last.
    repetitions: Mapping[str, Sequence[Repetition]]  # By task.
    outdated: frozenset[str]  # Tasks that it ran only as they were built before.

    @property
    def label(self) -> str:
        return self.name + self._suffixes[-1]

    @property
    def _suffixes(self) -> list[str]:
        arm = [f":{self.arm}"] if self.arm else []
        return ["", *arm, *([f"{arm[0]}/{self.variant}"] if self.variant else [])]

    def answers_to(self, reference: str) -> bool:
        """No arm changes a model, so it answers to any."""
        names = {self.name, self.intelligence.name, _fingerprinted(self.intelligence)}
        if self.arm is None and reference.rpartition(":")[0] in names:
            return True
        return reference in {name + suffix for name in names for suffix in self._suffixes}

    def finished(self, task: str) -> list[Repetition]:
        return [repetition for repetition in self.repetitions.get(task, ()) if not repetition.unfinished]

    def is_abandoned(self, selection: Selection) -> bool:
        """It is unfinished, and a later config has its name."""
        return not self.newest and bool(self.refusals(selection))

    def refusals(self, selection: Selection) -> list[str]:
        reasons = [f"{task}: it ran on an earlier build" for task in sorted(self.outdated)] + [
            f"{task}{f', repetition {one.rep}' if one.rep > 1 else ''}: {one.unfinished}"
            for task, repetitions in sorted(self.repetitions.items())
            for one in repetitions
            if one.unfinished
        ]
        again = f"Run `medomni bench run {selection.as_arguments}` again as before; it resumes."
        return [f"{self.label} is not scored on {reason}. {again}" for reason in reasons]


def _fingerprinted(intelligence: Intelligence) -> str:
    return f"{intelligence.name}#{intelligence.fingerprint[-8:]}"  # As its run's folder ends.


def sides_named(sides: Sequence[Side], reference: str) -> list[Side]:
    if found := [side for side in sides if side.answers_to(reference)]:
        return found
    labels = [side.label for side in sides]
    hint = did_you_mean(reference, labels) or f" Those that have: {', '.join(labels[:20]) or 'none'}."
    raise MedOmniError(f"{reference!r} has not run these tasks.{hint}")


def config_hash(task: BuiltTask, arm: str | None, variant: str | None) -> str | None:
    """What a run must have recorded to count; None if the arm is no longer built."""
    if arm is None:
        return Batch(task, None).config_hash
    built = (built for built in task.manifest.arms if (built.arm, built.variant) == (arm, variant))
    return next((Batch(task, one).config_hash for one in built), None)


def read_sides(workspace: Workspace, tasks: Sequence[BuiltTask]) -> list[Side]:
    return sides_of(runs_frame(workspace, RUN_FIELDS), predicted_values(workspace), tasks)


def sides_of(runs: pl.DataFrame, values: pl.DataFrame, tasks: Sequence[BuiltTask]) -> list[Side]:
    """From frames that are already read. `runs` has at least RUN_FIELDS."""
    by_name = {task.name: task for task in tasks}
    runs = runs.filter(pl.col("task").is_in(list(by_name))).sort("finished_at", maintain_order=True)
    configs = runs.select(_SIDE[:3]).unique(keep="last", maintain_order=True).rows()  # Newest last.
    passes: dict[tuple[str | None, ...], dict[str, list[Repetition]]] = {}
    outdated: dict[tuple[str | None, ...], set[str]] = {}
    for row in _passes(runs, values, tasks).iter_rows(named=True):
        key, task = tuple(row[column] for column in _SIDE), by_name[row["task"]]
        current = task.manifest.content_hash, config_hash(task, row["arm"], row["arm_variant"])
        by_task = passes.setdefault(key, {})
        if (row["content_hash"], row["config_hash"]) == current:
            by_task.setdefault(task.name, []).append(_repetition(task, row))
        else:
            outdated.setdefault(key, set()).add(task.name)
    sides = []
    for key, by_task in passes.items():
        intelligence = Intelligence.model_validate(
            dict(zip(("kind", "name", "fingerprint"), key, strict=False))
        )
        namesakes = [config for config in configs if config[1] == intelligence.name]
        name = _fingerprinted(intelligence) if len(namesakes) > 1 else intelligence.name
        earlier = frozenset(outdated.get(key, set()) - by_task.keys())
        sides.append(Side(intelligence, key[3], key[4], name, key[:3] == namesakes[-1], by_task, earlier))
    return sorted(sides, key=lambda side: side.label)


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


def _passes(runs: pl.DataFrame, values: pl.DataFrame, tasks: Sequence[BuiltTask]) -> pl.DataFrame:
    """One row for each side, task, build and repetition."""
    keys = [*_SIDE, "task", "content_hash", "config_hash", "rep"]
    places = pl.DataFrame(
        [(task.name, atom.atom, place) for task in tasks for place, atom in enumerate(task.content.atoms)],
        schema={"task": pl.String, "atom": pl.String, "place": pl.Int64},
        orient="row",
    )
    lost = pl.col("error_kind").eq_missing("infra")
    is_result, place, cost = pl.col("is_result"), pl.col("place"), pl.col("api_cost")
    runs = runs.join(places, on=("task", "atom"), how="left", maintain_order="left").with_columns(
        is_result=~lost & pl.struct(*keys, "atom", lost).is_first_distinct() & place.is_not_null(),
        batch=pl.struct(keys).rank("dense"),
        **_split_by_relevance(tasks),
    )
    answered = runs.filter(is_result & pl.col("error_kind").is_null()).select("run_id", "batch", "place")
    answers = (
        answered.join(values, on="run_id")
        .group_by("batch", "target")
        .agg("place", "value")
        .group_by("batch")
        .agg(answers=pl.struct("target", "place", "value"))
    )
    passes = runs.group_by("batch").agg(
        pl.col(keys).first(),
        *(pl.col("encoder_use").struct.field(use).filter(is_result).mean() for use in _USES),
        pl.col(_SPLIT).filter(is_result).mean(),
        results=is_result.sum(),
        tried=place.drop_nulls().n_unique(),
        api_cost=pl.when((cost.is_null() & ~lost).any()).then(None).otherwise(cost.sum()),
        flags=pl.col("flags").filter(is_result).explode().drop_nulls().unique(),
        served=pl.col("model_served").filter(is_result).drop_nulls().unique(),
    )
    return passes.join(answers, on="batch", how="left").sort("rep")


def _repetition(task: BuiltTask, row: Mapping[str, Any]) -> Repetition:
    atoms = len(task.content.atoms)
    given = {answers["target"]: answers for answers in row["answers"] or ()}
    predictions = {}
    for target in task.content.targets:
        values, (low, high) = np.full(atoms, np.nan), kind_of(target).valid_range(target)
        if target.name in given:
            values[given[target.name]["place"]] = given[target.name]["value"]
        predictions[target.name] = np.where((low <= values) & (values <= high), values, np.nan)
    return Repetition(
        rep=row["rep"],
        predictions=predictions,
        not_run=atoms - row["tried"],
        infra=row["tried"] - row["results"],
        api_cost=row["api_cost"],
        flags=tuple(sorted(row["flags"])),
        served=frozenset(row["served"]),
        encoder_use=None
        if row["called"] is None
        else EncoderUse(**{use: row[use] for use in _USES + _SPLIT}),
    )
