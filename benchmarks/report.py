"""The viewer over many atoms, and a leaderboard of many results, whose floor is parsing their JSON."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np

from benchmarks.measure import installed, measure
from medomni.bench.agents.doors.transcript import transcript_path
from medomni.core.contracts.published import PublishedResults
from medomni.core.files import json_sha256
from medomni.core.workspace import Workspace
from tests.bench.built import write_task
from tests.bench.scoring.recorded import NOT_RUN, write_run

TASK, TASKS_IN_A_BUNDLE, MODELS_IN_A_BUNDLE = "toy_death@all", 50, 20
FLOOR = "import json, pathlib, sys\nfor f in pathlib.Path(sys.argv[1]).iterdir(): json.loads(f.read_bytes())"


def write_runs(workspace, atoms):
    """An agent, with a transcript of 10 kB for each atom, and a model."""
    rng = np.random.default_rng()
    task = write_task(workspace, {"death": rng.integers(2, size=atoms).tolist()}, TASK)
    write_run(workspace, task, "model", rng.random(atoms).tolist(), arm=None)
    folder = write_run(workspace, task, "agent", rng.random(atoms).tolist())
    transcript = json.dumps({"steps": [{"source": "agent", "message": "The lactate is 2.1. " * 50}] * 10})
    transcript_path(folder, "any").parent.mkdir()
    for line in (folder / "runs.jsonl").read_text().splitlines():
        transcript_path(folder, json.loads(line)["run_id"]).write_text(transcript)
    return task


def time_viewer(workspace, task):
    atoms, times = task.content.atoms, {}
    environment = os.environ | {"MEDOMNI_HOME": str(workspace.home)}
    command, start = [installed("medomni"), "studio", "view"], time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().removeprefix("Open ").strip()
            with httpx.Client(base_url=url, timeout=600, trust_env=False) as client:
                for name, page in {
                    "from the command to the first page": "",
                    "scores": "",
                    "a target's patients": f"target?task={TASK}",
                    "one patient": f"patient?task={TASK}&atom={atoms[-1].atom}",
                    "a search that reads every transcript": "attempts?words=absent",
                    "live, after an attempt ends": "live",
                }.items():
                    if page == "live":
                        write_run(workspace, task, "late", [0.5, *[NOT_RUN] * (len(atoms) - 1)])
                    start = time.perf_counter() if times else start
                    client.get(page).raise_for_status()
                    times[f"viewer, {len(atoms):,} atoms: {name}"] = time.perf_counter() - start
        finally:
            server.send_signal(signal.SIGINT)
    return times


def write_bundles(folder, results):
    """Each site has run its own models on the same tasks."""
    rng, tasks = np.random.default_rng(), [f"toy_t{number}@all" for number in range(TASKS_IN_A_BUNDLE)]
    about = {
        "version": "1.0",
        "dataset": "toy",
        "edition": "1",
        "etl": "1",
        "builder": "1",
        "patients": (0, 9),
    }
    folder.mkdir()
    for site in range(max(results // (TASKS_IN_A_BUNDLE * MODELS_IN_A_BUNDLE), 1)):
        scores = [
            {"task": task, "target": "death", "metric": "auc", "kind": "model", "failed": (0, 0)}
            | {"intelligence": f"m{site}-{model}", "fingerprint": json_sha256([site, model])}
            | {"value": auc, "ci_low": auc - 0.1, "ci_high": auc + 0.1, "skill": 2 * auc - 1}
            for task in tasks
            for model, auc in enumerate(rng.uniform(0.5, 0.9, MODELS_IN_A_BUNDLE).round(3).tolist())
        ]
        bundle = PublishedResults(
            published_at="2026-01-01T00:00:00Z",
            task_set="toy/all",
            task_set_hash="set1:0",
            min_count=10,
            tasks=[about | {"task": task, "content_hash": json_sha256(task)} for task in tasks],
            scores=scores,
        )
        (folder / f"{site}.json").write_text(bundle.model_dump_json(indent=1))


def write_packed(folder, results):
    folder.mkdir()
    for number, auc in enumerate(np.random.default_rng().uniform(0.5, 0.9, results).tolist()):
        origin = {"etl": "etl 1", "task_sha256": json_sha256(number % TASKS_IN_A_BUNDLE)}
        packed = {
            "dataset": "toy",
            "task": f"t{number % TASKS_IN_A_BUNDLE}",
            "model": f"m{number // TASKS_IN_A_BUNDLE}",
            "result": {"samples_equally_weighted": {"roc_auc_score": auc}, "provenance": origin},
            "timestamp": "2026-01-01T00:00:00",
            "version": "1",
        }
        (folder / f"{number}.json").write_text(json.dumps(packed))


def time_leaderboard(folder, results):
    times = {}
    for kind, write in {"in bundles": write_bundles, "packed one to a file": write_packed}.items():
        write(source := folder / kind, results)
        command = installed("medomni"), "bench", "results", "aggregate", source, "--out", folder / "board"
        times[f"{results:,} results {kind}: aggregate, with the page"] = measure(*command).seconds
        times[f"{results:,} results {kind}: floor"] = measure(sys.executable, "-c", FLOOR, source).seconds
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--atoms", type=int, default=10_000)
    parser.add_argument("--results", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace.open(Path(folder) / "home")
        times = time_viewer(workspace, write_runs(workspace, options.atoms))
        times |= time_leaderboard(Path(folder), options.results)
    for name, seconds in times.items():
        print(f"{seconds:8.2f} s  {name}")


if __name__ == "__main__":
    main()
