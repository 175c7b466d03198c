"""Arms: the conditions that an agent or a model works under. Registered in `medomni.arms`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from medomni.core import plugins
from medomni.core.errors import MedOmniError

if TYPE_CHECKING:
    from medomni.core.service import Encoders


@dataclass(frozen=True)
class Arm:
    name: str
    encoders: Literal["none", "offered", "required"]
    instruction: str = ""  # Added to the task's own; nothing else may differ between arms.
    variants: tuple[str, ...] = ()  # Rungs, whose inputs the task's cohort defines.
    call_budget: int = 50  # Encoder calls for one atom.


_ENCODERS_TEXT = """\
## Encoders

A service at http://perception:8899 measures this patient's files for you.

- `GET /encoders` lists the encoders for this patient, and `GET /cards/<id>` gives one's use and limits.
- `POST /encode` with the JSON body `{"encoder_id": "<id>", "path": "<path>"}` runs one. The path is as
  `data/references.jsonl` gives it, or `events.csv` for the table.
"""

NO_PERCEPTION = Arm("no-perception", "none")
ENCODERS = Arm("encoders", "offered", _ENCODERS_TEXT)
ENCODERS_REQUIRED = Arm(
    "encoders-required",
    "required",
    _ENCODERS_TEXT + "\nYou must run at least one encoder before you answer.\n",
)
MODALITY_LADDER = Arm("modality-ladder", "offered", _ENCODERS_TEXT, ("r1", "r2", "r3", "r4", "r5", "r6"))


def perception() -> "Encoders":
    try:
        service: Encoders = plugins.load("services", "perception")()
    except MedOmniError as error:
        raise MedOmniError(
            f"An arm with encoders needs the perception service. {error} Or pass `--arm no-perception`."
        ) from error
    return service


def find_arm(name: str) -> Arm:
    arm: Arm = plugins.load("arms", name)
    return arm
