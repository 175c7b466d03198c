import pytest

from medomni.studio.datasets import download
from tests.studio.meds_dev.publisher import Publisher


@pytest.fixture(autouse=True)
def publisher(monkeypatch):
    """Every download in these tests goes to this loopback server."""
    with Publisher() as server:
        monkeypatch.setenv(download.MIRROR, server.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv(download.USERNAME, raising=False)
        monkeypatch.delenv(download.PASSWORD, raising=False)
        monkeypatch.setattr("medomni.core.storage.download.FIRST_PAUSE_SECONDS", 0)
        yield server
