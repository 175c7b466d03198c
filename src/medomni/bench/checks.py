"""Bench's audit checks: that tasks can be scored, and that runs are whole and kept to their rules."""

from collections import defaultdict
from collections.abc import Iterator

from medomni.bench.arms import find_arm
from medomni.bench.ledger import Key, record_key
from medomni.bench.scoring.checks import check_scoring
from medomni.core.auditing import Checks, Item, NotAssessed
from medomni.core.built import BuiltTask
from medomni.core.checks import built_task
from medomni.core.contracts.records import PredictionRecord, RunRecord
from medomni.core.errors import MedOmniError
from medomni.core.storage.jsonl import read_records
from medomni.core.targets import kind_of

CHECKS = Checks()


@CHECKS.add("tasks", "conformance", "scorable")
def _scorable(item: Item) -> Iterator[str]:
    check_scoring(item.once(built_task))
    yield from ()


def _records(item: Item) -> list[RunRecord]:
    return list(read_records(item.workspace.runs / item.name / "runs.jsonl", RunRecord))


def _predictions(item: Item) -> dict[str, dict[str, float]]:
    by_run: dict[str, dict[str, float]] = defaultdict(dict)
    for one in read_records(item.workspace.runs / item.name / "predictions.jsonl", PredictionRecord):
        by_run[one.run_id][one.target] = one.value
    return by_run


def _current(item: Item) -> list[tuple[RunRecord, BuiltTask]]:
    """The records of tasks that are still built as they ran. No other record is ever scored."""
    records, tasks = item.once(_records), {}
    for name in {record.task for record in records}:
        try:
            tasks[name] = BuiltTask.open(item.workspace, name)
        except MedOmniError:  # The task's own checks report it.
            continue
    current = [
        (record, task)
        for record in records
        if (task := tasks.get(record.task)) and task.manifest.content_hash == record.content_hash
    ]
    if not current:
        raise NotAssessed("None of its tasks is still built as it ran.")
    return current


@CHECKS.add("runs", "completeness", "every atom has a result")
def _finished(item: Item) -> Iterator[str]:
    left: dict[Key, set[str]] = {}
    for record, task in item.once(_current):
        if record_key(record) not in left:
            left[record_key(record)] = {atom.atom for atom in task.content.atoms}
        if record.error_kind != "infra":
            left[record_key(record)].discard(record.atom)
    for (name, _, _, arm, *_), atoms in left.items():
        if atoms:
            under = f" ({arm})" if arm else ""
            yield f"{name}{under}: {len(atoms)} atoms have no result. Run it again; it resumes."


@CHECKS.add("runs", "conformance", "predictions")
def _valid_predictions(item: Item) -> Iterator[str]:
    predictions = item.once(_predictions)
    for record, task in item.once(_current):
        for target in () if record.error_kind else task.content.targets:
            value = predictions[record.run_id].get(target.name)
            if value is None:
                yield f"{task.name}: a finished attempt has no prediction of {target.name}."
            elif problem := kind_of(target).prediction_problem(target, value):
                yield f"{task.name}: {problem}."


@CHECKS.add("runs", "conformance", "one intelligence")
def _one_intelligence(item: Item) -> Iterator[str]:
    results = [record for record in item.once(_records) if record.error_kind != "infra"]
    if len({record.intelligence.fingerprint for record in results}) > 1:
        yield "It holds the records of more than one config."
    if len(served := {record.model_served for record in results if record.model_served}) > 1:
        yield f"Its answers came from {' and '.join(sorted(served))}. Set `model_served`, and run again."


@CHECKS.add("runs", "isolation", "route allowed")
def _route(item: Item) -> Iterator[str]:
    for record, task in item.once(_current):
        verdict = record.route and task.content.policy.verdict(record.route)
        if verdict == "deny":
            yield f"{task.name} went by the route {record.route}, which its policy denies."
        elif verdict == "conditional" and not record.accepted_conditions:
            yield f"{task.name} went by the route {record.route} without its conditions being accepted."


@CHECKS.add("runs", "isolation", "arm kept")
def _arm(item: Item) -> Iterator[str]:
    answered = {
        (record.task, record.agent.arm)
        for record in item.once(_records)
        if record.agent and any(call.status == 200 for call in record.agent.encoder_calls)
    }
    for task, arm in sorted(answered):
        if find_arm(arm).encoders == "none":
            yield f"{task}: an encoder answered under the arm {arm}, which has none."
