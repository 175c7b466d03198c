"""Builds a MEDS dataset: with the commands of its `dataset.yaml`, or else with MedOmni's loader."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from medomni.core.contracts.meds_dev import DatasetCommands, DatasetRecipe
from medomni.core.contracts.reading import read_yaml
from medomni.core.errors import MedOmniError, UsageError
from medomni.core.files import json_sha256
from medomni.core.loading import loader
from medomni.core.loading.copy import Copy
from medomni.core.meds.dataset import shard_paths
from medomni.core.recipes.environments import environment_for
from medomni.core.recipes.folders import dataset_folder
from medomni.core.recipes.shell import kept_in, run_template
from medomni.core.storage.outputs import OutputFolder
from medomni.core.workspace import Workspace, private_folder
from medomni.studio.contracts.download import Download
from medomni.studio.data import open_copy

_WORK = ".work"  # An ETL's intermediate files. They outlast a failure, so that it can resume.
_NOT_INPUTS = ("predicates.yaml", "README.md", "refs.bib", "__pycache__")


@dataclass(frozen=True)
class BuiltDataset:
    root: Path
    reused: bool
    notes: tuple[str, ...] = ()


def _commands(folder: Path) -> DatasetCommands | None:
    path = folder / "dataset.yaml"
    return read_yaml(path, DatasetRecipe).commands if path.is_file() else None


def has_demo(folder: Path) -> bool:
    if commands := _commands(folder):
        return commands.build_demo is not None
    path = folder / "download.yaml"
    return path.is_file() and read_yaml(path, Download).demo is not None


def build_dataset(
    dataset: str,
    output_dir: Path,
    *,
    demo: bool = False,
    raw_dir: Path | None = None,
    temp_dir: Path | None = None,
    venv_dir: Path | None = None,
    registry: Path | None = None,
    do_overwrite: bool = False,
    workspace: Workspace | None = None,
) -> BuiltDataset:
    """Write the dataset into `output_dir`, unless it is there already and its inputs are unchanged."""
    workspace = workspace or Workspace.open()
    folder = dataset_folder(workspace, dataset, registry)
    settings = {"dataset": dataset.casefold(), "demo": demo}
    keep = {_WORK, *kept_in(output_dir, venv_dir, temp_dir)}
    if commands := _commands(folder):
        if raw_dir:
            raise UsageError(
                f"{folder / 'dataset.yaml'} has its own commands, which take no raw_dir. Omit it."
            )
        key = "build_demo" if demo else "build_full"
        if not (template := getattr(commands, key)):
            raise MedOmniError(f"{folder / 'dataset.yaml'} has no {key} command. Try demo={not demo}.")
        # Predicates and prose change no event, and a rebuild can take hours.
        inputs = [path for path in folder.iterdir() if path.name not in _NOT_INPUTS]
        output = OutputFolder(output_dir, "dataset", settings, inputs, keep)
        if not output.needs_work(do_overwrite):
            return BuiltDataset(output.path, reused=True)
        environment = environment_for(workspace, folder, venv_dir)
        with output.writing() as root:
            work = private_folder(temp_dir or root / _WORK / json_sha256([settings, template])[:16])
            values = {"output_dir": root, "temp_dir": work}
            run_template(
                workspace,
                template,
                values,
                environment,
                output_dir=root,
                cwd=work,
                temp_dir=work,
                downloads=True,
            )
            shard_paths(root)
        shutil.rmtree(root / _WORK, ignore_errors=True)
        return BuiltDataset(root, reused=False)

    if not (folder / "package.yaml").is_file():
        raise MedOmniError(
            f"{folder} does not say how to build {dataset}. Add commands to its dataset.yaml, "
            "or give your own MEDS copy to meds-dev-task as dataset_dir."
        )
    if raw_dir is None:
        from medomni.studio.datasets.fetch import fetch_dataset

        OutputFolder(output_dir, "dataset", settings, []).needs_work(do_overwrite)  # Refuse before fetching.
        if temp_dir and temp_dir.resolve().is_relative_to(output_dir.resolve()):
            raise UsageError("The download is an input of the dataset. Name a temp_dir outside output_dir.")
        out = temp_dir and temp_dir / f"raw{'-demo' * demo}"
        raw_dir = fetch_dataset(workspace, dataset, demo=demo, out=out).folder
    return _load(workspace, folder, raw_dir, output_dir, settings, do_overwrite)


def _load(
    workspace: Workspace,
    folder: Path,
    raw_dir: Path,
    output_dir: Path,
    settings: dict[str, object],
    redo: bool,
) -> BuiltDataset:
    copy = open_copy(workspace, folder.name, raw_dir)
    assert isinstance(copy, Copy)  # The folder has a package.
    rules = json_sha256([loader.REVISION, copy.rules, copy.edition_and_policy[0]])
    output = OutputFolder(output_dir, "dataset", settings, copy.layout.paths)
    reused = not output.needs_work(redo) and output.details.get("rules") == rules
    if not reused:
        with output.writing(resume=rules) as root:
            report = loader.load(copy, root)
            notes = [f"{report.subjects:,} subjects of {report.dataset}, edition {report.edition}."]
            if absent := [table.table for table in report.tables if not table.files]:
                notes.append(f"This copy lacks {', '.join(absent)}, so their events are missing.")
            if any(table.problems for table in report.tables):
                notes.append("metadata/load.json counts the rows and values that could not be used.")
            output.details = {"rules": rules, "notes": notes}
    return BuiltDataset(output.path, reused, tuple(output.details["notes"]))
