"""Where a MEDS dataset keeps its files, and what it says of itself. Label extraction needs no more."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from medomni.core.contracts.reading import read_json_document
from medomni.core.errors import MedOmniError
from medomni.core.storage.outputs import files_beneath
from medomni.core.timeline.shard import Shard, open_parquet, reading

ETL_NAME = "medomni"
METADATA_FILE = "metadata/dataset.json"
CODES_FILE = "metadata/codes.parquet"
SPLITS_FILE = "metadata/subject_splits.parquet"
LOAD_FILE = "metadata/load.json"  # Our addition: what became of each raw row.
PERSONS_FILE = "metadata/persons.parquet"  # Our addition, for datasets whose subjects are stays or cases.


def shard_paths(root: Path) -> list[Path]:
    if not (paths := files_beneath(root / "data", ".parquet")):
        raise MedOmniError(f"{root} is not a MEDS dataset: name the folder whose data/ holds Parquet files.")
    return paths


def read_metadata(root: Path) -> dict[str, Any]:
    """The fields of dataset.json, or none if the file is absent."""
    path = root / METADATA_FILE
    metadata = read_json_document(path).data if path.exists() else {}
    if not isinstance(metadata, dict):
        raise MedOmniError(f"{path} is not a JSON object. Mend it or remove it.")
    return metadata


def dataset_codes(shards: Sequence[Path]) -> set[str]:
    """Every code in the shards' dictionaries."""
    codes: set[str] = set()
    for path in shards:
        with reading(path), open_parquet(path) as file:
            for batch in file.iter_batches(1 << 20, columns=["code"]):
                codes.update(Shard(batch, path).codes.to_pylist())
    return codes
