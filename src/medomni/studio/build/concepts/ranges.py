"""The vocabulary's ranges for a dataset's own codes, in the units that those are recorded in."""

from collections.abc import Sequence

import polars as pl

from medomni.core.cases import Measure, MeasureRanges
from medomni.studio.build.concepts.mapping import ConceptMap
from medomni.studio.contracts.concepts import CONCEPT_PREFIX, Concept, ConceptSource, Conversion


def measure_ranges(
    concepts: ConceptMap, measures: Sequence[tuple[str, str, str]]
) -> dict[Measure, MeasureRanges]:
    """The ranges of each code and unit whose every value is one concept's, in a unit that converts."""
    codes = pl.DataFrame(measures, dict.fromkeys(("code", "description", "unit"), pl.String), orient="row")
    links = concepts.links(codes).unique().sort("source")
    sources = dict(links.group_by("code").agg("source").iter_rows())
    found = {}
    for code, _, unit in measures:
        if code.startswith(CONCEPT_PREFIX):
            concept = concepts.vocabulary.get(code.removeprefix(CONCEPT_PREFIX))
            ranges = concept and _converted(concept, Conversion(), unit)
        else:
            ranges = _through(concepts, [concepts.numbered[n] for n in sources.get(code, ())], unit)
        if ranges:
            found[code, unit] = ranges
    return found


def _through(concepts: ConceptMap, links: list[tuple[str, ConceptSource]], unit: str) -> MeasureRanges | None:
    """A code's ranges, by way of the one concept that it gives.

    A source that takes only some events gives none: a venous gas must not get an arterial range.
    """
    links = [(name, source) for name, source in links if source.value is None]
    if len({name for name, _ in links}) != 1:
        return None
    name, source = links[0]
    is_choosy = (
        source.text or source.not_text or source.beside or (source.above, source.at_most) != (None, None)
    )
    if is_choosy or not (conversion := concepts.conversion(name, source, unit)):
        return None
    concept = concepts.vocabulary[name]
    return _converted(concept, conversion, unit if source.is_by_hand else source.unit or unit or concept.unit)


def _converted(concept: Concept, conversion: Conversion, unit: str | None) -> MeasureRanges | None:
    def back(limits: tuple[float, float]) -> tuple[float, float]:
        # Rounded as it is shown, so that a value at a limit is within it.
        low, high = sorted(float(f"{(limit - conversion.plus) / conversion.times:.4g}") for limit in limits)
        return low, high

    if not concept.possible:
        return None
    return MeasureRanges(
        unit or "", back(concept.possible), back(concept.reference) if concept.reference else None
    )
