import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from medomni.core.storage.cache import with_cache_at
from medomni.perception.gateway.core import Gateway
from medomni.perception.refusals import BadPath, Busy, Crashed, NotRunnable
from tests.perception.probe import CARD, CODE, PROBE, install, runs, total


@pytest.fixture
def root(tmp_path, workspace):
    install(workspace)
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


def call(gateway, name, text, encoder=PROBE):
    (gateway.root / name).write_text(text)
    return total(gateway.encode(encoder, name).model_dump())


def until(condition):
    for _ in range(6000):
        if result := condition():
            return result
        time.sleep(0.01)
    raise AssertionError("It never happened.")


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def test_one_warm_worker_serves_every_encoder_and_ends_with_its_gateway(workspace, root):
    install(workspace, "second")
    with Gateway(workspace, root) as gateway:
        assert (
            call(gateway, "a", "add 1"),
            call(gateway, "b", "add 2", PROBE.replace("probe", "second")),
        ) == (1, 2)
        assert runs(root / "a") == runs(root / "b") == gateway.local.pids != [os.getpid()]
    assert not alive(runs(root / "a")[0])


def test_32_callers_and_a_worker_killed_in_mid_call_lose_nothing(workspace, root):
    with Gateway(workspace, root, workers=2) as gateway, ThreadPoolExecutor(32) as callers:
        calls = [callers.submit(call, gateway, "0", "wait 0")]
        (victim,) = until(lambda: runs(root / "0"))
        calls += [callers.submit(call, gateway, str(n), f"add {n}") for n in range(1, 32)]
        os.kill(victim, signal.SIGKILL)
        (root / "0.go").touch()
        assert [one.result() for one in calls] == list(range(32))
        assert len(runs(root / "0")) == 2
        assert victim not in gateway.local.pids and len(gateway.local.pids) <= 2


def test_a_call_past_its_limit_ends_its_worker(workspace, root):
    install(workspace, "brief", CARD + "runtime: {timeout_seconds: 0.2}\n")
    with Gateway(workspace, root, workers=1) as gateway:
        call(gateway, "warm", "add 1")
        with pytest.raises(Crashed, match=r"limit of 0\.2 s"):
            call(gateway, "slow", "wait", PROBE.replace("probe", "brief"))
        assert not alive(runs(root / "warm")[0])
        assert call(gateway, "next", "add 3") == 3


def test_the_call_over_the_limit_is_told_that_the_gateway_is_busy(workspace, root):
    with Gateway(workspace, root, max_calls=1) as gateway, ThreadPoolExecutor() as callers:
        first = callers.submit(call, gateway, "first", "wait 1")
        until(lambda: runs(root / "first"))
        with pytest.raises(Busy) as refusal:
            call(gateway, "second", "add 2")
        (root / "first.go").touch()
        assert (refusal.value.status, first.result(), call(gateway, "second", "add 2")) == (503, 1, 2)


def test_a_file_that_changes_in_mid_call_gives_no_evidence(workspace, root):
    with Gateway(workspace, root, workers=0) as gateway, ThreadPoolExecutor() as callers:
        running = callers.submit(call, gateway, "a", "wait 1")
        until(lambda: runs(root / "a"))
        (root / "a").write_text("wait 22")
        (root / "a.go").touch()
        with pytest.raises(BadPath, match="changed"):
            running.result()


def test_edited_code_never_gets_or_gives_the_old_codes_results(workspace, root):
    with Gateway(workspace, root, workers=1) as gateway:
        assert call(gateway, "a", "add 1 2") == 3
        install(workspace, code=CODE.replace("sum(map", "max(map"))
        os.kill(*gateway.local.pids, signal.SIGKILL)
        with pytest.raises(NotRunnable, match="Start the gateway again"):
            call(gateway, "b", "add 4 5")
    with Gateway(workspace, root, workers=0) as gateway:
        assert (call(gateway, "a", "add 1 2"), call(gateway, "b", "add 4 5")) == (2, 5)


def test_results_outlast_their_gateway_and_a_damaged_one_is_made_again(workspace, root):
    def count_runs():
        with Gateway(workspace, root, workers=0) as gateway:
            assert call(gateway, "a", "add 7") == 7
        return len(runs(root / "a"))

    assert [count_runs(), count_runs()] == [1, 1]
    (stored,) = workspace.home.glob("cache/evidence/*/data/*.json")
    stored.write_text(stored.read_text()[:-9])
    assert [count_runs(), count_runs()] == [2, 2]


def test_a_busy_worker_does_not_outlive_a_killed_gateway(root):
    (root / "a").write_text("wait")
    program = (
        "from pathlib import Path; from medomni.perception.gateway.core import Gateway, Workspace;"
        f"Gateway(Workspace.open(), Path()).encode({PROBE!r}, 'a')"
    )
    with subprocess.Popen([sys.executable, "-c", program], cwd=root) as gateway:
        (worker,) = until(lambda: runs(root / "a"))
        assert alive(worker)
        gateway.kill()
    until(lambda: not alive(worker))


@pytest.fixture
def doubler(workspace):
    code = """from medomni.perception.encoder import Findings

def encode(job):
    findings = Findings()
    findings.label("total", 2 * job.inputs["probe"].outputs.labels.items[0].value)
    return findings
"""
    install(workspace, "doubler", CARD + "builds_on: probe\n", code)
    return PROBE.replace("probe", "doubler")


@pytest.mark.parametrize("workers", [0, 1])
def test_an_encoder_that_another_builds_on_runs_once_for_a_file(workspace, root, doubler, workers):
    with Gateway(workspace, root, workers=workers) as gateway:
        assert (call(gateway, "a", "add 1"), call(gateway, "a", "add 1", doubler)) == (1, 2)
        assert (call(gateway, "b", "add 2", doubler), call(gateway, "b", "add 2")) == (4, 2)
    assert len(runs(root / "a")) == len(runs(root / "b")) == 1


def test_a_worker_keeps_replies_only_where_its_gateway_does(workspace, root, doubler, tmp_path):
    with Gateway(with_cache_at(workspace, tmp_path / "own"), root, workers=1) as gateway:
        call(gateway, "a", "add 1", doubler)
    assert len(list(tmp_path.glob("own/evidence/*/data/*.json"))) == 2
    assert not list(workspace.home.rglob("evidence"))


@pytest.mark.parametrize("workers", [0, 1])
def test_many_files_share_the_cache_and_the_confines_of_one_call(workspace, root, workers):
    (root / "b").write_text("add 2")
    (root.parent / "outside").write_text("add 3")
    with Gateway(workspace, root, workers=workers) as gateway:
        assert call(gateway, "a", "add 1") == gateway.outputs(PROBE, "a").labels.items[0].value == 1
        assert gateway.outputs(PROBE, "b") == gateway.encode(PROBE, "b").outputs
        with pytest.raises(BadPath, match=r"no file .*outside"):
            gateway.outputs(PROBE, "../outside")
        (root / "b").write_text("add 4")
        assert gateway.outputs(PROBE, "b").labels.items[0].value == 4
    assert (len(runs(root / "a")), len(runs(root / "b"))) == (1, 2)
