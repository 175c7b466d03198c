import functools
import hashlib
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from medomni.core.errors import MedOmniError
from medomni.perception import api, weights
from medomni.perception.gateway.core import Gateway
from medomni.perception.refusals import NotRunnable
from tests.perception.probe import CARD, PROBE, install, total

CODE = """\
import functools
from medomni.perception.encoder import Findings

@functools.cache
def model(folder):
    return float((folder / "w.bin").read_text())

def encode(job):
    findings = Findings()
    findings.label("total", model(job.weights))
    return findings
"""


@pytest.fixture
def model(tmp_path):
    (tmp_path / "my-model").mkdir()
    (tmp_path / "my-model/w.bin").write_text("1")
    (tmp_path / "my-model/unwanted.txt").write_text("x")
    return tmp_path / "my-model"


def test_a_fetch_makes_a_running_gateway_use_the_new_model(workspace, model, tmp_path):
    install(workspace, card=CARD + "weights: {files: ['*.bin']}", code=CODE)
    (tmp_path / "a.txt").write_text("a")
    with Gateway(workspace, tmp_path, workers=1) as gateway:
        with pytest.raises(NotRunnable, match="medomni perception fetch probe --model"):
            gateway.encode(PROBE, "a.txt")
        for value in (1, 2):
            (model / "w.bin").write_text(str(value))
            api.fetch_weights("probe", str(model))
            evidence = gateway.encode(PROBE, "a.txt")
            assert total(evidence.model_dump()) == value
    assert evidence.provenance.model == "my-model" and str(tmp_path) not in evidence.model_dump_json()
    assert not list((workspace.home / "weights").rglob("unwanted.txt"))


def test_a_wrong_model_is_refused_and_the_fetched_one_stays(workspace, model):
    digest = hashlib.sha256(b"1").hexdigest()
    install(workspace, card=CARD + f"weights: {{files: [w.bin], sha256: '{digest}'}}", code=CODE)
    good = api.fetch_weights("probe", str(model / "w.bin"))
    (model / "w.bin").write_text("2")
    for source, cause in [("w.bin", "SHA-256"), ("unwanted.txt", "has no w.bin")]:
        with pytest.raises(MedOmniError, match=cause):
            api.fetch_weights("probe", str(model / source))
    assert weights.fetched(workspace, "probe") == good


def test_a_download_is_saved_and_a_failed_one_names_the_way_round(model, tmp_path):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=model)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        weights._download(f"{url}/w.bin", tmp_path / "got")
        with pytest.raises(MedOmniError, match="give the file as --model"):
            weights._download(f"{url}/none.bin", tmp_path / "none")
        server.shutdown()
    assert (tmp_path / "got").read_text() == "1"


@pytest.mark.parametrize("name", ["note-search", "xray-findings", "image-embedding"])
def test_no_shipped_model_runs_until_it_is_fetched(workspace, model, name):
    found = next(one for one in api.list_encoders().encoders if one.id.endswith(name))
    with pytest.raises(NotRunnable, match=f"medomni perception fetch {name}"):
        api.encode(model / "w.bin", found.id)
    assert not found.runnable and not (workspace.home / "weights").exists()
