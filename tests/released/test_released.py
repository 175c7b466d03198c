"""What earlier releases promised: their contracts, and that the workspaces they stored still open."""

import json
import tarfile
from pathlib import Path

import pytest

from scripts.lock_contracts import LOCK, MINOR, faults, present_shapes, shape
from tests.in_process import medomni

HERE = Path(__file__).parent


def test_no_contract_has_changed_without_a_minor_release_and_a_changelog_entry():
    changelog = (HERE.parents[1] / "CHANGELOG.md").read_text()
    assert faults(json.loads(LOCK.read_bytes()), MINOR, present_shapes(), changelog) == []


@pytest.mark.parametrize(
    ("locked", "minor", "entry", "fault"),
    [
        ({}, "1.0", "", "differs from release 1.0's"),
        ({}, "1.1", "", "1.1 is not recorded"),
        ({"1.1": {"card": "new"}}, "1.1", "", "no entry for 1.1"),
        ({"1.1": {"card": "new"}}, "1.1", "\n## 1.1.0\nFaster.", "how `card` has changed"),
        ({"1.1": {"card": "new"}}, "1.1", "\n## 1.1.0\n`card` gains a field.", None),
    ],
)
def test_a_changed_contract_passes_only_with_both(locked, minor, entry, fault):
    changelog = f"# Changes\n{entry}\n## 1.0.0\nThe first `card`."
    found = faults({"1.0": {"card": "old"}} | locked, minor, {"card": "new"}, changelog)
    assert fault in found[0] if fault else found == []


def test_wording_is_no_change_but_a_field_named_description_is():
    schema = {"description": "A", "properties": {"description": {"type": "string", "title": "B"}}}
    assert shape(schema) == {"properties": {"description": {"type": "string"}}}


@pytest.mark.parametrize(
    ("release", "flags"), [("0.3.0", {"unchecked for leaks", "older version"}), ("0.4.0", set())]
)
def test_a_stored_workspace_opens_whole(release, flags, home):
    with tarfile.open(HERE / f"workspace-{release}.tar.xz") as archive:
        archive.extractall(home, filter="data")
    stored = [json.loads(line) for line in (home / "results.jsonl").read_text().splitlines()]
    task = stored[0]["task"]
    predictions = {path: path.read_bytes() for path in home.glob("runs/*/predictions.*")}
    assert len(stored) == len(predictions) == 2

    def reopen():
        rows = medomni(f"bench score --task {task} --json").json["rows"]
        medomni(f"studio report --task {task} --out", home / "report")
        for record in stored:
            name, fingerprint = (record["intelligence"][key] for key in ("name", "fingerprint"))
            (row,) = (row for row in rows if row["intelligence"] in (name, f"{name}#{fingerprint[-8:]}"))
            assert row["value"] == pytest.approx(record["value"])
            assert flags | set(record["flags"]) <= set(row["flags"])
            assert f"{record['value']:.3f}" in (home / "report/report.html").read_text()
        medomni(f"bench compare --task {task} reference logistic")
        return {row["intelligence"]: row for row in rows}

    reopen()
    if (home / "bundle").exists():
        medomni("bench results aggregate", home / "bundle", "--out", home / "board")
        board = (home / "board/results.csv").read_text()
        assert "logistic" in board and ("unchecked for leaks" in board) == ("unchecked for leaks" in flags)
    medomni(f"bench run --task {task} --agent reference")
    medomni(f"studio task build {task} --arm no-perception")
    medomni(f"bench run --task {task} --model gbm")
    new = reopen()["gbm"]
    assert new["value"] is not None and not {"unchecked for leaks", "older version"} & set(new["flags"])
    assert {path: path.read_bytes() for path in predictions} == predictions
