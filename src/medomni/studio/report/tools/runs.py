"""Finds the run that a user means."""

from pathlib import Path

from medomni.core.contracts.records import RunRecord
from medomni.core.errors import MedOmniError, unknown
from medomni.core.storage.jsonl import read_records
from medomni.core.workspace import Workspace


def _last_written(folder: Path) -> float:
    return max(path.stat().st_mtime for path in (folder, folder / "runs.jsonl") if path.exists())


def find_run(workspace: Workspace, name: str) -> Path:
    """By its folder, or the latest of an agent or model. With no name, the latest of all."""
    folders = [path for kind in ("agent", "model") for path in workspace.runs.glob(f"{kind}-*/")]
    if not folders:
        raise MedOmniError("Nothing has run in this workspace. Start with `medomni bench run`.")
    known: dict[str, Path] = {}
    for folder in sorted(folders, key=_last_written):
        known |= dict.fromkeys((folder.name.partition("-")[2].rpartition("-")[0], folder.name, ""), folder)
    for spelling in (name.replace("/", "_"), Path(name).name):
        if spelling in known:
            return known[spelling]
    raise unknown("run", name, filter(None, known))


def attempts(folder: Path) -> list[RunRecord]:
    return list(read_records(folder / "runs.jsonl", RunRecord, skip_damaged=True))
