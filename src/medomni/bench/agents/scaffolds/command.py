"""The user's own program."""

from medomni.bench.agents.scaffolds import Desk
from medomni.core.errors import MedOmniError


async def work(desk: Desk) -> str:
    assert desk.sandbox
    episode, command = desk.episode, desk.episode.config.settings.command
    if not desk.model:
        episode.transcript.add("user", episode.instruction)
    done = await desk.sandbox.exec(command, keep=64_000)
    output, errors = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
    if not done.started:
        raise MedOmniError(
            f"settings.command did not start in the sandbox: {errors}. It has `python`, the programs "
            "in /usr/bin, and settings.mount at /agent."
        )
    episode.transcript.add("agent", output, extra={"exit_code": done.code, "stderr": errors})
    return f"It exited with {done.code}. {errors.strip()[-300:]}" if done.code else ""
