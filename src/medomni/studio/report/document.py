"""A report's page, and the files beside it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from medomni.core.built import arm_label
from medomni.core.contracts.published import EncoderEffect
from medomni.core.display import csv_text
from medomni.core.files import write_atomically
from medomni.core.storage.outputs import OutputFolder
from medomni.studio.report.figures import Figure, Figures, file_stem
from medomni.studio.report.pages import TEMPLATES, render
from medomni.studio.report.score_table import Score, ScoreTable, Summary, by_target

Rows = Sequence[Mapping[str, object]]


@dataclass(frozen=True)
class Listing:
    """Sentences and tables under a title that folds them away."""

    title: str
    lines: Sequence[str] = ()
    tables: Sequence[Rows] = ()
    is_open: bool = True


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    rows: Sequence[Sequence[Figure]] = ()
    listings: Sequence[Listing] = ()

    @classmethod
    def unless_empty(cls, title: str, text: str, *rows: Sequence[Figure]) -> list["Section"]:
        return [cls(title, text, [row for row in rows if row])] if any(rows) else []


@dataclass(frozen=True)
class Chapter:
    """One set, or one task that ran alone. Nothing is shared between chapters."""

    title: str
    audience: str
    set_hash: str | None
    notes: Sequence[str]
    overall: Sequence[Figure]
    table: ScoreTable
    sections: Sequence[Section]
    provenance: Sequence[Rows]
    credits: Sequence[str]
    exports: Mapping[str, Rows]  # By the stem of the CSV file.

    @property
    def has_dummy(self) -> bool:
        return any(group.is_dummy for group in self.table.groups)


def aggregate_sections(
    figures: Figures, rows: Iterable[Score], summaries: Sequence[Summary], effects: Sequence[EncoderEffect]
) -> list[Section]:
    return [
        *Section.unless_empty(
            "Effect of encoders",
            "The same agent or model on the same patients, with encoders and without. A model's tasks in "
            "which no encoder measured a file are left out. Each interval stands alone; "
            "the verdicts on targets are corrected for their number.",
            figures.effects(effects),
        ),
        *Section.unless_empty(
            "Modality ladder",
            "Each rung shows the agent more of the same patients' records.",
            [figure for own in by_target(rows).values() for figure in figures.ladder(own)],
        ),
        *Section.unless_empty(
            "Cost",
            "Of those that were scored on every target, and whose price is known.",
            figures.cost(summaries),
        ),
    ]


def config_rows(configs: Iterable[tuple[str, str | None, str | None, str | None]]) -> Rows:
    """From a task, arm, variant and config hash for each score."""
    return [
        {"Task": task, "Arm": arm_label(arm, variant) or "models", "Config hash": digest}
        for task, arm, variant, digest in dict.fromkeys(configs)
    ]


def write_document(
    chapters: Sequence[Chapter], out: Path, step: str, more: Mapping[str, str] | None = None
) -> Path:
    """Replaces what the same step wrote there before, and nothing else."""
    files = {"report.html": render(TEMPLATES / "report.html", chapters=chapters), **(more or {})}
    for chapter in chapters:
        folder = f"{file_stem(chapter.title)}/" * (len(chapters) > 1)
        files |= {f"{folder}{stem}.csv": csv_text(rows) for stem, rows in chapter.exports.items() if rows}
        for row in [chapter.overall, *(row for section in chapter.sections for row in section.rows)]:
            files |= {f"{folder}figures/{figure.name}.svg": figure.svg for figure in row}
    with OutputFolder(out, step, {}, []).writing() as written:
        for name, text in files.items():
            write_atomically(written / name, text)
    return written / "report.html"
