"""What an experiment found: its scores, and its paired comparisons, corrected for their number."""

from collections.abc import Sequence
from dataclasses import dataclass

from medomni.bench.experiments.design import Design, PlannedCell, label_of
from medomni.bench.runs.budget import Budget
from medomni.bench.scanning.scan import ScanReport, find_scanners, scan_attempts, scannable_results
from medomni.bench.scoring.compare import Difference, compare_sides, judged_together
from medomni.bench.scoring.score import ScoreReport, score_sides
from medomni.bench.scoring.sides import fingerprinted, open_stored, sides_of
from medomni.bench.scoring.targets import questions_of
from medomni.bench.stored import StoredRuns
from medomni.core.errors import MedOmniError


@dataclass(frozen=True)
class Contrast:
    """One pair of sides, over one set or over the tasks that were named alone."""

    a: str
    b: str
    task_set: str | None
    difference: Difference | None  # Its `p_adjusted` allows for all of the experiment's pairs.
    reason: str | None = None  # Why there is none.
    notes: tuple[str, ...] = ()  # What was left out, and what else bears on the difference.

    def cells(self) -> dict[str, object]:
        own = self.difference.cells() if self.difference else {"A is": "not compared"}
        shown = ("metric", "n", "A - B", "95% interval", "p", "p corrected", "A is")
        return {"set": self.task_set, "A": self.a, "B": self.b, **{name: own.get(name) for name in shown}}


def scan_cells(design: Design, cells: Sequence[PlannedCell], budget: Budget) -> ScanReport:
    """Scan the cells' transcripts by rule, and with the judge if the file names one."""
    if not (agents := [fingerprinted(c.intelligence) for c in cells if c.intelligence.kind == "agent"]):
        return ScanReport((), ())
    workspace = design.history.workspace
    attempts = scannable_results(workspace, design.selection, agents)
    return scan_attempts(attempts, find_scanners(workspace, design.file.scanners), design.judge, budget)


def findings(design: Design) -> tuple[ScoreReport | None, Sequence[Contrast]]:
    """Score and compare the runs that the file names now. There are no scores until one has begun."""
    workspace, selection = design.history.workspace, design.selection
    tasks = open_stored(workspace, selection)
    sides = sides_of(workspace, StoredRuns.of([cell.plan.folder for cell in design.cells]), tasks, selection)
    by_entrant = {(side.intelligence, side.arm, side.variant): side for side in sides}
    questions, pairs, differences = questions_of(tasks), [], list[Difference | None]()
    for part in selection.parts:
        asked = [question for question in questions if question.task.name in part.tasks]
        for a, b in design.pairs(part):
            difference = reason = None
            notes: tuple[str, ...] = ()
            if absent := [label_of(one) for one in (a, b) if one not in by_entrant]:
                reason = f"{absent[0]} has not run."
            else:
                try:
                    compared = compare_sides(part, asked, by_entrant[a], by_entrant[b])
                    difference, notes = compared.overall, compared.notes
                except MedOmniError as error:
                    unfinished = [
                        one.label for one in map(by_entrant.__getitem__, (a, b)) if one.refusals(part)
                    ]
                    reason = (
                        f"{unfinished[0]} is unfinished." if unfinished else " ".join(str(error).split("\n"))
                    )
            pairs.append((label_of(a), label_of(b), part.set_name, reason, notes))
            differences.append(difference)
    contrasts = [
        Contrast(a, b, task_set, difference, reason, notes)
        for (a, b, task_set, reason, notes), difference in zip(
            pairs, judged_together(differences), strict=True
        )
    ]
    return score_sides(selection, tasks, sides) if sides else None, contrasts
