"""Scaffolds: what drives the model. Each is a coroutine on a `Desk`, which returns when the agent is done."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from medomni.bench.agents.doors.encoders import EncoderDoor
from medomni.bench.agents.doors.episode import Episode
from medomni.bench.agents.doors.model import ModelDoor
from medomni.bench.sandbox.base import Sandbox


@dataclass(frozen=True)
class Desk:
    """What a scaffold works with."""

    episode: Episode
    scratch: Path  # The run's.
    sandbox: Sandbox | None
    model: ModelDoor | None
    encoders: EncoderDoor | None


# It returns the model's last words if it has no sandbox, or else what may explain a missing answer.
Scaffold = Callable[[Desk], Awaitable[str]]
