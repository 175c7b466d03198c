"""Harbor needs Python 3.12, so these tests drive the `medomni` of the environment in .harbor/."""

import json
import os
import shutil
import subprocess
import uuid
from importlib.util import find_spec

import pytest

from medomni.bench.mock_model import MockModel, Turn
from medomni.core.errors import MedOmniError
from tests.bench.runs.rig import ANSWER, EXTRAS, LAB_TRENDS, TASK, labs, terminus_turn
from tests.in_process import medomni

BIN = EXTRAS / "env" / "bin"


@pytest.fixture
def harbor():
    if not (EXTRAS / "env" / "stamp").exists():
        pytest.skip("needs Harbor: run scripts/setup_harbor.py")

    def call(program, *arguments, code=0):
        done = subprocess.run([BIN / program, *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == code and "Traceback" not in done.stderr, done.stdout + done.stderr
        return done

    return call


@pytest.mark.skipif(bool(find_spec("harbor")), reason="Harbor is installed")
def test_without_harbor_the_error_says_what_to_install(rig):
    rig.task()
    with pytest.raises(MedOmniError, match=r"Python 3\.12[\s\S]*medomni\[harbor\]"):
        rig.run(rig.agent(scaffold="terminus-2"))


def test_terminus_2_calls_an_encoder_and_answers(rig, harbor, monkeypatch):
    rig.task(evidence=[labs(0), labs(1)], arms=["encoders"])
    key, screens = f"sk-made-up-{uuid.uuid4().hex}", []
    body = json.dumps({"encoder_id": LAB_TRENDS, "path": "events.csv"})
    post = "import sys, urllib.request as u; u.urlopen('http://perception:8899/encode', sys.argv[1].encode())"
    work = f"""python -c "{post}" '{body}' && {ANSWER}; env > /tmp/env; grep KEY /tmp/env; echo fin$((6*7))"""

    def script(request):
        screens.append("\n".join(request.texts))
        if request.turn == 0:
            return terminus_turn(work)
        return terminus_turn(complete=True) if "fin42" in screens[-1] else terminus_turn("", wait=1)

    dated = {"model": "my-model-2026-10-01"}
    with MockModel(lambda request: script(request).model_copy(update=dated), key=key) as mock:
        monkeypatch.setenv("OPENAI_API_KEY", key)
        monkeypatch.setenv("OPENAI_BASE_URL", mock.url)
        config = rig.folder / "my-agent.yaml"
        config.write_text(
            "kind: agent\nname: my-agent\nmodel: openai/my-model\nroute: cloud\nsettings:\n"
            "  scaffold: terminus-2\n  model_served: my-model-2026-10-01\n"
            "  env:\n    OPENAI_API_KEY: ${OPENAI_API_KEY}\n  max_turns: 300\n"
        )
        harbor("medomni", "bench", "run", "--agent", config, "--task", TASK)
    assert rig.values() == [0, 1]
    assert [[call.healthy for call in record.agent.encoder_calls] for record in rig.results()] == [[True]] * 2
    assert sum(record.turns for record in rig.records()) == mock.requests
    assert rig.files_holding(key) == [] and key not in "".join(screens)


def test_mini_swe_agent_works_inside_the_sandbox(rig, harbor, monkeypatch):
    rig.task()
    heard = []
    for name in ("OPENAI_API_KEY", "MSWEA_API_KEY"):
        monkeypatch.setenv(name, key := "sk-made-up-for-the-host-only")

    def script(request):
        heard[:] = request.texts
        return Turn(bash="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT" if request.turn else f"{ANSWER}; env")

    agent = rig.agent(script, scaffold="mini-swe-agent", env={"OPENAI_API_KEY": "${OPENAI_API_KEY}"})
    harbor("medomni", "bench", "run", "--agent", agent, "--task", TASK, "--limit", 1)
    assert rig.values() == [0] and rig.results()[0].turns == 2
    assert "OPENAI_BASE_URL=http://perception:8900/v1" in heard[-1] and key not in "".join(heard)


CHECK_FORMATS = """
import sys
from pathlib import Path
from medomni.bench.sandbox.harbor_setup import bare_environment
with bare_environment():
    from harbor.models.task.task import Task
    from harbor.models.trajectories import Trajectory
home = Path(sys.argv[1])
atoms = [Task(path.parent) for path in home.glob("tasks/*/**/task.toml")]
paths = home.glob("runs/*/transcripts/*.json")
transcripts = [Trajectory.model_validate_json(path.read_text()) for path in paths]
print(len(atoms), *{atom.config.environment.network_mode.value for atom in atoms}, len(transcripts))
"""


def test_harbor_reads_our_transcripts(rig, harbor):
    rig.task()
    rig.run(rig.agent())
    rig.run(rig.command("exit 1"))
    assert harbor("python", "-c", CHECK_FORMATS, rig.workspace.home).stdout.split() == [
        "2",
        "no-network",
        "4",
    ]


@pytest.mark.slow
def test_each_scaffold_finishes_real_tasks_and_harbor_loads_every_atom(rig, harbor, cli, real_data):
    for dataset, folder in (("mimic-iv", "mimic-iv-demo"), ("vitaldb", "vitaldb")):
        cli("studio", "data", "connect", dataset, "--path", real_data / folder)
    selection = ("--set", "medomni-bench/open-records")
    cli("studio", "task", "build", *selection, "--no-training")
    targets = r"sed -n 's/^- `\([^`]*\)`: .*/\1,0.5/p' instruction.md"
    write = f"(echo target,prediction; {targets}) > submission/predictions.csv; echo fin$((6*7))"

    def script(request):
        if request.body.get("tools"):
            return Turn(text="Done.") if request.turn else Turn(bash=write)
        if "fin42" in "".join(request.texts):
            return terminus_turn(complete=True)
        return terminus_turn("" if request.turn else write, wait=0.5)

    for agent in (rig.agent(script), rig.agent(name="terminus", scaffold="terminus-2"), rig.command(write)):
        summary = harbor(
            "medomni", "bench", "run", "--agent", agent, *selection, "--limit", 2, "--json"
        ).stdout
        assert [json.loads(summary)[name] for name in ("finished", "failed")] == [10, 0]
    loaded = harbor("python", "-c", CHECK_FORMATS, rig.workspace.home).stdout.split()
    assert loaded == ["300", "no-network", "30"]


COMPOSE_FILES = """
import json, sys
from pathlib import Path
from medomni.bench.sandbox import docker
from medomni.bench.sandbox.base import Spec
from medomni.core.contracts.built_task import Limits
atom, folder = map(Path, sys.argv[1:])
image = docker.write_image(folder / "image", ())
spec = Spec(atom, Limits(), env={"PLAIN": "$HOME"})
environment = docker.harbor_environment(image, folder, docker.compose(spec, image, {8899: (4000, "token")}))
print(json.dumps([list(map(str, environment._docker_compose_paths)), str(image)]))
"""


def test_docker_compose_accepts_the_files_and_closes_the_network(rig, harbor):
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose: run scripts/setup_harbor.py")
    task = rig.task()
    atom = task.atom_folder(task.manifest.arms[0], task.content.atoms[0].atom)
    files, image = json.loads(harbor("python", "-c", COMPOSE_FILES, atom, rig.folder).stdout)
    command = [
        "docker-compose",
        "-p",
        "check",
        *(f"--file={file}" for file in files),
        "config",
        "--format=json",
    ]
    merged = json.loads(
        subprocess.check_output(command, env={"PATH": os.environ["PATH"], "CONTEXT_DIR": image})
    )
    main, sidecar = merged["services"]["main"], merged["services"]["perception"]
    assert list(main["networks"]) == ["inside"] and merged["networks"]["inside"]["internal"]
    assert not {"ports", "network_mode", "extra_hosts"} & main.keys() and "volumes" not in sidecar
    assert {(volume["target"], volume["read_only"]) for volume in main["volumes"]} == {
        ("/workspace/data", True),
        ("/workspace/instruction.md", True),
    }
    assert main["environment"]["PLAIN"] == "$$HOME" and "token" not in json.dumps(main)
    assert (
        main["build"]["context"] == image and "medomni" not in (rig.folder / "image/Dockerfile").read_text()
    )


TRANSFERS = """
import asyncio, sys
from pathlib import Path
from medomni.bench.sandbox.harbor_setup import bare_environment
from medomni.bench.sandbox.base import Spec, backend
from medomni.core.contracts.built_task import Limits
from medomni.core.workspace import Workspace
with bare_environment():
    from medomni.bench.agents.scaffolds.harbor_environment import SandboxEnvironment
atom, out = map(Path, sys.argv[1:])

async def main(workspace):
    async with backend("bubblewrap")(workspace, workspace.scratch).open(Spec(atom, Limits())) as sandbox:
        environment = SandboxEnvironment(sandbox, atom, out)
        await environment.upload_dir(atom / "tests", "/tmp/up")
        await environment.upload_file(atom / "task.toml", "/tmp/up/deep/task.toml")
        assert (await environment.exec("ln -s /workspace link; pwd", cwd="/tmp/up")).stdout == "/tmp/up\\n"
        await environment.download_dir("/tmp/up", out)
        await environment.download_file("/workspace/instruction.md", out / "instruction.md")
        await environment.exec("truncate -s 32M /tmp/large")
        copying = environment.download_file("/tmp/large", out / "large")
        (refusal,) = await asyncio.gather(copying, return_exceptions=True)
        assert "too large" in str(refusal)

asyncio.run(main(Workspace.open()))
"""


SCOPED = """
import asyncio, json, sys
from pathlib import Path
from unittest.mock import AsyncMock, Mock
from medomni.bench.agents.scaffolds.harbor_environment import SandboxEnvironment

sandbox = Mock(exec=AsyncMock(return_value=Mock(stdout=b"", stderr=b"", code=0)))
environment = SandboxEnvironment(sandbox, Path(sys.argv[1]), Path(sys.argv[1]))
with environment.scoped_exec_env({"A": "agent"}):
    asyncio.run(environment.exec("true", env={"A": "command", "B": "command"}))
asyncio.run(environment.exec("true"))
print(json.dumps([call.kwargs["env"] for call in sandbox.exec.call_args_list]))
"""


def test_an_agents_own_variables_win_over_a_commands_while_they_are_in_scope(harbor, tmp_path):
    assert json.loads(harbor("python", "-c", SCOPED, tmp_path).stdout) == [{"A": "agent", "B": "command"}, {}]


def test_harbor_copies_files_in_and_out_but_no_links(rig, harbor):
    task, out = rig.task(), rig.folder / "out"
    atom = task.atom_folder(task.manifest.arms[0], task.content.atoms[0].atom)
    harbor("python", "-c", TRANSFERS, atom, out)
    assert sorted(path.name for path in out.rglob("*")) == ["deep", "instruction.md", "task.toml", "test.sh"]
    assert (out / "deep/task.toml").read_bytes() == (atom / "task.toml").read_bytes()


SDK_AGENT = """
import os, openai
client, model = openai.OpenAI(), os.environ["MEDOMNI_MODEL"]
messages = [{"role": "user", "content": "Hi"}]
chunks = client.chat.completions.create(model=model, messages=messages, stream=True)
texts = {"".join(chunk.choices[0].delta.content or "" for chunk in chunks)}
texts.add(client.responses.create(model=model, input="Hi").output_text)
texts.add(list(client.responses.create(model=model, input="Hi", stream=True))[-1].response.output_text)
(text,) = texts
open("submission/predictions.csv", "w").write("target,prediction\\n" + text)
"""


def test_openais_own_client_works_through_the_door(rig, harbor):
    rig.task()
    settings = {"scaffold": "command", "command": ["python", "-c", SDK_AGENT], "packages": ["openai"]}
    agent = rig.agent(lambda request: Turn(text="death,0.25"), **settings)
    harbor("medomni", "bench", "run", "--agent", agent, "--task", TASK, "--limit", 1)
    assert rig.values() == [0.25] and rig.results()[0].input_tokens == 240


def test_a_harbor_agent_reaches_azure_with_tokens_renewed_from_our_environment(rig, harbor, monkeypatch):
    rig.task()
    monkeypatch.setenv("SIGNED_IN", "made-up")
    seen = []

    def script(request):
        seen.append((request.path, request.headers["Authorization"]))
        if len(seen) == 1:
            return Turn(status=401)
        return terminus_turn(complete=True) if request.turn else terminus_turn(ANSWER, wait=2)

    settings = {"scaffold": "terminus-2", "token_command": ["sh", "-c", "echo $SIGNED_IN-$$"]}
    agent = rig.agent(script, model="azure/ours", route="cloud", **settings)
    harbor("medomni", "bench", "run", "--agent", agent, "--task", TASK, "--limit", 1)
    assert len(rig.results()) == 1 and len({key for _, key in seen}) == 2
    assert all(path == "/openai/v1/chat/completions" and "made-up-" in key for path, key in seen)


@pytest.mark.slow
@pytest.mark.parametrize("scaffold", ["terminus-2", "mini-swe-agent"])
def test_scanners_read_harbors_agents(rig, harbor, scaffold):
    rig.task()
    commands = ["cat /tests/answers.csv", "no-such-program", "ls", "ls", "ls", ANSWER]

    def script(request):
        command = commands[request.turn] if request.turn < len(commands) else None
        if scaffold == "terminus-2":
            return terminus_turn(command, wait=1, complete=command is None)
        return Turn(bash=command or "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")

    agent = rig.agent(script, scaffold=scaffold)
    harbor("medomni", "bench", "run", "--agent", agent, "--task", TASK, "--limit", 1)
    rows = medomni(f"bench scan --task {TASK} --json").json
    assert {row["scanner"] for row in rows if row["hit"]} == {"answer-seeking", "broken-tool", "loop"}
