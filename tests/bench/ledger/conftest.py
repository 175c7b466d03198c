"""An agent and a model that answer at once, as plug-in runners."""

import json

import numpy as np
import pytest

from medomni.bench.run import run
from medomni.bench.runners.base import Outcome, Predictions, Runner, TableRunner
from medomni.core import plugins
from medomni.core.contracts.records import Intelligence
from medomni.core.files import json_sha256
from medomni.core.selection import select
from tests.bench.built import write_task

TASK = "toy_death@n4"
TRUTH = [0, 1] * 5
SAID = [0.1, 0.9, 0.4, 0.3, 0.2, 0.8, 0.6, 0.7, 0.3, 0.5]


class StandIn:
    """Runs one of them on the toy task, and counts what it was asked."""

    def __init__(self, workspace, monkeypatch, kind):
        self.workspace, self.kind, self.calls, self.said, self.route = workspace, kind, 0, SAID, None
        write_task(workspace, {"death": TRUTH})
        runner, load, own = self._runner(), plugins.load, "stand-in" if kind == "agent" else "model"
        monkeypatch.setattr(
            plugins, "load", lambda *name: runner if name == ("runners", own) else load(*name)
        )

    def _runner(self):
        owner = self

        def start(runner, workspace, reference):
            name = reference.rpartition("/")[2].removesuffix(".yaml")
            runner.intelligence = Intelligence(kind=owner.kind, name=name, fingerprint=json_sha256(name))
            runner.route = owner.route

        class Agent(Runner):
            __init__ = start

            async def run(self, attempt):
                owner.calls += 1
                attempt.spend.charge(1.0, 1, 1)
                return Outcome({"death": owner.said[attempt.index]})

        class Model(TableRunner):
            __init__ = start

            def predict(self, batch):
                owner.calls += 1
                said = owner.said(batch) if callable(owner.said) else owner.said
                return Predictions({"death": np.array(said)}, ("tables only",))

        return Agent if self.kind == "agent" else Model

    def named(self, name):
        """What `--agent` or `--model` takes."""
        if self.kind == "model":
            return name
        config = {"kind": "agent", "name": name, "runner": "stand-in", "model": "openai/m", "route": "local"}
        (path := self.workspace.home / f"{name}.yaml").write_text(json.dumps(config))
        return str(path)

    def run(self, task=TASK, **options):
        selection = select(self.workspace, task=task)
        return run(self.workspace, selection, **{self.kind: self.named(f"toy-{self.kind}")}, **options)


@pytest.fixture
def agent(workspace, monkeypatch):
    return StandIn(workspace, monkeypatch, "agent")


@pytest.fixture
def model(workspace, monkeypatch):
    return StandIn(workspace, monkeypatch, "model")
