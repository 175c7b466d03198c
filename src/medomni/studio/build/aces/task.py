"""A compiled ACES task. Holding one needs neither the compiler nor the kernel."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from medomni.core.timeline.predicates import Predicate
from medomni.studio.build.plan.nodes import CohortPlan


@dataclass(frozen=True)
class AcesTask:
    plan: CohortPlan  # Its output `label`, if it has one, is 0 or 1.
    predicates: Mapping[str, Predicate]  # Those that the task uses, by name.
    trigger: str
    label: str | None
    has_index_timestamp: bool  # Without one, the plan's prediction time is the trigger's.
    description: str
    supported_datasets: tuple[str, ...]
    task_sha256: str  # Of what the files mean: comments, prose and key order do not change the hashes.
    predicates_sha256: str | None
    notes: tuple[str, ...]


class Chosen(NamedTuple):
    """A task that the user asked for."""

    name: str
    task: AcesTask
    dataset: str | None
    subfolder: str  # Of the output folder; empty if the task is the only one asked for.
    files: tuple[Path, ...]  # Those that it was compiled from.
    notes: tuple[str, ...]
