import os
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from medomni.core import cluster
from medomni.core.errors import MedOmniError
from medomni.core.files import folder_sha256
from medomni.core.loading import loader
from medomni.core.meds.dataset import shard_paths
from medomni.core.workers import ClusterError
from medomni.studio.data import load_dataset, open_copy
from tests.in_process import medomni

SECRET = "patient 10004235"


@contextmanager
def recording_relay(address):
    """Stands between a client and the test's own scheduler, and keeps every byte."""
    heard, port = bytearray(), int(address.rpartition(":")[2])

    def pump(source, sink):
        with suppress(OSError), source:
            while data := source.recv(65536):
                heard.extend(data)
                sink.sendall(data)

    def accept():
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=pump, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"tcp://127.0.0.1:{listener.getsockname()[1]}", heard


def test_results_and_errors_come_back_in_order_but_not_through_dask(dask_cluster, tmp_path):
    def work(text):
        class Panic(BaseException):
            def __init__(self, first, second):  # So that it cannot be unpickled.
                super().__init__(first + second)

        if text.endswith("?"):
            raise Panic(text, "")
        if text.endswith("!"):
            raise MedOmniError(f"{text} is wrong.")
        return os.getpid(), text, cluster.scheduler()

    texts, shared = tuple(f"{SECRET} {number}" for number in range(20)), tmp_path / "shared"
    with recording_relay(dask_cluster.address) as (address, heard), cluster.on(address):
        with cluster.executor(shared) as pool:
            pids, echoed, schedulers = zip(*pool.map(work, texts), strict=True)
            with pytest.raises(MedOmniError, match=f"^{SECRET}! is wrong"):
                pool.submit(work, f"{SECRET}!").result()
            with pytest.raises(RuntimeError, match=f"Panic.*{SECRET}"):
                pool.submit(work, f"{SECRET}?").result()
            assert [folder.stat().st_mode & 0o077 for folder in shared.iterdir()] == [0]
        with pytest.raises(ClusterError, match="Workers keep dying"):
            dask_cluster.client.run_on_scheduler(
                lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 1)
            )
            cluster.spread(os._exit, [1], shared=shared)
    assert echoed == texts and set(schedulers) == {None}
    assert set(pids) <= {worker.pid for worker in dask_cluster.workers}
    assert b"19.job" in heard and SECRET.encode() not in heard
    assert not list(shared.iterdir())


@pytest.mark.slow
def test_a_load_that_loses_a_worker_equals_a_local_one(dask_cluster, real_data, workspace, tmp_path, cli):
    copy, (here, there) = open_copy(workspace, "mimic-iv", real_data / "mimic-iv-demo"), ("here", "there")
    for name in (here, there):
        (tmp_path / name).mkdir()
    loader.load(copy, tmp_path / here, shard_bytes=1_000_000)
    with cluster.on(dask_cluster.address), ThreadPoolExecutor() as pool:
        loading = pool.submit(loader.load, copy, tmp_path / there, shard_bytes=1_000_000)
        while not loading.done() and not any((tmp_path / there).glob(".unfinished/shard-*")):
            time.sleep(0.005)
        dask_cluster.kill_a_worker()
        assert not loading.done(), loading.result()
        loading.result()
    assert folder_sha256(tmp_path / there) == folder_sha256(tmp_path / here)


def test_the_option_and_the_setting_reach_the_cluster(dask_cluster, clinic, tmp_path):
    def load_and_count(name, *options):
        medomni("cache gc --idle-days 0")
        with dask_cluster.tasks_run() as tasks:
            medomni("studio data load clinic --out", tmp_path / name, *options)
        return folder_sha256(tmp_path / name), bool(tasks.data)

    digest, _ = load_and_count("plain")
    assert load_and_count("option", "--scheduler", dask_cluster.address) == (digest, True)
    with (clinic.home / "workspace.yaml").open("a") as file:
        file.write(f"scheduler: {dask_cluster.address}\n")
    assert load_and_count("setting") == (digest, True)
    assert load_and_count("local", "--scheduler", "local") == (digest, False)


@pytest.mark.slow
def test_a_build_and_its_checks_have_the_same_bytes_on_a_cluster(dask_cluster, clinic, cli):
    def built(command, *options):
        cli("cache", "gc", "--idle-days", 0)
        cli("studio", "data", "load", "clinic")
        with dask_cluster.tasks_run() as tasks:
            cli("studio", "task", command, "clinic_death@n10", *options)
        return folder_sha256(clinic.home / "tasks"), len(tasks.data)

    digest, _ = built("build")
    for command in ("build", "check"):
        there, jobs = built(command, "--scheduler", dask_cluster.address)
        assert there == digest and jobs >= 3  # The pool, and each raw table.


def test_an_address_that_is_none_and_a_missing_extra_are_explained(tmp_path, monkeypatch):
    with cluster.on("no://such"), pytest.raises(MedOmniError, match="No Dask scheduler answers at no://such"):
        cluster.executor(tmp_path)
    monkeypatch.delitem(sys.modules, "medomni.core.dask_executor")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with cluster.on("no://such"), pytest.raises(MedOmniError, match=r"pip install 'medomni\[dask\]'"):
        cluster.executor(tmp_path)


def test_an_interrupted_load_looks_unfinished_and_resumes_from_its_parts(clinic, monkeypatch, tmp_path):
    monkeypatch.setitem(loader.load.__kwdefaults__, "shard_bytes", 2_000)
    (tmp_path / "whole").mkdir()
    loader.load(open_copy(clinic.workspace, "clinic", None), tmp_path / "whole")
    shards, written, write = len(shard_paths(tmp_path / "whole")), [], loader.write_parquet

    def write_three(events, path):
        write(events, path)
        if len(written) >= 3:
            raise KeyboardInterrupt
        written.append(path)

    monkeypatch.setattr(loader, "write_parquet", write_three)
    with pytest.raises(KeyboardInterrupt):
        load_dataset(clinic.workspace, "clinic")
    (left,) = clinic.home.glob("cache/events/*/data")
    with pytest.raises(MedOmniError, match="not a MEDS dataset"):
        shard_paths(left)

    monkeypatch.setattr(loader, "write_parquet", lambda *args: (write(*args), written.append(args[1])))
    monkeypatch.setattr(loader._Parts, "_park", lambda *_: pytest.fail("a table was read again"))
    assert 3 <= len(written) < shards
    assert folder_sha256(load_dataset(clinic.workspace, "clinic").root) == folder_sha256(tmp_path / "whole")
    assert len(written) == shards
