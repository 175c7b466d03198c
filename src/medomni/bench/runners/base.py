"""What a runner is. It only runs: planning, resume, limits and records are the orchestrator's."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from medomni.bench.arms import ENCODERS
from medomni.core.built import BuiltTask, arm_label
from medomni.core.contracts.built_task import Atom, BuiltArm, config_hash_of
from medomni.core.contracts.policy import Route
from medomni.core.contracts.records import AgentBlock, Cause, Intelligence, TrainingTask
from medomni.core.errors import MedOmniError
from medomni.core.files import json_sha256
from medomni.core.workspace import Workspace


class TaskRefused(MedOmniError):
    """The intelligence cannot take this task. The reason is shown, and the rest of the set goes on."""


@dataclass(frozen=True)
class Batch:
    """One task, under one arm or variant, in one repetition."""

    task: BuiltTask
    arm: BuiltArm | None  # None for a model, which reads no atoms.
    rep: int = 1
    measured: bool = False  # A model also gets what the encoders measure in the task's files.

    @property
    def arm_and_variant(self) -> tuple[str | None, str | None]:
        """As records give them. A model that reads tables only has neither."""
        return (
            (self.arm.arm, self.arm.variant) if self.arm else (ENCODERS.name if self.measured else None, None)
        )

    @property
    def label(self) -> str:
        arm = arm_label(*self.arm_and_variant)
        return f"{self.task.name} ({arm})" if arm else self.task.name

    @property
    def config_hash(self) -> str:
        """The arm's. A model's covers the training set instead, so that a rebuilt one is fitted again."""
        if self.arm:
            return self.arm.config_hash
        return config_hash_of([self.task.manifest.content_hash, self.task.manifest.training_hash])

    @property
    def file_stem(self) -> str:
        """Names what a run keeps for this build and arm, whatever the repetition."""
        return json_sha256([self.task.name, self.task.manifest.content_hash, self.config_hash])[:16]


def plus(*costs: float | None) -> float | None:
    """One unknown cost makes the total unknown."""
    return None if None in costs else sum(filter(None, costs), 0.0)


@dataclass
class Spend:
    """What an attempt has used so far. It is charged call by call, so a killed run forgets no cost."""

    api_cost: float | None = 0.0  # None when the price is unknown.
    input_tokens: int = 0
    output_tokens: int = 0
    turns: int = 0
    on_charge: Callable[[float | None], None] = lambda cost: None
    budget_left: Callable[[], bool] = lambda: True  # Of the whole run; ask before each paid call.

    def charge(self, cost: float | None, input_tokens: int, output_tokens: int) -> None:
        """Count one model call."""
        self.api_cost = plus(self.api_cost, cost)
        self.input_tokens += input_tokens
        self.output_tokens += output_tokens
        self.turns += 1
        self.on_charge(cost)


@dataclass(frozen=True)
class Attempt:
    batch: Batch
    index: int  # Into the task's atoms; also the atom's `held_out` subject in the training set.
    run_id: str
    folder: Path  # The run's folder.
    spend: Spend = field(default_factory=Spend)

    @property
    def atom(self) -> Atom:
        return self.batch.task.content.atoms[self.index]


@dataclass(frozen=True)
class Outcome:
    """A finite prediction for every target, or else an error."""

    predictions: Mapping[str, float] = field(default_factory=dict)
    error_kind: Literal["agent", "infra"] | None = None  # `agent` is scored as a failure; `infra` is retried.
    error: str | None = None
    flags: tuple[str, ...] = ()
    model_served: str | None = None
    agent: AgentBlock | None = None
    stops_run: bool = False  # No other atom could fare better, as with a bad key.
    cause: Cause | None = None  # Of an `agent` error. The report counts failures by it.


@dataclass(frozen=True)
class Predictions:
    """A model's answers to one batch."""

    values: Mapping[str, NDArray[np.float64]]  # By target, in the order of the anchors; NaN for no answer.
    flags: tuple[str, ...] = ()
    trained_on: TrainingTask | None = None
    encoders_trained_on: tuple[TrainingTask, ...] = ()


class BaseRunner(ABC):
    """A `MedOmniError` from any method stops the run."""

    intelligence: Intelligence
    route: Route | None = None  # Where patient data is sent; None if it stays in this machine's processes.
    destination: str | None = None  # The server that gets it.
    priced: bool = True  # Whether the cost of an attempt is known.

    @abstractmethod
    def __init__(self, workspace: Workspace, reference: str) -> None:
        """Read the config that `--agent` or `--model` names. Start nothing yet."""

    def refusal(self, batch: Batch) -> str | None:
        """Why a batch cannot be run, if that is plain before anything starts."""
        return None


class TableRunner(BaseRunner):
    """Answers a task's whole table of anchors at once, as a trained model does."""

    no_sandbox: bool = False  # The user lets an outside recipe run where there is no sandbox.

    def encoders(self, batch: Batch) -> str | None:
        """A hash of what the batch would get beyond its task. If it has changed, the batch is run again."""
        return None

    @abstractmethod
    def predict(self, batch: Batch) -> Predictions:
        """Fit and predict. It may block, and `TaskRefused` skips the batch."""


class Runner(BaseRunner):
    """Answers one atom at a time, as an agent does."""

    worker_reference: Any = None  # If set, a cluster's workers make this runner from it and run atoms.
    is_free: bool = False  # It costs nothing, so what others spend of a shared budget does not stop it.

    async def require_ready(self, batch: Batch, *, on_workers: bool) -> None:
        """Raise if it could not sign in to its server, or start where it will run. Send nothing."""

    @asynccontextmanager
    async def session(self, batches: Sequence[Batch], scratch: Path) -> AsyncIterator[None]:
        """Hold what the whole run shares. It is entered only if there is work left."""
        yield

    async def prepare(self, batch: Batch) -> None:
        """Called once before a batch's first attempt. `TaskRefused` skips the batch."""

    @abstractmethod
    async def run(self, attempt: Attempt) -> Outcome:
        """Answer one atom. Several calls can be under way at once, also from the batch before."""

    def least_cost(self, batch: Batch, index: int) -> float | None:
        """A lower estimate of one atom's cost in US dollars, for `--dry-run`."""
        return 0.0 if self.priced else None
