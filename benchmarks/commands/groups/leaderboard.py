"""Gathering many sites' results, by the number of files."""

from benchmarks.commands.floors import parse_json_lines
from benchmarks.commands.steps import Group, Step
from benchmarks.report import write_packed


def prepare(folder, workspace, results, seed):
    write_packed(folder / "packed", results)


GROUP = Group(
    "generated results, packed one to a file, gathered and written as a page.",
    "{:,} files",
    (100, 1_000, 10_000),
    prepare,
    (
        Step(
            "medomni bench results aggregate",
            "../packed --out board",
            "bench.scoring.leaderboard_page:write_leaderboard("
            "bench.scoring.results:aggregate_results([Path('../packed')]), Path('board'))",
            parse_json_lines("the results", "../packed/*.json"),
        ),
    ),
)
