"""The user's workspace: the one place where patient data and its products are written."""

import copy
from dataclasses import dataclass
from pathlib import Path

from medomni import __version__
from medomni.core.contracts.reading import read_yaml
from medomni.core.contracts.workspace import PLACE_FIELDS, DatasetCopy, WorkspaceConfig
from medomni.core.errors import MedOmniError, NotInCopy
from medomni.core.files import default_home, write_atomically


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


@dataclass(frozen=True)
class Workspace:
    """The folder that holds all that MedOmni derives from your data: builds, runs, results and the cache.

    Args:
        home: The folder. Get a workspace from `Workspace.open`, which makes it on first use.
        config: What its `workspace.yaml` says.

    Example:
        >>> mo.build("medomni-bench/demo", workspace=mo.Workspace.open("study"))
    """

    home: Path
    config: WorkspaceConfig

    @classmethod
    def open(cls, home: str | Path | None = None) -> "Workspace":
        """The workspace at `home`, else `$MEDOMNI_HOME`, else `~/.medomni`; made on first use."""
        home = Path(home or default_home()).expanduser().resolve()
        config = home / "workspace.yaml"
        if not config.exists():
            private_folder(home).chmod(0o700)
            write_atomically(config, f"release: {__version__}\n")
        return cls(home, read_yaml(config, WorkspaceConfig))

    @property
    def content(self) -> Path:
        return self.home / "content"

    @property
    def tasks(self) -> Path:
        return private_folder(self.config.tasks or self.home / "tasks")

    @property
    def runs(self) -> Path:
        return private_folder(self.config.runs or self.home / "runs")

    @property
    def scratch(self) -> Path:
        return private_folder(self.config.scratch or self.home / "scratch")

    @property
    def results(self) -> Path:
        path = self.config.results or self.home / "results.jsonl"
        if not path.exists():
            private_folder(path.parent)
            path.touch(mode=0o600)
        return path

    def copy_of(self, dataset: str) -> Path:
        if dataset not in self.config.datasets:
            raise NotInCopy(
                f"No copy of {dataset} is connected. Run `medomni studio data connect {dataset} --path DIR`."
            )
        path = self.config.datasets[dataset].path
        if path is None:
            raise MedOmniError(f"The copy of {dataset} is a database, and this needs a folder. Connect one.")
        if not path.is_dir():
            raise MedOmniError(
                f"The copy of {dataset} is no longer at {path}. "
                f"Run `medomni studio data connect {dataset} --path DIR` with its new place."
            )
        return path

    def with_copy(self, dataset: str, place: Path | DatasetCopy) -> "Workspace":
        """Record where a dataset's copy is, keeping the user's comments, and return the new workspace."""
        from filelock import FileLock

        from medomni.core.yaml_editing import edited_yaml

        with FileLock(self.home / ".workspace.lock"), edited_yaml(self.home / "workspace.yaml") as document:
            copies = document.setdefault("datasets", {})
            copies[dataset] = copy.copy(copies.get(dataset, {}))  # An alias shares it with another dataset.
            settings = DatasetCopy(path=place) if isinstance(place, Path) else place
            fields = settings.model_dump(mode="json", include=PLACE_FIELDS, exclude_defaults=True)
            for name in PLACE_FIELDS - fields.keys():
                copies[dataset].pop(name, None)
            copies[dataset].update(fields)
        return Workspace.open(self.home)
