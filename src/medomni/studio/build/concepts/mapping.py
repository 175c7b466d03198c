"""Reads the vocabulary and a dataset's mapping, and says which of the dataset's codes give which concept."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import polars as pl

from medomni.core.age import AGE
from medomni.core.content import dataset_folders, each_name_once
from medomni.core.contracts.base import canonical
from medomni.core.contracts.event_table import BIRTH
from medomni.core.contracts.reading import read_document, read_shared
from medomni.core.errors import MedOmniError, did_you_mean, unknown
from medomni.studio.contracts.code_patterns import as_regex, mention_regex
from medomni.studio.contracts.concepts import (
    CONCEPT_PREFIX,
    Concept,
    ConceptMapping,
    ConceptSource,
    Conversion,
    Vocabulary,
)

_AGE_CONCEPT = "age"
_CODE = pl.col("code")
_LINKS = pl.Schema({"code": pl.String(), "concept": pl.String(), "source": pl.Int32()})


def plain_unit(unit: str) -> str:
    """Without what varies from one writer to the next: `µmol / L` is `umol/l`."""
    return re.sub(r"μ|mc(?=[gl]|mol)", "u", re.sub(r"[\s°\[\]]", "", unit.casefold()))


def mentions(words: Iterable[str]) -> pl.Expr:
    """Whether an entry of a code dictionary mentions one of the words."""
    return pl.concat_str("code", "description", separator=" ", ignore_nulls=True).str.contains(
        mention_regex(words)
    )


@dataclass(frozen=True)
class ConceptMap:
    dataset: str
    vocabulary: dict[str, Concept]
    sources: dict[str, tuple[ConceptSource, ...]] = field(default_factory=dict)  # By concept.
    related: dict[str, tuple[str, ...]] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)  # Plain units, each with the one it stands for.
    expected: frozenset[str] = frozenset()

    @cached_property
    def numbered(self) -> list[tuple[str, ConceptSource]]:
        """Each source with its concept. `links` refers to them by position."""
        return [(name, source) for name, sources in sorted(self.sources.items()) for source in sources]

    def named_by(self, patterns: Iterable[str]) -> list[str]:
        """The concepts of the vocabulary whose codes match."""
        regex = re.compile(as_regex(patterns))
        return [name for name in self.vocabulary if regex.match(CONCEPT_PREFIX + name)]

    def raw_patterns(self, patterns: Sequence[str]) -> tuple[str, ...]:
        """The patterns, with the dataset's own in place of those that name concepts."""
        names = self.named_by(filter(is_concept, patterns))
        sources = [source for name in names for source in self.sources.get(name, ())]
        behind = [code for source in sources for code in source.codes]
        behind += [code for source in sources if source.beside for code in source.beside.codes]
        behind += [AGE, BIRTH] if any(source.value == "age" for source in sources) else []
        return (*(pattern for pattern in patterns if not is_concept(pattern)), *behind)

    def conversion(self, name: str, source: ConceptSource, unit: str | None) -> Conversion | None:
        """How to convert a value from this unit to the concept's; None if it is not one of its units."""
        concept, stated = self.vocabulary[name], source.unit or unit
        if source.is_by_hand:
            return Conversion.model_construct(times=source.times or 1, plus=source.plus or 0)
        if source.value is not None or not (concept.unit and stated and stated.strip()):
            return Conversion()
        known = {self._spelt(other): conversion for other, conversion in concept.conversions.items()}
        return known.get(self._spelt(stated))

    def _spelt(self, unit: str) -> str:
        return self.spellings.get(plain_unit(unit), plain_unit(unit))

    def links(self, codes: pl.DataFrame) -> pl.DataFrame:
        """code, concept and source, for each entry of a code dictionary that a source takes."""
        everything = as_regex(code for _, source in self.numbered for code in source.codes)
        candidates = codes.filter(_CODE.str.contains(everything), ~_CODE.str.starts_with(CONCEPT_PREFIX))
        found = [_LINKS.to_frame()]
        for number, (name, source) in enumerate(self.numbered if len(candidates) else ()):
            taken = candidates.filter(_CODE.str.contains(as_regex(source.codes)))
            taken = taken.filter(mentions(self.vocabulary[name].names)) if source.by_name else taken
            taken = taken.filter(~mentions(source.not_mentions)) if source.not_mentions else taken
            found.append(taken.select("code").with_columns(concept=pl.lit(name), source=pl.lit(number)))
        return pl.concat(found)

    def hidden_with(self, guarded: pl.Series, codes: pl.DataFrame) -> list[str]:
        """What would give guarded codes away: a concept's own codes, and each concept made from those."""
        names = guarded.filter(guarded.str.starts_with(CONCEPT_PREFIX)).str.strip_prefix(CONCEPT_PREFIX)
        links = self.links(codes)
        # An admission tells no age, though the age is worked out at it.
        timers = [number for number, (_, source) in enumerate(self.numbered) if source.value == "age"]
        own = links.filter(pl.col("concept").is_in(names.implode()), ~pl.col("source").is_in(timers))
        patterns = [code for name in names for code in self.related.get(name, ())]
        patterns += [AGE, BIRTH] if _AGE_CONCEPT in names else []
        raw = {*guarded, *own["code"], *codes.filter(_CODE.str.contains(as_regex(patterns)))["code"]}
        made = {*links.filter(_CODE.is_in(raw))["concept"], *([_AGE_CONCEPT] if raw & {AGE, BIRTH} else [])}
        return sorted(raw | {CONCEPT_PREFIX + name for name in made})

    def with_concept_codes(self, codes: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
        """A code dictionary, with these concepts added."""
        rows = [(CONCEPT_PREFIX + name, self.vocabulary[name].description, False) for name in sorted(names)]
        return codes.vstack(pl.DataFrame(rows, codes.schema, orient="row"))

    def rules(self, patterns: Iterable[str] = ("*",)) -> object:
        """What a hash knows of the concepts that match: all that decides their events, or how they show."""
        unused = {"loinc", "rxnorm", "median"}
        return {
            "spellings": self.spellings,
            "concepts": {
                name: [
                    canonical(self.vocabulary[name], unused),
                    list(map(canonical, self.sources[name])),
                    self.related.get(name),
                    name in self.expected,
                ]
                for name in self.named_by(patterns)
                if name in self.sources
            },
        }

    def require_known(self, patterns: Iterable[str]) -> None:
        """Refuse a pattern that names no concept, even if its events may be absent."""
        for pattern in filter(is_concept, patterns):
            if not self.named_by([pattern]):
                hint = did_you_mean(pattern, (CONCEPT_PREFIX + name for name in self.vocabulary))
                raise MedOmniError(
                    f"{pattern} names no concept.{hint} `medomni studio concepts {self.dataset}` lists them."
                )


def is_concept(pattern: str) -> bool:
    return pattern.startswith(CONCEPT_PREFIX)


def _plain_spellings(spellings: dict[str, tuple[str, ...]]) -> dict[str, str]:
    return {plain_unit(other): plain_unit(unit) for unit, others in spellings.items() for other in others}


def read_concept_map(roots: Sequence[Path], dataset: str) -> ConceptMap:
    """The vocabulary, and a dataset's mapping to it.

    Each content folder can add concepts and sources. The workspace's sources are tried first.
    """
    paths = filter(Path.exists, (root / "concepts/vocabulary.yaml" for root in roots))
    files = {path: read_shared(path, Vocabulary) for path in paths}
    owners = each_name_once(
        "concept", ((name, path) for path, file in files.items() for name in file.concepts)
    )
    vocabulary = {name: files[path].concepts[name] for name, path in owners.items()}
    spellings: dict[str, str] = {}
    for file in files.values():
        spellings |= _plain_spellings(file.spellings)
    found, expected = ConceptMap(dataset, vocabulary, spellings=spellings), set[str]()
    for path in filter(Path.exists, (folder / "concepts.yaml" for folder in dataset_folders(roots, dataset))):
        document = read_document(path)
        mapping = document.check(ConceptMapping)
        spellings |= {a: spellings.get(b, b) for a, b in _plain_spellings(mapping.spellings).items()}
        for part in ("concepts", "related", "expect"):
            for name in (name for name in getattr(mapping, part) if name not in vocabulary):
                advice = "To add one, describe it in concepts/vocabulary.yaml of your content folder."
                raise document.error((part, name), f"{unknown('concept', name, vocabulary)} {advice}")
        for name, sources in mapping.concepts.items():
            for fault in filter(None, (_fault(found, name, source) for source in sources)):
                raise document.error(("concepts", name), fault)
            found.sources[name] = sources + found.sources.get(name, ())
        for name, codes in mapping.related.items():
            found.related[name] = codes + found.related.get(name, ())
        expected.update(mapping.expect)
    return ConceptMap(dataset, vocabulary, found.sources, found.related, spellings, frozenset(expected))


def _fault(concepts: ConceptMap, name: str, source: ConceptSource) -> str | None:
    concept = concepts.vocabulary[name]
    if any(map(is_concept, source.codes)):
        return "list the dataset's own codes here, and no concept."
    if source.by_name and not concept.names:
        return "this concept has no `names` to find codes by."
    if concept.possible is None:
        has_value = source.unit or source.is_by_hand or source.value is not None
        return "this concept is an event with no value, so there is none to convert." if has_value else None
    if source.unit and not (concept.unit and concepts.conversion(name, source, None)):
        known = f"Its units are {', '.join(concept.conversions)}. " if concept.unit else ""
        return f"{source.unit} is no unit of this concept. {known}For another, give `times`."
    return None
