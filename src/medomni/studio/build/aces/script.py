"""`meds-dev-task`."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from medomni.core.cli.key_value import run_key_value
from medomni.core.cli.output import note, print_json, print_table
from medomni.core.cli.startup import beside_import, end_quickly, start_quickly


def extract(
    *,
    task: str,
    dataset_dir: Path,
    output_dir: Path,
    dataset: str | None = None,
    dataset_predicates_path: Path | None = None,
    registry: Path | None = None,
    do_overwrite: bool = False,
    scheduler: str | None = None,
    as_json: bool = False,
) -> None:
    """Extract an ACES task's labels from a MEDS dataset.

    The task is a name, such as mortality/in_icu/first_24h, or a .yaml file. Several with commas between, or
    `all`, share one reading of the data, and each gets a folder of its own. The dataset's name chooses its
    predicates, unless you name a predicates file. The registry is a MEDS-DEV checkout to take both from.
    The scheduler is a Dask address, or `local`; the default is the workspace's.
    """
    from medomni.studio.build.aces.task import Chosen  # Both processes need it, and `--help` does not.

    def choose() -> tuple[list[Chosen], dict[str, Any]]:
        from medomni.studio.build.aces.catalogue import choose_tasks, read_metadata

        names = task if os.path.isfile(task) else [name.strip() for name in task.strip("[]").split(",")]
        return choose_tasks(names, dataset, dataset_predicates_path, registry), read_metadata(dataset_dir)

    tasks, metadata = beside_import(choose, "medomni.studio.build.aces.extract")
    from medomni.studio.build.aces.extract import write_labels

    extractions = write_labels(
        tasks, metadata, dataset_dir, output_dir, do_overwrite=do_overwrite, scheduler=scheduler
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
        print(f"{action} {table[-1]['samples']:,} labels{positive}, in {extraction.output_dir}\n", flush=True)
        for text in extraction.notes:
            note(f"Note: {text}")


def main() -> None:
    start_quickly()
    run_key_value(extract)
    end_quickly()
