"""Writes a first encoder, which already passes `medomni perception check`."""

from pathlib import Path

from medomni.core.errors import MedOmniError
from medomni.core.families.registry import get_family
from medomni.core.files import atomic_folder
from medomni.core.workspace import Workspace
from medomni.perception.catalogue import Catalogue, check_name

_CARD = """\
code: encoder.py:encode
families:
  {family}:
modality: {modality}
summary: The mean of the file's values.
authors: Your name
intended_use: Say what question it answers, and for whom.
limits:
  - Say where it fails, and what it must not be used for.
outputs:
  kind: labels
  scale: physical
  labels:
    mean: The mean of the values that are present.
options: {{}}  # Such as: window: {{type: number, default: 30, min: 1, description: Seconds.}}
reliability: {{status: unmeasured}}
license: Name its licence.
"""

_CODE = """\
import numpy as np

from medomni.core.families.reading import {reader}
from medomni.perception.encoder import Findings, Job, Unusable


def encode(job: Job) -> Findings:
    data = {reader}(job.family, job.path)
    findings = Findings()
    for name, values, unit in {traces}:
        present = values[np.isfinite(values)]
        if present.size and np.ptp(present):
            findings.label("mean", present.mean(), unit, source=name)
    if not findings.labels:
        raise Unusable("The values are flat or missing.")
    return findings
"""

# By the family's kind: its reader, and the name, values and unit of each thing in what that returns.
_READING = {
    "signals": ("read_signals", "[(one.name, one.values, one.unit) for one in data.channels.values()]"),
    "series": ("read_observations", "[(one.name, one.values, one.unit) for one in data.series.values()]"),
    "pixels": ("read_pixels", "[(None, data.values, None)]"),
    "table": (
        "read_table",
        "[(one.name, one.to_numpy(), None) for one in data.rows if one.dtype.is_numeric()]",
    ),
}


def new_encoder(workspace: Workspace, name: str, family_id: str) -> Path:
    check_name(name)
    family, folder = get_family(family_id, workspace), workspace.content / "encoders" / name
    if name in Catalogue(workspace).names or folder.exists():
        raise MedOmniError(f"There is already an encoder named {name!r}. Choose another name.")
    reader, traces = _READING[family.kind]
    with atomic_folder(folder) as partial:
        card = _CARD.format(family=family.id, modality=family.modality)
        (partial / "card.yaml").write_text(card, encoding="utf-8")
        (partial / "encoder.py").write_text(_CODE.format(reader=reader, traces=traces), encoding="utf-8")
    return folder
