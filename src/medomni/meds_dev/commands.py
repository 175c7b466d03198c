"""The commands that build a dataset, extract labels and run a model.

Each is both a `meds-dev-*` command and a `medomni` subcommand.
"""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from medomni.bench.meds_dev.stage import DatasetType, Mode
from medomni.core.cli.output import note, print_json, print_table, say
from medomni.core.cli.registry import AsJson, Commands, RegistryOption, SchedulerOption

commands = Commands({"studio labels": "Extract MEDS labels with ACES task files."})


@commands.add("studio meds build")
def build_dataset(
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
    from medomni.studio.meds_dev import build

    with cluster.on(options.pop("scheduler")):
        built = build.build_dataset(**options)
    for remark in built.notes:
        note(remark)
    say(f"{'Unchanged:' if built.reused else 'Wrote'} {built.root}")


@commands.add("studio labels extract")
def extract_labels(
    task: Annotated[list[str], typer.Option(help="A name or an ACES file; repeat it for more; or all.")],
    dataset_dir: Annotated[Path, typer.Option(help="A MEDS dataset.")],
    output_dir: Annotated[Path, typer.Option(help="With several tasks, each gets a folder here.")],
    dataset: Annotated[str | None, typer.Option(help="The dataset whose predicates to use.")] = None,
    dataset_predicates_path: Annotated[Path | None, typer.Option(help="Use these predicates.")] = None,
    registry: RegistryOption = None,
    do_overwrite: Annotated[bool, typer.Option("--do-overwrite", help="Redo finished work.")] = False,
    scheduler: SchedulerOption = None,
    as_json: AsJson = False,
) -> None:
    """Extract an ACES task's labels from a MEDS dataset.

    The task is a name, such as mortality/in_icu/first_24h, or a .yaml file. Several with commas between, or
    `all`, share one reading of the data, and each gets a folder of its own. The dataset's name chooses its
    predicates, unless you name a predicates file. The registry is a MEDS-DEV checkout to take both from.
    The scheduler is a Dask address, or `local`; the default is the workspace's.
    """
    from medomni.studio.build.aces import extract

    extractions = extract.extract_labels(
        [name.strip() for text in task for name in ([text] if os.path.isfile(text) else text.split(","))],
        dataset_dir,
        output_dir,
        dataset=dataset,
        dataset_predicates_path=dataset_predicates_path,
        registry=registry,
        do_overwrite=do_overwrite,
        scheduler=scheduler,
    )
    tables = [
        [{"step": step, "samples": n, "subjects": k} for step, n, k in e.attrition] for e in extractions
    ]
    if as_json:
        print_json([asdict(e) | {"attrition": table} for e, table in zip(extractions, tables, strict=True)])
        return
    for extraction, table in zip(extractions, tables, strict=True):
        print_table(table, title=extraction.task)
        positive = "" if extraction.positives is None else f", {extraction.positives:,} positive"
        action = "Inputs are unchanged, so kept" if extraction.reused else "Wrote"
        say(f"{action} {table[-1]['samples']:,} labels{positive}, in {extraction.output_dir}\n")
        for text in extraction.notes:
            note(f"Note: {text}")


@commands.add("bench recipe run")
def run_model(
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
    allow_missing_codes: bool = False,
    allow_training_split: bool = False,
    scheduler: str | None = None,
) -> None:
    """Train a model on a MEDS dataset, or predict with it, and print the last stage's folder.

    With `full` as the mode or dataset type, the stages run in order, each in its own folder beneath
    output_dir. Predictions are for held_out unless split names another. registry is a MEDS-DEV checkout.
    scheduler is a Dask address, or `local`, for MedOmni's own models. Those refuse a dataset that lacks most
    of their codes, and their own training samples, unless allow_missing_codes or allow_training_split is set.
    """
    options = dict(locals())
    from medomni.bench.meds_dev import run
    from medomni.core import cluster

    with cluster.on(options.pop("scheduler")):
        folders = run.run_model(**options, report=note)
    say(folders[-1])
