"""Writes the leaderboard as one static page, with its results as CSV."""

from pathlib import Path

from medomni.bench.stats.intervals import format_interval
from medomni.core.display import csv_text
from medomni.core.files import write_atomically
from medomni.core.storage.outputs import OutputFolder
from medomni.studio.report.leaderboard.boards import Leaderboard
from medomni.studio.report.pages import TEMPLATES, render


def write_page(leaderboard: Leaderboard, out: Path) -> Path:
    aggregate, entries = leaderboard.aggregate, [*leaderboard.packed, *leaderboard.published]
    page = render(
        TEMPLATES / "leaderboard.html",
        boards=leaderboard.boards,
        left_out=len(aggregate.problems),
        credits=sorted(
            {task.attribution or "" for one in aggregate.bundles.values() for task in one.tasks} - {""}
        ),
        interval=format_interval,
    )
    with OutputFolder(out, "leaderboard", {}, []).writing() as folder:
        write_atomically(folder / "index.html", page)
        write_atomically(folder / "results.csv", csv_text(list(map(vars, entries))))
    return folder / "index.html"
