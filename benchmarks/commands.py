"""Every command and its Python function, cold and then warm, on raw MIMIC-IV of three sizes.

A command is timed as a whole process. A function is timed from call to return, in a process and a workspace
of its own. Cold is the first use in an empty workspace, and warm the same use again.
"""

import argparse
import random
import shlex
import shutil
import sys
import tempfile
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import Measured, installed, measure, median_of
from benchmarks.raw_mimic import repeat_demo

TASK, ACES = "mimic-iv_acute-renal-hospital@n20", "mortality/in_icu/first_24h"
CALL = """
import pkgutil, time
from pathlib import Path
from medomni.core.selection import select
from medomni.core.workspace import Workspace
function, workspace = pkgutil.resolve_name("medomni.{function}"), Workspace.open()
task, meds, labels = select(workspace, task="{task}"), Path("meds"), Path("labels")
start = time.perf_counter()
function{arguments}
Path("seconds").write_text(str(time.perf_counter() - start))
"""
SCAN = "import polars; [0 for _ in polars.scan_parquet('meds/data/**/*.parquet').collect_batches()]"


@dataclass(frozen=True)
class Step:
    name: str
    command: str
    function: str = ""  # With the text of its call.
    arguments: str = ""
    before: str = ""  # A command that is not timed.


def tool(name: str, subject: str) -> Step:
    call = f"('{name}').run(workspace, '{subject}')"
    return Step(f"studio {name}", f"medomni studio {name} {subject}", "studio.tools:make_tool", call)


BUILD, RUN = "studio.build.sets:build", "bench.run:run"
STEPS = (
    Step(
        "studio data connect",
        "medomni studio data connect mimic-iv --path ../raw",
        "studio.data:connect",
        "(workspace, 'mimic-iv', Path('../raw'))",
    ),
    Step(
        "studio data check",
        "medomni studio data check mimic-iv",
        "studio.data:check_copy",
        "(workspace, 'mimic-iv')",
    ),
    Step(
        "studio data load",
        "medomni studio data load mimic-iv",
        "studio.data:load_dataset",
        "(workspace, 'mimic-iv')",
    ),
    tool("survey", "mimic-iv"),
    tool("preview", TASK),
    Step(
        "studio task build, atoms only",
        f"medomni studio task build {TASK} --arm no-perception --no-training",
        BUILD,
        "(workspace, task, ['no-perception'], training=False)",
    ),
    Step(
        "... in two arms",
        f"medomni studio task build {TASK} --arm no-perception --arm encoders --no-training",
        BUILD,
        "(workspace, task, ['no-perception', 'encoders'], training=False)",
    ),
    Step(
        "... with the training set",
        f"medomni studio task build {TASK} --arm no-perception",
        BUILD,
        "(workspace, task, ['no-perception'])",
    ),
    Step(
        "studio task check",
        f"medomni studio task check {TASK}",
        "studio.build.checks.run:check_tasks",
        "(workspace, task)",
    ),
    tool("census", TASK),
    tool("review-form", TASK),
    Step(
        "bench run --agent reference",
        f"medomni bench run --agent reference --task {TASK} --arm no-perception",
        RUN,
        "(workspace, task, agent='reference', arms=['no-perception'])",
    ),
    Step(
        "bench run --model gbm",
        f"medomni bench run --model gbm --task {TASK}",
        RUN,
        "(workspace, task, model='gbm')",
    ),
    Step(
        "bench score", f"medomni bench score --task {TASK}", "bench.scoring.score:score", "(workspace, task)"
    ),
    Step(
        "studio report",
        f"medomni studio report --task {TASK}",
        "studio.report.write:write_report",
        "(workspace, task)",
    ),
    Step(
        "meds-dev-task",
        f"meds-dev-task task={ACES} dataset=MIMIC-IV dataset_dir=meds output_dir=labels",
        "studio.build.aces.extract:extract_labels",
        f"('{ACES}', meds, labels, dataset='MIMIC-IV')",
        before="medomni studio data load mimic-iv --out meds",
    ),
    Step(
        "meds-dev-model model=gbm",
        "meds-dev-model model=gbm dataset_dir=meds labels_dir=labels output_dir=gbm",
        "bench.meds_dev.run:run_model",
        "('gbm', meds, Path('gbm'), labels_dir=labels, dataset_type='supervised')",
    ),
    Step(
        "meds-dev-evaluation",
        "meds-dev-evaluation predictions_dir=gbm output_dir=scores",
        "bench.scoring.evaluation:evaluate",
        "(Path('scores'), predictions_dir=Path('gbm'))",
    ),
)
# What these cost does not depend on the size of a dataset.
FIXED = (
    "medomni --help",
    "medomni bench run --no-such-option",
    "meds-dev-task --help",
    "medomni demo",
    "medomni bench compare --set medomni-bench/demo gbm reference:encoders",
    "medomni studio report --set medomni-bench/demo --publish",
    "medomni studio tables",
    "medomni studio build-sheet medomni-bench/demo",
    "medomni studio bench-health reference",
    "medomni studio progress reference --once",
    "medomni studio task list",
    "medomni studio catalogue",
    "medomni studio relevance vitaldb_icu-stay",
    "medomni studio encoder-status",
    "medomni studio encoder-demo rhythm",
    "medomni studio check survey",
    "medomni perception encoders",
    "medomni contracts check",
    "medomni cache verify",
    "medomni plugins",
    "medomni doctor",
)


def run_command(line: str) -> Measured:
    program, *arguments = shlex.split(line)
    usage = 2 if "--no-such-option" in arguments else 0
    return measure(installed(program), *arguments, env={"MEDOMNI_HOME": Path("home").resolve()}, code=usage)


def run_function(step: Step) -> float:
    program = CALL.format(function=step.function, arguments=step.arguments, task=TASK)
    measure(sys.executable, "-c", program, env={"MEDOMNI_HOME": Path("home").resolve()})
    return float(Path("seconds").read_text())


def seconds(*values: float) -> str:
    return " / ".join(f"{value:.{2 if value < 10 else 0}f}" for value in values)


def time_step(step: Step, interface: str) -> list[str]:
    if step.before:
        run_command(step.before)
    if interface == "python":
        return [seconds(run_function(step), run_function(step))]
    cold, warm = run_command(step.command), run_command(step.command)
    return [seconds(cold.seconds, warm.seconds), f"{max(cold.peak_mb, warm.peak_mb):,.0f}"]


def time_size(folder: Path, copies: int, seed: int, interfaces: list[str]) -> None:
    rows = repeat_demo(folder / "raw", copies, seed)
    print(f"\n{100 * copies:,} patients, {rows / 1e6:.1f}M raw rows, seed {seed}\n")
    print("| Command | Cold / warm s | Peak MB | Function, cold / warm s |\n|---|--:|--:|--:|")
    for step in STEPS:
        cells = []
        for interface in interfaces:
            (folder / interface).mkdir(exist_ok=True)
            with chdir(folder / interface):
                cells += time_step(step, interface)
        print(f"| `{step.name}` | {' | '.join(cells)} |", flush=True)
    with chdir(folder / interfaces[0]):
        scan = median_of(3, sys.executable, "-c", SCAN)
    print(f"| Floor: one bare scan of the event table | {seconds(scan.seconds)} | {scan.peak_mb:,.0f} | |")
    shutil.rmtree(folder)


def time_fixed(folder: Path) -> None:
    print("| Command | Cold / warm s | Peak MB |\n|---|--:|--:|")
    with chdir(folder):
        for line in FIXED:
            cold, warm = run_command(line), run_command(line)
            print(f"| `{line}` | {seconds(cold.seconds, warm.seconds)} | {cold.peak_mb:,.0f} |", flush=True)
    polars = median_of(9, sys.executable, "-c", "import polars")
    print(f"| For scale: `import polars` | {seconds(polars.seconds)} | {polars.peak_mb:,.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, nargs="*", default=[3, 10, 100], help="Of the open demo.")
    parser.add_argument(
        "--interfaces", nargs="+", choices=["command", "python"], default=["command", "python"]
    )
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument(
        "--no-fixed", action="store_true", help="Leave out the commands that read no dataset."
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if not arguments.no_fixed:
            time_fixed(Path(scratch))
        for copies in arguments.copies:
            time_size(Path(scratch, str(copies)), copies, arguments.seed, arguments.interfaces)


if __name__ == "__main__":
    main()
