"""Conforming excerpts of a family, taken from a dataset only where its policy allows samples."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
import polars as pl
import typer

from medomni import __version__
from medomni.core.contracts.dataset import FILE_PREFIX
from medomni.core.contracts.family import Family
from medomni.core.errors import MedOmniError
from medomni.core.families.data import UnreadableFile
from medomni.core.families.probe import probe
from medomni.core.families.reading import Part, read_signals
from medomni.core.families.registry import get_family
from medomni.core.families.staging import Staged, stage
from medomni.core.files import file_sha256, stable_rank, write_atomically
from medomni.core.loading.copy import Copy
from medomni.core.loading.event_table import EventTable
from medomni.core.storage.outputs import OutputFolder
from medomni.core.workspace import Workspace
from medomni.studio.data import open_copy
from medomni.studio.preview.dummy_files import Patient, write_family
from medomni.studio.tools import Findings, Out, ToolKind

_SEARCH_SECONDS = 4 * 3600
PersonFile = tuple[int, Path]  # A person, and one of their files.


def _files_of(workspace: Workspace, copy: Copy, family: Family) -> list[PersonFile]:
    table = EventTable.load(workspace, copy)
    rows = table.scan().filter(pl.col("code") == FILE_PREFIX + family.id).select("subject_id", "text_value")
    found = sorted(rows.unique().collect().rows(), key=lambda row: stable_rank(*row))
    if not found:
        raise MedOmniError(
            f"Your copy of {table.dataset} has no file of {family.id}. "
            f"`medomni studio survey {table.dataset}` lists its families."
        )
    return [(table.persons.get(subject, subject), copy.layout.folder / path) for subject, path in found]


def _excerpt(family: Family, path: Path, seconds: float, copy: Copy | None) -> Part:
    """From the family's first value. A header can declare a channel hours before its sensor is attached."""
    part = Part()
    if copy:
        recording = copy.package.config.recordings[family.id]
        part = Part(channels=dict(sorted(recording.channels.items())) or None, scale=recording.scale or None)
    start, end = probe(path, [family], part.get("channels")).supplies.get(family.id, (0, 0))
    while family.kind == "signals" and start < end:
        part.update({"start": start, "until": start + _SEARCH_SECONDS})
        usable = (
            (one, np.isfinite(one.values)) for one in read_signals(family, path, **part).channels.values()
        )
        if firsts := [one.start + int(found.argmax()) / one.rate_hz for one, found in usable if found.any()]:
            start = min(firsts)
            break
        start += _SEARCH_SECONDS
    part.update({"start": start, "until": start + seconds})
    return part


@dataclass(frozen=True)
class FamilySamples:
    """Write conforming excerpts of a family, where the dataset's policy allows samples."""

    kind: ClassVar[ToolKind] = "assets"
    example: ClassVar[str] = "abp-waveform-125hz-mmhg"
    dataset: Annotated[str | None, typer.Option(help="Your copy to take them from; else generated.")] = None
    count: Annotated[int, typer.Option(min=1, help="One for each patient.")] = 5
    seconds: Annotated[float | None, typer.Option(min=1, help="By default 300, or a day of a series.")] = None
    accept_conditions: Annotated[
        bool, typer.Option("--accept-conditions", help="You meet the licence's conditions for samples.")
    ] = False

    def _allowed_copy(self, workspace: Workspace, dataset: str) -> Copy:
        copy = open_copy(workspace, dataset, None)
        if not isinstance(copy, Copy):
            raise MedOmniError(f"{dataset} is a MEDS folder, which has no files. Leave out --dataset.")
        edition, policy = copy.edition_and_policy
        if policy.publish.samples == "deny":
            raise MedOmniError(
                f"The policy of {dataset} (edition {edition}) allows no samples. "
                "Leave out --dataset for generated ones."
            )
        if policy.publish.samples == "conditional" and not self.accept_conditions:
            licence = policy.license.id if policy.license else "its licence"
            raise MedOmniError(
                f"{dataset} allows samples only on the conditions of {licence}. "
                "If you meet them, pass --accept-conditions."
            )
        return copy

    def _generated(self, family: Family, seconds: float, scratch: Path) -> Iterator[PersonFile]:
        for seed in range(1, self.count + 1):
            yield seed, write_family(family, scratch / str(seed), Patient(seed), seconds)

    def run(
        self,
        workspace: Workspace,
        subject: Annotated[
            str, typer.Argument(metavar="FAMILY", help="An id from `medomni studio encoder-status`.")
        ],
        out: Out = None,
    ) -> Findings:
        family = get_family(subject, workspace)
        if family.kind == "table":
            raise MedOmniError(f"{subject} is part of the event table. Use `medomni studio dummy` for that.")
        seconds = self.seconds or (86400 if family.kind == "series" else 300)
        copy = self._allowed_copy(workspace, self.dataset) if self.dataset else None
        real = _files_of(workspace, copy, family) if copy else None
        origin: dict[str, object] = {"dataset": None, "note": "Generated. They hold no patient's data."}
        if copy:
            edition, policy = copy.edition_and_policy
            origin = {"dataset": self.dataset, "edition": edition}
            origin |= policy.model_dump(include={"license", "attribution", "sources", "use"})
            origin["accepted_conditions"] = policy.publish.samples == "conditional"
        folder = out or workspace.home / "family-samples" / family.id / (self.dataset or "generated")
        samples, reason = dict[int, Staged](), ""
        output = OutputFolder(folder, "family-samples", {}, ())
        with tempfile.TemporaryDirectory(dir=workspace.scratch) as scratch, output.writing() as folder:
            sources = {}
            for person, path in real or self._generated(family, seconds, Path(scratch)):
                if len(samples) == self.count:
                    break
                if person in samples:
                    continue
                try:
                    part = _excerpt(family, path, seconds, copy)
                except UnreadableFile as error:
                    reason = str(error)
                    continue
                made = stage(family, path, folder, f"sample-{len(samples) + 1}", **part)
                if isinstance(made, Staged):
                    samples[person], sources[person] = made, path
                else:
                    reason = made.reason
            if not samples:
                raise MedOmniError(f"No file converts to {family.id}. The last: {reason}")
            # A source's path names its patient.
            named = copy if copy and copy.edition_and_policy[1].publish.id_lists == "allow" else None
            rows = [
                {
                    "sample": made.path.name,
                    "source": named and sources[person].relative_to(named.layout.folder).as_posix(),
                    "from_second": made.start,
                    "seconds": made.end - made.start,
                }
                for person, made in samples.items()
            ]
            sums = {file.name: file_sha256(file) for made in samples.values() for file in made.files}
            provenance = {"release": __version__, "family": family.id, **origin, "samples": rows}
            write_atomically(folder / "PROVENANCE.json", json.dumps(provenance | {"sha256": sums}, indent=1))
        notes = [f"Wrote {len(rows)} of {self.count} samples, and PROVENANCE.json, in {folder}"]
        if not copy:
            notes.append("They are generated. --dataset takes them from your copy.")
        return Findings({"samples": rows}, notes)
