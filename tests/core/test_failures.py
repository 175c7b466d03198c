"""When the machine or the user gets in the way, a command says what to do in one line, and loses nothing."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from medomni.core.files import atomic_folder, folder_sha256
from medomni.studio.data import load_dataset
from tests.in_process import medomni

PROGRAM = Path(sys.executable).with_name("medomni")


def error_of(printed):
    (line,) = (line for line in printed.splitlines() if line and not line.startswith("Loading"))
    assert line.startswith("Error: ")
    return line


def with_mounts(mounts, script):
    """Runs a shell script, in which `$0` is medomni, with other disks mounted for it alone."""
    sandbox = ["bwrap", "--dev-bind", "/", "/", *map(str, mounts)]
    if not shutil.which("bwrap") or subprocess.run([*sandbox, "true"], capture_output=True).returncode:
        pytest.skip("needs bubblewrap")
    return subprocess.run([*sandbox, "sh", "-c", script, PROGRAM], capture_output=True, text=True)


def test_a_read_only_workspace(clinic):
    script = f'"$0" studio data load clinic || "$0" studio data connect clinic --path "{clinic.path}"'
    done = with_mounts(["--ro-bind", clinic.home, clinic.home], script)
    assert done.returncode == 1
    load, connect = done.stderr.splitlines()
    assert all(f"{clinic.home}/" in line and "Make it writable" in line for line in (load, connect))


def test_a_full_disk_keeps_the_config_and_a_rerun_finishes(clinic, tmp_path):
    saved = shutil.copytree(clinic.home, tmp_path / "saved")
    script = f"""
        cd {shlex.quote(str(clinic.home))} && cp -r {shlex.quote(str(saved))}/. .
        head -c 14000 /dev/zero > little; cat /dev/zero > much 2> /dev/null
        "$0" studio data connect clinic --path "{clinic.path}"; cmp workspace.yaml "{saved}/workspace.yaml"
        rm little; "$0" studio data load clinic
        rm much; "$0" studio data load clinic --json 2> /dev/null
    """
    done = with_mounts(["--size", 2**20, "--tmpfs", clinic.home], script)
    connect, load = (line for line in done.stderr.splitlines() if not line.startswith("Loading"))
    assert connect.startswith(f"Error: {clinic.home}/workspace.yaml: No space left on device. Free some")
    assert "No space left on device. Free some" in error_of(load)
    assert (done.returncode, '"rows": 160' in done.stdout) == (0, True)


def test_a_file_where_a_folder_is_needed(clinic, tmp_path, monkeypatch):
    mine = tmp_path / "mine"
    mine.write_text("keep")
    assert "is not a folder" in error_of(medomni("studio data connect clinic --path", mine, code=1).err)
    assert "Name a folder" in error_of(medomni("studio data load clinic --out", mine, code=1).err)
    with pytest.raises(NotADirectoryError), atomic_folder(mine):
        pass
    monkeypatch.setenv("MEDOMNI_HOME", str(mine))
    assert "Name a folder" in error_of(medomni("cache status", code=1).err)
    assert mine.read_text() == "keep"


@pytest.mark.parametrize("damage", [lambda data: data[:-40], lambda data: data[:4] + bytes(900) + data[904:]])
def test_a_damaged_parquet_table_leaves_the_last_export(clinic, tmp_path, damage):
    out, path = (
        load_dataset(clinic.workspace, "clinic", out=tmp_path / "out").root,
        clinic.path / "labs.parquet",
    )
    before = folder_sha256(out)
    (clinic.path / "labs.csv").unlink()
    pl.DataFrame(clinic.labs).write_parquet(path)
    path.write_bytes(damage(path.read_bytes()))
    line = error_of(medomni("studio data load clinic --out", out, code=1).err)
    assert str(path) in line and "download it again" in line
    assert folder_sha256(out) == before


def test_an_interrupted_swap_puts_the_old_folder_back(tmp_path, monkeypatch):
    folder, rename = tmp_path / "built", Path.rename
    folder.mkdir()
    (folder / "old").touch()

    def interrupted(source, target):
        if source.suffix == ".partial":
            raise KeyboardInterrupt
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt), atomic_folder(folder):
        pass
    assert sorted(tmp_path.rglob("*")) == [folder, folder / "old"]


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_is_quiet(unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
        done = subprocess.run([PROGRAM, "--version"], stdout=pipe, stderr=subprocess.PIPE, env=environment)
    assert (done.stderr, done.returncode in (1, 141)) == (b"", True)


ENDLESS_LOAD = """
import signal, time
from medomni.core.cli.root import main
from medomni.core.loading.sources import TableSource

def endless(source, finite=TableSource.marked_batches):
    yield from finite(source)
    while source.files[0].stem == "labs":
        print("reading", flush=True)
        time.sleep(0.1)
        yield source.empty()

TableSource.marked_batches = endless
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
main(["studio", "data", "load", "clinic"])
"""


def test_ctrl_c_is_quiet_and_a_rerun_finishes(clinic):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", ENDLESS_LOAD], **pipes) as process:
        try:
            assert process.stdout.readline() == "reading\n"
            process.send_signal(signal.SIGINT)
            printed = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in printed) == (130, False)
    assert {table.rows for table in load_dataset(clinic.workspace, "clinic").report.tables} == {80, 160}
