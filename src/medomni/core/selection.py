"""What `--set` or `--task` stands for."""

from dataclasses import dataclass

from medomni.core.content import find_content
from medomni.core.contracts.benchmark import BenchmarkCard, TaskSet
from medomni.core.contracts.reading import read_yaml
from medomni.core.errors import MedOmniError, UsageError
from medomni.core.workspace import Workspace


@dataclass(frozen=True)
class Selection:
    tasks: tuple[str, ...]
    set_name: str | None = None
    task_set: TaskSet | None = None
    card: BenchmarkCard | None = None

    @property
    def as_arguments(self) -> str:
        """How to name this selection in a suggested command."""
        return f"--set {self.set_name}" if self.set_name else f"--task {self.tasks[0]}"

    def require_pinned_version(self, task: str, version: str) -> None:
        for pinned in self.task_set.tasks if self.task_set else ():
            if pinned.task == task and pinned.version != int(version.partition(".")[0]):
                raise MedOmniError(
                    f"{self.set_name} pins {task} at version {pinned.version}, but it is at {version}. "
                    "Build the pinned version, or name the task alone with --task."
                )


def select(workspace: Workspace, set_name: str | None = None, task: str | None = None) -> Selection:
    if (set_name is None) == (task is None):
        raise UsageError(
            "Name either a set (--set <benchmark>/<set>) or a task (--task <template>@<cohort>)."
        )
    if task is not None:
        if task.count("@") != 1 or "/" in task or "" in task.split("@"):
            raise UsageError(f"{task!r} is not a task. Write <template>@<cohort>, or use --set for a set.")
        return Selection((task,))
    assert set_name is not None
    path = find_content(
        workspace, "task set", set_name, "benchmarks/*/sets/*.yaml", lambda p: f"{p.parts[-3]}/{p.stem}"
    )
    benchmark = path.parts[-3]
    card = find_content(
        workspace, "benchmark", benchmark, "benchmarks/*/benchmark.yaml", lambda p: p.parts[-2]
    )
    task_set = read_yaml(path, TaskSet)
    tasks = tuple(pinned.task for pinned in task_set.tasks)
    return Selection(tasks, set_name, task_set, read_yaml(card, BenchmarkCard))
