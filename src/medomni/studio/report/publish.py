"""Decides which results may leave, and writes them as a bundle."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import reduce
from itertools import product
from pathlib import Path
from typing import Any

from medomni.bench.scoring.metrics import find_metric
from medomni.bench.scoring.records import save_records
from medomni.bench.scoring.score import NOT_RUN, UNTRAINED
from medomni.bench.scoring.sides import side_label
from medomni.bench.scoring.targets import Question, questions_of
from medomni.core.built import BuiltTask, content_folder
from medomni.core.contracts.policy import DatasetPolicy
from medomni.core.contracts.published import (
    EncoderEffect,
    PublishedResults,
    PublishedScore,
    PublishedStep,
    PublishedSummary,
    PublishedTask,
    Withheld,
)
from medomni.core.contracts.records import TrainingTask
from medomni.core.encoder_training import policy_of_any_edition
from medomni.core.errors import MedOmniError, UsageError
from medomni.core.loading.package import package_names
from medomni.core.selection import Selection
from medomni.core.standing import change_since_build, with_present_policy
from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts.definition import find_task
from medomni.studio.report.analysis import Analysis, WorkspaceRecords, analyse
from medomni.studio.report.disclosure import (
    LOWEST_MIN_COUNT,
    MIN_COUNT,
    SAMPLING_STEP,
    band,
    failed_band,
    safe_flags,
    safe_questions,
    safe_split,
    safe_steps,
    sample_tells_few,
)
from medomni.studio.report.document import write_document
from medomni.studio.report.findings import Conclusions
from medomni.studio.report.plots.figure import file_stem
from medomni.studio.report.published_page import published_chapter
from medomni.studio.report.score_table import (
    by_target,
    cohorts_of,
    label_of,
    rungs_of,
)

_log = logging.getLogger(__name__)

Asked = tuple[str, str, str, int]  # A task, its content hash, a target, and the number of anchors.


@dataclass(frozen=True)
class Cleared:
    """What may leave of one analysis."""

    analysis: Analysis
    tasks: Sequence[BuiltTask]  # Those that their policy allows.
    shown: Mapping[tuple[str, str, str], Question]  # The part of `Analysis.asked` that may be scored.
    telling: set[str]  # The content hashes of the builds whose sample's size must not be known.
    # By task and side's label, what it or its encoders learned from, with today's policy.
    trained_on: Sequence[tuple[tuple[str, str], TrainingTask]]

    @property
    def is_whole(self) -> bool:
        """Whether every score is shown. If not, a mean over targets would give away those that are not."""
        scored = (row for row in self.analysis.scores.rows if row.value is not None)
        return all((row.task, row.target, label_of(row)) in self.shown for row in scored)

    @property
    def barred(self) -> dict[tuple[str, str], str]:
        """By task and side's label, a dataset that was learned from and that lets no score leave."""
        return {
            key: one.dataset for key, one in self.trained_on if one.policy.publish.aggregate_scores == "deny"
        }

    @property
    def denied(self) -> list[BuiltTask]:
        allowed = {task.name for task in self.tasks}
        return [task for task in self.analysis.tasks if task.name not in allowed]


def publish(
    workspace: Workspace,
    selection: Selection | None = None,
    out: Path | None = None,
    *,
    min_count: int = MIN_COUNT,
    accept_conditions: bool = False,
) -> Path:
    """Write what may be shared, and return the bundle's page, or the folder that holds several bundles."""
    first, *more = publish_each(
        workspace, selection, out, min_count=min_count, accept_conditions=accept_conditions
    )
    return first.parents[1] if more else first


def publish_each(
    workspace: Workspace,
    selection: Selection | None = None,
    out: Path | None = None,
    *,
    min_count: int = MIN_COUNT,
    accept_conditions: bool = False,
) -> list[Path]:
    """Write a bundle for each set, and one for the tasks named alone. Several get a folder each in `out`."""
    found, _ = analyse(WorkspaceRecords.read(workspace), selection)
    analyses = [one for one in found if not one.generation]
    if not selection and len(analyses) > 1:
        choices = " or ".join(one.selection.as_arguments for one in analyses)
        raise UsageError(f"A bundle holds one set or task. Add {choices}.")
    why = "A bundle holds one build of each task."
    older = [
        (one.selection, Withheld(what=f"The runs of {', '.join(one.sides)} in {one.title}", why=why))
        for one in found
        if one.generation
    ]
    for _, runs in older:
        _log.warning(f"{runs.what} are left out. {why} Run them on the present one.")
    pages = []
    for cleared in clear(workspace, analyses, min_count=min_count, accept_conditions=accept_conditions):
        analysis = cleared.analysis
        results = _results(cleared, min_count, [runs for part, runs in older if part == analysis.selection])
        save_records(workspace, analysis.scores.records)
        folder = (out or workspace.home / "published") / file_stem(analysis.title)
        if out and not (selection and selection.joined):
            folder = out
        files = {"published.json": results.model_dump_json(indent=1)}
        pages.append(write_document([published_chapter(results)], folder, "publish", files))
    return pages


def clear(
    workspace: Workspace, analyses: Sequence[Analysis], *, min_count: int, accept_conditions: bool
) -> list[Cleared]:
    """What may leave of each analysis, by the datasets' policies and the rules on small counts."""
    if min_count < LOWEST_MIN_COUNT:
        raise UsageError(
            f"--min-count must be {LOWEST_MIN_COUNT} or more: bands any narrower hide too little."
        )
    bundles = [
        (one, _allowed([with_present_policy(workspace, task) for task in one.tasks], accept_conditions))
        for one in analyses
    ]
    telling = {
        task.manifest.content_hash
        for _, tasks in bundles
        for task in tasks
        if sample_tells_few(task, min_count, is_halved=_may_be_halved(workspace, task))
    }
    safe = _shown(bundles, telling, min_count)
    cleared = []
    for analysis, tasks in bundles:
        trained_on = list(_training_tasks(workspace, analysis, tasks))
        barred = {
            side
            for side, source in trained_on
            if not _lets_scores_leave(source.dataset, source.policy, accept_conditions)
        }
        # A sample of everyone asks what a model is asked, so only the side's kind tells the two apart.
        barred |= {
            (task.name, label)
            for task in tasks
            for label, side in analysis.sides.items()
            if task.manifest.content_hash in telling and side.intelligence.kind == "agent"
        }
        shown = {
            (task, target, label): asked
            for (task, target, label), asked in analysis.asked.items()
            if _key(asked) in safe and (task, label) not in barred
        }
        cleared.append(Cleared(analysis, tasks, shown, telling, trained_on))
    return cleared


def _training_tasks(
    workspace: Workspace, analysis: Analysis, tasks: Sequence[BuiltTask]
) -> Iterator[tuple[tuple[str, str], TrainingTask]]:
    """By task and side's label, all that it or its encoders learned from, each under its stricter policy."""
    for task, (label, side) in product(tasks, analysis.sides.items()):
        recorded = defaultdict[tuple[str | None, str, str | None], list[DatasetPolicy]](list)
        for one in (one for own in side.repetitions.get(task.name, ()) for one in own.trained_on):
            recorded[one.task, one.dataset, one.encoder].append(one.policy)
        for (name, dataset, encoder), policies in recorded.items():
            policy = reduce(DatasetPolicy.stricter, [*_present_policy(workspace, name, dataset), *policies])
            yield (task.name, label), TrainingTask(task=name, dataset=dataset, policy=policy, encoder=encoder)


def _present_policy(workspace: Workspace, task: str | None, dataset: str) -> Iterator[DatasetPolicy]:
    """Of training data, if this workspace can tell."""
    if task and content_folder(workspace.tasks, task).exists():
        yield with_present_policy(workspace, BuiltTask.open(workspace, task)).content.policy
    elif not task and dataset in package_names(workspace):
        yield policy_of_any_edition(workspace, dataset)


def _may_be_halved(workspace: Workspace, task: BuiltTask) -> bool:
    """By `select.also_by`. A build does not record that, so it is assumed if the task has changed."""
    try:
        is_halved = find_task(workspace, task.name).cohort.select.also_by is not None
        return is_halved or task.replaced or change_since_build(workspace, task) is not None
    except MedOmniError:
        return True


def _key(question: Question) -> Asked:
    task = question.task
    return task.name, task.manifest.content_hash, question.target.name, len(question.answers)


def _shown(
    bundles: Sequence[tuple[Analysis, Sequence[BuiltTask]]], telling: set[str], min_count: int
) -> set[Asked]:
    """What may be scored in public, judged over all the bundles, and for everyone and the sample apart.

    `telling` has the content hashes of the builds whose sample's size must not be known.
    """
    run = {
        _key(question)
        for analysis, _ in bundles
        for (task, _, label), question in analysis.asked.items()
        if task in analysis.sides[label].repetitions
        and (question.included.all() or question.task.manifest.content_hash not in telling)
    }
    builds = {(task.name, task.manifest.content_hash): task for _, tasks in bundles for task in tasks}
    questions = (one for whole in questions_of([*builds.values()]) for one in (whole, whole.of_sample))
    return set(map(_key, safe_questions((one for one in questions if one and _key(one) in run), min_count)))


def _lets_scores_leave(dataset: str, policy: DatasetPolicy, accept_conditions: bool) -> bool:
    """Raises if only the user can say, and has not."""
    if policy.publish.aggregate_scores == "deny":
        return False
    if policy.access == "unknown" and not accept_conditions:
        raise MedOmniError(
            f"No licence is known for this copy of {dataset}. "
            "Add --accept-conditions if its data use agreement lets aggregate scores leave."
        )
    if policy.publish.aggregate_scores == "conditional" and not accept_conditions:
        terms = ", ".join(policy.sources) or "its data use agreement"
        raise MedOmniError(
            f"The policy of {dataset} lets scores leave only under conditions. "
            f"Read {terms}, and add --accept-conditions if you meet them."
        )
    return True


def _allowed(tasks: Sequence[BuiltTask], accept_conditions: bool) -> list[BuiltTask]:
    allowed, refusals = [], {}
    for task in tasks:
        dataset = task.content.dataset
        if _lets_scores_leave(dataset, task.content.policy, accept_conditions):
            allowed.append(task)
        else:
            refusals[dataset] = f"The policy of {dataset} lets no score leave, so its tasks are left out."
    if not allowed:
        raise MedOmniError(" ".join([*refusals.values(), "Nothing is left to publish."]))
    for refusal in refusals.values():
        _log.warning(refusal)
    return allowed


def _rounded(fields: dict[str, Any]) -> dict[str, Any]:
    places = defaultdict(lambda: 3, api_cost=4)
    fields = fields | {name: max(fields[name], 0.001) for name in ("p_value", "p_adjusted") if name in fields}
    return {
        name: round(value, places[name]) if isinstance(value, float) else value
        for name, value in fields.items()
    }


def _results(cleared: Cleared, min_count: int, older: Sequence[Withheld]) -> PublishedResults:
    analysis, tasks, shown, is_whole = cleared.analysis, cleared.tasks, cleared.shown, cleared.is_whole
    summaries = [
        PublishedSummary(**_rounded({name: getattr(one, name) for name in PublishedSummary.model_fields}))
        for one in analysis.scores.summaries
        if is_whole
    ]
    effects = [
        EncoderEffect(**_rounded(one.model_dump()))
        for one in analysis.effects
        if (one.task, one.target, side_label(one.intelligence, one.arm, None)) in shown
        or (one.task is None and is_whole)
    ]
    task_set, scores = analysis.selection.task_set, tuple(_scores(cleared, min_count))
    return PublishedResults(
        published_at=datetime.now(UTC).replace(microsecond=0),
        task_set=analysis.selection.set_name,
        task_set_hash=task_set.content_hash if task_set else None,
        min_count=min_count,
        tasks=tuple(_task(cleared, task, min_count) for task in tasks),
        scores=scores,
        summaries=tuple(summaries),
        effects=tuple(effects),
        findings=tuple(Conclusions(analysis).sentences) if is_whole else (),
        withheld=(*older, *_withheld(cleared, scores, min_count)),
    )


def _withheld(cleared: Cleared, scores: Sequence[PublishedScore], min_count: int) -> Iterator[Withheld]:
    """A reason names the rule and not the case: that a group is small, and not empty, is itself a count."""
    few = f"a group of fewer than {min_count} patients"
    for dataset in sorted({task.content.dataset for task in cleared.denied}):
        names = ", ".join(task.name for task in cleared.denied if task.content.dataset == dataset)
        yield Withheld(what=f"Everything of {names}", why=f"The policy of {dataset} lets no score leave.")
    barred = cleared.barred
    for (name, label), dataset in barred.items():
        why = f"The policy of {dataset} lets no score leave."
        yield Withheld(what=f"The scores of {label} on {name}", why=why)
    for (task, target), own in by_target(scores).items():
        labels = (label_of(one) for one in own if one.reason == "withheld")
        if names := ", ".join(label for label in labels if (task, label) not in barred):
            why = f"It cannot be scored, or {few} could be counted from it."
            yield Withheld(what=f"The scores of {names} on {target} of {task}", why=why)
        if names := ", ".join(label_of(one) for one in own if one.value is not None and not one.failed):
            why = f"Those who failed, or those who did not, are {few}."
            yield Withheld(what=f"The failures of {names} on {target} of {task}", why=why)
    if not cleared.is_whole:
        why = "With the scores that are shown, they would give away those that are not."
        yield Withheld(what="Means over targets, and the findings", why=why)
    yield Withheld(
        what=f"Exact counts, curves, subgroups, and any cohort step or sample size that would count {few}",
        why="No bundle holds them, since they could point to patients.",
    )


def _task(cleared: Cleared, task: BuiltTask, min_count: int) -> PublishedTask:
    manifest, persons = task.manifest, task.anchors["person"]
    hides_sample = manifest.content_hash in cleared.telling
    sources = (source.policy for (name, _), source in cleared.trained_on if name == task.name)
    credits = dict.fromkeys(one.attribution for one in (task.content.policy, *sources) if one.attribution)
    patients, split = band(persons.n_unique(), min_count), safe_split(task.content.split)
    # Even a band would tell too much, since a sample's size is a multiple of its smallest group's.
    sample = (0, patients[1]) if hides_sample else band(persons.gather(task.sample).n_unique(), min_count)
    return PublishedTask(
        task=task.name,
        version=task.content.version,
        dataset=task.content.dataset,
        edition=manifest.edition,
        etl=manifest.etl,
        builder=f"{manifest.builder} {manifest.builder_version}",
        content_hash=manifest.content_hash,
        attribution=" ".join(credits) or None,
        patients=patients,
        split=split,
        sample=sample if hides_sample or len(task.sample) < len(persons) else None,
        rungs=tuple(rungs_of(task).items()),
        steps=tuple(
            PublishedStep(
                step=split if split and one.step == task.content.split else one.step,
                subjects=band(one.subjects, min_count),
            )
            for one in safe_steps(manifest.steps, min_count)
            if not (hides_sample and one.step == SAMPLING_STEP)
        ),
    )


def _scores(cleared: Cleared, min_count: int) -> Iterator[PublishedScore]:
    analysis, shown = cleared.analysis, cleared.shown
    names, cohorts = {task.name for task in cleared.tasks}, cohorts_of(analysis)
    hiding = {task.name for task in cleared.tasks if task.manifest.content_hash in cleared.telling}
    for row in (row for row in analysis.scores.rows if row.task in names):
        side, known = analysis.sides[label_of(row)], asdict(row)
        fields = {
            name: known[name]
            for name in ("task", "target", "intelligence", "kind", "arm", "arm_variant", "metric")
        }
        fields["fingerprint"] = side.intelligence.fingerprint
        fields["hue"] = analysis.hues[side.name]
        fields["higher_is_better"] = find_metric(row.metric).higher_is_better
        fields["on_sample"] = side.label in cohorts[row.task].on_sample or (
            row.task in hiding and row.kind == "agent" and row.task in side.repetitions
        )
        passes = side.repetitions.get(row.task, ())
        fields["config_hash"] = passes[0].config_hash if passes else None
        if not passes:
            fields["reason"] = UNTRAINED if (row.task, side.label) in analysis.untrained else NOT_RUN
        elif not (question := shown.get((row.task, row.target, side.label))):
            fields["reason"] = "withheld"
        elif row.value is None:
            fields["reason"] = "unfinished"
        else:
            fields |= {name: known[name] for name in ("reps", "value", "ci_low", "ci_high", "api_cost")}
            fields["skill"] = analysis.skill_of(row)
            samples = [question.sample(one) for one in side.finished(row.task)]
            fields["failed"] = failed_band(samples, min_count)
            fields["flags"] = safe_flags(row.flags, is_binary=question.target.kind == "binary")
        yield PublishedScore(**_rounded(fields))
