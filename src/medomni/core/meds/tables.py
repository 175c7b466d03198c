"""Reads the small tables of MEDS (labels, predictions, splits) in the types that MEDS gives their columns."""

import glob
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import polars as pl

from medomni.core.errors import MedOmniError, did_you_mean
from medomni.core.storage.outputs import files_beneath

SUBJECT, TIME = "subject_id", "prediction_time"
KEY = [SUBJECT, TIME]
KEY_TYPES: dict[str, pl.DataType] = {SUBJECT: pl.Int64(), TIME: pl.Datetime("us")}


def table_files(place: str | Path) -> list[Path]:
    """A file, the Parquet files beneath a folder, or the files that a glob pattern matches."""
    path = Path(place)
    if path.is_file():
        return [path]
    matches = files_beneath(path, ".parquet") if path.is_dir() else glob.glob(str(place), recursive=True)
    if files := sorted(Path(match) for match in matches if not Path(match).is_dir()):
        return files
    raise MedOmniError(f"There is no Parquet file at {place}. Check the path, and the step that wrote it.")


def read_table(
    path: Path, types: Mapping[str, pl.DataType], *, optional: Collection[str] = (), whole: bool = False
) -> pl.DataFrame:
    """The columns of `types`, in those types. With `whole`, also the file's other columns, as they are."""
    try:
        source = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        present = source.collect_schema().names()
        table = (source if whole else source.select(name for name in types if name in present)).collect()
    except (pl.exceptions.PolarsError, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise MedOmniError(f"{path} cannot be read as parquet ({reason}). Write it again.") from None
    for name in types:
        if name not in present and name not in optional:
            hint = did_you_mean(name, set(present).difference(types))
            raise MedOmniError(f"{path} has no column {name}.{hint} Add it, or leave that file out.")
    return table.with_columns(_typed(table[name], types[name], path) for name in types if name in present)


def _typed(column: pl.Series, kind: pl.DataType, path: Path) -> pl.Series:
    try:
        typed = column.cast(kind)
        if not (kind.is_integer() and column.dtype.is_float()) or (typed == column).all():
            return typed
    except pl.exceptions.PolarsError:
        pass  # Its message would quote a patient's value.
    raise MedOmniError(f"{path}: {column.name} is {column.dtype}, and MEDS needs {kind}. Write it so.")


def read_rows(files: Sequence[Path]) -> pl.DataFrame:
    """The rows of label or prediction files, with all of their columns."""
    return pl.concat((read_table(file, KEY_TYPES, whole=True) for file in files), how="diagonal_relaxed")


def refuse_rows(rows: pl.DataFrame, wrong: pl.Expr, what: str, advice: str) -> None:
    """Raise if any row is `wrong`, saying how many are, and which is the first."""
    if count := (found := rows.filter(wrong)).height:
        subject, time = found.select(KEY).row(0)
        raise MedOmniError(
            f"{count:,} of {rows.height:,} rows {'has' if count == 1 else 'have'} {what}, "
            f"such as subject {subject} at {time}. {advice}"
        )
