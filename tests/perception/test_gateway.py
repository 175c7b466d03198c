"""The Gateway API, as Bench meets it: on the service's unix socket, with real workers."""

import hashlib
import os
import tempfile
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest

from medomni.core import plugins
from medomni.core.contracts.gateway_api import SCOPE_HEADER, EncoderList, Evidence, FamilyList
from medomni.core.errors import MedOmniError
from medomni.core.workspace import Workspace
from tests.perception.probe import CARD, FAMILY, PROBE, install, runs, total

ATOM = "atom 7f3a"


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    (folder / "root" / ATOM).mkdir(parents=True)
    (folder / "root/other").mkdir()
    (folder / "root/other/secret.txt").write_text("add 99")
    (folder / "outside.txt").write_text("add 98")
    return folder


@pytest.fixture(scope="module")
def client(base):
    workspace = Workspace.open(base / "home")
    install(workspace)
    install(workspace, "heavy", CARD + "runtime: {modules: [not_installed], extra: heavy}\nweights: {}\n")
    with tempfile.TemporaryDirectory() as short:
        socket = Path(short, "socket")
        with (
            plugins.load("services", "perception")().serve(workspace, base / "root", socket),
            httpx.Client(transport=httpx.HTTPTransport(uds=str(socket)), timeout=120) as client,
        ):
            client.base_url = "http://perception:8899"
            yield client
        assert not socket.exists()


@pytest.fixture
def atom(base):
    return base / "root" / ATOM


@pytest.fixture
def post(client, base, atom):
    """Calls as one atom's agent. No reply, whatever its status, may tell where the files are."""

    def call(path, text=None, status=200, **fields):
        if text is not None:
            (atom / path).write_text(text)
        body = {"encoder_id": PROBE, "path": path} | fields
        reply = client.post("/encode", json=body, headers={SCOPE_HEADER: quote(ATOM)})
        assert reply.status_code == status, reply.text
        if ATOM not in path:
            assert "7f3a" not in reply.text and str(base.parent) not in reply.text
        return reply.json()

    return call


def test_evidence_holds_the_result_its_card_and_its_provenance(post):
    evidence = Evidence.model_validate(post("a.txt", "add 1 2", options={"scale": 2}))
    assert (evidence.encoder_id, evidence.family, evidence.healthy) == (PROBE, FAMILY, True)
    assert [(item.label, item.value) for item in evidence.outputs.labels.items] == [("total", 6)]
    assert evidence.card.intended_use == "Testing the gateway."
    assert evidence.provenance.input_sha256 == hashlib.sha256(b"add 1 2").hexdigest()
    assert evidence.provenance.options == {"scale": 2}


def test_results_are_cached_by_content_and_options(post, atom):
    first = post("b.txt", "add 5")
    assert post("copy.txt", "add 5") == first == post("b.txt", options={"scale": 1})
    assert (len(runs(atom / "b.txt")), len(runs(atom / "copy.txt"))) == (1, 0)
    scaled = post("b.txt", options={"scale": 3})
    assert total(scaled) == 15 and scaled["fingerprint"] != first["fingerprint"]


@pytest.mark.parametrize("padding", [0, 2**20])
def test_an_edit_that_keeps_size_and_time_is_noticed(post, atom, padding):
    assert total(post("c.txt", "add 6" + " " * padding)) == 6
    before = (atom / "c.txt").stat()
    (atom / "c.txt").write_text("add 7" + " " * padding)
    os.utime(atom / "c.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert total(post("c.txt")) == 7


@pytest.mark.parametrize("text", ["", "refuse", "add nan"])
def test_unusable_input_is_unhealthy_with_a_reason_and_no_value(post, text):
    evidence = post("patient-name.txt", text)
    assert evidence["healthy"] is False and evidence["outputs"] == {} and evidence["notes"]
    assert "patient-name" not in str(evidence) and "/var" not in str(evidence)


def test_paths_that_leave_the_scope_are_refused_like_missing_ones(post, atom, base):
    (atom / "here.txt").write_text("add 1")
    (atom / "sibling.txt").symlink_to(base / "root/other/secret.txt")
    (atom / "folder").symlink_to(base)
    (atom / "loop").symlink_to(atom / "loop")
    os.mkfifo(atom / "pipe")
    missing = post("nothing.txt", status=400)["detail"]
    ways = [
        "../other/secret.txt",
        "sibling.txt",
        "folder/outside.txt",
        f"../{ATOM}/here.txt",
        "loop",
        "pipe",
        ".",
    ]
    for path in ways:
        assert post(path, status=400)["detail"] == missing.replace("nothing.txt", path)
    for path in [str(atom / "here.txt"), str(base / "outside.txt"), "a\0b", "x" * 4000]:
        post(path, status=400)


def test_a_header_cannot_bring_in_a_signal_file_from_outside(post, atom, base):
    (atom / "r.dat").symlink_to(base / "root/other/secret.txt")
    header = "r 1 125 3\nr.dat 16 200/mmHg 16 0 0 0 0 ABP\n"
    assert "refers to a file" in post("r.hea", header, status=400)["detail"]


def test_the_data_root_confines_a_call_with_no_scope_and_the_scope_itself(client, base):
    def status(path, **headers):
        return client.post("/encode", json={"encoder_id": PROBE, "path": path}, headers=headers).status_code

    assert status("other/secret.txt") == status(str(base / "root/other/secret.txt")) == 200
    assert status("../outside.txt") == status(str(base / "outside.txt")) == 400
    assert status("outside.txt", **{SCOPE_HEADER: ".."}) == 400
    assert status("outside.txt", **{SCOPE_HEADER: str(base)}) == 400


def test_unknown_encoders_are_404_with_a_near_name(post, client):
    assert PROBE in post("a.txt", status=404, encoder_id=f"{FAMILY}__prob")["detail"]
    post("a.txt", status=404, encoder_id="cgm-5min-mgdl__probe")
    assert client.get("/cards/nothing").status_code == 404


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"option": {}}, "option: unknown field. Did you mean 'options'?"),
        ({"options": {"model": "owner/model"}}, "has no option 'model'"),
        ({"options": {"weights": "other/secret.txt"}}, "has no option 'weights'"),
        ({"options": {"scale": 11}}, "10 or less"),
        ({"options": {"scale": "inf"}}, "finite"),
        ({"options": {"scale": [1]}}, "options.scale"),
        ({"encoder_id": None}, "encoder_id"),
    ],
)
def test_bad_fields_are_422_and_named(post, fields, cause):
    assert cause in post("d.txt", "add 1", status=422, **fields)["detail"]


def test_bodies_that_are_no_json_or_too_large_are_refused(client):
    for headers in ({}, {"Content-Type": "application/json"}):
        reply = client.post("/encode", content=b"path=a", headers=headers)
        assert reply.status_code == 422 and "not JSON" in reply.json()["detail"]
    assert client.post("/encode", content=rb'{"\ud800": 1}', headers=headers).status_code == 422
    assert client.post("/encode", json={"path": "x" * 2**20}).status_code == 413


def test_a_missing_extra_and_weights_are_409_with_the_commands(post):
    detail = post("e.txt", "add 1", status=409, encoder_id=f"{FAMILY}__heavy")["detail"]
    assert "-m pip install 'medomni[heavy]' && medomni perception fetch heavy --model" in detail


@pytest.mark.parametrize(
    ("order", "cause", "tries"),
    [("raise", "RuntimeError", 1), ("die", "died", 2), ("stray", "CardViolation", 1)],
)
def test_a_crash_is_502_is_not_cached_and_harms_no_later_call(post, atom, base, order, cause, tries):
    for calls in (1, 2):
        assert cause in post(f"{order}.txt", order, status=502)["detail"]
        assert len(runs(atom / f"{order}.txt")) == calls * tries
    assert total(post("after.txt", f"add {len(cause)}")) == len(cause)
    assert order == "die" or cause in (base / "home/perception.log").read_text()


def test_search_filters(client):
    def found(**query):
        reply = client.get("/encoders", params=query)
        return {encoder.id for encoder in EncoderList.model_validate(reply.json()).encoders}

    heavy, other = f"{FAMILY}__heavy", "numeric-observation__probe"
    assert len(found(modality="test")) == 4 < len(found())
    assert found(modality="test", family=FAMILY) == {PROBE, heavy}
    assert found(modality="test", family=[FAMILY, "numeric-observation"], runnable=True) == {PROBE, other}
    assert found(q="ADDS numbers file", runnable=False) == {heavy}
    assert found(modality="test", label="TOT", kind="labels") == found(modality="test")
    assert found(modality="test", kind="embedding") == found(modality="test", label="x") == set()
    assert client.get("/encoders", params={"famly": FAMILY}).status_code == 422


def test_one_file_gives_each_family_its_own_card(client):
    shared, own = (client.get(f"/cards/{family}__probe").json() for family in (FAMILY, "numeric-observation"))
    assert (shared["summary"], own["summary"]) == ("Adds up the numbers in a file.", "Sums numbers.")
    assert own["limits"] == [*shared["limits"], "Only for tests."]


def test_every_family_in_use_has_a_status(client):
    families = {one.id: one for one in FamilyList.model_validate(client.get("/families").json()).families}
    assert len(families) == 37
    assert families[FAMILY].status == "working" and PROBE in families[FAMILY].encoders
    assert families["flio-tcspc-256x256x1024bin-u16"].status == "planned"


def test_a_broken_card_stops_the_start_and_is_named(workspace, tmp_path):
    install(workspace, card=CARD.replace("summary: Adds", "sumary: Adds"))
    service = plugins.load("services", "perception")()
    with (
        pytest.raises(MedOmniError, match=r"probe/card.yaml, line 4.*Did you mean 'summary'"),
        service.serve(workspace, tmp_path, tmp_path / "socket"),
    ):
        pass
