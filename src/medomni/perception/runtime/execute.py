"""Calls an encoder's function, and holds what it returns to its card."""

import math
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from medomni.core.contracts.container_api import ContainerReply, ContainerRequest, Embedding, Labels, Outputs
from medomni.core.contracts.model_card import WINDOW_OPTIONS, ModelCard, OptionValue
from medomni.core.errors import MedOmniError
from medomni.perception.catalogue import Encoder, checked_options
from medomni.perception.encoder import Findings, Job, Unusable
from medomni.perception.runtime.inputs import Input
from medomni.perception.runtime.results import FileCall, Results
from medomni.perception.weights import weights_folder

_ABSOLUTE_PATH = re.compile(r"""(?<![\w/:.%)])/(?:[^\s/'"]+/)+[^\s'",;:]*""")


class CardViolation(Exception):
    """The encoder returned what its card does not declare."""


def execute(
    encoder: Encoder,
    family: str,
    file: Input,
    options: Mapping[str, OptionValue],
    kept: Results | None = None,
) -> ContainerReply:
    """Any exception but a MedOmniError is the encoder's own fault, and passes through.

    With `kept`, the encoders that it builds on run once for a file, whoever asks for them.
    """
    card, runtime, path = encoder.cards[family], encoder.runtime(), file.path
    digest = runtime.weights_sha256
    weights = weights_folder(encoder.workspace, encoder.name, digest) if digest else None

    def of_base(base: Encoder) -> ContainerReply:
        window = {name: options[name] for name in WINDOW_OPTIONS if encoder.file.window and name in options}
        return _execute_once(base, family, file, checked_options(base.cards[family], window), kept)

    try:
        if not path.stat().st_size:
            raise Unusable("The file is empty.")
        if file.damaged:
            raise Unusable("The header, or that of a segment which it names, is damaged or missing.")
        inputs = {base.name: of_base(base) for base in encoder.bases}
        findings = encoder.function(Job(path, family, options, weights, encoder.data, inputs))
    except MedOmniError as error:
        findings = Findings(notes=[str(error)])
    outputs = _outputs(card, findings, path)
    healthy = outputs != Outputs()
    notes = findings.notes or ([] if healthy else ["Nothing could be measured on this file."])
    return ContainerReply(
        encoder_id=card.id,
        family=family,
        healthy=healthy,
        notes=tuple(_ABSOLUTE_PATH.sub("a path", _without(path, note)) for note in notes),
        outputs=outputs,
        runtime=runtime,
    )


def respond(encoder: Encoder, request: ContainerRequest, file: Input, kept: Results | None) -> ContainerReply:
    """A caller that gives the file's hash keeps the reply itself."""
    run = execute if request.input_sha256 else _execute_once
    return run(
        encoder, request.family, file, checked_options(encoder.cards[request.family], request.options), kept
    )


def _execute_once(
    encoder: Encoder, family: str, file: Input, options: dict[str, OptionValue], kept: Results | None
) -> ContainerReply:
    """The reply that is kept for this file, or else a new one."""
    run = partial(execute, encoder, family, file, options, kept)
    return (
        kept.reply(FileCall(encoder.cards[family], encoder.runtime(), file, options), run) if kept else run()
    )


def _without(path: Path, text: str) -> str:
    """A reply goes to an agent, and from the cache to whoever has the same bytes under another name."""
    for spelling in (path, path.resolve()):
        for name in (spelling, spelling.with_suffix("")):
            text = re.sub(rf"{re.escape(str(name))}(\.\w+)?", "the file", text)
        if len(spelling.parts) > 2:
            text = text.replace(f"{spelling.parent}/", "").replace(str(spelling.parent), "its folder")
    return re.sub(rf"(?<!\w){re.escape(path.name)}(?!\w)", "the file", text) if path.suffix else text


def _outputs(card: ModelCard, findings: Findings, path: Path) -> Outputs:
    declared, vector = card.outputs, findings.embedding
    named = {label.label for label in findings.labels} | {event.label for event in findings.events}
    if strangers := sorted(named - declared.labels.keys()):
        raise CardViolation(f"Add {', '.join(strangers)} to `outputs.labels` in the card.")
    if vector and not (len(vector) == (declared.dim or len(vector)) and all(map(math.isfinite, vector))):
        raise CardViolation("The embedding is not finite, or its length is not the card's `outputs.dim`.")
    if declared.scale == "probability" and not all(0 <= label.value <= 1 for label in findings.labels):
        raise CardViolation("A probability is outside 0 to 1. Correct `outputs.scale` in the card.")
    outputs = Outputs(
        labels=Labels(scale=declared.scale, items=tuple(findings.labels)) if findings.labels else None,
        events=tuple(findings.events) or None,
        text=_without(path, findings.text) if findings.text else None,
        embedding=Embedding(dim=len(vector), vector=vector) if vector else None,
    )
    if kinds := [kind for kind, block in outputs if block and kind not in declared.kind]:
        raise CardViolation(f"Add {', '.join(kinds)} to `outputs.kind` in the card.")
    return outputs
