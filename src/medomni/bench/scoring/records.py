"""Makes the score record of one repetition, and keeps each once in the workspace's results."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from filelock import FileLock

from medomni.bench.scoring.over_time import alarm_scores, horizon_scores
from medomni.bench.scoring.repetitions import Repetition
from medomni.bench.scoring.sample import Sample
from medomni.bench.scoring.sides import Side
from medomni.bench.scoring.targets import Question
from medomni.bench.stats import probability
from medomni.bench.stats.rows import FEWEST_PERSONS, class_sizes
from medomni.core.contracts.records import ScoreRecord, outranked, ranks_only
from medomni.core.errors import ContractError
from medomni.core.files import atomic_file, json_sha256
from medomni.core.selection import Selection
from medomni.core.workspace import Workspace

_NO_SCORE = dict.fromkeys(("value", "ci_low", "ci_high", "value_worst"))


def _flags_of_target(repetition: Repetition, question: Question) -> list[str]:
    """A repetition has the flags of all of its task's targets."""
    others = {target.name for target in question.task.content.targets} - {question.target.name}
    theirs = {flag(name) for name in others for flag in (outranked, ranks_only)}
    return [flag for flag in repetition.flags if flag not in theirs]


def score_record(selection: Selection, side: Side, question: Question, repetition: Repetition) -> ScoreRecord:
    task, sample = question.task, question.sample(repetition)
    identity: dict[str, Any] = {
        "task_set": selection.set_name,
        "task": task.name,
        "target": question.target.name,
        "content_hash": task.manifest.content_hash,
        "config_hash": repetition.config_hash,
        "intelligence": side.intelligence.model_dump(),
        "arm": side.arm,
        "arm_variant": side.variant,
        "rep": repetition.rep,
        "subgroup": question.subgroup,
    }
    flags, failed = _flags_of_target(repetition, question), int(np.count_nonzero(sample.failed))
    outcome: dict[str, Any]
    if repetition.unfinished:
        outcome = _NO_SCORE | {"reason": repetition.unfinished}
        flags += ["refused", "incomplete"]
        failed = 0 if question.subgroup else failed - repetition.infra - repetition.not_run
    elif reason := question.undefined:
        outcome = _NO_SCORE | {"reason": reason}
        flags.append("unscorable")
    else:
        outcome = _scores(question, sample)
        has_risks = ranks_only(question.target.name) not in flags
        if question.target.kind == "binary":
            pool = at_pool(side, question, sample)
            outcome |= _probability_scores(question, pool, has_risks)
            outcome |= alarm_scores(question, pool, sample.failed) if has_risks else {}
        elif question.target.kind == "time_to_event":
            outcome |= horizon_scores(sample, has_risks=has_risks)
        flags += _cautions(side, question, sample)
    if side.name != side.intelligence.name:
        flags.append("configured differently")
    return ScoreRecord(
        run_id=f"score-{json_sha256(identity)[:24]}",
        task_set_hash=selection.task_set.content_hash if selection.task_set else None,
        task_version=repetition.task_version,
        edition=task.manifest.edition,
        etl=task.manifest.etl,
        n_atoms=len(sample),
        n_persons=sample.n_persons,
        n_failed=failed,
        failure_causes=failure_causes(question, [repetition]),
        metric=question.target.metric,
        flags=tuple(flags),
        api_cost=None if question.subgroup else repetition.api_cost,
        encoder_use=None if question.subgroup else repetition.encoder_use,
        **identity,
        **outcome,
    )


def _scores(question: Question, sample: Sample) -> dict[str, Any]:
    metric = question.metric
    value, (low, high) = metric.value(sample), metric.interval(sample)
    skill = metric.skill(value, metric.chance(sample))
    return {
        "value": value,
        "ci_low": low,
        "ci_high": high,
        "value_worst": metric.worst(sample),
        "skill": skill,
    }


def failure_causes(question: Question, repetitions: Sequence[Repetition]) -> tuple[str, ...]:
    """Each cause with its count, the commonest first. They are not counted by subgroup."""
    counts = sum(
        (Counter(one.failures) for one in repetitions if not question.subgroup),
        Counter[str](),
    )
    return tuple(
        f"{cause}: {count}" for cause, count in sorted(counts.items(), key=lambda one: (-one[1], one[0]))
    )


def _was_told_the_cohorts_rate(side: Side, question: Question) -> bool:
    return side.intelligence.kind == "agent" and question.task.content.probabilities_for == "cohort"


def _pool_prevalence(pool: Sample) -> float:
    return probability.prevalence(pool) if pool.constant is None else pool.constant


def is_rescaled(side: Side, question: Question) -> bool:
    """Whether `at_pool` moves the side's probabilities from the cohort's prevalence to the pool's."""
    content = question.task.content
    is_drawn_by_it = question.target.kind == "binary" and question.target.name == content.balanced_on
    is_uneven = is_drawn_by_it and len({atom.weight for atom in content.atoms}) > 1
    return is_uneven and _was_told_the_cohorts_rate(side, question)


def at_pool(side: Side, question: Question, sample: Sample) -> Sample:
    """A binary target's sample at the prevalence of the pool that the cohort was drawn from."""
    content, said = question.task.content, sample.prediction
    if is_rescaled(side, question):
        # The cohort was drawn by this answer alone, so Bayes' rule gives the pool's probabilities.
        truth, weight = question.task.answers(question.target.name), [atom.weight for atom in content.atoms]
        said = probability.shift_odds(said, float(np.mean(truth)), float(np.average(truth, weights=weight)))
    pool = sample.predicting(said).weighted(question.pool_weight)
    return pool.predicting(pool.filled(_pool_prevalence(pool)))


def _probability_scores(question: Question, pool: Sample, has_risks: bool) -> dict[str, Any]:
    scores: dict[str, Any] = {"prevalence": probability.prevalence(pool)}
    share = scores["prevalence"] if question.subgroup else _pool_prevalence(pool)
    if probability.precision_bias(pool, share) > probability.TOLERATED_BIAS:
        scores["auprc_reason"] = "the cohort is too small for so rare an outcome: AUPRC would be too high"
    else:
        scores["auprc"], scores["auprc_ci"] = probability.average_precision(pool)
        lesser = probability.min_sensitivity_precision(pool)
        scores["min_sensitivity_precision"], scores["min_sensitivity_precision_ci"] = lesser
    if not has_risks:
        return scores
    for name, measure in (("brier", probability.brier), ("calibration_error", probability.calibration_error)):
        scores[name], scores[f"{name}_ci"] = probability.allowing_for_prevalence(measure, pool, share)
    return scores


def _cautions(side: Side, question: Question, sample: Sample) -> list[str]:
    answered, target = sample.prediction[~sample.failed], question.target
    sizes = class_sizes(sample.truth, sample.weight, sample.person) if sample.classes else {}
    if sample.horizon:
        sizes = {1: question.metric.size(sample)}
    is_reweighted = target.kind == "binary" and target.name != question.task.content.balanced_on
    cautions = {
        "constant predictions": len(answered) > 1 and np.ptp(answered) == 0,
        "too few in a class": any(size < FEWEST_PERSONS for size in sizes.values()),
        "told another prevalence": is_reweighted
        and np.ptp(sample.weight) > 0
        and _was_told_the_cohorts_rate(side, question),
        "rare answers unknown": target.kind == "number" and sample.pool is None,
    }
    return [flag for flag, applies in cautions.items() if applies]


def save_records(workspace: Workspace, records: Sequence[ScoreRecord]) -> None:
    """A record replaces the one with its `run_id`, which stands for what was scored."""
    path = workspace.results.resolve()
    with FileLock(path.with_name(f".{path.name}.lock")):
        lines = {}
        for number, line in enumerate(path.read_bytes().split(b"\n"), 1):
            try:
                if line.strip():
                    lines[json.loads(line)["run_id"]] = line
            except (ValueError, KeyError, TypeError):
                raise ContractError(f"{path}, line {number}: not a result record. Remove the line.") from None
        lines |= {record.run_id: record.model_dump_json().encode() for record in records}
        with atomic_file(path) as partial:
            partial.touch(mode=0o600)
            partial.write_bytes(b"".join(line + b"\n" for line in lines.values()))
