"""Divides persons into those that a model learns from and those that it is scored on."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Annotated, Self

import numpy as np
import polars as pl
from pydantic import BeforeValidator, Field, model_validator

from medomni.core.contracts.base import Contract, Name, OneOrMore
from medomni.core.errors import MedOmniError, NotInCopy, unknown
from medomni.core.files import stable_digests
from medomni.core.storage.cells import number_text

TRAIN, TUNING, HELD_OUT = "train", "tuning", "held_out"
_LATEST_TUNED = 0.15  # Of the rows before the date, in a split by date.
_HASHED_AT_ONCE = 100_000
IN_TURN = "in turn"  # Ends the words for a split whose folds are not random, which a built task stores.
_MOST_FOLDS = 1000

_Value = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]


def stable_ranks(*parts: object) -> pl.Series:
    """`stable_rank` of each row. A part is a column of integers or text, or one value for all rows."""
    columns = [pl.lit(part if isinstance(part, pl.Series) else str(part)) for part in parts]
    texts = pl.select(pl.concat_str(columns, separator="|").cast(pl.Binary))
    digests = b"".join(
        stable_digests(some.to_series().to_list()) for some in texts.iter_slices(_HASHED_AT_ONCE)
    )
    return pl.Series("rank", np.frombuffer(digests, ">u8").astype(np.uint64))


def _places(persons: pl.Series, *salt: object) -> pl.Series:
    """For each row, a number from 0 to 1 that depends on its person alone."""
    distinct = persons.unique()
    places = stable_ranks(*salt, distinct).cast(pl.Float64) / 2.0**64
    return persons.replace_strict(distinct, places, return_dtype=pl.Float64).cast(pl.Float64)


def by_hash(persons: pl.Series, ends: Mapping[str, float], *salt: object) -> pl.Series:
    """Each person's part, where `ends` gives the share at which each part ends: {"a": 0.8, "b": 1}."""
    part = np.searchsorted(list(ends.values())[:-1], _places(persons, *salt).to_numpy(), side="right")
    return pl.Series("split", list(ends)).gather(part)


def train_or_tuning(persons: pl.Series, *salt: object) -> pl.Series:
    """Of the persons that a model learns from, a fifth are kept to tune it."""
    return by_hash(persons, {TUNING: 0.2, TRAIN: 1}, "tuning", *salt)


class Split(Contract):
    """Give one of `held_out`, `folds`, `by` and `from`. No fold learns from a person that it scores."""

    held_out: float | None = Field(None, gt=0, le=1, description="The share of persons scored; 1 for all.")
    folds: int | None = Field(None, ge=2, le=_MOST_FOLDS, description="Each is scored in turn.")
    by: Name | None = Field(None, description="An attribute. Without `test`, each value is scored in turn.")
    test: OneOrMore[_Value] = Field((), description="The values of `by` that are scored.")
    train: OneOrMore[_Value] = Field((), description="Those that are learned from; by default all others.")
    tuning: OneOrMore[_Value] = Field((), description="Those that are tuned on; by default some of `train`.")
    since: date | None = Field(None, alias="from", description="Persons new from this day are scored.")
    seed: int = 7

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if sum(form is not None for form in (self.held_out, self.folds, self.by, self.since)) != 1:
            raise ValueError("give exactly one of `held_out`, `folds`, `by` and `from`.")
        named = [*self.test, *self.train, *self.tuning]
        if named and not (self.by and self.test):
            raise ValueError("to name values, give the attribute as `by`, and the scored values as `test`.")
        if len(set(named)) < len(named):
            raise ValueError("a value can be in only one of `test`, `train` and `tuning`.")
        return self

    @property
    def takes_turns(self) -> bool:
        """Whether each fold is scored by a model that learned from the others."""
        return bool(self.folds or (self.by and not self.test))

    def __str__(self) -> str:
        if self.by:
            return f"{self.by} {', '.join(self.test)} held out" if self.test else f"each {self.by} {IN_TURN}"
        if self.held_out:
            return f"{100 * self.held_out:g}% of persons held out"
        return f"{self.folds} folds" if self.folds else f"held out from {self.since}"

    def assign(self, rows: pl.DataFrame, person: str = "person", time: str = "time") -> pl.DataFrame:
        """The rows with `split` and `fold`.

        `split` is held_out for a scored row, train or tuning, or null for a row that cannot be used, since
        its person is on another side. A scored row has a `fold`, counted from 0; no other row does.

        A person belongs where their first row does. By any later one, the survivors would go one way.
        """
        fold = pl.lit(0)
        if self.held_out:
            split = pl.lit(by_hash(rows[person], {HELD_OUT: self.held_out, TRAIN: 1}, "held out", self.seed))
        elif self.folds:
            split = pl.lit(HELD_OUT)
            fold = pl.lit(_places(rows[person], "fold", self.seed) * self.folds).clip(0, self.folds - 1)
        elif self.since:
            split = _by_date(rows, self.since, person, time)
        elif self.test:
            split = self._by_values(rows, person, time)
        else:
            split, fold = self._each_value(rows, person, time)
        rows = rows.with_columns(split=split, fold=fold.cast(pl.Int32))
        return rows.with_columns(fold=pl.when(pl.col("split") == HELD_OUT).then("fold"))

    def _values(self, rows: pl.DataFrame) -> pl.Series:
        """The attribute as a person writes it: 10, not 10.0."""
        value = pl.col(str(self.by))
        is_float = rows.schema[str(self.by)].is_float()
        return rows.select(number_text(value) if is_float else value.cast(pl.String)).to_series()

    def _by_values(self, rows: pl.DataFrame, person: str, time: str) -> pl.Expr:
        values = self._values(rows)
        present = set(values.drop_nulls().unique())
        # A part of a dataset can lack some of the values that are listed, but a side cannot be empty.
        for named in (self.test, self.train, self.tuning):
            if named and present.isdisjoint(named):
                error = unknown(f"{self.by} among the eligible patients", named[0], present)
                raise NotInCopy(f"{error} Add those patients to the copy, or correct the split.")
        value = pl.lit(values)
        side = (
            pl.when(value.is_in(self.test))
            .then(pl.lit(HELD_OUT))
            .when(value.is_in(self.tuning))
            .then(pl.lit(TUNING))
            .when(value.is_in(self.train) if self.train else value.is_not_null())
            .then(pl.lit(TRAIN))
        )
        return pl.lit(_as_at_first(rows.select(side).to_series(), rows[person], rows[time]))

    def _each_value(self, rows: pl.DataFrame, person: str, time: str) -> tuple[pl.Expr, pl.Expr]:
        values = self._values(rows)
        if not 2 <= (count := values.drop_nulls().n_unique()) <= _MOST_FOLDS:
            raise MedOmniError(
                f"The eligible patients have {count:,} values of {self.by}, and scoring each in turn takes "
                f"2 to {_MOST_FOLDS:,}. Split by another attribute, or into `folds`."
            )
        own = _as_at_first(values, rows[person], rows[time])
        return pl.when(pl.lit(own).is_not_null()).then(pl.lit(HELD_OUT)), pl.lit(own.rank("dense")) - 1


def _as_at_first(values: pl.Series, persons: pl.Series, times: pl.Series) -> pl.Series:
    """Null where a value is not its person's first. Of several at one time, the least is the first."""
    value = pl.col("value")
    first = value.sort_by("time", "value").drop_nulls().first().over("person")
    rows = pl.DataFrame({"value": values, "person": persons, "time": times})
    return rows.select(pl.when(value == first).then(value)).to_series()


def _by_date(rows: pl.DataFrame, since: date, person: str, time_column: str) -> pl.Expr:
    """The latest persons before the date are tuned on, as they are the most like those after it."""
    time, start = pl.col(time_column), datetime.combine(since, datetime.min.time())
    if rows.select((time > datetime.now()).any()).item():
        raise MedOmniError(
            "Some prediction times lie in the future, so this dataset's dates are shifted and their order "
            "means nothing. Leave out the date, to split by person."
        )
    first = time.min().over(person)
    earlier = rows.select(time, first=first).filter(time < start)
    if earlier.is_empty() or not rows.select((first >= start).any()).item():
        firsts = rows.select(first).to_series()
        raise MedOmniError(
            f"A split at {since} leaves one side empty: the persons' first prediction times run from "
            f"{firsts.min()!s:.10} to {firsts.max()!s:.10}. "
            "Choose a date between them, or leave it out if the dates are not real."
        )
    last_trained = earlier["first"].sort()[int((1 - _LATEST_TUNED) * earlier.height)]
    return (
        pl.when(first >= start)
        .then(pl.lit(HELD_OUT))
        .when(time < start)
        .then(pl.when(first <= last_trained).then(pl.lit(TRAIN)).otherwise(pl.lit(TUNING)))
    )
