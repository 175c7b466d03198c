"""`meds-dev-dataset`."""

from pathlib import Path

from medomni.core.cli.key_value import run_key_value
from medomni.core.cli.output import note


def build(
    dataset: str,
    output_dir: Path,
    demo: bool = False,
    raw_dir: Path | None = None,
    temp_dir: Path | None = None,
    venv_dir: Path | None = None,
    registry: Path | None = None,
    do_overwrite: bool = False,
    scheduler: str | None = None,
) -> None:
    """Build a dataset in MEDS form, with train, tuning and held_out splits.

    raw_dir is your copy of the published files. Without it they are downloaded; a credentialed dataset
    needs DATASET_DOWNLOAD_USERNAME and DATASET_DOWNLOAD_PASSWORD. registry is a MEDS-DEV checkout.
    scheduler is a Dask address, or `local`, for MedOmni's own loader.
    """
    options = dict(locals())
    from medomni.core import cluster
    from medomni.studio.meds_dev.build import build_dataset

    with cluster.on(options.pop("scheduler")):
        built = build_dataset(**options)
    for remark in built.notes:
        note(remark)
    print(f"{'Unchanged:' if built.reused else 'Wrote'} {built.root}")


def dataset() -> None:
    run_key_value(build)
