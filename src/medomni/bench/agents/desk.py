"""What a scaffold works with."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from medomni.bench.agents.episode import Episode
from medomni.bench.sandbox.base import Sandbox

if TYPE_CHECKING:
    from medomni.bench.agents.doors.encoders import EncoderDoor
    from medomni.bench.agents.doors.model import ModelDoor


@dataclass(frozen=True)
class Desk:
    episode: Episode
    scratch: Path  # The run's.
    sandbox: Sandbox | None
    model: "ModelDoor | None"
    encoders: "EncoderDoor | None"


# It returns the model's last words if it has no sandbox, or else what may explain a missing answer.
Scaffold = Callable[[Desk], Awaitable[str]]
