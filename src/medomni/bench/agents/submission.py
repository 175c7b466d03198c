"""Reads an agent's answer, which is untrusted text."""

import csv
import io
import re
from collections.abc import Sequence

from medomni.bench.sandbox.base import MAX_SUBMISSION_BYTES, InvalidAnswer, NoAnswer
from medomni.core.contracts.built_task import Target

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def read_submission(data: bytes, targets: Sequence[Target]) -> dict[str, float]:
    """One number for each target. Letter case, blank rows, the separator and further columns are forgiven."""
    if len(data) > MAX_SUBMISSION_BYTES:
        raise InvalidAnswer(f"predictions.csv is over {MAX_SUBMISSION_BYTES:,} bytes.")
    text = data.decode("utf-8-sig", errors="replace")
    separator = re.search(r"[,;\t]|$", text.lstrip())
    try:
        table = csv.reader(io.StringIO(text, newline=""), delimiter=(separator and separator[0]) or ",")
        rows = [[cell.strip() for cell in row] for row in table if "".join(row).strip()]
    except csv.Error:
        raise InvalidAnswer("predictions.csv is not CSV.") from None
    header = [cell.lower() for cell in rows[0]] if rows else []
    if header.count("target") != 1 or header.count("prediction") != 1:
        raise InvalidAnswer("predictions.csv does not start with the header target,prediction.")
    names = {target.name.lower(): target.name for target in targets} | {t.name: t.name for t in targets}
    predictions: dict[str, float] = {}
    for row in rows[1:]:
        if len(row) != len(header):
            raise InvalidAnswer(f"predictions.csv has a row of {len(row)} columns, not {len(header)}.")
        written, value = row[header.index("target")], row[header.index("prediction")]
        if not (name := names.get(written) or names.get(written.lower())):
            raise InvalidAnswer(f"predictions.csv names {written[:60]!r}, which is no target.")
        if name in predictions:
            raise InvalidAnswer(f"predictions.csv answers {name} twice.")
        if len(value) > 100 or not re.fullmatch(_NUMBER, value):
            raise InvalidAnswer(f"The prediction for {name}, {value[:60]!r}, is not a finite number.")
        predictions[name] = float(value)
    return _complete(predictions, targets)


def read_reply(text: str, targets: Sequence[Target]) -> dict[str, float]:
    """For each target, the last line that holds only its name and a number."""
    lines = [
        re.sub(r"[*`\"']", "", line).strip().removeprefix("- ")
        for line in text.splitlines()
        if len(line) < 300
    ]
    predictions = {}
    for target in targets:
        pattern = re.compile(rf"{re.escape(target.name)}\s*[,:=]\s*({_NUMBER})\.?", re.IGNORECASE)
        if found := [match for match in map(pattern.fullmatch, lines) if match]:
            predictions[target.name] = float(found[-1][1])
    return _complete(predictions, targets)


def _complete(predictions: dict[str, float], targets: Sequence[Target]) -> dict[str, float]:
    if missing := [target.name for target in targets if target.name not in predictions]:
        raise NoAnswer(f"It gave no prediction for {', '.join(missing)}.")
    return predictions
