import json
import os
import shutil

import numpy as np
import pytest
from scipy.stats import rankdata

from medomni.bench.scoring.results import aggregate_results
from medomni.core.selection import select
from medomni.core.workspace import Workspace
from medomni.studio.report.leaderboard.boards import Leaderboard
from medomni.studio.report.leaderboard.page import write_page
from medomni.studio.report.publish import publish
from tests.bench.built import write_set, write_task
from tests.bench.scoring.recorded import write_run
from tests.capped import capped
from tests.in_process import medomni
from tests.studio.report.reading import MARKUP, Tables, csv_rows, tables
from tests.studio.report.study import as_real, boards

TRUTH = [0, 1] * 10
TASKS = ("toy_a@n20", "toy_b@n20")


def with_auc(auc):
    """That share of the positives is above every negative, and the rest below."""
    return [
        (0.9 if row // 2 < round(10 * auc) else 0.1) if answer else 0.5 for row, answer in enumerate(TRUTH)
    ]


@pytest.fixture
def site(tmp_path):
    def publish_from(name, aucs, *, tasks=TASKS, config="", version="1.0", dummy=False, **manifest):
        """`aucs` is {model: an AUC or None for each task}."""
        workspace = Workspace.open(tmp_path / "homes" / name)
        for place, task in enumerate(tasks):
            built = write_task(workspace, {"death": TRUTH}, task, version=version)
            built = built if dummy else as_real(workspace, built, **manifest)
            for model, own in aucs.items():
                if own[place] is not None:
                    write_run(workspace, built, model, with_auc(own[place]), config=config)
        publish(workspace, select(workspace, write_set(workspace, tasks)), tmp_path / "shared" / name)
        return tmp_path / "shared"

    return publish_from


def write_packed(folder, dataset, task, model, auc, notes=(), split=None, **provenance):
    result = {"samples_equally_weighted": {"roc_auc_score": auc}, "notes": notes, "split": split} | (
        {"provenance": provenance} if provenance else {}
    )
    fields = {"dataset": dataset, "task": task, "model": model, "result": result, "version": "0.0.8"}
    folder.mkdir(exist_ok=True)
    (folder / f"{len(os.listdir(folder))}.json").write_text(
        json.dumps(fields | {"timestamp": "2025-01-01T00:00:00"})
    )


def test_places_come_only_from_what_all_have_run(site):
    site("north", {"steady": (0.8, 0.6), "specialist": (0.7, 1.0)})
    (board,) = boards(site("south", {"picky": (0.9, None)}))
    names = [f"{name}:no-perception" for name in ("picky", "steady", "specialist")]
    assert (board.shared, board.contenders, [board.places[name] for name in names]) == (1, names, [1, 2, 3])
    assert board.record(names[1], names[2]) == (1, 2) and board.record(names[0], names[2]) == (1, 1)


def test_a_bundle_from_before_the_leak_checks_is_marked_unchecked(site):
    site("new", {"new": (0.8, 0.6)})
    shared = site("old", {"old": (0.7, None)})
    for name, release in (("new", {}), ("old", {"release": "0.3.0"})):
        path = shared / name / "published.json"
        bundle = json.loads(path.read_text())
        scores = [score | {"flags": []} for score in bundle["scores"]]
        path.write_text(json.dumps(bundle | release | {"scores": scores}))
    entries = Leaderboard(aggregate_results([shared])).published
    marked = [(one.site, one.task) for one in entries if "unchecked for leaks" in one.flags]
    assert marked == [("old", TASKS[0])]


def test_a_score_has_the_same_name_whether_or_not_its_site_ran_a_namesake(site):
    site("north", {"a": (0.8, 0.6)})
    shared = site("north", {"a": (0.7, 0.6)}, config="another")
    (bundle,) = aggregate_results([shared]).bundles.values()
    assert len({score.intelligence for score in bundle.scores}) == 2
    assert {score.name for score in bundle.scores} == {"a"}


def test_an_intelligence_that_has_not_run_a_task_is_shown_as_not_run(site):
    (board,) = boards(site("north", {"a": (0.8, 0.6), "late": (0.5, None)}))
    assert [(len(row.lines), board.not_run(row)) for row in board.rows] == [
        (2, ""),
        (1, "late:no-perception"),
    ]


def test_sites_whose_files_have_one_name_are_kept_apart(tmp_path):
    known = {"etl": "etl 1", "task_sha256": "a" * 64}
    for place, auc in {"north/out": 0.7, "south/out": 0.8, "south/more": 0.6}.items():
        (tmp_path / place).mkdir(parents=True)
        write_packed(tmp_path / place, "Site", "death", "trees", auc, **known)
    (board,) = boards(tmp_path)
    sites = {entry.site: entry.value for entry, _ in board.rows[0].lines}
    assert sites == {"north/out/0": 0.7, "south/out/0": 0.8, "more/0": 0.6}


def test_other_patients_are_never_ranked_together(site):
    site("north", {"a": (0.8, 0.6)})
    (board,) = boards(site("south", {"b": (0.9, 0.9)}, content_hash="other"))
    assert (len(board.rows), board.shared, board.mean_ranks) == (4, 0, {})
    assert board.record(*board.contenders) == (0, 0)


def test_set_hashes_and_dummy_data_get_their_own_boards(site):
    site("north", {"a": (0.8, 0.6)})
    site("east", {"b": (0.8,)}, tasks=TASKS[:1])
    found = boards(site("south", {"c": (0.9, 0.9)}, dummy=True))
    assert sorted((board.intelligences[0][0], board.about.is_dummy) for board in found) == [
        ("a", False),
        ("b", False),
        ("c", True),
    ]
    assert {board.about.board for board in found} == {"toy/all"}


def test_other_configs_are_flagged_and_repeats_count_once(site):
    shared = site("north", {"a": (0.8, 0.6)})
    shutil.copytree(shared / "north", shared / "copy")
    site("again", {"a": (0.8, 0.6)})
    (board,) = boards(shared)
    assert [(len(cell), cell[0].flags) for row in board.rows for cell in row.cells.values()] == [(1, ())] * 2
    assert "again" in board.rows[0].lines[0][0].site.split(", ")
    (board,) = boards(site("south", {"a": (0.8, 0.6)}, config="other prompt", version="1.1"))
    assert len(board.intelligences) == 2 and all("#" in name for name in board.intelligences)
    flags = {entry.flags[0] for cell in board.rows[0].cells.values() for entry in cell}
    assert len(flags) == 2 and all(flag.startswith("config differs: cfg1:") for flag in flags)
    assert board.mean_ranks == dict.fromkeys(board.intelligences, 1.5)


def test_bundles_and_meds_dev_results_merge_into_one_page(site, tmp_path):
    site("north", {"steady": (0.8, 0.6)})
    shared = site("south", {"=picky": (0.9, None)})
    known = {"etl": "etl 1", "task_sha256": "a" * 64}
    write_packed(shared, "MIMIC-IV", "mortality", "trees", 0.8, split="held_out", **known)
    write_packed(shared, "MIMIC-IV", "mortality", MARKUP, 0.7, split="held_out", **known)
    write_packed(shared, "eICU", "readmission", "trees", 0.6)
    done = medomni("bench results aggregate", shared, "--out", tmp_path / "board")
    assert "toy/all set1:" in done.out and "readmission" in done.out
    html = (tmp_path / "board/index.html").read_text()
    published, meds = tables(html, "results")
    assert [row[:3] + row[4:5] for row in published if len(row) > 1][1:] == [
        ["=picky:no-perception", "1", "0.900", "south"],
        ["steady:no-perception", "2", "0.800", "north"],
        ["steady:no-perception", "", "0.600", "north"],
    ]
    assert published[-1] == ["Not run: =picky:no-perception"] and "img" not in dict(Tables(html).tags)
    assert "not ranked" in meds[1][0] and [row[:4] + row[5:6] for row in meds if len(row) > 1][1:] == [
        ["trees", "", "0.600", "no interval", "not stated"],
        ["trees", "1", "0.800", "no interval", "held_out"],
        [MARKUP, "2", "0.700", "no interval", "held_out"],
    ]
    assert "Not run on eICU: mortality" in html and str(tmp_path) not in html
    exported = csv_rows((tmp_path / "board/results.csv").read_text())
    assert "'=picky:no-perception" in {row["intelligence"] for row in exported} and len(exported) == 7


def test_a_crowd_of_intelligences_is_ranked_whole_and_the_page_grows_with_the_results(tmp_path):
    """Each of 300 models has run a task of its own, and all have run one more."""
    known, aucs = (
        {"etl": "etl 1", "task_sha256": "a" * 64},
        np.random.default_rng(0).integers(50, 99, 300) / 100,
    )
    for number, auc in enumerate(aucs):
        for task in ("all", f"own{number}"):
            write_packed(tmp_path / "shared", "MIMIC-IV", task, f"m{number}", auc, **known)
    (board,) = boards(tmp_path / "shared")
    names = [f"m{number}" for number in range(300)]
    assert [board.places[name] for name in names] == rankdata(-aucs, "min").tolist()
    assert [board.mean_ranks[name] for name in names] == rankdata(-aucs).tolist()
    html = write_page(Leaderboard(aggregate_results([tmp_path / "shared"])), tmp_path / "board").read_text()
    assert len(html) < 800 * 1000 and "and 287 more" in html
    shown = {row[0]: row[2] for row in tables(html, "results")[0][2:302]}
    assert shown == {name: f"{auc:.3f}" for name, auc in zip(names, aucs, strict=True)}


def test_a_bundle_that_windows_saved_again_is_the_same_bundle(site):
    shared = site("north", {"a": (0.8, 0.6)})
    text = (shared / "north/published.json").read_text()
    (shared / "mailed.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    aggregate = aggregate_results([shared])
    assert len(aggregate.bundles) == 1 and not aggregate.problems


def test_an_edited_bundle_is_left_out_with_the_reason(site):
    site("north", {"a": (0.8, 0.6)})
    path = site("south", {"b": (0.8, 0.6)}) / "south/published.json"
    path.write_text(path.read_text().replace('"value": 0.6', '"value": 0.99'))
    aggregate = aggregate_results([path.parent.parent])
    (problem,) = aggregate.problems
    assert len(aggregate.bundles) == 1 and str(path) in problem and "outside its interval" in problem


def test_a_huge_bundle_is_refused_unread(tmp_path):
    with (tmp_path / "published.json").open("w") as file:
        file.write('{"kind": "published-results"')
        file.truncate(2_000_000_000)
    assert "20,000,000 bytes" in capped("medomni", "bench", "results", "aggregate", tmp_path)


def test_a_config_differs_only_from_another_on_the_same_patients(site):
    site("north", {"a": (0.8, 0.6)})
    (board,) = boards(site("south", {"a": (0.9, 0.9)}, version="1.1", content_hash="other"))
    assert [cell[0].flags for row in board.rows for cell in row.cells.values()] == [()] * 4


@pytest.mark.parametrize("says_its_direction", [True, False])
def test_errors_far_below_chance_keep_their_order(workspace, tmp_path, says_its_direction):
    task = write_task(workspace, {"days": list(range(20))}, metrics={"days": "mae"})
    for name, answer in {"bad": 200, "worse": 300, "fair": 10}.items():
        write_run(workspace, task, name, [answer] * 20, arm=None)
    path = publish(workspace, out=tmp_path / "site").with_name("published.json")
    if not says_its_direction:
        path.write_text(path.read_text().replace('"higher_is_better": false,', ""))
    ((row,),) = (board.rows for board in boards(path))
    assert row.cells["bad"][0].skill == row.cells["worse"][0].skill
    assert row.ranks == {"fair": 1, "bad": 2, "worse": 3}


def test_another_split_or_a_caveat_is_never_ranked(tmp_path):
    known, folder = {"etl": "etl 1", "task_sha256": "a" * 64}, tmp_path / "shared"
    said = {
        "train": "These scores are on train, not on held_out.",
        "tuning": "These scores are on tuning, not on held_out.",
        "other": "The dataset lacks most of what the model learned from.",
    }
    write_packed(folder, "Site", "death", "a", 0.7, split="held_out", **known)
    write_packed(folder, "Site", "death", "b", 0.8, ["No predicted classes: above 0.5 is true."], **known)
    for note in said.values():
        write_packed(folder, "Site", "death", "a", 0.99, [note], **known)
    rows = aggregate_results([folder]).rows
    assert [(row.roc_auc_score, row.rank) for row in rows] == [(0.8, 1), (0.7, 2), *[(0.99, None)] * 3]
    (board,) = boards(folder)
    assert board.places == {"b": 1, "a": 2} and sorted(len(row.ranks) for row in board.rows) == [0, 0, 0, 2]
    assert [row.split for row in rows[:2]] == [None, "held_out"]  # One that is not stated is not guessed.
    done = medomni("bench results aggregate", folder, "--out", tmp_path / "board")
    for note in said.values():
        assert note in done.out and note in (tmp_path / "board/index.html").read_text()


def test_a_run_that_may_have_seen_the_answers_is_not_ranked(workspace, tmp_path):
    task = write_task(workspace, {"death": TRUTH})
    flags = {"clean": (), "leaky": ("failed leak checks: no formula",), "loose": ("ran with no sandbox",)}
    for name, own in flags.items():
        write_run(workspace, task, name, with_auc(0.9 if own else 0.6), arm=None, flags=own)
    (board,) = boards(publish(workspace, out=tmp_path / "site").parent)
    assert board.rows[0].ranks == {"clean": 1}
    assert {name: own[0].flags for name, own in board.rows[0].cells.items()} == flags
