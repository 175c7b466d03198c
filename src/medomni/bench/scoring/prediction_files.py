"""Reads MEDS prediction and label files, and checks predictions on their own."""

import glob
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from medomni.core.errors import MedOmniError, did_you_mean
from medomni.core.storage.outputs import files_beneath
from medomni.core.timeline.arrays import to_numpy

SUBJECT, TIME = KEY = ("subject_id", "prediction_time")
TRUTH, CLASS, PROBABILITY = "boolean_value", "predicted_boolean_value", "predicted_boolean_probability"
Rows = dict[str, NDArray[Any]]  # Keys are int64, and the rest booleans or floats.

_NULL = np.iinfo(np.int64).min  # Floats hold it exactly too, and NaN stays a fault of its own.
_KEY_TYPES = {SUBJECT: pa.int64(), TIME: pa.timestamp("us")}
_VALUE_TYPES = {pa.bool_(): np.bool_, pa.float32(): np.float32, pa.float64(): np.float64}
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def parquet_files(place: str | Path) -> list[Path]:
    """A file, the files beneath a folder, or those that a glob pattern matches."""
    path = Path(place)
    if path.is_file():
        return [path]
    matches = files_beneath(path, ".parquet") if path.is_dir() else glob.glob(str(place), recursive=True)
    if files := sorted(Path(match) for match in matches if not Path(match).is_dir()):
        return files
    raise MedOmniError(f"There is no parquet file at {place}. Check the path.")


def read_predictions(files: Sequence[Path]) -> Rows:
    """Checked rows, with whichever of the truth and the prediction columns are filled."""
    parts = [read_rows(file, (TRUTH, CLASS, PROBABILITY), needed=(CLASS, PROBABILITY)) for file in files]
    rows = (
        {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} if parts[1:] else parts[0]
    )
    if not len(rows[SUBJECT]):
        raise MedOmniError(f"{files[0]} holds no rows. Check that the model predicted the right split.")
    nulls = {name: column == _NULL for name, column in rows.items() if column.dtype != bool}
    rows = {name: rows[name] for name in rows if name in KEY or name not in nulls or not nulls[name].all()}
    if CLASS not in rows and PROBABILITY not in rows:
        raise MedOmniError(f"{PROBABILITY} and {CLASS} are empty in {files[0]}. The model must fill one.")
    for name in filter(rows.__contains__, nulls):
        refuse(rows, nulls[name], f"no {name}", "Fill it in for every row.")
    if (risk := rows.get(PROBABILITY)) is not None:
        refuse(rows, np.isnan(risk), f"NaN as {PROBABILITY}", "Check the model for missing inputs.")
        refuse(rows, (risk < 0) | (risk > 1), f"a {PROBABILITY} outside 0 to 1", "Write probabilities.")
    for name in filter(rows.__contains__, (TRUTH, CLASS)):
        refuse(rows, not_boolean(rows[name]), f"a {name} that is not true or false", "Write booleans.")
        rows[name] = rows[name].astype(bool, copy=False)
    return rows


def require_truth_and_distinct_keys(rows: Rows) -> None:
    """For predictions that are not checked against labels."""
    if TRUTH not in rows:
        raise MedOmniError(f"The predictions have no {TRUTH}. Add labels_dir= to take it from the labels.")
    hashes = rows[SUBJECT].view(np.uint64) * _MIXER + rows[TIME].view(np.uint64)
    hashes.sort()
    if np.any(hashes[1:] == hashes[:-1]):
        order = np.lexsort((rows[TIME], rows[SUBJECT]))
        keys = {name: rows[name][order] for name in KEY}
        repeats = np.append(False, (np.diff(keys[SUBJECT]) == 0) & (np.diff(keys[TIME]) == 0))
        advice = "Keep one prediction for each; if the labels themselves repeat, add labels_dir=."
        refuse(keys, repeats, "a duplicate subject_id and prediction_time", advice)


def read_columns(file: Path, names: Sequence[str], needed: Sequence[Sequence[str]]) -> pa.Table:
    """Those of `names` that the file has. It must have one of each group in `needed`."""
    try:
        with pq.ParquetFile(file) as source:
            present = source.schema_arrow.names
            for group in needed:
                if not set(group).intersection(present):
                    hint = did_you_mean(group[-1], set(present).difference(names))
                    raise MedOmniError(
                        f"{file} has no column {' or '.join(group)}.{hint} Add it, or leave that file out."
                    )
            return source.read([name for name in names if name in present])
    except (pa.ArrowException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise MedOmniError(f"{file} cannot be read as parquet ({reason}). Write it again.") from None


def read_rows(file: Path, values: Sequence[str], needed: Sequence[str]) -> Rows:
    table = read_columns(file, (*KEY, *values), (needed, *([name] for name in KEY)))
    return {name: numbers(table, name, file) for name in (*KEY, *values)}


def numbers(table: pa.Table, name: str, file: Path) -> NDArray[Any]:
    kind, dtype = _KEY_TYPES.get(name, pa.float64()), np.int64 if name in KEY else np.float64
    if name not in table.column_names or table[name].null_count == len(table):
        return np.full(len(table), _NULL, dtype)
    column = table[name]
    if name not in KEY and column.type in _VALUE_TYPES and not column.null_count:
        return to_numpy(column, _VALUE_TYPES[column.type])
    try:
        return to_numpy(column if column.type == kind else column.cast(kind, name == SUBJECT), dtype, _NULL)
    except pa.ArrowException:
        raise MedOmniError(f"{file}: {name} is {column.type}. Write it with its MEDS type.") from None


def not_boolean(column: NDArray[Any]) -> NDArray[np.bool_]:
    wrong: NDArray[np.bool_] = column != column.astype(bool)
    return wrong


def refuse(rows: Rows, wrong: NDArray[np.bool_], what: str, advice: str) -> None:
    if count := np.count_nonzero(wrong):
        subject, time = (rows[name][wrong.argmax()] for name in KEY)
        raise MedOmniError(
            f"{count:,} of {len(wrong):,} rows {'has' if count == 1 else 'have'} {what}, such as subject "
            f"{None if subject == _NULL else subject} at {time.astype('datetime64[us]').item()}. {advice}"
        )
