"""Invents a dataset's raw tables from its dummy.yaml."""

import re
from collections.abc import Mapping
from datetime import datetime

import numpy as np
import polars as pl

from medomni.core.contracts.dataset import RowSource
from medomni.core.errors import MedOmniError, unknown
from medomni.core.files import stable_rank
from medomni.core.loading.expressions import sql
from medomni.studio.contracts.cohort import SourcePopulation
from medomni.studio.contracts.dummy import DummySpec, DummyTable


def _evaluate(rule: str | tuple[str, ...], rows: pl.DataFrame, rng: np.random.Generator) -> pl.Series:
    if isinstance(rule, tuple):
        return pl.Series(rule).gather(rng.integers(len(rule), size=len(rows)))
    draws: dict[str, pl.Series] = {}

    def draw(call: re.Match[str]) -> str:
        name = f"_draw{len(draws)}"
        draws[name] = pl.Series((rng.standard_normal if call[1] == "normal" else rng.random)(len(rows)))
        return name

    def population(call: re.Match[str]) -> str:
        name, salt = f"_draw{len(draws)}", SourcePopulation().salt
        ids = rows.select(sql(call[1])).to_series()
        draws[name] = pl.Series([stable_rank(salt, subject) / 2**64 for subject in ids])
        return name

    rule = re.sub(r"\bpopulation\((\w+)\)", population, rule)
    expression = sql(re.sub(r"\b(normal|uniform)\(\)", draw, rule))
    return rows.with_columns(**draws).with_columns(_result=expression)["_result"]


def _invent(
    table: DummyTable, made: dict[str, pl.DataFrame], subjects: int, rng: np.random.Generator
) -> pl.DataFrame:
    for name in {table.per, table.cross} - {None, *made}:
        raise unknown("earlier table", str(name), made)
    if table.rows:
        rows = pl.DataFrame([dict(row) for row in table.rows]).with_columns(pl.col("^_.*$").cast(pl.Float64))
    elif table.per:
        counts = _evaluate(table.count, made[table.per], rng).cast(pl.Int64).fill_null(0).clip(0).to_numpy()
        parents = np.repeat(np.arange(len(counts)), counts)
        nth = np.arange(len(parents)) - (np.cumsum(counts) - counts)[parents]
        rows = made[table.per][parents].with_columns(nth=pl.Series(nth))
    else:
        rows = pl.DataFrame({"nth": np.zeros(subjects, np.int64)})
    if table.cross:
        other = made[table.cross].drop("row", "nth", strict=False)
        rows = rows.drop(other.columns, strict=False).join(other, how="cross", maintain_order="left_right")
    rows = rows.with_columns(row=pl.int_range(pl.len()))
    for name, rule in table.columns.items():
        rows = rows.with_columns(_evaluate(rule, rows, rng).alias(name.lower()))
    return rows.filter(_evaluate(table.where, rows, rng)) if table.where else rows


def invent_tables(spec: DummySpec, subjects: int, seed: int) -> dict[str, pl.DataFrame]:
    made: dict[str, pl.DataFrame] = {}
    for name, table in spec.tables.items():
        try:
            made[name] = _invent(table, made, subjects, np.random.default_rng(stable_rank(seed, name)))
        except pl.exceptions.PolarsError as error:
            raise MedOmniError(f"dummy.yaml: the table {name} failed: {str(error).splitlines()[0]}") from None
    return made


def as_time(hours: pl.Expr, start: datetime) -> pl.Expr:
    return pl.lit(start) + pl.duration(minutes=(hours.cast(pl.Float64) * 60).round().cast(pl.Int64))


def as_raw(
    rows: pl.DataFrame, source: RowSource, columns: list[str], start: datetime, formats: Mapping[str, str]
) -> pl.DataFrame:
    """The columns as the dataset writes them; one that was not invented is empty."""

    def written(name: str) -> pl.Expr:
        if name not in rows.columns:
            return pl.lit(None, pl.String)
        if name in source.times or name in source.dates:
            iso = "%F %T" if name in source.times else "%F"
            return as_time(pl.col(name), start).dt.to_string(formats.get(name, iso))
        return pl.col(name).round(2) if rows.schema[name].is_float() else pl.col(name)

    return rows.select(written(name.lower()).alias(name) for name in columns)
