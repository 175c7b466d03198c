"""Reads and searches transcripts."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medomni.bench.agents.transcript import transcript_path

_CONTEXT = 70  # Characters on each side of a match.


@dataclass(frozen=True)
class Step:
    source: str
    message: str
    blocks: Sequence[tuple[str, str]]  # Commands and their output, each with a caption.


def _read(folders: Iterable[Path], run_id: str) -> bytes | None:
    for folder in folders:
        try:
            return transcript_path(folder, run_id).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            continue
    return None


def read_steps(folders: Iterable[Path], run_id: str) -> list[Step]:
    """Empty for a model, which has no transcript."""
    text = _read(folders, run_id)
    return _steps(text) if text else []


def _steps(text: bytes) -> list[Step]:
    return [Step(step["source"], step["message"], list(_blocks(step))) for step in json.loads(text)["steps"]]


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
    if "exit_code" in (extra := step.get("extra", {})):
        yield f"exited with {extra['exit_code']}", extra["stderr"]


def find(folders: Iterable[Path], run_id: str, words: str) -> tuple[str, str, str] | None:
    """The first match, whatever its letter case, with the text before and after it."""
    text, wanted = _read(folders, run_id), words.lower()
    # Most transcripts are ruled out without being parsed.
    if not text or (wanted.isascii() and json.dumps(wanted)[1:-1].encode() not in text.lower()):
        return None
    for step in _steps(text):
        for said in (step.message, *(block for _, block in step.blocks)):
            if (start := said.lower().find(wanted)) >= 0:
                end = start + len(wanted)
                return said[max(start - _CONTEXT, 0) : start], said[start:end], said[end : end + _CONTEXT]
    return None
