"""Finds the passages of a patient's notes that are nearest in meaning to a query."""

import functools
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from medomni.perception.encoder import Findings, Job, Unusable
from medomni.perception.encoders.event_table import read_events

PASSAGE_WORDS = 60
MAX_TOKENS = 256
MAX_PASSAGES = 10_000
_BATCH = 32


def passages(note: str) -> Iterator[str]:
    """Sentences and paragraphs, with long ones cut so that the model reads every word."""
    for sentence in re.split(r"(?<=[.!?])\s+(?=[A-Z])|\n\s*\n", note):
        words = sentence.split()
        for start in range(0, len(words), PASSAGE_WORDS):
            yield " ".join(words[start : start + PASSAGE_WORDS])


@functools.lru_cache(maxsize=1)
def _model(folder: Path) -> tuple[Any, Any]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is on by default, and read when the library loads.
    import onnxruntime
    from tokenizers import Tokenizer

    onnxruntime.disable_telemetry_events()
    # Versions 0 and 1 of the library set padding and truncation differently, so `embed` does both itself.
    settings = json.loads((folder / "tokenizer.json").read_bytes()) | {"padding": None, "truncation": None}
    tokenizer = Tokenizer.from_str(json.dumps(settings))
    if hasattr(tokenizer, "compile"):  # From version 1.
        tokenizer = tokenizer.compile()
    return tokenizer, onnxruntime.InferenceSession(
        folder / "onnx/model.onnx", providers=["CPUExecutionProvider"]
    )


@functools.lru_cache(maxsize=16)  # An agent puts several queries to one record.
def embed(folder: Path, texts: tuple[str, ...]) -> NDArray[np.float32]:
    """Unit vectors: the mean of each text's tokens."""
    tokenizer, session = _model(folder)
    order = np.argsort([len(text) for text in texts], kind="stable")  # Like lengths need little padding.
    sums = []
    for start in range(0, len(texts), _BATCH):
        batch = [tokenizer.encode(texts[index]).ids[:MAX_TOKENS] for index in order[start : start + _BATCH]]
        ids, mask = np.zeros((2, len(batch), max(map(len, batch))), np.int64)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = session.run(None, {port.name: inputs[port.name] for port in session.get_inputs()})[0]
        sums.append((states * mask[..., None]).sum(axis=1, dtype=np.float32))
    vectors = np.concatenate(sums)[np.argsort(order)]
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.float32)


def encode(job: Job) -> Findings:
    assert job.weights
    query = job.options["query"].strip()
    if not query:
        raise Unusable("The option `query` is empty. Say what to look for.")
    notes = read_events(job).drop_nulls("text").sort("hours", maintain_order=True)
    if "hours" in job.options:
        notes = notes.filter(notes["hours"] >= -job.options["hours"])
    # Text is often copied forward from note to note: each passage counts once, at its latest time.
    latest = {
        passage: (hours, description or code)
        for hours, code, description, text in notes.select("hours", "code", "description", "text").rows()
        for passage in passages(text)
    }
    if not latest:
        raise Unusable("The table has no text that the options allow.")
    if len(latest) > MAX_PASSAGES:
        raise Unusable(f"There are over {MAX_PASSAGES:,} passages. Narrow them with the option `hours`.")
    texts = tuple(latest)
    similarity = embed(job.weights, texts) @ embed(job.weights, (query,))[0]
    lines = ["similarity | hours | source | passage"]
    for index in np.argsort(-similarity, kind="stable")[: job.options["top"]]:
        hours, source = latest[texts[index]]
        when = "static" if hours is None else f"{hours:g}"
        lines.append(f"{similarity[index]:.3f} | {when} | {source} | {texts[index]}")
    return Findings(text="\n".join(lines), notes=[f"Searched {len(texts):,} passages."])
