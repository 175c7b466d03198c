"""One conformance test for every sandbox."""

import asyncio
import json
import os
import shutil
import signal
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

from medomni.bench.mock_model import Turn
from medomni.bench.sandbox import bubblewrap, opened, view
from medomni.bench.sandbox.base import Completed, NoSandbox, Spec, backend
from medomni.core.workspace import Workspace
from tests.bench.built import EVENTS_HEADER
from tests.bench.runs.rig import ANSWER, SUBMISSION, Rig, processes_with, say_one, wait_until
from tests.in_process import medomni

PROBE = """
import importlib.util, json, os, socket, urllib.request
import edfio, h5py, numpy, pandas, PIL.Image, pydicom, scipy, wfdb

def writable(path):
    try:
        open(path, "a").close()
    except OSError:
        return False
    return True

seen = []
for folder, folders, files in os.walk("/"):
    folders[:] = [name for name in folders if os.path.join(folder, name) not in ("/proc", "/usr", "/opt")]
    seen += files
print(json.dumps({
    "files": seen,
    "host_paths": [path for path in json.loads(os.environ["HOST_PATHS"]) if os.path.exists(path)],
    "workspace": sorted(os.listdir("/workspace")),
    "environ": open("/proc/self/environ").read() + open("/proc/1/environ").read(),
    "importable": [name for name in ("medomni", "lightgbm", "sklearn") if importlib.util.find_spec(name)],
    "interfaces": [name for _, name in socket.if_nameindex()],
    "capabilities": [line.split()[1] for line in open("/proc/self/status") if line.startswith("CapEff")],
    "writable": [path for path in (
        "data/events.csv", "data/x", "instruction.md", "/usr/bin/x", "/agent/x", "/opt/python/x", "new"
    ) if writable(path)],
    "mounted": sorted(os.listdir("/agent")),
    "models": json.load(urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/models"))["data"][0]["id"],
}))
"""


@pytest.fixture(params=["bubblewrap", "apptainer"])
def environment(request, rig):
    if request.param == "apptainer" and not shutil.which("apptainer"):
        pytest.skip("needs Apptainer: run scripts/setup_harbor.py")
    return request.param


def test_the_agent_sees_its_evidence_and_nothing_of_the_host(rig, environment, monkeypatch):
    task, key = rig.task(), f"sk-made-up-{uuid.uuid4().hex}"
    monkeypatch.setenv("MY_KEY", key)
    (rig.folder / "code").mkdir()
    (rig.folder / "code" / "probe.py").write_text(PROBE)
    (rig.folder / "code" / ".env").write_text(f"MY_KEY={key}")
    private = [str(path) for path in (task.folder, rig.workspace.home, Path.home(), Path(__file__))]
    env = {"OPENAI_API_KEY": "${MY_KEY}", "HOST_PATHS": json.dumps(private)}
    command = ["python", "/agent/probe.py"]
    rig.run(
        rig.agent(scaffold="command", command=command, mount="code", env=env, environment=environment),
        limit=1,
    )

    seen = json.loads(rig.output(rig.records()[0]))
    assert "events.csv" in seen["files"]
    assert not {"answers.csv", "content.json", "task.toml", "test.sh"} & set(seen["files"])
    assert seen["workspace"] == ["data", "instruction.md", "submission"]
    assert seen["host_paths"] == seen["importable"] == []
    assert key not in seen["environ"] and "MEDOMNI_HOME" not in seen["environ"]
    assert seen["interfaces"] == ["lo"]
    assert int(seen["capabilities"][0], 16) == 0
    assert seen["writable"] == ["new"]
    assert seen["mounted"] == ["probe.py"]
    assert seen["models"] == "m"


def test_files_and_background_programs_last_for_one_atom(rig, environment):
    rig.task()
    marker, heard = f"nap-{uuid.uuid4().hex}", []
    turns = [
        f"ls /tmp/note 2>/dev/null; echo kept > /tmp/note; (exec -a {marker} sleep 600) & echo $! > pid",
        f"cat /tmp/note; kill -0 $(cat pid) && echo alive; {ANSWER}",
    ]

    def script(request):
        heard.append(request.texts[2:])
        return Turn(bash=turns[request.turn]) if request.turn < 2 else Turn(text="Done.")

    rig.run(rig.agent(script, environment=environment), concurrency=1)
    assert heard[2] == heard[5] == ["[No output.]", "kept\nalive\n"]
    assert rig.values() == [0, 1]
    assert not processes_with(marker)


def test_an_agent_that_overruns_fails_and_leaves_no_process(rig, environment):
    rig.task(limits={"agent_timeout_sec": 0.5})
    marker = f"nap-{uuid.uuid4().hex}"
    script = f"{ANSWER}; setsid bash -c 'exec -a {marker} sleep 600' & sleep 600"
    rig.run(rig.command(script, environment=environment), limit=1)
    assert [(r.cause, r.error) for r in rig.records()] == [("out of time", "It ran past its 0.5 seconds.")]
    assert rig.values() == [None]
    assert not processes_with(marker)


def test_a_cluster_that_ends_the_job_does_not_fail_the_agent(rig, environment):
    """It sends SIGTERM to each of the job's processes. The agent's own earns it no second try."""
    rig.task()
    marker = f"nap-{uuid.uuid4().hex}"
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(
            rig.run, rig.command(f"exec -a {marker}$((6*7)) sleep 600", environment=environment), limit=1
        )
        wait_until(lambda: processes_with(f"{marker}42") or running.done())
        (agent,) = map(int, processes_with(f"{marker}42"))
        first = int(Path(f"/proc/{agent}/stat").read_text().split()[3])
        for pid in (first, agent):
            os.kill(pid, signal.SIGTERM)
    rig.run(rig.command("kill 1; kill $$", name="itself", environment=environment), limit=1)
    assert [rig.records(name)[0].error_kind for name in ("program", "itself")] == ["infra", "agent"]


def run_one_script_an_atom(rig, environment, scripts, **limits):
    evidence = [{"events.csv": f"{EVENTS_HEADER}-1,RISK,,1,,\n", "script": script} for script in scripts]
    rig.task(len(scripts), evidence=evidence, limits=limits)
    assert rig.run(rig.command("bash data/script", environment=environment)).complete
    return rig.results()


def test_a_greedy_agent_harms_only_its_own_atom(rig, environment):
    hold = "python -c 'import time; held = b\"x\" * (40 << 20); time.sleep(600)'"
    threads = (
        "import threading as t, time; t.stack_size(1 << 16); [t.Timer(600, int).start() for _ in range(600)]"
    )
    scripts = {
        "over 512 processes": f"python -c '{threads}'",
        "over 100 MB of memory": f"{hold} & {hold} & {hold} & wait",
        "exited with 1": "python -c 'bytes(1) * (200 << 20)'",
        "wrote over 100 MB": "head -c 60M /dev/zero > a; head -c 60M /dev/zero > /tmp/b; sleep 600",
    }
    *greedy, loud, plain = run_one_script_an_atom(
        rig, environment, [*scripts.values(), f"yes | head -c 10M; {ANSWER}", ANSWER], memory_mb=100
    )
    for record, cause in zip(greedy, scripts, strict=True):
        assert record.error_kind == "agent" and cause in record.error
    assert loud.error is plain.error is None
    assert "bytes of output were cut" in rig.output(loud) and len(rig.output(loud)) < 65_000


def test_a_submission_that_is_no_plain_file_is_never_followed(rig, environment):
    outside = rig.folder / "predictions.csv"
    outside.write_text("target,prediction\ndeath,1\n")
    scripts = {
        "true": "wrote no",
        f"ln -s {outside} {SUBMISSION}": "not a plain file",
        f"rmdir submission; ln -s {outside.parent} submission": "not a plain file",
        f"mkfifo {SUBMISSION}": "not a plain file",
        f"mkdir {SUBMISSION}": "not a plain file",
        f"truncate -s 1G {SUBMISSION}": "over 65,536 bytes",
        f"printf 'target,prediction\\ndeath,1.2' > {SUBMISSION}": "outside 0 to 1",
    }
    for record, cause in zip(
        run_one_script_an_atom(rig, environment, scripts), scripts.values(), strict=True
    ):
        assert record.error_kind == "agent" and cause in record.error
    assert set(rig.values()) == {None}


def test_a_program_gets_its_input_and_variables(rig, environment):
    task = rig.task()
    spec = Spec(task.atom_folder(task.manifest.arms[0], task.content.atoms[0].atom), task.content.limits)

    async def main():
        async with backend(environment)(rig.workspace, rig.workspace.scratch).open(spec) as sandbox:
            script = "wc -c; echo $A >&2; exit 3"
            return await sandbox.exec(["bash", "-c", script], env={"A": "b"}, stdin=bytes(300_000))

    assert asyncio.run(main()) == Completed(3, b"300000\n", b"b\n")


def test_a_deep_workspace_with_odd_characters_works(rig, environment, shared_cache):
    home = rig.folder / ("deep, 'odd' $folder " * 8) / "home"
    home.mkdir(parents=True)
    (home / "workspace.yaml").write_text(f"cache: {shared_cache}\n")
    deep = Rig(Workspace.open(home), rig.folder, rig.mock)
    deep.task()
    deep.run(deep.agent(environment=environment), limit=1)
    assert deep.values() == [0]


def test_a_data_copy_among_the_systems_files_is_hidden(rig, environment):
    copy = next(
        path for path in sorted(Path("/usr/share").iterdir()) if path.is_dir() and any(path.iterdir())
    )
    rig.workspace = rig.workspace.with_copy("toy", copy)
    assert copy.resolve() in view.hidden_paths(rig.workspace)
    rig.task()
    rig.run(rig.command(f"ls -A {copy} && echo listed", environment=environment), limit=1)
    assert rig.output(rig.records()[0]) == "listed\n"


def test_with_no_sandbox_nothing_runs(rig, monkeypatch):
    rig.task()
    monkeypatch.setenv("PATH", str(rig.folder))
    with pytest.raises(NoSandbox, match="install bubblewrap"):
        rig.run(rig.agent())
    assert not rig.records() and not rig.mock.requests


def test_on_macos_prompt_runs_and_a_sandbox_is_named(rig, monkeypatch):
    rig.task()
    for module in (bubblewrap, opened):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(opened, "ctypes", SimpleNamespace(CDLL=lambda name: object()))  # With no inotify.
    assert rig.run(rig.agent(say_one, scaffold="prompt")).complete
    with pytest.raises(NoSandbox, match="environment: docker"):
        rig.run(rig.agent())


def test_a_sandbox_that_cannot_start_stops_the_run_with_its_remedy(rig, monkeypatch):
    rig.task()
    (rig.folder / "bwrap").write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\n")
    (rig.folder / "bwrap").chmod(0o755)
    (rig.folder / "switch").write_text("1\n")
    monkeypatch.setenv("PATH", str(rig.folder), prepend=":")
    monkeypatch.setattr(bubblewrap, "_APPARMOR_SWITCH", rig.folder / "switch")
    with pytest.raises(NoSandbox, match=r"uid map[\s\S]*Ubuntu restricts[\s\S]*apparmor_parser"):
        rig.run(rig.agent())
    assert not rig.records()


def test_doctor_names_what_works_and_how_to_mend_the_rest(rig):
    findings = {found["part"]: found for found in medomni("doctor --json").json}
    assert findings["bubblewrap"]["works"] and findings["encoders"]["works"]
    assert findings["harbor"]["works"] or "medomni[harbor]" in findings["harbor"]["detail"]
