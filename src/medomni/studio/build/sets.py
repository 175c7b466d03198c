"""Builds sets and single tasks, with whichever builders they name, and checks them for leaks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from medomni.bench.arms import ENCODERS, NO_PERCEPTION, find_arm
from medomni.core import plugins
from medomni.core.built import BuiltTask, keeping_for_scoring, note_skip
from medomni.core.contracts.event_table import report_lines
from medomni.core.contracts.leak_checks import LeakChecks
from medomni.core.display import Row, Tabular
from medomni.core.errors import MedOmniError, NotInCopy
from medomni.core.leak_checks import leak_standing, read_checks
from medomni.core.progress import Progress
from medomni.core.selection import Selection
from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts.compiled import BUILDER
from medomni.studio.build.interface import TaskBuilder
from medomni.studio.build.leaks.run import await_checks, check_builds

DEFAULT_ARMS = (ENCODERS.name, NO_PERCEPTION.name)
_TRUSTED_SHOWN = 5


def _remarks_on(built: BuiltTask, checks: LeakChecks | None) -> Iterator[str]:
    if checks and (trusted := checks.trusted):
        shown = [f.code if f.gain is None else f"{f.code} ({f.gain:+z.2f})" for f in trusted[:_TRUSTED_SHOWN]]
        more = f" and {len(trusted) - len(shown)} more" if len(trusted) > len(shown) else ""
        yield f"times taken on trust, with the AUC that each adds: {', '.join(shown)}{more}."
    for departure in checks.departures if checks else ():
        yield f"departs from the check '{departure.check}', following {departure.protocol}."
    if withheld := built.manifest.files_withheld:
        counts = ", ".join(f"{count} {family}" for family, count in withheld.items())
        yield f"not staged, as absent from their file, unusable or too near T: {counts}."
    for target in built.content.targets:
        if target.unscorable:
            yield f"{target.name} will not be scored ({target.unscorable})."


@dataclass(frozen=True, repr=False)
class BuildResult(Tabular):
    built: tuple[BuiltTask, ...]
    refused: dict[str, str]  # Why each other task was not built.
    checks: dict[str, LeakChecks]  # Of each built task, unless another builder made it.
    skipped: dict[str, str] = field(default_factory=dict)  # Why the copies lack each task of a partial set.

    @property
    def failed(self) -> dict[str, str]:
        """What each task failed on that is built, but cannot be run."""
        return {
            task: "\n".join(f"  {outcome.check}: {outcome.detail}" for outcome in checks.failures)
            for task, checks in self.checks.items()
            if checks.failures
        }

    def data_rows(self) -> Sequence[Row]:
        return [
            {
                "task": built.name,
                "version": built.content.version,
                "edition": built.manifest.edition,
                "patients": built.anchors["person"].n_unique(),
                "anchors": len(built.anchors),
                "for_agents": len(built.content.atoms),
                "arms": ", ".join(dict.fromkeys(arm.arm for arm in built.manifest.arms)),
                "leak_checks": leak_standing(built).state,
                "content_hash": built.manifest.content_hash,
            }
            for built in self.built
        ]

    def shown_rows(self) -> Sequence[Row]:
        rows = [{**row, "content_hash": str(row["content_hash"])[:12]} for row in self.data_rows()]
        if all(row["anchors"] == row["patients"] for row in rows):
            for row in rows:
                del row["anchors"]
        return rows

    def remarks(self) -> Sequence[str]:
        """What the load dropped, what is taken on trust, and what will not be shown or scored."""
        loads = {built.content.dataset: built.manifest.load for built in self.built}
        lines = ["\n  ".join(report_lines(load)) for load in loads.values() if load]
        for built in self.built:
            lines += [f"{built.name}: {line}" for line in _remarks_on(built, self.checks.get(built.name))]
        return [*lines, *(f"Skipped {task}. {why}" for task, why in self.skipped.items())]

    def require_success(self) -> None:
        by_reason: dict[tuple[str, str], list[str]] = {}
        for state, reasons in (("Not built", self.refused), ("Failed the leak checks", self.failed)):
            for task, reason in reasons.items():
                by_reason.setdefault((state, reason), []).append(task)
        if by_reason:
            raise MedOmniError(
                "\n\n".join(
                    f"{state}: {', '.join(tasks)}\n{why}" for (state, why), tasks in by_reason.items()
                )
            )


def build(
    workspace: Workspace, selection: Selection, arms: Sequence[str] = (), *, training: bool = True
) -> BuildResult:
    """Build the selected tasks, and check each for leaks. One failure does not stop the others.

    A partial set skips the tasks that the copies cannot give, unless they can give none.
    """
    # The checks use the event tables that it has opened.
    ours = plugins.load("builders", BUILDER)(workspace)
    builders: dict[str, TaskBuilder] = {BUILDER: ours}
    built, refused, skipped = dict[str, BuiltTask](), dict[str, str](), dict[str, str]()
    with Progress("Building") as progress:
        for number, task in enumerate(selection.tasks, 1):
            progress.show(f"{task} ({number} of {len(selection.tasks)})")
            sets = [part.task_set for part in selection.parts if task in part.tasks]
            name = sets[0].builder if sets[0] else BUILDER
            builder = builders[name] = builders.get(name) or plugins.load("builders", name)(workspace)
            names = arms or [
                arm for task_set in sets for arm in (task_set.arms if task_set else DEFAULT_ARMS)
            ]
            wanted = [find_arm(arm) for arm in dict.fromkeys(names)]
            try:
                selection.require_pinned_version(task, builder.version_of(task))
                with keeping_for_scoring(workspace, task):
                    built[task] = builder.build(task, wanted, training=training)
                await_checks(built[task])
            except MedOmniError as error:
                is_skipped = isinstance(error, NotInCopy) and selection.may_skip(task)
                (skipped if is_skipped else refused)[task] = str(error)
            note_skip(workspace, task, skipped.get(task))
    if not built and not refused:
        refused, skipped = skipped, {}
    check_builds(workspace, ours, list(built.values()))
    checks = {task: found for task, made in built.items() if (found := read_checks(made))}
    return BuildResult(tuple(built.values()), refused, checks, skipped)
