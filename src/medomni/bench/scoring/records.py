"""Makes the score record of one repetition, and keeps each once in the workspace's results."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from filelock import FileLock

from medomni.bench.scoring.sample import Sample
from medomni.bench.scoring.sides import Repetition, Side, config_hash
from medomni.bench.scoring.targets import Question
from medomni.bench.stats import probability
from medomni.core.contracts.records import ScoreRecord
from medomni.core.errors import ContractError
from medomni.core.files import atomic_file, json_sha256
from medomni.core.selection import Selection
from medomni.core.workspace import Workspace

FEWEST_IN_A_CLASS = 5
_NO_SCORE = dict.fromkeys(("value", "ci_low", "ci_high", "value_worst"))


def score_record(selection: Selection, side: Side, question: Question, repetition: Repetition) -> ScoreRecord:
    task, sample = question.task, question.sample(repetition)
    identity: dict[str, Any] = {
        "task_set": selection.set_name,
        "task": task.name,
        "target": question.target.name,
        "content_hash": task.manifest.content_hash,
        "config_hash": config_hash(task, side.arm, side.variant),
        "intelligence": side.intelligence.model_dump(),
        "arm": side.arm,
        "arm_variant": side.variant,
        "rep": repetition.rep,
        "subgroup": question.subgroup,
    }
    flags, failed = list(repetition.flags), int(np.count_nonzero(sample.failed))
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
        if question.target.metric == "auc":
            outcome |= _probability_scores(at_pool(side, question, sample))
        flags += _cautions(sample)
    if side.name != side.intelligence.name:
        flags.append("configured differently")
    return ScoreRecord(
        run_id=f"score-{json_sha256(identity)[:24]}",
        task_set_hash=selection.task_set.content_hash if selection.task_set else None,
        task_version=task.content.version,
        edition=task.manifest.edition,
        etl=task.manifest.etl,
        n_atoms=len(sample),
        n_persons=sample.n_persons,
        n_failed=failed,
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


def at_pool(side: Side, question: Question, sample: Sample) -> Sample:
    """A binary target's sample at the prevalence of the pool that the cohort was drawn from."""
    content = question.task.content
    weight, said = np.array([atom.weight for atom in content.atoms]), sample.prediction
    if side.intelligence.kind == "agent" and content.balanced_on:
        # An agent is told the balanced cohort's prevalence. A model has learned the pool's.
        truth = question.cohort.truth
        said = probability.shift_odds(said, float(np.mean(truth)), float(np.average(truth, weights=weight)))
    pool = sample.predicting(said).weighted(weight[question.included])
    return pool.predicting(pool.filled(probability.prevalence(pool)))


def _probability_scores(pool: Sample) -> dict[str, Any]:
    scores: dict[str, Any] = {"prevalence": probability.prevalence(pool)}
    scores["auprc"], scores["auprc_ci"] = probability.average_precision(pool)
    scores["brier"], scores["brier_ci"] = probability.brier(pool)
    scores["calibration_error"], scores["calibration_error_ci"] = probability.calibration_error(pool)
    return scores


def _cautions(sample: Sample) -> list[str]:
    answered = sample.prediction[~sample.failed]
    smallest = np.min(np.unique(sample.truth, return_counts=True)[1])
    cautions = {
        "constant predictions": len(answered) > 1 and np.ptp(answered) == 0,
        "too few in a class": sample.classes and smallest < FEWEST_IN_A_CLASS,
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
