"""The code of every encoder that `medomni perception train` makes: boosted trees on others' outputs."""

import functools
import gzip
import sys
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from medomni.core.contracts.base import Contract
from medomni.core.contracts.container_api import Outputs
from medomni.core.errors import MedOmniError
from medomni.core.files import file_identity
from medomni.perception.encoder import Findings, Job, Unusable

if TYPE_CHECKING:
    from lightgbm import Booster

Matrix = NDArray[np.float32]


class Forests(Contract):
    """A trained encoder's file, as compressed JSON. Reading it runs no code."""

    version: Literal[1] = 1
    features: tuple[str, ...]
    trees: dict[str, str]  # By label, in LightGBM's text form.
    needs: dict[str, dict[str, str | None]]  # By encoder, the hashes that its runtime must still have.

    def save(self, path: Path) -> None:
        path.write_bytes(gzip.compress(self.model_dump_json().encode(), mtime=0))

    @functools.cached_property
    def _boosters(self) -> dict[str, "Booster"]:
        from lightgbm import Booster

        return {label: Booster(model_str=text) for label, text in self.trees.items()}

    def predict(self, rows: Matrix) -> dict[str, NDArray[np.float64]]:
        return {label: np.asarray(one.predict(rows, num_threads=1)) for label, one in self._boosters.items()}


class Features(NamedTuple):
    names: tuple[str, ...]
    values: Matrix


@functools.cache
def _components(encoder: str, dim: int) -> tuple[str, ...]:
    return tuple(f"{encoder}/{place} of {dim}" for place in range(dim))


def features_of(outputs: Mapping[str, Outputs]) -> Features:
    """Every label and embedding component that these encoders gave, by a name of its own."""
    names: tuple[str, ...] = ()
    values: list[float] = []
    for encoder, one in outputs.items():
        if one.labels:
            names += tuple(
                sys.intern(f"{encoder}/{item.label}/{item.source or ''}") for item in one.labels.items
            )
            values += [item.value for item in one.labels.items]
        if one.embedding:
            names += _components(encoder, one.embedding.dim)
            values += one.embedding.vector
    return Features(names, np.array(values, np.float32))


def stacked(files: Sequence[Features | None], names: Sequence[str]) -> Matrix:
    """A row for each file and a column for each name, with NaN for what was not measured."""
    columns = {name: column for column, name in enumerate(names)}
    rows = np.full((len(files), len(names) + 1), np.nan, np.float32)  # The last takes what has no column.
    for row, features in zip(rows, files, strict=True):
        if features:
            row[[columns.get(name, -1) for name in features.names]] = features.values
    return rows[:, :-1]


@functools.cache
def _load(path: Path, _identity: str) -> Forests:
    try:
        return Forests.model_validate_json(gzip.decompress(path.read_bytes()))
    except (OSError, EOFError, ValueError, zlib.error):
        raise MedOmniError(f"{path.name} is damaged. Copy or train the encoder again.") from None


def encode(job: Job) -> Findings:
    if job.data is None:
        raise MedOmniError("The card names no trained model. Give its file as `data`.")
    forests = _load(job.data, file_identity(job.data))
    notes = [note for reply in job.inputs.values() for note in reply.notes]
    if not all(reply.healthy for reply in job.inputs.values()):
        raise Unusable(" ".join(notes))
    features = features_of({name: reply.outputs for name, reply in job.inputs.items()})
    (row,) = stacked([features], forests.features)
    for name, hashes in forests.needs.items():
        is_same = name in job.inputs and hashes.items() <= dict(job.inputs[name].runtime).items()
        if not is_same or np.isnan(row[[one.startswith(f"{name}/") for one in forests.features]]).all():
            raise Unusable(f"{name} no longer gives what this encoder was trained on. Train it again.")
    findings = Findings(notes=notes)
    for label, (risk,) in forests.predict(row[None]).items():
        findings.label(label, risk)
    return findings
