"""Pictures, MCP, a baseline and packages of the agent's own."""

import base64
import io
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from medomni.bench import arms
from medomni.bench.agents import runner
from medomni.bench.agents.doors import sight
from medomni.bench.agents.doors.wire import APIS, Picture, read_request
from medomni.bench.agents.scaffolds.conversation import converse
from medomni.bench.mock_model import Script, Turn
from medomni.bench.models.runner import ModelRunner
from medomni.bench.run import dry_run
from medomni.bench.runners.base import Predictions
from medomni.bench.sandbox import packages
from medomni.bench.scoring.sides import read_sides
from medomni.core.contracts.built_task import TRAINING_PREDICTION_TIME
from medomni.core.contracts.model_card import encoder_name
from medomni.core.contracts.policy import DatasetPolicy
from medomni.core.contracts.records import TrainingTask
from medomni.core.errors import MedOmniError
from medomni.core.selection import select
from tests.bench.meds_dev.folders import write_wheel
from tests.bench.models.data import Ward
from tests.bench.models.test_folds import FOLD, N, folded
from tests.bench.runs.rig import ANSWER, LAB_TRENDS, SUBMISSION, TASK, labs, say_one
from tests.bench.runs.sdk_types import REQUESTS, fits
from tests.bench.runs.test_providers import KEY, PROVIDERS, heard, host, talk, thought

XRAY = "cxr-radiograph-2d"
PATH = f"files/{XRAY}/0.png"


def png(grey):
    Image.new("L", (8, 8), grey).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def grey(content):
    return Image.open(io.BytesIO(content)).getpixel((0, 0))


def greys(request):
    pictures = [picture for said in read_request(request.body) for picture in said.pictures]
    return [grey(base64.b64decode(picture.base64)) for picture in pictures]


def with_xrays(rig, **options):
    """The first patient's is of grey 10, and the second's of 11."""
    listed = json.dumps({"path": PATH, "family": XRAY, "start_hours": -2, "end_hours": -2})
    evidence = [labs(answer) | {"references.jsonl": listed, PATH: png(10 + answer)} for answer in (0, 1)]
    return rig.task(evidence=evidence, **options)


def look(path=PATH, **view):
    return Turn(tool="look", arguments=json.dumps({"path": path} | view))


def playing(*turns):
    return heard(Script(turns=[*turns, Turn(bash=ANSWER), Turn(text="Done.")]))


@pytest.mark.parametrize("scaffold", ["shell", "prompt"])
@pytest.mark.parametrize(("model", "api", "base", "key_name", "path"), PROVIDERS)
def test_each_provider_gets_pictures_as_its_sdk_would_send_them(
    rig, monkeypatch, scaffold, model, api, base, key_name, path
):
    monkeypatch.setenv("MY_KEY", KEY)
    with_xrays(rig)
    script, requests = playing(look()) if scaffold == "shell" else heard(say_one)
    settings = {"api": api, "api_base": host(rig) + base, "env": {key_name: "${MY_KEY}"}, "pictures": True}
    rig.run(rig.agent(script, model=model, route="cloud", scaffold=scaffold, **settings), limit=1)
    (record,), last = rig.results(), requests[-1]
    assert not record.error and not record.flags and last.path.endswith(path)
    body = {name: value for name, value in last.body.items() if name != "anthropic_version"}
    assert fits({"model": "m"} | body, REQUESTS[last.api]) and greys(last) == [10]
    steps = rig.transcript(record)["steps"]
    (kept,) = [one for step in steps for one in step.get("extra", {}).get("pictures", ())]
    (file,) = rig.workspace.runs.glob(f"*/transcripts/{kept['path']}")
    assert grey(file.read_bytes()) == 10 and rig.files_holding(KEY) == []


def test_the_oracle_refuses_another_apis_picture():
    for api in APIS:
        asked = converse(
            SimpleNamespace(api=api, parameters={}), ["A", Picture("image/png", "AA==")]
        ).request()
        (message,) = asked.get("messages") or asked["input"]
        for other in APIS:
            content = {"role": "user", "content": message["content"][1:]}
            request = (
                {"input": [content]} if other == "responses" else {"messages": [content], "max_tokens": 1}
            )
            assert fits(request | {"model": "m"}, REQUESTS[other]) == (other == api)


@pytest.mark.parametrize("api", APIS)
def test_pictures_are_dropped_to_make_room(api):
    conversation = talk(api, [thought(api)])
    result = conversation.exchanges[0].results[0]
    result.text, result.picture = "x.png", Picture("image/png", "AA==")
    assert "AA==" in json.dumps(conversation.request())
    assert conversation.make_room() and "AA==" not in json.dumps(conversation.request())


def test_no_path_or_link_shows_a_file_from_outside_the_atom(rig, monkeypatch):
    monkeypatch.setattr(sight, "MAX_PICTURES", 7)
    task = with_xrays(rig)
    other = task.atom_folder(task.manifest.arms[0], task.content.atoms[1].atom) / "environment/data" / PATH
    own = f"ln -s {other} link.png; echo {base64.b64encode(png(99)).decode()} | base64 -d > own.png"
    paths = [str(other), f"../../../{other.parts[-6]}/environment/data/{PATH}", "link.png", "instruction.md"]
    looks = [
        *map(look, paths),
        look(frame=1),
        look(start="soon"),
        look("own.png"),
        look(f"data/{PATH}"),
        look(),
    ]
    script, requests = playing(Turn(bash=own), *looks)
    rig.run(rig.agent(script, pictures=True, api="messages"), limit=1)
    told = [said.text for said in read_request(requests[-1].body) if said.call_id][1:-1]
    assert [text.startswith("Not shown") for text in told] == [True] * 6 + [False, False, True]
    assert greys(requests[-1]) == [99, 10] and "limit of 7" in told[-1] and rig.values() == [0]
    assert str(rig.workspace.home) not in "".join(told)


def test_only_an_agent_with_pictures_sees_them_and_its_run_replays_and_is_priced(rig):
    with_xrays(rig)
    script, requests = playing(look())
    blind, seeing = rig.agent(script, name="blind"), rig.agent(name="seeing", pictures=True)
    selection = select(rig.workspace, task=TASK)
    floors = [dry_run(rig.workspace, selection, agent=agent).cost for agent in (blind, seeing)]
    assert floors[1] - floors[0] == pytest.approx(2 * sight.LEAST_TOKENS / 1000)
    rig.run(blind, limit=1)
    assert not greys(requests[-1]) and len(requests[-1].body["tools"]) == 1
    rig.run(seeing, limit=1)
    before = rig.mock.requests
    rig.run(rig.agent(name="seeing", pictures=True, top={"runner": "replay"}), limit=1)
    (replayed,) = rig.results("seeing-replay")
    assert not replayed.flags and rig.mock.requests == before and "pictures/" in str(rig.transcript(replayed))


@pytest.mark.parametrize("status", [400, 500])
def test_a_model_that_takes_no_images_stops_the_run_and_fails_no_patient(rig, status):
    with_xrays(rig)
    refusal = Turn(status=status, text="image input is not supported - hint: provide the mmproj")
    summary = rig.run(rig.agent(lambda r: refusal if greys(r) else look(), pictures=True), concurrency=1)
    assert "remove `pictures`" in summary.stopped and not rig.results() and rig.mock.requests == 2


def test_the_baseline_gives_one_prediction_from_a_fit_without_that_persons_fold(rig):
    ward = Ward(N, moment=TRAINING_PREDICTION_TIME)
    agent, told = rig.agent(playing(Turn(tool="baseline"))[0], baseline="logistic"), {}
    for truth in (ward.truth["binary"], ward.truth["binary"] ^ (FOLD == 0)):
        folded(rig.workspace, ward.events, truth, cases=100)
        rig.run(agent, limit=4)
    for record in rig.results():
        assert record.flags == ("given the baseline logistic",)
        first = next(step for step in rig.transcript(record)["steps"] if "observation" in step)
        ((target, risk),) = json.loads(first["observation"]["results"][0]["content"]).items()
        assert target == "death"
        told.setdefault(int(record.atom[-5:]), []).append(risk)
    unmoved = {(FOLD[index] == 0, before == after) for index, (before, after) in told.items()}
    assert unmoved == {(True, True), (False, False)}


def test_the_fingerprint_follows_the_baselines_recipe_and_the_drawings(rig):
    def fingerprint(**settings):
        return runner.AgentRunner(rig.workspace, str(rig.agent(**settings))).intelligence.fingerprint

    recipe = rig.workspace.content / "models/mine/model.yaml"
    family = rig.workspace.content / "families/belt.yaml"
    fields = {"id": "belt", "summary": "", "modality": "belt", "read_by": "direct", "status": "supplied"}
    fields["protocol"] = {"format": "wfdb", "roles": ["chest"], "rate_hz": 25}
    found = []
    for version in (1, 2):
        for path in (recipe, family):
            path.parent.mkdir(parents=True, exist_ok=True)
        commands = {"supervised": {"predict": f"echo {version}"}}
        recipe.write_text(
            json.dumps(
                {"metadata": {"description": "Mine.", "contacts": [{"name": "tests"}]}, "commands": commands}
            )
        )
        family.write_text(json.dumps(fields | {"drawing": {"seconds": 10**version}}))
        found.append([fingerprint(), fingerprint(baseline="mine"), fingerprint(pictures=True)])
    assert [a == b for a, b in zip(*found, strict=True)] == [True, False, False]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"baseline": "gmb"}, "settings.baseline.*gbm"),
        ({"baseline": "gbm", "scaffold": "prompt"}, "`baseline` is a tool"),
        ({"pictures": "often"}, "settings.pictures"),
        ({"packages": ["--index-url=x"]}, "settings.packages"),
        ({"packages": ["probe @ file:///probe.whl"]}, "settings.packages"),
        ({"packages": ["medomni>0"]}, "label rules"),
    ],
)
def test_a_bad_tool_is_refused_before_any_call(rig, settings, words):
    rig.task()
    with pytest.raises(MedOmniError, match=words):
        rig.run(rig.agent(**settings))
    assert rig.mock.requests == 0


def test_a_baseline_with_nothing_to_learn_from_or_on_a_rung_calls_no_model(rig):
    rig.task(arms=["modality-ladder"])
    refused = rig.run(rig.agent(baseline="logistic")).refused
    assert len(refused) == 6 and all("a rung hides" in reason for reason in refused.values())
    rig.task()
    with pytest.raises(MedOmniError, match="no training set"):
        rig.run(rig.agent(baseline="logistic"))
    assert rig.mock.requests == 0


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """The only index that uv knows."""
    (folder := tmp_path / "wheels").mkdir()
    (settings := tmp_path / "uv.toml").write_text(
        f"no-index = true\nfind-links = [{json.dumps(str(folder))}]"
    )
    monkeypatch.setenv("UV_CONFIG_FILE", str(settings))
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    return folder


def test_a_runs_packages_are_chosen_once_and_installed_apart(workspace, wheels, tmp_path):
    write_wheel(wheels, 1)
    assert packages.resolve(["probe"], [], tmp_path / "first.json") == ["probe==1"]
    write_wheel(wheels, 2)
    assert packages.resolve(["probe"], [], tmp_path / "first.json") == ["probe==1"]
    assert packages.resolve(["probe"], [], tmp_path / "second.json") == ["probe==2"]
    versions = {found.name: found.version for found in packages.gather(workspace, ["probe==1"])}
    assert versions["probe"] == "1" and "numpy" in versions and not packages.installed_version("probe")
    with pytest.raises(MedOmniError, match=r"settings\.packages could not be installed"):
        packages.resolve(["probe>2"], [], tmp_path / "third.json")


@pytest.mark.slow
def test_the_agents_own_package_is_in_its_sandbox(rig, wheels):
    write_wheel(wheels, 1), write_wheel(wheels, 2)
    rig.task()
    rig.run(
        rig.command(f"python -c 'import numpy, probe; print(probe.VERSION)'; {ANSWER}", packages=["probe<2"])
    )
    assert rig.output(rig.results()[0]) == "1\n"


MCP_CLIENT = f"""
import asyncio, json, sys, urllib.request
from mcp import Client

async def main():
    for mode in ("auto", "legacy"):
        async with Client("http://perception:8899/mcp", mode=mode) as client:
            print(json.dumps([tool.name for tool in (await client.list_tools()).tools]))
    async with Client("http://perception:8899/mcp") as client:
        for name, arguments in json.loads(sys.argv[1]):
            result = await client.call_tool(name, arguments)
            last = result.content[-1]
            print(json.dumps([result.is_error, last.data if last.type == "image" else last.text]))

asyncio.run(main())
open("{SUBMISSION}", "w").write("death,0.5")
"""
PLAIN_CLIENT = f"""
import json, sys, urllib.request

def call(method, **params):
    body = json.dumps(dict(jsonrpc="2.0", id=1, method=method, params=params)).encode()
    headers = {{"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}}
    request = urllib.request.Request("http://perception:8899/mcp", body, headers)
    return json.load(urllib.request.urlopen(request))["result"]

for _ in range(2):
    print(json.dumps([tool["name"] for tool in call("tools/list")["tools"]]))
for name, arguments in json.loads(sys.argv[1]):
    result = call("tools/call", name=name, arguments=arguments)
    last = result["content"][-1]
    print(json.dumps([result["isError"], last.get("data") or last["text"]]))
open("{SUBMISSION}", "w").write("death,0.5")
"""


@pytest.mark.parametrize(
    ("client", "needed"),
    [
        pytest.param(PLAIN_CLIENT, [], id="plain"),
        pytest.param(MCP_CLIENT, ["mcp"], id="sdk", marks=pytest.mark.slow),
    ],
)
def test_mcp_in_the_sandbox_has_the_doors_limits_log_and_withholding(rig, monkeypatch, client, needed):
    monkeypatch.setattr(arms, "ENCODERS", replace(arms.ENCODERS, call_budget=3))
    task = with_xrays(rig, arms=["encoders"])
    other = (
        task.atom_folder(task.manifest.arms[0], task.content.atoms[1].atom) / "environment/data/events.csv"
    )
    trends = {"encoder_id": LAB_TRENDS, "path": "events.csv"}
    calls = [("search_encoders", {"runnable": True}), ("list_families", {})]
    calls += [("read_card", {"encoder_id": LAB_TRENDS}), ("encode", trends), ("look", {"path": PATH})]
    calls += [("encode", trends | {"path": str(other)}), ("encode", trends), ("encode", trends)]
    settings = {"program": ["python", "-c", client], "packages": needed, "pictures": True}
    rig.run(rig.command(json.dumps(calls), name="all", **settings), limit=1)
    (record,) = rig.results()
    tools, again, *results = map(json.loads, rig.output(record).splitlines())
    assert tools == again == ["search_encoders", "list_families", "read_card", "encode", "look"]
    failed, texts = zip(*results, strict=True)
    assert failed == (False,) * 5 + (True, False, True) and "429" in texts[-1]
    assert tuple(one["id"] for one in json.loads(texts[0])["encoders"]) == record.agent.encoders_served
    assert (
        "ecg" not in texts[1] and json.loads(texts[3])["healthy"] and grey(base64.b64decode(texts[4])) == 10
    )
    assert [call.status for call in record.agent.encoder_calls] == [200, 400, 200, 429]

    monkeypatch.setattr(runner, "withheld_encoders", lambda *_: {"lab-trends", LAB_TRENDS})
    rig.run(rig.command(json.dumps(calls[:4]), name="withheld", **settings), limit=1)
    (record,) = rig.results("withheld")
    failed, texts = zip(*map(json.loads, rig.output(record).splitlines()[2:]), strict=True)
    assert failed == (False, False, True, True) and LAB_TRENDS not in "".join(texts)


def test_an_agents_score_carries_the_licence_of_the_encoders_that_answered_it(rig, monkeypatch):
    policy = DatasetPolicy(route_conditions={"cloud": ("Ask first.",)}, publish={"aggregate_scores": "deny"})
    called, unused = (
        TrainingTask(task=None, dataset="there", policy=policy, encoder=name)
        for name in (encoder_name(LAB_TRENDS), "note-search")
    )
    plain = called.model_copy(update={"dataset": "elsewhere", "policy": DatasetPolicy()})
    monkeypatch.setattr(runner, "encoders_training", lambda _: [called, unused, plain])
    task = with_xrays(rig, arms=["encoders"])
    calls = [("encode", {"encoder_id": LAB_TRENDS, "path": "events.csv"})]
    rig.run(rig.command(json.dumps(calls), program=["python", "-c", PLAIN_CLIENT]))
    (side,) = read_sides(rig.workspace, [task])
    assert side.repetitions[task.name][0].trained_on == (called, plain)


def test_a_program_gets_the_baseline_by_http_and_by_mcp_in_an_arm_with_no_encoders(rig, monkeypatch):
    predicted = Predictions({"death": np.array([0.25, 0.75])})
    monkeypatch.setattr(ModelRunner, "predict", lambda *_: predicted)
    rig.task()
    client = PLAIN_CLIENT + 'print(urllib.request.urlopen("http://perception:8899/baseline").read().decode())'
    rig.run(rig.command('[["baseline", {}]]', program=["python", "-c", client], baseline="gbm"))
    for record, risk in zip(rig.results(), (0.25, 0.75), strict=True):
        tools, _, (_, by_mcp), by_http = map(json.loads, rig.output(record).splitlines())
        assert tools == ["baseline"] and json.loads(by_mcp) == by_http == {"death": risk}
