"""Takes a cohort's anchors and label from an ACES task."""

from pathlib import Path

from medomni.core.errors import MedOmniError
from medomni.studio.build.aces.compiler import AcesTask, compile_aces
from medomni.studio.contracts.cohort import AcesSource


def read_aces(folder: Path, source: AcesSource) -> AcesTask:
    aces = compile_aces(folder / source.task, folder / source.predicates if source.predicates else None)
    if aces.label is None or not aces.has_index_timestamp:
        raise MedOmniError(
            "The ACES task must have a window with `label` and one with `index_timestamp`. Add them."
        )
    return aces
