"""`medomni perception up`, its MCP tools, and an encoder's image."""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from mcp import Client, StdioServerParameters
from mcp.server.mcpserver import MCPServer

import medomni
from medomni.core.errors import MedOmniError
from medomni.core.workspace import Workspace
from medomni.perception.gateway import backends
from medomni.perception.gateway.core import Gateway
from medomni.perception.gateway.tools import create_tools
from medomni.perception.gateway.up import _require_known_callers, serve
from medomni.perception.image import write_image_context
from medomni.perception.refusals import BadPath, NotRunnable
from medomni.perception.runtime import callers
from tests.perception.probe import FAMILY, PROBE, install, runs, started, total


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("up")
    install(Workspace.open(folder / "home"))
    (folder / "root").mkdir()
    (folder / "root/a.txt").write_text("add 1 2")
    return folder


@pytest.fixture(scope="module")
def up(base):
    command = ("-m", "medomni", "perception", "up", "--data-root", base / "root", "--port", 0)
    with started(*command, env=os.environ | {"MEDOMNI_HOME": str(base / "home")}) as client:
        yield client


def test_it_listens_on_loopback_and_encodes(up):
    assert up.base_url.host == "127.0.0.1"
    assert total(up.post("/encode", json={"encoder_id": PROBE, "path": "a.txt"}).json()) == 3


as_root = pytest.mark.skipif(os.geteuid() != 0, reason="Only root can start a client as another user.")


def status_for_another_user(client, route, body="", headers=""):
    request = (
        f"{'POST' if body else 'GET'} {route} HTTP/1.1\r\nHost: 127.0.0.1\r\n{headers}"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    )
    script = f"exec 3<>/dev/tcp/127.0.0.1/{client.base_url.port}; cat >&3; head -n 1 <&3"
    done = subprocess.run(
        ["bash", "-c", script], input=request.encode(), capture_output=True, user=4242, cwd="/", check=True
    )
    return int(done.stdout.split()[1])


@as_root
def test_another_user_is_refused_on_every_route(up, base):
    (base / "root/private.txt").write_text("add 7")
    body = json.dumps({"encoder_id": PROBE, "path": "private.txt"})
    for route in ("/encoders", "/families", f"/cards/{PROBE}", "/docs", "/openapi.json", "/mcp"):
        assert status_for_another_user(up, route) == 403
    for route in ("/encode", "/mcp"):
        assert status_for_another_user(up, route, body) == 403
    with socket.create_connection(("127.0.0.1", up.base_url.port)) as own:
        forwarded = f"X-Forwarded-For: 127.0.0.1:{own.getsockname()[1]}\r\n"
        assert status_for_another_user(up, "/encode", body, forwarded) == 403
    assert runs(base / "root/private.txt") == []


@as_root
@pytest.mark.slow
def test_any_user_opens_it(base):
    command = ("-m", "medomni", "perception", "up", "--data-root", base / "root", "--port", 0, "--any-user")
    with started(*command, env=os.environ | {"MEDOMNI_HOME": str(base / "home")}) as client:
        assert status_for_another_user(client, "/families") == 200


@pytest.mark.parametrize(
    ("listen", "call"), [("127.0.0.1",) * 2, ("::1",) * 2, ("127.0.0.1", "::ffff:127.0.0.1")]
)
def test_a_caller_is_known_only_while_it_holds_its_socket(listen, call):
    try:
        listener = socket.create_server(
            (listen, 0), family=socket.AF_INET6 if ":" in listen else socket.AF_INET
        )
        caller = socket.create_connection((call, listener.getsockname()[1]))
    except OSError:
        pytest.skip("This machine has no IPv6.")
    with listener, caller, listener.accept()[0] as accepted:
        ends = accepted.getpeername()[:2], accepted.getsockname()[:2]
        assert callers.is_own_user(*ends)
        caller.close()
        assert not callers.is_own_user(*ends)


def test_it_does_not_start_where_callers_cannot_be_told_apart(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(callers, "_TABLES", (tmp_path / "absent",))
    with pytest.raises(MedOmniError, match=r"does not tell which user.*--any-user"):
        serve(Gateway(workspace, tmp_path, workers=0), "127.0.0.1", 0, pytest.fail)


def test_an_address_that_other_machines_reach_needs_the_flag():
    listener = SimpleNamespace(getsockname=lambda: ("0.0.0.0", 8899))
    with pytest.raises(MedOmniError, match=r"cannot tell who calls.*--any-user"):
        _require_known_callers(listener)


def test_a_port_in_use_is_named(up, base, cli):
    done = cli("perception", "up", "--data-root", base, "--port", up.base_url.port, code=1)
    assert "Try another --port" in done.stderr


@pytest.mark.parametrize("route", ["/encoders", "/docs", "/mcp"])
@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example:80", "Origin": "http://localhost.rebound.example:80"},
        {"Origin": "http://page.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_web_pages_are_refused(up, route, headers):
    assert up.get(route, headers=headers).status_code == 403


def test_its_own_page_and_localhost_are_served(up):
    for host in (f"localhost:{up.base_url.port}", f"[::1]:{up.base_url.port}"):
        assert up.get("/families", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


def test_the_openapi_page_loads_nothing_from_another_host(up):
    page = up.get("/docs")
    links = re.findall(r'(?:src|href)="(.*?)"', page.text)
    assert len(links) >= 2 and "default-src 'self'" in page.headers["Content-Security-Policy"]
    for link in links:
        assert not urlsplit(link).netloc and up.get(link).status_code == 200
    paths = up.get("/openapi.json").json()["paths"]
    assert paths.keys() == {"/encoders", "/families", "/cards/{encoder_id}", "/encode"}
    assert paths["/encode"]["post"]["responses"].keys() >= {"200", "400", "404", "409", "422", "502", "503"}


@pytest.mark.parametrize("route", ["/encode", "/mcp"])
def test_a_request_over_the_limit_is_refused_even_if_it_hides_its_length(up, route):
    def chunks():
        yield b'{"path": "' + b"x" * 2**20 + b'"}'

    headers = {"Content-Type": "application/json", "Connection": "close"}
    assert up.post(route, content=chunks(), headers=headers).status_code == 413


def test_the_mcp_server_makes_no_traces(workspace, tmp_path):
    def tracers(server):
        return [part for part in server.middleware if "otel" in type(part).__module__]

    assert tracers(MCPServer("as it comes"))
    assert not tracers(create_tools(Gateway(workspace, tmp_path, workers=0)))


@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_mcp_tools_give_the_same_evidence(up, base, transport):
    arguments = ["-m", "medomni", "perception", "mcp", "--data-root", str(base / "root")]
    stdio = StdioServerParameters(
        command=sys.executable, args=arguments, env={"MEDOMNI_HOME": str(base / "home")}
    )
    request = {"encoder_id": PROBE, "path": "a.txt", "options": {"scale": 2}}

    async def converse():
        async with Client(stdio if transport == "stdio" else str(up.base_url.join("/mcp"))) as client:
            return (
                await client.list_tools(),
                await client.call_tool("search_encoders", {"family": FAMILY}),
                await client.call_tool("encode", request),
                await client.call_tool("encode", request | {"path": "../home/workspace.yaml"}),
            )

    tools, found, evidence, refused = asyncio.run(converse())
    assert {tool.name for tool in tools.tools} == {"search_encoders", "list_families", "read_card", "encode"}
    assert [one["id"] for one in json.loads(found.content[0].text)["encoders"]] == [PROBE]
    assert json.loads(evidence.content[0].text) == up.post("/encode", json=request).json()
    assert refused.is_error and "400: There is no file" in refused.content[0].text


@pytest.fixture(scope="module")
def context(base):
    write_image_context(Workspace.open(base / "home"), PROBE, base / "context")
    return base / "context"


@pytest.fixture(scope="module")
def image(base, context):
    """The Dockerfile's own command on the files that it copies, with no container engine."""
    _, *command, _, _, _ = json.loads((context / "Dockerfile").read_text().rpartition("CMD ")[2])
    environment = {"PYTHONPATH": str(context / "app"), "MEDOMNI_HOME": str(context / "workspace")}
    with started(*command, base / "root", "127.0.0.1", 0, env=environment) as client:
        yield client


def test_the_build_files_record_the_release_and_hold_only_the_encoder(base, context):
    assert f'org.medomni.release="{medomni.__version__}"' in (context / "Dockerfile").read_text()
    assert re.search(r"^numpy==\d", (context / "requirements.txt").read_text(), re.MULTILINE)
    copied = {path.name for path in (context / "workspace").rglob("*.*") if path.suffix != ".pyc"}
    assert copied == {"workspace.yaml", "card.yaml", "encoder.py"}
    with pytest.raises(MedOmniError, match="not empty"):
        write_image_context(Workspace.open(base / "home"), "probe", base / "root")


def test_an_image_speaks_the_container_api(image, base):
    def post(**fields):
        return image.post("/encode", json={"family": FAMILY, "path": "a.txt"} | fields)

    (base / "root/raise.txt").write_text("raise")
    assert image.get("/healthz").json()["runtime"]["release"] == medomni.__version__
    assert image.get("/card").json()[0]["id"] == PROBE
    assert total(post().json()) == 3
    for bad in ({"path": "../home/workspace.yaml"}, {"family": "x"}, {"options": {"x": 1}}, {"extra": 1}):
        assert post(**bad).status_code == 400
    assert post(path="raise.txt").status_code == 500
    assert image.get("/card", headers={"Host": "rebound.example"}).status_code == 400


@as_root
def test_an_image_measures_nothing_for_another_user(image):
    assert status_for_another_user(image, "/encode", json.dumps({"family": FAMILY, "path": "a.txt"})) == 403


def test_an_image_with_a_key_measures_only_for_a_gateway_that_has_it(base, workspace, monkeypatch):
    install(workspace)
    environment = os.environ | {"MEDOMNI_HOME": str(base / "home"), callers.KEY_VARIABLE: "right"}
    command = ("-m", "medomni.perception.runtime.container", "probe", base / "root", "127.0.0.1", 0)
    with (
        started(*command, env=environment) as image,
        Gateway(workspace, base / "root", workers=0, routes={"probe": str(image.base_url)}) as gateway,
    ):
        for key in ("", "wrong"):
            monkeypatch.setenv(callers.KEY_VARIABLE, key)
            with pytest.raises(NotRunnable, match=callers.KEY_VARIABLE):
                gateway.encode(PROBE, "a.txt")
        monkeypatch.setenv(callers.KEY_VARIABLE, "right")
        assert total(gateway.encode(PROBE, "a.txt").model_dump()) == 3


def test_the_gateway_routes_to_an_image_that_sees_the_same_file(image, base, workspace, tmp_path):
    install(workspace)
    routes = {"probe": str(image.base_url)}
    (base / "root/routed.txt").write_text("add 4 5")
    with Gateway(workspace, base / "root", workers=0, routes=routes) as gateway:
        assert total(gateway.encode(PROBE, "routed.txt").model_dump()) == 9
    assert runs(base / "root/routed.txt") == [image.process.pid]

    (tmp_path / "routed.txt").write_text("add 6")
    with (
        Gateway(workspace, tmp_path, workers=0, routes=routes) as gateway,
        pytest.raises(BadPath, match="mount the data root"),
    ):
        gateway.encode(PROBE, "routed.txt")


def test_an_image_older_than_the_container_api_is_not_runnable(image, base, workspace, monkeypatch):
    install(workspace)
    monkeypatch.setattr(backends, "LAST_CHANGED", "99.0")
    with Gateway(workspace, base / "root", workers=0, routes={"probe": str(image.base_url)}) as gateway:
        with pytest.raises(NotRunnable, match="medomni perception image probe"):
            gateway.encode(PROBE, "a.txt")
        assert not next(one for one in gateway.encoders().encoders if one.id == PROBE).runnable
