"""Tries an encoder on input whose right outcome is known."""

import random
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from medomni.core import plugins
from medomni.core.contracts.family import Family
from medomni.core.contracts.gateway_api import Evidence
from medomni.core.errors import UsageError
from medomni.core.families.data import Observations, Pixels, Signals
from medomni.core.families.formats import module
from medomni.core.families.reading import read, source_files
from medomni.core.families.registry import get_family
from medomni.core.storage.cache import with_cache_at
from medomni.core.workspace import Workspace
from medomni.perception.catalogue import Catalogue
from medomni.perception.gateway.core import Gateway
from medomni.perception.refusals import BadPath, Crashed

_EVENTS = """\
hours,code,description,value,unit,text
,AGE,Age,61,years,
-30,LAB//CREATININE,Creatinine,1.1,mg/dL,
-20,NOTE,Progress note,,,Short of breath on the stairs. Both ankles are swollen.
-18,LAB//CREATININE,Creatinine,1.4,mg/dL,
-2,LAB//CREATININE,Creatinine,1.9,mg/dL,
"""


@dataclass(frozen=True)
class Trial:
    encoder: str
    input: str
    expected: str
    passed: bool
    outcome: str


def _good(family: Family, sample: Path | None, folder: Path) -> Path:
    folder.mkdir(parents=True)
    if sample:
        for file in source_files(sample):
            shutil.copyfile(file, folder / file.name)
        return folder / sample.name
    if family.kind == "table":
        (folder / "events.csv").write_text(_EVENTS, encoding="utf-8")
        return folder / "events.csv"
    if "dummy" not in plugins.names("samples"):
        raise UsageError("Nothing installed generates sample files. Give one as --sample.")
    path: Path = plugins.load("samples", "dummy")(family.id, folder / "sample")
    return path


def _flat(family: Family, good: Path, stem: Path) -> Path | None:
    """The good file with zeros for values. A table has none, and a code that never changes is valid."""
    content = read(family, good)
    if isinstance(content, Pixels):
        write, zeros = module("dicom").write_pixels, replace(content, values=np.zeros_like(content.values))
        return Path(write(stem, zeros))
    if isinstance(content, Observations):
        series = [replace(one, values=np.zeros_like(one.values)) for one in content.series.values()]
        return Path(module("table").write_series(stem, series))
    is_code = family.protocol.timing == "held" and not family.protocol.units
    if isinstance(content, Signals) and not is_code:
        channels = [
            replace(one, rate_hz=round(one.rate_hz), values=np.zeros(60 * 10 * round(one.rate_hz)))
            for one in content.channels.values()
        ]
        return Path(module("edf").write_channels(stem, channels))
    return None


def _spoilt(good: Path, how: str) -> Path:
    folder = Path(shutil.copytree(good.parent, good.parent.with_name(how)))
    largest = max(source_files(folder / good.name), key=lambda file: file.stat().st_size)
    if how == "cut":
        largest.write_bytes(largest.read_bytes()[: largest.stat().st_size // 2])
    else:
        (folder / good.name).write_bytes(random.Random(0).randbytes(4096))
    return folder / good.name


def _call(gateway: Gateway, encoder_id: str, path: Path) -> tuple[Evidence | None, str]:
    try:
        evidence = gateway.encode(encoder_id, path)
    except (Crashed, BadPath) as error:
        return None, str(error)
    return evidence, "healthy" if evidence.healthy else f"unhealthy: {' '.join(evidence.notes)}"


def _trials(first: Gateway, second: Gateway, encoder_id: str, family: Family, good: Path) -> Iterator[Trial]:
    evidence, outcome = _call(first, encoder_id, good)
    yield Trial(encoder_id, "good", "healthy", bool(evidence and evidence.healthy), outcome)
    if not (evidence and evidence.healthy):
        return
    same = _call(second, encoder_id, good)[0] == evidence
    yield Trial(encoder_id, "good, in a new process", "the same", same, "the same" if same else "different")
    evidence, outcome = _call(first, encoder_id, _spoilt(good, "cut"))
    yield Trial(encoder_id, "cut in half", "no crash", evidence is not None, outcome)
    flat = _flat(family, good, good.parent.with_name("flat"))
    for name, path in {"flat": flat, "random bytes": _spoilt(good, "random")}.items():
        if path:
            evidence, outcome = _call(first, encoder_id, path)
            yield Trial(encoder_id, name, "unhealthy", bool(evidence and not evidence.healthy), outcome)


@dataclass(frozen=True)
class Gateways:
    """Two that read the files under `root`, and share no process and no cache."""

    root: Path
    first: Gateway
    second: Gateway


@contextmanager
def open_gateways(workspace: Workspace) -> Iterator[Gateways]:
    with tempfile.TemporaryDirectory(dir=workspace.scratch) as temporary:
        root = Path(temporary).resolve()

        def uncached(name: str) -> Gateway:
            return Gateway(with_cache_at(workspace, root / name), root, workers=1)

        with uncached("first") as first, uncached("second") as second:
            yield Gateways(root, first, second)


def check_encoder(
    workspace: Workspace, reference: str, sample: Path | None = None, *, gateways: Gateways | None = None
) -> list[Trial]:
    """For every family of a name, or for the one family of an id. Many checks can share `gateways`."""
    catalogue = Catalogue(workspace)
    encoder = catalogue.encoder(reference)
    encoder.runtime()
    cards = [catalogue.card(reference)] if "__" in reference else list(encoder.cards.values())
    if sample and len(cards) > 1:
        raise UsageError(f"A sample is of one family. Give an id, such as {cards[0].id}.")
    trials: list[Trial] = []
    with (
        nullcontext(gateways) if gateways else open_gateways(workspace) as pair,
        tempfile.TemporaryDirectory(dir=pair.root) as folder,
    ):
        for card in cards:
            family = get_family(card.family, workspace)
            good = _good(family, sample, Path(folder, family.id, "good"))
            trials += _trials(pair.first, pair.second, card.id, family, good)
    return trials
