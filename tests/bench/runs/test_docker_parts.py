"""The two programs that run in Docker's containers, tried here without an engine."""

import asyncio
import json
import socket
import sys
from pathlib import Path
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web

from medomni.bench.sandbox import docker, helper, relay
from medomni.bench.sandbox.base import InvalidAnswer, NoAnswer, Spec
from medomni.bench.sandbox.bubblewrap import Bubblewrap
from medomni.bench.sandbox.http import serve_on_loopback


def test_the_sidecar_adds_the_token_that_a_door_asks_for():
    async def echo(request):
        return web.json_response([request.path_qs, await request.text()], status=201)

    async def main():
        with socket.create_server(("127.0.0.1", 0)) as free:
            inside = free.getsockname()[1]
        async with serve_on_loopback(echo) as (port, token), aiohttp.ClientSession() as session:
            command = [sys.executable, "-I", relay.__file__, "127.0.0.1", "127.0.0.1"]
            doors = {"DOORS": json.dumps({inside: [port, token]})}
            sidecar = await asyncio.create_subprocess_exec(
                *command, env=doors, stdout=asyncio.subprocess.PIPE
            )
            try:
                assert await sidecar.stdout.readline() == b"ready\n"
                async with session.post(f"http://127.0.0.1:{inside}/encode?a=1", data="body") as reply:
                    assert (reply.status, await reply.json()) == (201, ["/encode?a=1", "body"])
                async with session.get(f"http://127.0.0.1:{port}/encoders") as reply:
                    assert reply.status == 401
            finally:
                sidecar.kill()
                await sidecar.wait()

    asyncio.run(main())


def test_a_container_keeps_the_sandboxs_promises(rig):
    """A bubblewrap sandbox stands in for the container that Harbor's `exec` reaches."""
    task = rig.task()
    atom = task.atom_folder(task.manifest.arms[0], task.content.atoms[0].atom)
    spec = Spec(atom, task.content.limits, mount=Path(helper.__file__).parent)

    async def main():
        async with Bubblewrap(rig.workspace, rig.workspace.scratch).open(spec) as sandbox:

            async def execute(command, env):
                script = command.replace("/opt/helper.py", "/agent/helper.py")
                done = await sandbox.exec(["bash", "-c", script], env=env, keep=1 << 20)
                return SimpleNamespace(stdout=done.stdout.decode(), return_code=done.code)

            container = docker.Container(SimpleNamespace(exec=execute))
            done = await container.exec(
                ["bash", "-c", "wc -c; echo $A >&2; exit 3"], env={"A": "b"}, stdin=bytes(70_000)
            )
            assert (done.code, done.stdout, done.stderr) == (3, b"70000\n", b"b\n")
            cut = await container.exec(["seq", "1000"], keep=10)
            assert cut.stdout == b"1\n2\n3\n[3,883 bytes of output were cut here]\n1000\n"
            assert (await container.exec(["sleep", "600"], timeout=0.1)).code is None
            assert not (await container.exec(["nothing"])).started
            with pytest.raises(NoAnswer, match="wrote no"):
                await container.submission()
            await container.exec(["ln", "-s", "../instruction.md", "submission/predictions.csv"])
            with pytest.raises(InvalidAnswer, match="not a plain file"):
                await container.submission()
            await container.exec(["bash", "-c", "rm submission/*; echo 1 > submission/predictions.csv"])
            assert await container.submission() == b"1\n"

    asyncio.run(main())
