"""The same rows as the real ACES 0.7.3."""

import json

import pytest

from benchmarks.gen_meds import generate
from medomni.studio.build.aces.catalogue import list_tasks
from medomni.studio.build.aces.extract import extract_labels
from tests.studio.aces.helpers import MIMIC_PREDICATES, aces_labels, read_labels, write_dataset
from tests.studio.aces.random_tasks import RandomTask, random_shards


def assert_the_eight_tasks_agree(workspace, dataset, out):
    tasks = list_tasks(workspace)
    assert len(tasks) == 8
    extract_labels("all", dataset, out, dataset="MIMIC-IV")
    expected = aces_labels([(path, MIMIC_PREDICATES, dataset) for path in tasks.values()])
    for name, rows in zip(tasks, expected, strict=True):
        assert {label for *_, label in rows} == {False, True}, name
        assert read_labels(out / name) == rows, name


def test_the_eight_tasks_on_real_data(workspace, real_data, tmp_path):
    assert_the_eight_tasks_agree(workspace, real_data / "mimic-iv-demo-rebuilt" / "meds", tmp_path / "out")


def test_the_eight_tasks_on_generated_data(workspace, tmp_path):
    generate(tmp_path / "meds", n_subjects=120, seed=0, n_shards=1)
    assert_the_eight_tasks_agree(workspace, tmp_path / "meds", tmp_path / "out")


@pytest.mark.parametrize("seeds", [range(40), pytest.param(range(40, 640), marks=pytest.mark.slow)])
def test_random_tasks(seeds, tmp_path):
    datasets = [write_dataset(tmp_path / f"meds{i}", random_shards(i)) for i in range(4)]
    jobs = [(tmp_path / f"{seed}.yaml", tmp_path / f"{seed}-own.yaml", datasets[seed % 4]) for seed in seeds]
    for seed, job in zip(seeds, jobs, strict=True):
        for path, content in zip(job, RandomTask(seed).files(), strict=False):
            path.write_text(json.dumps(content, indent=1))
    informative = 0
    for (task, predicates, dataset), rows in zip(jobs, aces_labels(jobs), strict=True):
        extract_labels(task, dataset, tmp_path / task.stem, dataset_predicates_path=predicates)
        # Where a boundary event never occurs, ACES can emit a row with no time and no label.
        expected = [row for row in rows if row[1:] != (None, None)]
        assert read_labels(tmp_path / task.stem) == expected, task.read_text()
        informative += len({label for *_, label in expected}) == 2
    assert informative >= len(seeds) * 0.4
