"""`meds-dev-model`, `meds-dev-evaluation`, `meds-dev-pack-result` and `meds-dev-validate-result`."""

from pathlib import Path

from medomni.bench.meds_dev.stage import DatasetType, Mode
from medomni.core.cli.key_value import run_key_value
from medomni.core.cli.output import note
from medomni.core.cli.startup import start_quickly


def run_recipe(
    model: str,
    dataset_dir: Path,
    output_dir: Path,
    labels_dir: Path | None = None,
    mode: Mode = "full",
    dataset_type: DatasetType = "supervised",
    dataset_name: str | None = None,
    task_name: str | None = None,
    split: str | None = None,
    model_initialization_dir: Path | None = None,
    demo: bool = False,
    seed: int = 0,
    temp_dir: Path | None = None,
    venv_dir: Path | None = None,
    registry: Path | None = None,
    do_overwrite: bool = False,
    scheduler: str | None = None,
) -> None:
    """Train a model on a MEDS dataset, or predict with it, and print the last stage's folder.

    With `full` as the mode or dataset type, the stages run in order, each in its own folder beneath
    output_dir. Predictions are for held_out unless split names another. registry is a MEDS-DEV checkout.
    scheduler is a Dask address, or `local`, for MedOmni's own models.
    """
    options = dict(locals())
    from medomni.bench.meds_dev.run import run_model
    from medomni.core import cluster

    with cluster.on(options.pop("scheduler")):
        folders = run_model(**options, report=note)
    print(folders[-1])


def model() -> None:
    start_quickly()
    run_key_value(run_recipe)


def evaluation() -> None:
    start_quickly()
    from medomni.bench.scoring.commands import bench_evaluate

    run_key_value(bench_evaluate)


def pack_result() -> None:
    from medomni.bench.scoring.commands import results_pack

    run_key_value(results_pack)


def validate_result() -> None:
    from medomni.bench.scoring.commands import results_validate

    run_key_value(results_validate)
