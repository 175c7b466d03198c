"""Makes a concept's events from a dataset's own: each at its source's times, in the concept's unit."""

import polars as pl

from medomni.core.age import age_in_years
from medomni.core.contracts.event_table import BIRTH, BOUND
from medomni.core.loading.rules import EVENT_SCHEMA
from medomni.core.storage.cells import number_text
from medomni.studio.build.concepts.mapping import ConceptMap
from medomni.studio.build.plan.bounds import DIGITS
from medomni.studio.contracts.code_patterns import as_regex
from medomni.studio.contracts.concepts import CONCEPT_PREFIX

_SOURCE, _NUMBER, _TEXT = pl.col("source"), pl.col("number"), pl.col("text_value")
_FACTS = pl.Schema(
    {
        "source": pl.Int32(),
        "unit": pl.String(),
        "to_unit": pl.String(),
        "is_age": pl.Boolean(),
        **dict.fromkeys(("times", "plus", "constant", "lowest", "highest"), pl.Float64()),
    }
)


def _fits(concepts: ConceptMap) -> list[pl.Expr]:
    """What the sources ask of an event, beside its code."""
    tests = []
    for number, (_, source) in enumerate(concepts.numbered):
        wanted = [_TEXT.str.contains(as_regex(source.text)).fill_null(False)] if source.text else []
        wanted += [~_TEXT.str.contains(as_regex(source.not_text)).fill_null(False)] if source.not_text else []
        wanted += [pl.lit(source.above, pl.Float32) < _NUMBER] if source.above is not None else []
        wanted += [pl.lit(source.at_most, pl.Float32) >= _NUMBER] if source.at_most is not None else []
        tests += [(number != _SOURCE) | test for test in wanted]
    return tests


def _accompanied(concepts: ConceptMap, rows: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """The rows, less those that lack the companion event which their source asks for.

    A row waits for its first companion. If those known by then disagree, its own cannot be told.
    """
    wanted = {number: source.beside for number, (_, source) in enumerate(concepts.numbered) if source.beside}
    parts, moment = [rows.filter(~_SOURCE.is_in(list(wanted)))], pl.coalesce("occurred_at", "time")
    for beside in dict.fromkeys(wanted.values()):
        codes = events["code"].unique()
        theirs = events.filter(
            pl.col("code").is_in(codes.filter(codes.str.contains(as_regex(beside.codes))).implode())
        )
        agrees = _TEXT.str.contains(as_regex(beside.text)).fill_null(False)
        firsts = theirs.group_by("subject_id", moment=moment).agg(
            agreed=pl.col("time").filter(agrees).min(), denied=pl.col("time").filter(~agrees).min()
        )
        parts.append(
            rows.filter(_SOURCE.is_in([number for number, one in wanted.items() if one == beside]))
            .with_columns(moment=moment)
            .join(firsts.drop_nulls("agreed"), on=["subject_id", "moment"])
            .with_columns(time=pl.max_horizontal("time", "agreed"), occurred_at="moment")
            .filter((pl.col("denied") > pl.col("time")).fill_null(True))
            .select(rows.columns)
        )
    return pl.concat(parts)


def _facts(concepts: ConceptMap, number: int, unit: str | None) -> tuple[object, ...]:
    name, source = concepts.numbered[number]
    concept, conversion = concepts.vocabulary[name], concepts.conversion(name, source, unit)
    factors = (conversion.times, conversion.plus) if conversion else (None, None)
    is_age = source.value == "age"
    constant = None if is_age else source.value
    return number, unit, concept.unit, is_age, *factors, constant, *(concept.possible or (None, None))


def _with_ages(rows: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    births = events.filter(code=BIRTH).group_by("subject_id").agg(born=pl.col("time").min())
    aged = rows.filter("is_age").join(births, on="subject_id").filter(pl.col("born") <= pl.col("time"))
    ages = age_in_years(aged["born"].to_numpy(), aged["time"].to_numpy())
    return pl.concat([rows.filter(~pl.col("is_age")), aged.drop("born").with_columns(constant=ages)])


def _converted(times: pl.Expr, plus: pl.Expr) -> pl.Expr:
    """In the concept's unit. Where only the error of 32 bits keeps it from a round number, it is that."""
    scaled = _NUMBER * times
    rounded = (scaled + plus).round_sig_figs(5)
    is_round = ((times != 1) | (plus != 0)) & ((rounded - scaled - plus).abs() <= scaled.abs() * 2**-23)
    return pl.when(is_round).then(rounded).otherwise(scaled + plus)


def readings(concepts: ConceptMap, links: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Each event that gives a concept, converted, with its `raw_code`, `raw_unit` and `raw_value`.

    `cause` says why one is unusable. An event with no number gives no measure, unless it is a bound.
    If its text has digits, it is unusable.
    """
    bound = _TEXT.str.extract(BOUND, 2).cast(pl.Float32, strict=False)
    rows = (
        events.with_row_index("row")
        .join(links.with_columns(is_shared=pl.struct("code", "concept").is_duplicated()), on="code")
        .with_columns(pl.col("numeric_value").fill_nan(None))
        .with_columns(number=pl.coalesce("numeric_value", bound))
        .filter(True, *_fits(concepts))
    )
    rows = _accompanied(concepts, rows, events)
    first = rows.filter("is_shared").sort("source").unique(["row", "concept"], keep="first")
    rows = pl.concat([rows.filter(~pl.col("is_shared")), first])
    kinds = rows.select("source", "unit").unique().iter_rows()
    facts = pl.DataFrame([_facts(concepts, *kind) for kind in kinds], _FACTS, orient="row")
    rows = _with_ages(rows.join(facts, on=["source", "unit"], nulls_equal=True), events)

    is_measure, times = pl.col("lowest").is_not_null(), pl.col("times")
    is_bound = is_measure & pl.col("numeric_value").is_null() & pl.col("constant").is_null()
    converted = pl.coalesce("constant", _converted(times, pl.col("plus"))).cast(pl.Float32)
    is_possible = converted.is_between(pl.col("lowest").cast(pl.Float32), pl.col("highest").cast(pl.Float32))
    written = _TEXT.str.extract(BOUND, 1) + number_text(converted)
    has_number = _NUMBER.is_not_null() & ~(is_bound & (times < 0).fill_null(False))
    is_unread = is_bound & _NUMBER.is_null() & _TEXT.str.contains(DIGITS).fill_null(False)
    return (
        rows.filter(~is_measure | has_number | is_unread | pl.col("constant").is_not_null())
        .sort("row", "source")
        .select(
            "subject_id",
            "time",
            "occurred_at",
            "visit",
            "concept",
            "source",
            code=CONCEPT_PREFIX + pl.col("concept"),
            numeric_value=pl.when(is_measure & ~is_bound).then(converted),
            text_value=pl.when(is_bound).then(written),
            unit="to_unit",
            raw_code="code",
            raw_unit="unit",
            raw_value=pl.when(pl.col("constant").is_null()).then("numeric_value"),
            cause=pl.when(is_unread)
            .then(pl.lit("unreadable_value"))
            .when(is_measure & times.is_null())
            .then(pl.lit("other_unit"))
            .when(~is_possible)
            .then(pl.lit("impossible_value")),
        )
    )


def joined(events: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """The events, with the usable ones of their `readings`. A culture with several results is one culture."""
    usable = found.filter(pl.col("cause").is_null()).select(EVENT_SCHEMA.names())
    has_value = pl.col("numeric_value").is_not_null() | _TEXT.is_not_null()
    parts = [events.select(EVENT_SCHEMA.names()), usable.filter(has_value)]
    parts.append(usable.filter(~has_value).unique(maintain_order=True))
    return pl.concat(parts).sort("subject_id", "time", maintain_order=True)


def with_concepts(concepts: ConceptMap | None, events: pl.DataFrame, codes: pl.DataFrame) -> pl.DataFrame:
    """Events in memory, with the concepts' events added. `codes` is their dictionary."""
    return joined(events, readings(concepts, concepts.links(codes), events)) if concepts else events
