"""What `--set` and `--task` stand for."""

from collections.abc import Sequence
from dataclasses import dataclass

from medomni.core.content import find_content
from medomni.core.contracts.benchmark import BenchmarkCard, TaskSet
from medomni.core.contracts.reading import read_yaml
from medomni.core.errors import MedOmniError, UsageError
from medomni.core.workspace import Workspace


@dataclass(frozen=True)
class Selection:
    """One set, some tasks that were named alone, or several of these joined."""

    tasks: tuple[str, ...]
    set_name: str | None = None
    task_set: TaskSet | None = None
    card: BenchmarkCard | None = None
    joined: tuple["Selection", ...] = ()

    @property
    def parts(self) -> tuple["Selection", ...]:
        """Each set, then the tasks named alone. A set has its own arms, builder and summary."""
        return self.joined or (self,)

    @property
    def as_arguments(self) -> str:
        """How to name this selection in a suggested command."""
        if self.joined:
            return " ".join(part.as_arguments for part in self.joined)
        return f"--set {self.set_name}" if self.set_name else " ".join(f"--task {t}" for t in self.tasks)

    def may_skip(self, task: str) -> bool:
        """Whether only partial sets ask for the task."""
        return all(part.task_set and part.task_set.partial for part in self.parts if task in part.tasks)

    def pins_another(self, task: str, version: str) -> tuple[str | None, int] | None:
        """A set that pins the task at another version, with that version."""
        for part in self.parts:
            for pinned in part.task_set.tasks if part.task_set else ():
                if pinned.task == task and pinned.version != int(version.partition(".")[0]):
                    return part.set_name, pinned.version
        return None

    def require_pinned_version(self, task: str, version: str) -> None:
        if pin := self.pins_another(task, version):
            raise MedOmniError(
                f"{pin[0]} pins {task} at version {pin[1]}, but it is at {version}. "
                "Build the pinned version, or name the task alone with --task."
            )


def select(
    workspace: Workspace,
    set_name: str | Sequence[str] | None = None,
    task: str | Sequence[str] | None = None,
) -> Selection:
    """All the sets and tasks that are named, each task once."""
    parts = [_select_set(workspace, name) for name in each_once(set_name)]
    if tasks := each_once(task):
        parts.append(Selection(tuple(map(_checked, tasks))))
    if not parts:
        raise UsageError("Name a set (--set <benchmark>/<set>) or a task (--task <template>@<cohort>).")
    if len(parts) == 1:
        return parts[0]
    return Selection(each_once([name for part in parts for name in part.tasks]), joined=tuple(parts))


def each_once(names: str | Sequence[str] | None) -> tuple[str, ...]:
    """The values of an argument that takes none, one or several."""
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names or ()))


def _checked(task: str) -> str:
    if task.count("@") != 1 or "/" in task or "" in task.split("@"):
        raise UsageError(f"{task!r} is not a task. Write <template>@<cohort>, or use --set for a set.")
    return task


def _select_set(workspace: Workspace, set_name: str) -> Selection:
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
