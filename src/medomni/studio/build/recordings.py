"""Stages a patient's recordings and images: cropped at T, converted, and under neutral names."""

from collections import Counter
from pathlib import Path

import polars as pl

from medomni.core.contracts.dataset import FILE_PREFIX
from medomni.core.durations import microseconds
from medomni.core.errors import MedOmniError
from medomni.core.loading.event_table import EventTable
from medomni.core.storage.cache import Cache
from medomni.studio.build.atoms import StagedFile


def stage_files(
    table: EventTable,
    rows: pl.DataFrame,
    last: dict[str, str],
    folder: Path,
    cache: Cache,
    faults: dict[str, str],
) -> tuple[StagedFile, ...]:
    """Crop and convert one patient's recordings and images.

    `rows` are one patient's visible FILE rows. A file with nothing usable by T leaves no trace.

    `faults` gains the path of each file that is damaged or not as its family must be, with the reason.
    """
    if table.copy is None:
        raise MedOmniError(
            f"{table.dataset} has no package that says where its files are. Remove `families`."
        )
    from medomni.core.families.staging import Staged, stage

    recordings, counts, staged = table.copy.package.config.recordings, Counter[str](), []
    for code, path, began, known in rows.select("code", "text", "began", "offset").iter_rows():
        family = code.removeprefix(FILE_PREFIX)
        recording = recordings[family]
        # If the file's clock may be slow, its last stretch before T may really be after T.
        until = (-began - microseconds(recording.margin)) / 1e6
        first = max(0, until - microseconds(last[family]) / 1e6) if family in last else 0
        if recording.lead:
            first = max(first, (known - microseconds(recording.lead) - began) / 1e6)
        result = stage(
            family,
            table.copy.layout.folder / path,
            folder / family,
            str(counts[family]),
            start=first,
            until=until,
            channels=dict(sorted(recording.channels.items())) or None,
            scale=recording.scale or None,
            cache=cache,
        )
        if isinstance(result, Staged):
            counts[family] += 1
            start, end = (
                round((began / 1e6 + seconds) / 3600, 4) + 0.0 for seconds in (result.start, result.end)
            )
            reference = {"path": f"files/{family}/{result.path.name}", "family": family}
            parts = {f"files/{family}/{file.name}": file for file in result.files}
            staged.append(StagedFile({**reference, "start_hours": start, "end_hours": end}, parts))
        elif result.faulty:
            faults[path] = result.reason
    return tuple(staged)
