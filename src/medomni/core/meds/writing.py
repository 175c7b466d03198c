"""Writes the files of a MEDS dataset with the exact types that MEDS asks for."""

import json
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from medomni import __version__
from medomni.core.meds.dataset import CODES_FILE, METADATA_FILE, PERSONS_FILE, SPLITS_FILE

MEDS_VERSION = "0.4.1"
_ROW_GROUP = 250_000  # Small enough that reading a few subjects skips most of a shard.


def write_parquet(frame: pl.DataFrame, path: Path) -> None:
    table = frame.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    narrowed = {pa.large_string(): pa.string(), pa.large_list(pa.large_string()): pa.list_(pa.string())}
    schema = pa.schema(
        (field.name, field.type if field.name == "text_value" else narrowed.get(field.type, field.type))
        for field in table.schema
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(
        table.cast(schema),
        path,
        compression="zstd",
        row_group_size=_ROW_GROUP,
        dictionary_pagesize_limit=64 << 20,  # Codes that overflow a dictionary page read far slower.
        write_statistics=["subject_id"],
    )


def write_metadata(root: Path, subjects: pl.DataFrame, codes: pl.DataFrame, **about: object) -> None:
    """`subjects` has subject_id, person_id and split; `about` goes in dataset.json."""
    write_parquet(codes, root / CODES_FILE)
    write_parquet(subjects.select("subject_id", "split"), root / SPLITS_FILE)
    if (subjects["subject_id"] != subjects["person_id"]).any():
        write_parquet(subjects.select("subject_id", "person_id"), root / PERSONS_FILE)
    about |= {"etl_name": "medomni", "etl_version": __version__, "meds_version": MEDS_VERSION}
    (root / METADATA_FILE).write_text(json.dumps(about, indent=2) + "\n", encoding="utf-8")
