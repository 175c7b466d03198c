"""The whole path on generated data: build, run an agent and a model, score and compare."""

from dataclasses import dataclass

from medomni.bench.run import run
from medomni.bench.scoring.compare import Comparison, compare
from medomni.bench.scoring.score import ScoreReport, score
from medomni.core.cli.output import note
from medomni.core.errors import MedOmniError
from medomni.core.selection import select
from medomni.core.workspace import Workspace
from medomni.studio.build.sets import build

DEMO_SET = "medomni-bench/demo"


@dataclass(frozen=True)
class Demo:
    scores: ScoreReport
    comparisons: tuple[Comparison, ...]


def run_demo(workspace: Workspace) -> Demo:
    selection = select(workspace, DEMO_SET)
    note(f"Building {DEMO_SET} from generated patients.")
    if refused := build(workspace, selection).refused:
        raise MedOmniError("\n".join(refused.values()))
    note("Running the rule-based reference agent in the sandbox, with and without encoders.")
    run(workspace, selection, agent="reference")
    note("Training gradient-boosted trees on the other patients.")
    run(workspace, selection, model="gbm")
    pairs = [("reference:encoders", "reference:no-perception"), ("gbm", "reference:no-perception")]
    return Demo(score(workspace, selection), tuple(compare(workspace, selection, *pair) for pair in pairs))
