"""The whole path on generated data: build, run an agent and a model, score, compare and report."""

import logging
from dataclasses import dataclass
from pathlib import Path

from medomni.bench.run import run
from medomni.bench.sandbox.base import NoSandbox
from medomni.bench.scoring.compare import Comparison, compare
from medomni.bench.scoring.score import ScoreReport, score
from medomni.core import cluster
from medomni.core.errors import MedOmniError
from medomni.core.selection import Selection, select
from medomni.core.workspace import Workspace
from medomni.studio.build.sets import build
from medomni.studio.report.write import write_report

_log = logging.getLogger(__name__)

DEMO_SET = "medomni-bench/demo"


@dataclass(frozen=True)
class Demo:
    scores: ScoreReport
    comparisons: tuple[Comparison, ...]
    report: Path
    no_sandbox: str | None  # Why the agent did not run, and how to mend that.


def _finish(
    workspace: Workspace, selection: Selection, agent: str | None = None, model: str | None = None
) -> None:
    if stopped := run(workspace, selection, agent=agent, model=model).stopped:
        raise MedOmniError(stopped)


def run_demo(workspace: Workspace) -> Demo:
    selection, no_sandbox = select(workspace, DEMO_SET), None
    pairs = [("reference:encoders", "reference:no-perception"), ("gbm", "reference:no-perception")]
    with cluster.on(cluster.LOCAL):
        _log.info(f"Building {DEMO_SET} from generated patients.")
        if refused := build(workspace, selection).refused:
            raise MedOmniError("\n".join(refused.values()))
        _log.info("Training gradient-boosted trees on the patients outside each cohort.")
        _finish(workspace, selection, model="gbm")
        try:
            _log.info("Starting the sandbox for the rule-based reference agent, with and without encoders.")
            _finish(workspace, selection, agent="reference")
        except NoSandbox as error:
            _log.info("There is no sandbox, so logistic regression takes the agent's place.")
            _finish(workspace, selection, model="logistic")
            no_sandbox, pairs = str(error), [("gbm", "logistic")]
    comparisons = tuple(compare(workspace, selection, *pair) for pair in pairs)
    return Demo(score(workspace, selection), comparisons, write_report(workspace, selection), no_sandbox)
