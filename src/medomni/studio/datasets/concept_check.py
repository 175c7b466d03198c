"""Shows how well a dataset is mapped to concepts: coverage, values, wrong units, and codes to map next."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar

import polars as pl
import typer

from medomni.core.content import content_roots
from medomni.core.errors import MedOmniError
from medomni.core.files import write_atomically
from medomni.core.loading.event_table import EventTable
from medomni.core.workspace import Workspace
from medomni.studio.build.concepts import units
from medomni.studio.build.concepts.events import readings
from medomni.studio.build.concepts.mapping import ConceptMap, mentions, read_concept_map
from medomni.studio.contracts.concepts import ConceptSource
from medomni.studio.data import load_dataset
from medomni.studio.tools import Dataset, Findings, ToolKind

CheckRow = dict[str, Any]
_ENOUGH_EVENTS, _MOST_SUGGESTED = 5_000_000, 3
_VALUE, _CAUSE = pl.col("numeric_value"), pl.col("cause")


def _short(number: float | None) -> float | None:
    return None if number is None else float(f"{number:.4g}")


@dataclass(frozen=True)
class _Sample:
    """The first shards of a dataset, as many as a distribution needs."""

    table: EventTable
    concepts: ConceptMap
    events: pl.DataFrame
    is_whole: bool

    @classmethod
    def of(cls, workspace: Workspace, dataset: str) -> "_Sample":
        table, parts = load_dataset(workspace, dataset), list[pl.DataFrame]()
        concepts = read_concept_map(content_roots(workspace), dataset)
        for path in table.shards:
            if sum(map(len, parts)) < _ENOUGH_EVENTS:
                parts.append(table.scan_shard(path).collect())
        return cls(table, concepts, pl.concat(parts), len(parts) == len(table.shards))

    @cached_property
    def links(self) -> pl.DataFrame:
        return self.concepts.links(self.table.codes)

    @cached_property
    def readings(self) -> pl.DataFrame:
        return readings(self.concepts, self.links, self.events)

    @cached_property
    def figures(self) -> dict[str, CheckRow]:
        """By concept."""
        usable, subjects = _CAUSE.is_null(), self.events["subject_id"].n_unique()
        # A constant, such as the 0 of a stopped infusion, says nothing of the unit.
        has_own = pl.col("raw_value").is_not_null()
        values = _VALUE.filter(usable & (has_own | ~has_own.any())).cast(pl.Float64)
        figures = self.readings.group_by("concept").agg(
            patients=(100 * pl.col("subject_id").filter(usable).n_unique() / subjects).round().cast(pl.Int64),
            events=usable.sum(),
            unusable=(~usable).sum(),
            p5=values.quantile(0.05),
            median=values.median(),
            p95=values.quantile(0.95),
        )
        return {
            row["concept"]: row | {key: _short(row[key]) for key in ("p5", "median", "p95")}
            for row in figures.iter_rows(named=True)
        }

    @property
    def medians(self) -> dict[str, float]:
        enough = {name: row for name, row in self.figures.items() if row["events"] >= units.FEWEST_VALUES}
        return {name: row["median"] for name, row in enough.items() if row["median"] is not None}


def _coverage(sample: _Sample, other: _Sample | None) -> Iterator[CheckRow]:
    for name, concept in sample.concepts.vocabulary.items():
        if own := sample.figures.get(name):
            row = {"concept": name, "unit": concept.unit, "% of patients": own["patients"]}
            row |= {key: own[key] for key in ("events", "unusable", "p5", "median", "p95")}
            if other:
                theirs, dataset = other.figures.get(name, {}), other.table.dataset
                row[f"{dataset} %"] = theirs.get("patients")
                row |= {f"{dataset} {key}": theirs.get(key) for key in ("p5", "median", "p95")}
            yield row


def _suggestions(sample: _Sample, elsewhere: dict[str, float]) -> Iterator[CheckRow]:
    """For each concept with no source, the codes that its names or its LOINC code find, the best first."""
    concepts = sample.concepts
    candidates = (
        sample.events.group_by("code")
        .agg(
            events=pl.len(),
            values=_VALUE.fill_nan(None).count(),
            median=_VALUE.fill_nan(None).median(),
            unit=pl.col("unit").drop_nulls().mode().min(),
        )
        .join(sample.table.codes, on="code")
        .with_columns(description=pl.when(pl.col("description") != pl.col("code")).then("description"))
        .sort("code")
    )
    for name, concept in concepts.vocabulary.items():
        if name in concepts.sources:
            continue
        words = [name, *concept.names, *filter(None, [concept.loinc])]
        found = candidates.filter(mentions(words), ~pl.col("code").is_in(sample.links["code"].implode()))
        found = found.filter(pl.col("values") > 0) if concept.possible not in (None, (0, 1)) else found
        expected = units.Expectation(concept, elsewhere.get(name))
        rows = (_suggestion(concepts, name, expected, one) for one in found.iter_rows(named=True))
        ranked = sorted(filter(None, rows), key=lambda row: (bool(row["likely unit"]), -row["events"]))
        yield from ranked[:_MOST_SUGGESTED]


def _suggestion(
    concepts: ConceptMap, name: str, expected: units.Expectation, code: CheckRow
) -> CheckRow | None:
    """None if the code's values are not of this concept in any of its units."""
    conversion, likely = concepts.conversion(name, ConceptSource(codes=("*",)), code["unit"]), None
    if code["median"] is not None and expected.concept.possible:
        fits = conversion and expected.holds(code["median"] * conversion.times + conversion.plus)
        likely = None if fits else expected.likely_unit(code["median"])
        if not (fits or likely):
            return None
    shown = {key: code[key] for key in ("code", "description", "events", "unit")}
    return {"concept": name, **shown, "median": _short(code["median"]), "likely unit": likely}


def _draft(suggestions: list[CheckRow]) -> str:
    """The best code of each concept, with the others as comments. JSON is YAML, and keeps a code's text."""
    lines, taken = ["# Suggested by name. Check each line before you use it.", "concepts:"], set()
    for row in suggestions:
        source = {"codes": row["code"]} | ({"unit": row["likely unit"]} if row["likely unit"] else {})
        lines.append(f"  {'# ' * (row['concept'] in taken)}{row['concept']}: {json.dumps(source)}")
        taken.add(row["concept"])
    return "\n".join(lines) + ("\n" if taken else " {}\n")


@dataclass(frozen=True)
class ConceptCheck:
    """Show a dataset's concepts, name wrong units, and suggest codes to map."""

    kind: ClassVar[ToolKind] = "survey"
    example: ClassVar[str] = "{dataset}"
    beside: Annotated[str | None, typer.Option(help="Another dataset, to compare the values with.")] = None

    def run(
        self,
        workspace: Workspace,
        subject: Dataset,
        out: Annotated[
            Path | None, typer.Option(help="Write the suggestions here, as concepts.yaml.")
        ] = None,
    ) -> Findings:
        if out and (out / "concepts.yaml").exists():
            raise MedOmniError(f"{out / 'concepts.yaml'} exists, and would be lost. Name another folder.")
        sample = _Sample.of(workspace, subject)
        other = _Sample.of(workspace, self.beside) if self.beside else None
        vocabulary = sample.concepts.vocabulary
        elsewhere = other.medians if other else {}
        faults = list(units.unit_faults(sample.concepts, units.count(sample.readings), elsewhere))
        suggestions = list(_suggestions(sample, elsewhere))

        mapped = [name for name in vocabulary if sample.concepts.sources.get(name)]
        notes = [f"{subject} maps {len(mapped)} of {len(vocabulary)} concepts."]
        if absent := [name for name in mapped if name not in sample.figures]:
            notes.append(f"Mapped, but with no event here: {', '.join(absent)}.")
        if unmapped := [name for name in vocabulary if name not in sample.concepts.sources]:
            notes.append(f"Not mapped: {', '.join(unmapped)}.")
        for one in filter(None, (sample, other)):
            if not one.is_whole:
                subjects = one.events["subject_id"].n_unique()
                notes.append(f"The figures of {one.table.dataset} are of {subjects:,} of its subjects.")
        notes += map(str, faults)
        if out:
            write_atomically(out / "concepts.yaml", _draft(suggestions))
            notes.append(f"Wrote {out / 'concepts.yaml'}. Check it, and then run this command again.")
        elif suggestions or faults:
            notes.append(f"Map codes in {workspace.content / 'datasets' / subject / 'concepts.yaml'}.")
        wrong = [{"concept": f.concept, "code": f.code, "likely unit": f.likely_unit} for f in faults]
        tables = {"concepts": list(_coverage(sample, other)), "suggestions": suggestions, "units": wrong}
        return Findings(tables, notes)
