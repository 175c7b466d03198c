"""Runs one Python expression, and writes when it started and ended.

In the expression, `module:name` is that name in `medomni.module`, imported before the clock starts.
"""

import pkgutil
import re
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import date
from pathlib import Path

from medomni.core.workspace import Workspace

_NAME = re.compile(r"\b(?:core|studio|bench|perception)\.[\w.]+:\w+")


def resolve(call: str) -> tuple[str, dict[str, object]]:
    """The call in plain Python, and what its names stand for."""

    def short(name: str) -> str:
        return name.partition(":")[2]

    names = {short(name): pkgutil.resolve_name(f"medomni.{name}") for name in _NAME.findall(call)}
    return _NAME.sub(lambda match: short(match[0]), call), names


def faults(result: object) -> Iterator[object]:
    """Where a command would exit 1, its function often returns the reason."""
    for one in result if isinstance(result, list | tuple) else [result]:
        for field in (
            "failure",
            "failed",
            "refused",
            "refusals",
            "problem",
            "problems",
            "stopped",
            "no_sandbox",
        ):
            if fault := getattr(one, field, None):
                yield fault
        for field, bad in (("result", "FAIL"), ("passed", False), ("healthy", False), ("complete", False)):
            if getattr(one, field, None) == bad:
                yield one


def main() -> None:
    call, names = resolve(sys.argv[1])
    expression = compile(call, "the call", "eval")
    with ExitStack() as stack:
        names |= {"workspace": Workspace.open(), "Path": Path, "date": date, "opened": stack.enter_context}
        Path("started").write_text(str(time.monotonic()))
        result = eval(expression, names)
        Path("ended").write_text(str(time.monotonic()))
    if found := list(faults(result)):
        raise SystemExit(str(found))


if __name__ == "__main__":
    main()
