"""Fetches a dataset that has a `download.yaml`."""

from pathlib import Path

from medomni.core.contracts.reading import read_yaml
from medomni.core.errors import MedOmniError
from medomni.core.recipes.folders import dataset_folder
from medomni.core.workspace import Workspace, private_folder
from medomni.studio.contracts.download import Download, Release
from medomni.studio.datasets.download import Downloaded, download


def release_of(workspace: Workspace, dataset: str, *, demo: bool = False) -> Release:
    path = dataset_folder(workspace, dataset) / "download.yaml"
    if not path.is_file():
        raise MedOmniError(
            f"MedOmni cannot download {dataset}. Get it from its publisher, and name its folder with "
            "`medomni studio data connect --path`, or with raw_dir= for meds-dev-dataset."
        )
    releases = read_yaml(path, Download)
    release = releases.demo if demo else releases.full
    if release is None:
        raise MedOmniError(f"{dataset} has no demo. Ask for the full dataset.")
    return release


def fetch_dataset(
    workspace: Workspace,
    dataset: str,
    *,
    demo: bool = False,
    out: Path | None = None,
    recordings: bool = False,
) -> Downloaded:
    """Download into `out`, or else the workspace's downloads/. Files that are already right are kept."""
    release, name = release_of(workspace, dataset, demo=demo), dataset_folder(workspace, dataset).name
    out = out or private_folder(workspace.home / "downloads") / (name + "-demo" * demo)
    return download(release, out.expanduser().resolve(), recordings=recordings)
