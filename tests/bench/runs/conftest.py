import os

import pytest

from medomni.bench.agents.doors import upstream
from medomni.bench.mock_model import MockModel
from medomni.core.workspace import Workspace
from tests.bench.runs.rig import EXTRAS, Rig, answer_then_stop


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def workspace(home, shared_cache):
    """With one cache, the sandbox's Python is put together once."""
    home.mkdir(mode=0o700)
    (home / "workspace.yaml").write_text(f"cache: {shared_cache}\n")
    return Workspace.open(home)


@pytest.fixture
def rig(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(upstream, "FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{EXTRAS / 'tools' / 'bin'}")
    with MockModel(answer_then_stop) as mock:
        yield Rig(workspace, tmp_path, mock)
