"""A MEDS dataset on disk."""

from collections.abc import Sequence
from pathlib import Path

from medomni.core.errors import MedOmniError
from medomni.core.storage.outputs import files_beneath
from medomni.core.timeline.shard import Shard, open_parquet, reading


def shard_paths(root: Path) -> list[Path]:
    if not (paths := files_beneath(root / "data", ".parquet")):
        raise MedOmniError(f"{root} is not a MEDS dataset: name the folder whose data/ holds Parquet files.")
    return paths


def dataset_codes(shards: Sequence[Path]) -> set[str]:
    """Every code in the shards' dictionaries."""
    codes: set[str] = set()
    for path in shards:
        with reading(path), open_parquet(path) as file:
            for batch in file.iter_batches(1 << 20, columns=["code"]):
                codes.update(Shard(batch, path).codes.to_pylist())
    return codes
