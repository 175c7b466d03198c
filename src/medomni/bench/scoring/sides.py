"""Gathers each intelligence's stored answers to some tasks, on the builds that they were made for."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from medomni.bench.arms import NO_PERCEPTION
from medomni.bench.refusals import read_refusals
from medomni.bench.runners.base import Batch
from medomni.bench.scoring.memorised import flagged_agents
from medomni.bench.scoring.repetitions import Repetition, StoredPass, read_passes, repetitions_of
from medomni.bench.stored import StoredRuns
from medomni.core import plugins
from medomni.core.built import BuiltTask, open_built, unbuilt
from medomni.core.contracts.records import Intelligence, fingerprint_suffix
from medomni.core.contracts.twins import MEMORISED
from medomni.core.errors import MedOmniError, did_you_mean
from medomni.core.leak_checks import leak_standing
from medomni.core.selection import Selection
from medomni.core.standing import change_since_build
from medomni.core.workspace import Workspace

_log = logging.getLogger(__name__)

OLDER_VERSION = "older version"


def side_label(intelligence: str, arm: str | None, variant: str | None) -> str:
    """A side's name and arm, as `bench compare` takes them."""
    return intelligence + (f":{arm}" if arm else "") + (f"/{variant}" if variant else "")


@dataclass(frozen=True)
class Side:
    """One config of an intelligence, under one arm."""

    intelligence: Intelligence
    arm: str | None
    variant: str | None
    name: str  # With `#<fingerprint>` where several configs share the name.
    newest: bool  # Of the configs that share the name, the one that ran last.
    builds: Mapping[
        str, BuiltTask
    ]  # By task: the present build if it ran that, or else the last that it ran.
    repetitions: Mapping[str, Sequence[Repetition]]  # By task, on that build.
    outdated: frozenset[str]  # Tasks that it ran only on builds that are gone.

    @property
    def label(self) -> str:
        return side_label(self.name, self.arm, self.variant)

    def answers_to(self, reference: str) -> bool:
        """Whether `name[:arm[/variant]]` selects this side. A model's name alone means tables only."""
        names = {self.name, self.intelligence.name, fingerprinted(self.intelligence)}
        endings = [(self.arm or NO_PERCEPTION.name, None), (self.arm, self.variant)]
        endings += [(None, None)] * (self.intelligence.kind == "agent")
        return reference in {side_label(name, *ending) for name in names for ending in endings}

    def is_scored_on(self, task: BuiltTask) -> bool:
        """Whether this build is the side's own, or the side did not run the task."""
        return self.builds.get(task.name, task).manifest.content_hash == task.manifest.content_hash

    def finished(self, task: BuiltTask | str) -> list[Repetition]:
        """Its repetitions that can be scored: on that very build, or by a task's name on its own build."""
        if isinstance(task, BuiltTask):
            return self.finished(task.name) if self.is_scored_on(task) else []
        return [repetition for repetition in self.repetitions.get(task, ()) if not repetition.unfinished]

    def is_abandoned(self, selection: Selection) -> bool:
        """It is unfinished or never got past a pilot, and a later config has its name."""
        pilots = [one.is_pilot for own in self.repetitions.values() for one in own]
        return not self.newest and (bool(self.refusals(selection)) or (any(pilots) and all(pilots)))

    @property
    def is_superseded(self) -> bool:
        """It ran only older versions of the tasks, and a later config has its name, as after an upgrade."""
        runs = (one for own in self.repetitions.values() for one in own)
        return not self.newest and all(OLDER_VERSION in one.flags for one in runs)

    def refusals(self, selection: Selection) -> list[str]:
        """Why each thing that it ran cannot be scored, with the next step."""
        command = f"`medomni bench run {selection.as_arguments}`"
        again = f"Run {command} again as before; it resumes."
        afresh = f"Give the agent a new name, and run {command} with one set of encoders."
        reasons = [f"{task}: it ran on an earlier build. {again}" for task in sorted(self.outdated)] + [
            f"{task}{f', repetition {one.rep}' if one.rep > 1 else ''}: {one.unfinished}. "
            + (afresh if one.mixed else again)
            for task, repetitions in sorted(self.repetitions.items())
            for one in repetitions
            if one.unfinished
        ]
        return [f"{self.label} is not scored on {reason}" for reason in reasons]


def fingerprinted(intelligence: Intelligence) -> str:
    return intelligence.name + fingerprint_suffix(intelligence.fingerprint)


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


def open_stored(workspace: Workspace, selection: Selection) -> list[BuiltTask]:
    """The selection's tasks, for scoring. A set may have gained tasks since it ran: those are left out."""
    alone = {task for part in selection.parts if not part.set_name for task in part.tasks}
    absent = {task: why for task, why in unbuilt(workspace, selection).items() if task not in alone}
    if built := tuple(task for task in selection.tasks if task not in absent):
        for sentence in absent.values():
            _log.warning(sentence)
        selection = replace(selection, tasks=built)
    return open_built(workspace, selection)


def builds_of(tasks: Sequence[BuiltTask], sides: Sequence[Side]) -> list[BuiltTask]:
    """For each task, every build that one of the sides is scored on, the present one first."""
    builds: list[BuiltTask] = []
    for task in tasks:
        own = (side.builds[task.name] for side in sides if task.name in side.builds)
        by_content = {build.manifest.content_hash: build for build in own}
        builds += sorted(by_content.values(), key=lambda build: build.replaced) or [task]
    return builds


def generations(
    tasks: Sequence[BuiltTask], sides: Sequence[Side]
) -> Iterator[tuple[list[BuiltTask], list[Side]]]:
    """Groups of builds in which no task comes twice, each with what the sides did on those builds alone."""
    each = [builds_of([task], sides) for task in tasks]
    for number in range(max(map(len, each))):
        builds = [own[number] for own in each if number < len(own)]
        cut = []
        for side in sides:
            names = [one.name for one in builds if one.name in side.builds and side.is_scored_on(one)]
            if names or (side.outdated and not number):
                kept = {name: side.builds[name] for name in names}
                passes = {name: side.repetitions[name] for name in names}
                cut.append(replace(side, builds=kept, repetitions=passes))
        yield builds, cut


def read_sides(
    workspace: Workspace, tasks: Sequence[BuiltTask], selection: Selection | None = None
) -> list[Side]:
    """Every side that ran any of the tasks. A side that ran the given build of a task is scored on that."""
    return sides_of(workspace, StoredRuns.read(workspace), tasks, selection)


def sides_of(
    workspace: Workspace, stored: StoredRuns, tasks: Sequence[BuiltTask], selection: Selection | None = None
) -> list[Side]:
    """As `read_sides`, from records that are already read."""
    passes = read_passes(stored, tasks)
    configs = list(dict.fromkeys(one.intelligence for one in reversed(passes)))  # Newest first.
    by_side: dict[tuple[Intelligence, str | None, str | None], dict[str, list[StoredPass]]] = {}
    for one in passes:
        by_side.setdefault((one.intelligence, one.arm, one.variant), {}).setdefault(one.task, []).append(one)
    builds, sides = _Builds(workspace, tasks, selection), []
    for (intelligence, arm, variant), by_task in by_side.items():
        scored_on, repetitions = {}, {}
        for task, own in by_task.items():
            if chosen := builds.choose(own):
                build, same = chosen
                scored_on[task] = build
                made = repetitions_of(stored, build, same, builds.flags(build, same[0]))
                repetitions[task] = list(map(builds.with_flags_of_training, made))
        namesakes = [config for config in configs if config.name == intelligence.name]
        name = fingerprinted(intelligence) if len(namesakes) > 1 else intelligence.name
        gone, newest = frozenset(by_task.keys() - scored_on.keys()), intelligence == namesakes[0]
        sides.append(side := Side(intelligence, arm, variant, name, newest, scored_on, repetitions, gone))
        if not newest:  # It is then left out with a note, which does not name the damage.
            for task, damage in (
                (t, one.damage) for t, own in repetitions.items() for one in own if one.damage
            ):
                _log.warning(f"{side.label} on {task}: {damage}.")
    return sorted(sides, key=lambda side: side.label)


def refused_training(
    workspace: Workspace, tasks: Sequence[BuiltTask], sides: Sequence[Side]
) -> dict[tuple[str, str], str]:
    """By task and side's label, why a model was not trained. One that was refused every task is no side."""
    names, found = {side.intelligence: side.name for side in sides}, {}
    ran = {(task, side.label) for side in sides for task in side.repetitions}
    for note in read_refusals(workspace):
        name = names.get(note.intelligence, note.intelligence.name)
        for batch in (Batch(task, None, measured=measured) for task in tasks for measured in (False, True)):
            key = batch.task.name, side_label(name, *batch.arm_and_variant)
            if batch.label in note.reasons and key not in ran:
                found[key] = note.reasons[batch.label]
    return found


class _Builds:
    """Finds the builds that runs were made on, each once, and tells what their scores must say of them."""

    def __init__(self, workspace: Workspace, tasks: Sequence[BuiltTask], selection: Selection | None) -> None:
        self._workspace, self._selection = workspace, selection
        self._given = {task.name: task for task in tasks}
        self._found: dict[tuple[str, str], BuiltTask | None] = {
            (task.name, task.manifest.content_hash): task for task in tasks
        }
        self._flags: dict[tuple[str, str], tuple[str, ...]] = {}
        self._flagged = flagged_agents(workspace)

    def choose(self, passes: Sequence[StoredPass]) -> tuple[BuiltTask, list[StoredPass]] | None:
        """Of one side's passes on one task, those to score and their build."""
        given = self._given[passes[0].task]

        def nearness(one: StoredPass) -> tuple[bool, bool, datetime]:
            return one.content_hash == given.manifest.content_hash, _is_as_built(one, given), one.finished_at

        for last in sorted(passes, key=nearness, reverse=True):
            if (key := (last.task, last.content_hash)) not in self._found:
                self._found[key] = BuiltTask.find(self._workspace, *key)
            if build := self._found[key]:
                return build, [one for one in passes if _inputs(one) == _inputs(last)]
        return None

    def flags(self, build: BuiltTask, one: StoredPass) -> tuple[str, ...]:
        if (key := (build.name, build.manifest.content_hash)) not in self._flags:
            # Checks that fail now tell against earlier runs on the same evidence too.
            standing = leak_standing(build)
            failed = standing.flags if standing.state == "failed" else ()
            self._flags[key] = (*failed, OLDER_VERSION) if self._is_older(build) else failed
        memorised = (MEMORISED,) if (one.intelligence.fingerprint, one.task) in self._flagged else ()
        return self._flags[key] + memorised + (() if _is_as_built(one, build) else (OLDER_VERSION,))

    def with_flags_of_training(self, repetition: Repetition) -> Repetition:
        """Another task that it or its encoders learned from may have failed its checks since."""
        flags = list(repetition.flags)
        for name in filter(None, (source.task for source in repetition.trained_on)):
            with suppress(MedOmniError):  # It is not built on this machine.
                standing = leak_standing(BuiltTask.open(self._workspace, name))
                flags += [f"{name}: {flag}" for flag in standing.flags if standing.state == "failed"]
        return replace(repetition, flags=tuple(dict.fromkeys(flags)))

    def _is_older(self, build: BuiltTask) -> bool:
        is_unpinned = self._selection and self._selection.pins_another(build.name, build.content.version)
        return bool(build.replaced or is_unpinned or self._is_redefined(build))

    def _is_redefined(self, build: BuiltTask) -> bool:
        with suppress(MedOmniError):  # Its builder or its definition is not on this machine.
            builder = plugins.load("builders", build.manifest.builder)(self._workspace)
            if builder.version_of(build.name) != build.content.version:
                return True
        return change_since_build(self._workspace, build) is not None


def _inputs(one: StoredPass) -> tuple[str, str, str | None]:
    """What the repetitions of one score must share."""
    return one.content_hash, one.config_hash, one.batch.encoders if one.batch else None


def _is_as_built(one: StoredPass, build: BuiltTask) -> bool:
    """Its arm's instruction, or its model's training set, is the build's."""
    arm = one.arm if one.intelligence.kind == "agent" else None
    return one.config_hash == config_hash(build, arm, one.variant)
