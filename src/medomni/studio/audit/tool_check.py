"""Checks that a tool follows the interface, and writes only to the workspace or the folder that it is given.

The tool really runs, under bubblewrap, where everything else is read-only. Its home, temporary and working
folders are empty stand-ins, which must stay empty. This finds mistakes; it is no defence against malice.
"""

import inspect
import json
import os
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, cast, get_args

from medomni.core import plugins
from medomni.core.errors import MedOmniError, UsageError
from medomni.core.selection import select
from medomni.core.workspace import Workspace, private_folder
from medomni.studio.tools import ToolKind, make_tool

_EXAMPLES = {"survey": "{dataset}", "propose": "{template}", "report": "{scored_set}"}  # Else a task.
_STAND_INS = ("home", "temporary", "working")
_SECONDS = 1800


@dataclass(frozen=True)
class ToolCheck:
    check: str
    result: Literal["pass", "FAIL"]
    detail: str


def _result(check: str, problem: str | None, detail: str = "") -> ToolCheck:
    return ToolCheck(check, "FAIL" if problem else "pass", problem or detail)


def _interface_problem(tool: Any) -> str | None:
    if not isinstance(tool, type):
        return "it is not a class"
    if getattr(tool, "kind", None) not in get_args(ToolKind):
        return f"its `kind` is not one of {', '.join(get_args(ToolKind))}"
    try:
        run = inspect.signature(cast(Any, tool)().run)
        run.bind("workspace", "subject")
        run.bind("workspace", "subject", "out")
    except (TypeError, AttributeError) as error:
        return f"it needs a constructor without arguments, and run(workspace, subject, out=None): {error}"
    return None


def _prepare(workspace: Workspace, example: str) -> str:
    """Fill in the example's placeholders, and make from generated data only what they need."""
    from medomni.core.loading.package import find_package
    from medomni.studio.build.cohorts.definition import find_task
    from medomni.studio.build.sets import build
    from medomni.studio.demo import DEMO_SET, run_demo
    from medomni.studio.preview.dummy import cached_dummy

    demo = select(workspace, DEMO_SET)
    template = find_task(workspace, demo.tasks[0]).template
    if "{dataset}" in example:
        workspace.with_copy(
            template.dataset, cached_dummy(workspace, find_package(workspace, template.dataset))
        )
    if "{run}" in example or "{scored_set}" in example:
        run_demo(workspace)
    elif "{set}" in example:
        build(workspace, demo, training=False)
    names = {"dataset": template.dataset, "template": template.template_id, "task": demo.tasks[0]}
    for name, value in (names | {"set": DEMO_SET, "scored_set": DEMO_SET, "run": "reference"}).items():
        example = example.replace(f"{{{name}}}", value)
    return example


def _trial(workspace: Workspace, folder: Path, request: dict[str, object], with_out: bool) -> dict[str, Any]:
    if not (bubblewrap := shutil.which("bwrap")):
        raise MedOmniError("Watching a tool's writes needs Linux and bubblewrap. `medomni doctor` says more.")
    cache = [private_folder(path) for path in [workspace.config.cache.path] if path]
    own = [
        workspace.home,
        workspace.tasks,
        workspace.runs,
        workspace.scratch,
        *cache,
    ]
    out = private_folder(folder / "beside") / "out"  # A tool may replace `out` whole, by way of a sibling.
    allowed = [str(path.resolve()) for path in (*own, *([out.parent] if with_out else []))]
    home, temporary, working = (private_folder(folder / name) for name in _STAND_INS)
    command = [
        bubblewrap,
        "--ro-bind",
        "/",
        "/",
        "--dev",
        "/dev",
        "--die-with-parent",
        "--chdir",
        str(working),
    ]
    results = workspace.results.resolve()
    for path in (*allowed, str(results.parent), str(folder)):
        command += ["--bind", path, path]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    places = {"HOME": home, "TMPDIR": temporary, "MEDOMNI_HOME": workspace.home}
    places["MPLCONFIGDIR"] = workspace.scratch / "matplotlib"  # Its list of fonts is no output of a tool.
    # The user's own packages lie under the real home.
    python = {"PYTHONUSERBASE": site.getuserbase(), "PYTHONDONTWRITEBYTECODE": "1"}
    report = private_folder(folder / "report") / "verdict.json"
    request = request | {
        # The results file is replaced by way of a hidden sibling.
        "allowed": [
            *(f"{path}/" for path in allowed),
            f"{results}/",
            str(results.with_name(f".{results.name}.")),
        ],
        "stand_ins": [f"{path}/" for path in (home, temporary, working)],
        "out": str(out) if with_out else None,
        "verdict": str(report),
    }
    try:
        done = subprocess.run(
            [*command, sys.executable, "-m", "medomni.studio.audit.tool_trial"],
            input=json.dumps(request),
            env=inherited | python | {name: str(path) for name, path in places.items()},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise MedOmniError(f"The tool ran for {_SECONDS // 60} minutes. Name a smaller subject.") from None
    ended = {"crash": f"its process ended: {done.stderr[-300:].strip()}", "strays": []}
    verdict: dict[str, Any] = json.loads(report.read_bytes()) if report.exists() else ended
    left = [path for path in folder.rglob("*") if not path.is_dir() and path != report]
    verdict["strays"] += [str(path) for path in left if not (with_out and path.is_relative_to(out))]
    said = f"{verdict.get('crash')}\n{verdict.get('refusal')}\n{done.stderr}".splitlines()
    if not verdict["strays"]:  # Native code and other programs are not seen by Python.
        verdict["strays"] = [line for line in said if "Read-only file system" in line]
    verdict["strays"] = [path.replace(f"{folder}/", "its folder ") for path in verdict["strays"]]
    return verdict


def check_tool(
    workspace: Workspace, name: str, subject: str | None = None, options: Sequence[str] = ()
) -> list[ToolCheck]:
    """Run a tool, and check that it follows the interface and writes only where it may.

    With a subject, the tool works in `workspace`. Without, on its example, in a workspace of its own.
    """
    tool = plugins.load("tools", name)
    if problem := _interface_problem(tool):
        return [_result("follows the interface", problem)]
    make_tool(name, options)
    with tempfile.TemporaryDirectory(dir=workspace.scratch) as temporary:
        folder = Path(temporary).resolve()
        if subject is None:
            if (example := getattr(tool, "example", _EXAMPLES.get(tool.kind, "{task}"))) is None:
                raise UsageError(f"{name} has no example. Run `medomni studio check {name} SUBJECT`.")
            workspace = Workspace.open(folder / "workspace")
            subject = _prepare(workspace, example)
        elif Path(subject).is_file():
            subject = os.path.abspath(subject)
        request: dict[str, object] = {"tool": name, "subject": subject, "options": list(options)}
        trials = [_trial(workspace, folder / str(int(out)), request, out) for out in (False, True)]

    def first(key: str) -> str | None:
        return next((trial[key] for trial in trials if trial.get(key)), None)

    # One refusal is no fault: a tool may need --out, or decline to do its work twice.
    refused = all("refusal" in trial for trial in trials)
    failure = first("crash") or (f"{first('refusal')} Name a subject that it accepts." if refused else None)
    strays = list(dict.fromkeys(path for trial in trials for path in trial["strays"]))
    results = [
        _result("follows the interface", None, f"kind {tool.kind}"),
        _result("runs", failure, f"on {subject!r}, with and without --out"),
    ]
    if not failure:
        results.append(_result("returns findings", first("malformed")))
    if strays or not failure:
        results.append(_result("writes only to the workspace or --out", "; ".join(strays[:5])))
    return results
