"""The process in which `medomni studio check` runs a tool. It reads a request, and writes a verdict."""

import json
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic_core import PydanticSerializationError, to_jsonable_python

from medomni.core.errors import MedOmniError
from medomni.core.workspace import Workspace
from medomni.studio.tools import Findings, make_tool

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# For each audit event, the positions of the paths that it changes and of the folder that each is relative to.
_CHANGES: dict[str, tuple[tuple[int, int | None], ...]] = {
    "open": ((0, None),),
    "os.chmod": ((0, 2),),
    "os.link": ((1, 3),),
    "os.mkdir": ((0, 2),),
    "os.remove": ((0, 1),),
    "os.rename": ((0, 2), (1, 3)),
    "os.rmdir": ((0, 1),),
    "os.symlink": ((1, 2),),
    "os.truncate": ((0, None),),
    "os.utime": ((0, 3),),
}


def _watch_writes(allowed: Sequence[str], stand_ins: Sequence[str], strays: list[str]) -> None:
    """Name each write that Python tries elsewhere, also one whose failure the tool would hide.

    `allowed` and `stand_ins` are the beginnings of paths.
    """

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _CHANGES or (event == "open" and not arguments[2] & _WRITING):
            return
        for at, base in _CHANGES[event]:
            if isinstance(arguments[at], int):
                continue
            folder = (
                "" if base is None or arguments[base] in (None, -1) else f"/proc/self/fd/{arguments[base]}"
            )
            path = Path(os.path.realpath(os.path.join(folder, os.fsdecode(arguments[at]))))
            changes_nothing = event == "os.mkdir" and path.is_dir()
            is_own = f"{path}/".startswith(tuple(allowed)) and not f"{path}/".startswith(tuple(stand_ins))
            if not (changes_nothing or is_own):
                strays.append(str(path))

    sys.addaudithook(hook)


def _findings_problem(findings: Any) -> str | None:
    if not isinstance(findings, Findings):
        return f"run returned {type(findings).__name__}, not Findings"
    tables, notes = findings.tables, findings.notes
    if (
        isinstance(notes, str)
        or not isinstance(notes, Sequence)
        or not all(isinstance(n, str) for n in notes)
    ):
        return "its notes are not a list of sentences"
    if not isinstance(tables, Mapping) or "notes" in tables:
        return "its tables are not a mapping from titles, other than `notes`, to rows"
    for title, rows in tables.items():
        if not isinstance(rows, Sequence) or not all(
            isinstance(row, Mapping) and row.keys() == rows[0].keys() and all(isinstance(k, str) for k in row)
            for row in rows
        ):
            return f"the table {title!r} is not a list of rows with the same named columns"
    try:
        to_jsonable_python({**tables})
    except PydanticSerializationError as error:
        return f"its tables cannot be JSON: {error}"
    return None


def main() -> None:
    request, strays = json.load(sys.stdin), list[str]()
    verdict: dict[str, object] = {}
    workspace = Workspace.open()
    tempfile.gettempdir()  # Its first call tries a write, which is not the tool's.
    _watch_writes([*request["allowed"], "/dev/"], request["stand_ins"], strays)
    try:
        tool = make_tool(request["tool"], request["options"])
        findings = tool.run(workspace, request["subject"], request["out"] and Path(request["out"]))
        verdict["malformed"] = _findings_problem(findings)
    except MedOmniError as error:
        verdict["refusal"] = str(error)
    except Exception as error:
        verdict["crash"] = f"{type(error).__name__}: {error}"
    Path(request["verdict"]).write_text(json.dumps(verdict | {"strays": strays}))


if __name__ == "__main__":
    main()
