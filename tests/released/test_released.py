"""What earlier releases promised: their contracts, and that the workspaces they stored still open."""

import json
import tarfile
from pathlib import Path

import pytest

from scripts.lock_contracts import LOCK, MINOR, faults, present_shapes, shape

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


@pytest.mark.parametrize("release", ["0.3.0"])
def test_a_stored_workspace_opens_whole(release, home, cli):
    with tarfile.open(HERE / f"workspace-{release}.tar.xz") as archive:
        archive.extractall(home, filter="data")
    stored = [json.loads(line) for line in (home / "results.jsonl").read_text().splitlines()]
    task = ("--task", stored[0]["task"])
    predictions = {path: path.read_bytes() for path in home.glob("runs/*/predictions.jsonl")}
    assert len(stored) == len(predictions) == 2

    printed = cli("bench", "score", *task).stdout
    cli("studio", "report", *task, "--out", home / "report")
    for record in stored:
        assert f"{record['value']:.3f}" in printed
        assert f"{record['value']:.3f}" in (home / "report/report.html").read_text()
    cli("bench", "compare", *task, "reference", "logistic")
    cli("bench", "run", *task, "--agent", "reference")
    cli("bench", "run", *task, "--model", "gbm")
    assert {path: path.read_bytes() for path in predictions} == predictions
    assert "gbm" in cli("bench", "score", *task).stdout
