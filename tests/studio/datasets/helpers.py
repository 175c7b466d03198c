import csv

import polars as pl

from medomni.core.selection import select
from medomni.core.workspace import Workspace
from medomni.studio.build.cohorts.compiled import compile_task
from medomni.studio.build.cohorts.definition import list_tasks
from medomni.studio.build.cohorts.pool import answer, find_pool
from medomni.studio.build.cohorts.test_patients import require_test_patients_pass
from medomni.studio.build.leaks.run import check_tasks
from medomni.studio.build.sets import build
from medomni.studio.data import load_dataset


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def edit_table(path, change):
    if path.suffix == ".parquet":
        change(pl.read_parquet(path)).write_parquet(path)
    else:
        change(pl.read_csv(path, infer_schema=False)).write_csv(path)


def n20_tasks(dataset):
    tasks = list_tasks(Workspace.open())
    return [compile_task(t) for t in tasks if t.template.dataset == dataset and t.name.endswith("@n20")]


def pool_answers(dataset):
    """For each template, every eligible subject's answer to each target."""
    workspace = Workspace.open()
    table = load_dataset(workspace, dataset)
    for task in n20_tasks(dataset):
        assert require_test_patients_pass(task) >= 3
        rows = find_pool(workspace, task, table).rows.iter_rows(named=True)
        yield task, {row["subject"]: {t.name: row[answer(t)] for t in task.targets} for row in rows}


def built_evidence(task):
    """Every staged byte, by subject and path."""
    workspace = Workspace.open()
    result = build(workspace, select(workspace, task=task), ["no-perception"], training=False)
    assert not result.refused, result.refused
    (built,) = result.built
    folders = {a.subject: built.atom_folder(built.manifest.arms[0], a.atom) for a in built.content.atoms}
    return {
        (subject, path.relative_to(folder).as_posix()): path.read_bytes()
        for subject, folder in folders.items()
        for path in folder.rglob("*")
        if path.is_file()
    }


def failed_checks(task):
    workspace = Workspace.open()
    return [
        result for result in check_tasks(workspace, select(workspace, task=task)) if result.result == "FAIL"
    ]


def events_of(dataset):
    return load_dataset(Workspace.open(), dataset).scan().collect()
