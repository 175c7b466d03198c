"""Reads and searches transcripts."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medomni.bench.agents.doors.transcript import transcript_path

_CONTEXT = 70  # Characters on each side of a match.


@dataclass(frozen=True)
class Step:
    source: str
    message: str
    blocks: Sequence[tuple[str, str]]  # Commands and their output, each with a caption.


def find_transcripts(runs: Iterable[Path]) -> dict[str, str]:
    """Each transcript's path, by run id. A model has none."""
    paths: dict[str, str] = {}
    for run in runs:
        if (folder := transcript_path(run, "any").parent).is_dir():
            paths |= {entry.name.removesuffix(".json"): entry.path for entry in os.scandir(folder)}
    return paths


def read_steps(path: str | None) -> list[Step]:
    return _steps(Path(path).read_bytes()) if path else []


def _steps(text: bytes) -> list[Step]:
    return [
        Step(step["source"], "" if _is_program(step) else step["message"], list(_blocks(step)))
        for step in json.loads(text)["steps"]
    ]


def _is_program(step: dict[str, Any]) -> bool:
    """Its message is then what the user's own program printed."""
    return "exit_code" in step.get("extra", {})


def _blocks(step: dict[str, Any]) -> Iterator[tuple[str, str]]:
    results = {
        one["source_call_id"]: one["content"] for one in step.get("observation", {}).get("results", ())
    }
    for call in step.get("tool_calls", ()):
        values = list(call["arguments"].values())
        is_plain = len(values) == 1 and isinstance(values[0], str)
        shown = values[0] if is_plain else json.dumps(call["arguments"], indent=1, ensure_ascii=False)
        yield call["function_name"], shown
        if call["tool_call_id"] in results:
            yield "output", results[call["tool_call_id"]]
    if _is_program(step):
        if step["message"]:
            yield "output", step["message"]
        yield f"exited with {step['extra']['exit_code']}", step["extra"]["stderr"]


def find(path: str | None, words: str) -> tuple[str, str, str] | None:
    """The first match, whatever its letter case, with the text before and after it."""
    text, wanted = path and Path(path).read_bytes(), words.lower()
    # Most transcripts are ruled out without being parsed.
    if not text or (wanted.isascii() and json.dumps(wanted)[1:-1].encode() not in text.lower()):
        return None
    for step in _steps(text):
        for said in (step.message, *(block for _, block in step.blocks)):
            if (start := said.lower().find(wanted)) >= 0:
                end = start + len(wanted)
                return said[max(start - _CONTEXT, 0) : start], said[start:end], said[end : end + _CONTEXT]
    return None
