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
) -> None:
    """Build a dataset in MEDS form, with train, tuning and held_out splits.

    raw_dir is your copy of the published files. Without it they are downloaded; a credentialed dataset
    needs DATASET_DOWNLOAD_USERNAME and DATASET_DOWNLOAD_PASSWORD. registry is a MEDS-DEV checkout.
    """
    from medomni.studio.meds_dev.build import build_dataset

    built = build_dataset(
        dataset,
        output_dir,
        demo=demo,
        raw_dir=raw_dir,
        temp_dir=temp_dir,
        venv_dir=venv_dir,
        registry=registry,
        do_overwrite=do_overwrite,
    )
    for remark in built.notes:
        note(remark)
    print(f"{'Unchanged:' if built.reused else 'Wrote'} {built.root}")


def dataset() -> None:
    run_key_value(build)
