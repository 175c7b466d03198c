"""MedOmni as a newcomer gets it: installed into a clean environment, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from medomni.core.built import open_built
from medomni.core.selection import select

ROOT = Path(__file__).parents[1]
LINUX_ONLY = {
    "os": "sched_getaffinity memfd_create pidfd_open O_PATH O_TMPFILE pipe2 unshare setns getxattr splice",
    "select": "epoll",
    "signal": "pidfd_send_signal SIGRTMIN",
    "socket": "SO_PEERCRED AF_NETLINK",
    "resource": "prlimit",
}


def succeed(*command, cwd, **variables):
    environment = os.environ | {"UV_SYSTEM_CERTS": "1", "PYTHONDONTWRITEBYTECODE": ""} | variables
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(source, python, folder):
    uv = (sys.executable, "-m", "uv", "--no-python-downloads")
    if not Path(python).exists():
        pyenv = sorted(Path.home().glob(f".pyenv/versions/{python}.*/bin/python"))
        python = next(iter(pyenv), shutil.which(f"python{python}")) or pytest.skip(f"needs Python {python}")
    succeed(*uv, "venv", "--python", python, "env", cwd=folder)
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        succeed(*uv, "build", "--out-dir", folder, ROOT, cwd=folder)  # By way of the source archive.
        (package,) = folder.glob("*.whl")
    succeed(*uv, "pip", "install", "--python", "env", "-c", ROOT / "constraints.txt", package, cwd=folder)
    return folder / "env/bin/medomni"


def icu_scores(workspace):
    records = map(json.loads, workspace.results.read_text().splitlines())
    return {(r["intelligence"]["name"], r["arm"]): r for r in records if r["target"] == "icu_stay"}


@pytest.mark.parametrize(
    ("source", "python"),
    [
        pytest.param("wheel", sys.executable, id="wheel"),
        pytest.param("wheel", "3.13", marks=pytest.mark.slow),
        pytest.param("git", "3.11", marks=pytest.mark.slow),
        pytest.param("git", "3.13", marks=pytest.mark.slow),
    ],
)
def test_the_demo_runs_without_a_sandbox_and_then_shows_what_encoders_add(
    source, python, workspace, tmp_path
):
    medomni = install(source, python, tmp_path)

    printed = succeed(medomni, "demo", cwd=tmp_path, PATH=str(medomni.parent))
    (report,) = workspace.home.glob("reports/*/report.html")
    assert set(icu_scores(workspace)) == {("gbm", None), ("logistic", None)}
    assert "No agent was run" in printed and "bubblewrap" in printed and report.as_uri() in printed
    assert "logistic" in report.read_text()

    printed = succeed(medomni, "demo", cwd=tmp_path)
    icu = icu_scores(workspace)
    helped, alone = icu["reference", "encoders"], icu["reference", "no-perception"]
    assert helped["value"] > alone["value"] + 0.1
    assert (helped["encoder_use"]["called"], helped["n_failed"], alone["n_failed"]) == (1, 0, 0)
    assert icu["gbm", None]["value"] > 0.5
    assert f"{helped['value']:.3f}" in printed and f"{helped['value']:.3f}" in report.read_text()
    assert "medomni bench agent new" in printed and "No agent was run" not in printed

    for task in open_built(workspace, select(workspace, "medomni-bench/demo")):
        assert task.manifest.edition == "dummy"
        for atom in task.content.atoms:
            folders = (task.atom_folder(arm, atom.atom) / "environment/data" for arm in task.manifest.arms)
            first, second = ({p.relative_to(f): p.read_bytes() for p in f.rglob("*.*")} for f in folders)
            assert first and first == second


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("stu", ["studio"]), ("studio data c", ["check", "connect"]), ("bench run --max", ["--max-cost"])],
)
def test_the_shell_completes(cli, typed, offered):
    asked = {"COMP_WORDS": f"medomni {typed}", "COMP_CWORD": len(typed.split())}
    assert sorted(cli(env={"_MEDOMNI_COMPLETE": "complete_bash", **asked}).stdout.split()) == offered


def test_every_module_imports_without_what_only_linux_has(tmp_path):
    script = f"""
import asyncio, importlib, pkgutil, sys
for module, names in {LINUX_ONLY}.items():
    for name in names.split():
        vars(importlib.import_module(module)).pop(name, None)
import medomni
for found in pkgutil.walk_packages(medomni.__path__, "medomni."):
    if not found.name.endswith(("__main__", "dask_executor", "gru")):
        try:
            print(importlib.import_module(found.name).__name__)
        except ModuleNotFoundError as error:
            assert error.name.partition(".")[0] in ("harbor", "litellm"), error
"""
    assert "medomni.bench.sandbox.bubblewrap" in succeed(sys.executable, "-c", script, cwd=tmp_path).split()
