"""A group's timings as one Markdown table, with the sizes side by side."""

from collections.abc import Sequence

from benchmarks.commands.steps import Group, Step
from benchmarks.commands.timing import INTERFACES, Timing
from benchmarks.measure import Measured

_NOISE = 1.25  # Two timings of the same work differ by up to this factor.
_SHORTEST_SECONDS = 0.01  # A ratio of shorter times means nothing.
LEGEND = f"""\
A cell is seconds, cold / warm, and (peak MB). A command is timed as a whole process. Its function is timed
from call to return, in a process and a workspace of its own. A server is timed to its first answer. Steps run
in the order shown. Cold starts with nothing in the cache but event tables. Warm is the same again, under a
new name where a command refuses to repeat itself. Growth is from the second size to the third, for the
command / the function, cold or warm, whichever is more. It is bold where it is over {_NOISE} times the
input's."""


def _cell(runs: Sequence[Measured] | None) -> str:
    if not runs:
        return "-"
    seconds = " / ".join(f"{run.seconds:.{2 if run.seconds < 10 else 0}f}" for run in runs)
    return f"{seconds} ({max(run.peak_mb for run in runs):,.0f})"


def _growth(step: Step, interface: str, usual: Timing, largest: Timing) -> str:
    before, after = (timing.runs.get((step, interface)) for timing in (usual, largest))
    if not (before and after):
        return "-"
    factor = max(
        max(new.seconds, _SHORTEST_SECONDS) / max(old.seconds, _SHORTEST_SECONDS)
        for old, new in zip(before, after, strict=True)
    )
    return f"**{factor:.1f}**" if factor > _NOISE * largest.size / usual.size else f"{factor:.1f}"


def table(group: Group, timings: Sequence[Timing]) -> str:
    sizes = [group.heading.format(timing.size) for timing in timings]
    grows = len(timings) > 1
    head = ["Command", *sizes, *(f"Function, {size}" for size in sizes), *["Growth"] * grows, "Floor"]
    rows = [head, ["---", *["--:"] * (len(head) - 2), "---"]]
    for step in group.steps:
        cells = [_cell(timing.runs.get((step, interface))) for interface in INTERFACES for timing in timings]
        if grows:
            cells.append(" / ".join(_growth(step, interface, *timings[-2:]) for interface in INTERFACES))
        rows.append([step.title, *cells, step.floor.name])
    for floor in dict.fromkeys(step.floor for step in group.steps):
        cells = [_cell([timing.floors[floor]] if floor in timing.floors else None) for timing in timings]
        rows.append([f"Floor: {floor.name}", *cells, *[""] * (len(head) - len(cells) - 1)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
