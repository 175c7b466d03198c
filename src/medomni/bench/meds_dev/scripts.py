"""`meds-dev-model`, `meds-dev-evaluation`, `meds-dev-pack-result` and `meds-dev-validate-result`."""

from pathlib import Path

from medomni.bench.meds_dev.stage import DatasetType, Mode
from medomni.core.cli.key_value import run_key_value
from medomni.core.cli.output import note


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
) -> None:
    """Train a model on a MEDS dataset, or predict with it, and print the last stage's folder.

    With `full` as the mode or dataset type, the stages run in order, each in its own folder beneath
    output_dir. Predictions are for held_out unless split names another. registry is a MEDS-DEV checkout.
    """
    from medomni.bench.meds_dev.run import run_model

    folders = run_model(
        model,
        dataset_dir,
        output_dir,
        labels_dir=labels_dir,
        mode=mode,
        dataset_type=dataset_type,
        dataset_name=dataset_name,
        task_name=task_name,
        split=split,
        model_initialization_dir=model_initialization_dir,
        demo=demo,
        seed=seed,
        temp_dir=temp_dir,
        venv_dir=venv_dir,
        registry=registry,
        do_overwrite=do_overwrite,
        report=note,
    )
    print(folders[-1])


def _evaluate(
    output_dir: Path,
    predictions_dir: Path | None = None,
    predictions_path: str | None = None,
    labels_dir: Path | None = None,
    dataset_dir: Path | None = None,
    split: str | None = None,
    do_overwrite: bool = False,
    as_json: bool = False,
) -> None:
    """Score predictions, with 95% intervals, into output_dir/results.json.

    Give predictions_dir, or predictions_path (a file or a pattern). With labels_dir, missing rows and
    altered labels are refused; dataset_dir gives the splits if the labels are not in split folders.
    """
    from medomni.bench.scoring.evaluation import evaluate
    from medomni.bench.scoring.tables import print_evaluation

    evaluation = evaluate(
        output_dir,
        predictions_dir=predictions_dir,
        predictions_path=predictions_path,
        labels_dir=labels_dir,
        dataset_dir=dataset_dir,
        split=split,
        do_overwrite=do_overwrite,
    )
    print_evaluation(evaluation, as_json=as_json)


def _pack(
    dataset: str, task: str, model: str, evaluation_fp: Path, result_fp: Path, do_overwrite: bool = False
) -> None:
    """Pack an evaluation's results.json, with what it was measured on, into one file to share."""
    from medomni.bench.scoring.commands import results_pack

    results_pack(
        dataset=dataset,
        task=task,
        model=model,
        evaluation_fp=evaluation_fp,
        result_fp=result_fp,
        do_overwrite=do_overwrite,
    )


def _validate(result_fp: Path) -> None:
    """Check that a packed result is well formed and that its values are possible."""
    from medomni.bench.scoring.commands import results_validate

    results_validate(result_fp)


def model() -> None:
    run_key_value(run_recipe)


def evaluation() -> None:
    run_key_value(_evaluate)


def pack_result() -> None:
    run_key_value(_pack)


def validate_result() -> None:
    run_key_value(_validate)
