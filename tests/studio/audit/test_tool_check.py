import json
import os

import pytest

from medomni.core import plugins
from medomni.studio.audit.tool_check import _interface_problem

PLUGIN = """
import contextlib, os, subprocess, tempfile
from dataclasses import dataclass
from pathlib import Path

from medomni.studio.tools import Findings


@dataclass
class Sample:
    '''Writes where it is told to.'''

    kind = "survey"
    example = "anything"
    does: str = "pass"
    times: int = 1

    def run(self, workspace, subject, out=None):
        elsewhere, rows = Path(os.environ["ELSEWHERE"]), [{"subject": subject * self.times}]
        exec(self.does)
        return Findings({"rows": rows})


class Kindless:
    def run(self, workspace, subject, out=None): ...


class Rigid:
    kind = "survey"

    def run(self, workspace): ...
"""
WRITES = "writes only to the workspace or --out"


@pytest.fixture
def studio(cli, tmp_path):
    """Runs `medomni studio` with a plug-in installed."""
    site = tmp_path / "site"
    (info := site / "sample-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: sample\nVersion: 1\n")
    points = "".join(f"{name.lower()} = sample_tools:{name}\n" for name in ("Sample", "Kindless", "Rigid"))
    (info / "entry_points.txt").write_text(f"[medomni.tools]\n{points}")
    (site / "sample_tools.py").write_text(PLUGIN)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/kept").write_text("kept")
    env = {"PYTHONPATH": site, "ELSEWHERE": tmp_path / "elsewhere"}
    return lambda *arguments, code=0: cli("studio", *arguments, code=code, env=env)


def failures(done):
    return {row["check"]: row["detail"] for row in json.loads(done.stdout) if row["result"] == "FAIL"}


def test_a_plug_ins_tool_runs_with_its_options_and_passes(studio):
    done = studio("tool", "sample", "ab", "--option", "times=2", "--json")
    assert json.loads(done.stdout)["rows"] == [{"subject": "abab"}]
    assert "Did you mean 'times'" in studio("tool", "sample", "--option", "time=2", code=2).stderr
    assert "INTEGER" in studio("tool", "sample", "--option", "times=x", code=2).stderr
    does = (
        "(f := out or workspace.home / 'x').mkdir(exist_ok=True); (f / 'a').write_text(''); workspace.results"
    )
    assert WRITES in studio("check", "sample", "--option", f"does={does}").stdout


@pytest.mark.parametrize(
    "does",
    [
        "(elsewhere / 'new').write_text('x')",
        "with contextlib.suppress(OSError): (elsewhere / 'kept').unlink()",
        "(Path.home() / 'notes').write_text('x')",
        "tempfile.NamedTemporaryFile().close()",
        "subprocess.run(['touch', 'here'])",
        "subprocess.run(['touch', elsewhere / 'new'])",
        "import polars; polars.DataFrame({'a': [1]}).write_parquet(elsewhere / 'new')",
        "out and out.with_name('beside').write_text('x')",
    ],
)
def test_a_tool_that_writes_elsewhere_fails_and_changes_nothing(studio, tmp_path, does):
    assert WRITES in failures(studio("check", "sample", "--option", f"does={does}", "--json", code=1))
    assert os.listdir(tmp_path / "elsewhere") == ["kept"]


@pytest.mark.parametrize(
    ("arguments", "check", "said"),
    [
        (["kindless"], "follows the interface", "kind"),
        (["rigid"], "follows the interface", "run(workspace, subject"),
        (["sample", "--option", "does=1 / 0"], "runs", "ZeroDivisionError"),
        (["sample", "--option", "does=rows.append({'other': 1})"], "returns findings", "same named columns"),
    ],
)
def test_a_tool_that_breaks_the_interface_fails(studio, arguments, check, said):
    assert said in failures(studio("check", *arguments, "--json", code=1))[check]


def test_every_registered_tool_follows_the_interface():
    names = plugins.names("tools")
    assert {name: _interface_problem(plugins.load("tools", name)) for name in names} == dict.fromkeys(names)


@pytest.mark.slow
@pytest.mark.parametrize("tool", sorted(set(plugins.names("tools")) - {"diagrams"}))  # It has no example.
def test_a_shipped_tool_passes_on_its_example(cli, tool):
    assert WRITES in cli("studio", "check", tool).stdout
