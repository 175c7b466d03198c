import json
from collections import Counter

import pytest

from medomni.core.errors import MedOmniError
from medomni.studio.datasets.census import Census
from medomni.studio.report.tools.build_sheet import BuildSheet
from tests.bench.built import write_task
from tests.clinic import TASK


def test_census_and_build_sheet_agree_with_the_raw_records(clinic):
    with pytest.raises(MedOmniError, match="Not built"):
        Census().run(clinic.workspace, TASK)
    built = clinic.build(arms=("no-perception", "encoders"))
    died = Counter(stay["died"] for stay in clinic.stays)
    census = Census().run(clinic.workspace, TASK).tables
    assert [(row["cohort"], row["eligible_pool"]) for row in census["answers"]] == [
        ("0: 5; 1: 5", f"0: {died[0]}; 1: {died[1]}")
    ]
    # Sex, the admission, four survey answers and the one lab that was stored by T.
    assert [(row["arm"], row["patients"], row["most"]) for row in census["families"]] == [
        ("encoders", 10, 7),
        ("no-perception", 10, 7),
    ]
    sheet = BuildSheet().run(clinic.workspace, TASK).tables
    assert (sheet["tasks"][0]["patients"], sheet["tasks"][0]["atoms"]) == (10, 20)
    text = (clinic.home / f"build-sheets/{TASK}.md").read_text()
    assert all(arm.config_hash in text for arm in built.manifest.arms)


def test_census_counts_the_patients_who_have_each_family(workspace):
    def atom(*families):
        lines = "".join(json.dumps({"path": "x", "family": family}) + "\n" for family in families)
        return {"events.csv": 'hours,text\n0,"two\nlines"\n', "references.jsonl": lines}

    evidence = [atom("ecg", "ecg", "abp"), atom("ecg"), atom(), atom()]
    write_task(workspace, {"stay": [1.5, 2, 4, 9]}, metrics={"stay": "mae"}, evidence=evidence)
    for listing in list(workspace.tasks.rglob("references.jsonl")):
        if not listing.read_text():
            listing.unlink()  # Another builder need not write an empty list.
    census = Census().run(workspace, "toy_death@n4").tables
    assert {row["family"]: (row["patients"], row["most"]) for row in census["families"]} == {
        "events.csv": (4, 1),
        "abp": (1, 1),
        "ecg": (2, 2),
    }
    assert census["answers"][0]["cohort"] == "1.5 to 9, median 3"
