import re
from pathlib import Path

from medomni.core.families.registry import get_family

PAGE = (Path(__file__).parents[3] / "docs/families.md").read_text(encoding="utf-8")


def block(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(block("python"), {})
    assert (tmp_path / "staged/0.dat").stat().st_size == 45 * 125 * 2 * 2


def test_the_example_family_loads(workspace):
    (workspace.content / "families").mkdir(parents=True)
    (workspace.content / "families/gut-sounds.yaml").write_text(block("yaml"))
    assert get_family("gut-sounds", workspace).accepts.rates == (1000,)
