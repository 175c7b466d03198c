import subprocess
import sys

import pytest

from medomni.core.errors import MedOmniError
from medomni.core.storage.outputs import OutputFolder


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source" / "a").write_text("1")
    return tmp_path / "source"


@pytest.fixture
def work(tmp_path, source):
    def work(name="part/result", settings=(), overwrite=False, step="model", path=tmp_path / "out"):
        output = OutputFolder(path, step, dict(settings), [source], keep=["kept"])
        if needed := output.needs_work(overwrite):
            with output.writing() as folder:
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_text("result")
                output.details = {"rows": 1}
        assert output.details == {"rows": 1}
        return needed

    return work


def test_work_is_redone_when_an_input_or_output_changes(work, source, tmp_path):
    out = tmp_path / "out"
    for change in (
        lambda: None,
        lambda: (source / "a").write_text("22"),
        (source / "b").touch,
        (out / "part" / "result").unlink,
        (out / "part" / "result").touch,
        (out / ".done").unlink,
    ):
        change()
        assert [work(), work()] == [True, False]


def test_an_output_inside_its_input_does_not_change_it(work, source):
    assert [work(path=source / "out"), work(path=source / "out")] == [True, False]


def test_other_finished_work_is_replaced_only_when_asked(work):
    work(settings={"model": "a"})
    with pytest.raises(MedOmniError, match=r"model=a, not b.*do_overwrite=True"):
        work(settings={"model": "b"})
    with pytest.raises(MedOmniError, match="output of the model step"):
        work(step="task", overwrite=True)
    assert work(settings={"model": "b"}, overwrite=True)


def test_only_our_own_files_are_deleted(work, source, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "job.log").touch()
    work("kept/download")
    work("old/result", overwrite=True)
    (out / "notes.csv").touch()
    (out / "link").symlink_to(source)
    work("new", overwrite=True)
    assert {path.name for path in out.glob("[!.]*")} == {"job.log", "kept", "link", "new", "notes.csv"}
    assert (source / "a").exists()
    assert (out / "kept" / "download").exists()


def test_inputs_and_other_peoples_folders_are_refused(work, source, tmp_path):
    (tmp_path / "link").symlink_to(source)
    for path in (source, tmp_path, tmp_path / "link"):
        with pytest.raises(MedOmniError, match="holds the input"):
            work(path=path, overwrite=True)
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "thesis.tex").touch()
    with pytest.raises(MedOmniError, match=r"did not write, such as thesis\.tex"):
        work(overwrite=True)


@pytest.mark.parametrize("ending", ["raise SystemExit", "os._exit(0)"])
def test_unfinished_work_is_not_done_and_is_cleared(work, tmp_path, ending):
    out = tmp_path / "out"
    program = f"""import os, pathlib, medomni.core.storage.outputs as outputs
with outputs.OutputFolder(pathlib.Path({str(out)!r}), "model", {{}}, []).writing() as folder:
    (folder / "half").touch()
    {ending}"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert [(out / name).exists() for name in ("half", ".done")] == [True, False]
    assert work()
    assert not (out / "half").exists()


def test_an_input_that_changes_meanwhile_fails_the_work(source, tmp_path):
    with (
        pytest.raises(MedOmniError, match="changed while"),
        OutputFolder(tmp_path / "out", "task", {}, [source]).writing(),
    ):
        (source / "a").write_text("22")
    assert not (tmp_path / "out" / ".done").exists()


@pytest.mark.parametrize(
    ("resume", "edit", "kept"), [("a", False, True), ("b", False, False), ("a", True, False)]
)
def test_interrupted_work_is_resumed_only_if_it_is_the_same_work(tmp_path, resume, edit, kept):
    source = tmp_path / "source.csv"
    source.write_text("1")

    def output():
        return OutputFolder(tmp_path / "out", "load", {}, [source])

    with pytest.raises(KeyboardInterrupt), output().writing(resume="a") as folder:
        (folder / "part").touch()
        raise KeyboardInterrupt
    if edit:
        source.write_text("22")
    with output().writing(resume=resume) as folder:
        assert (folder / "part").exists() == kept
    with output().writing(resume=resume) as folder:
        assert not (folder / "part").exists()  # Finished work that is redone starts afresh.


def test_a_second_command_cannot_delete_what_the_first_is_writing(tmp_path):
    first, second = (OutputFolder(tmp_path / "out", "load", {}, []) for _ in range(2))
    with first.writing() as folder:
        (folder / "part").touch()
        with pytest.raises(MedOmniError, match="Another command is writing"), second.writing():
            pass
    assert (folder / "part").exists() and not second.needs_work()
