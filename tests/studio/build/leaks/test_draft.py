"""A draft finds a row's times as the checks do, with no help from names."""

import random
from datetime import datetime, timedelta

import pytest

from medomni.core.errors import MedOmniError
from medomni.studio.data import connect
from medomni.studio.datasets.draft import NewDataset
from tests.clinic import write_csv
from tests.studio.datasets.helpers import events_of


def charted(folder, as_time):
    """`b` is when each row was taken, and `c` when it was entered."""
    draw, rows = random.Random(0), []
    for number in range(90):
        taken = draw.randrange(400)
        rows.append({"a": number // 3, "b": taken, "c": taken + draw.randrange(9), "d": draw.random()})
    write_csv(folder / "x.csv", [row | {"b": as_time(row["b"]), "c": as_time(row["c"])} for row in rows])
    return sorted(datetime(2100, 1, 1, 0, 0) + timedelta(minutes=15 * row["c"]) for row in rows)


@pytest.mark.parametrize("offsets", [True, False])
def test_a_fact_is_dated_by_the_later_of_two_nameless_times(workspace, tmp_path, offsets):
    entered = charted(
        tmp_path / "raw", int if offsets else lambda n: datetime(2100, 1, 1) + timedelta(minutes=15 * n)
    )
    NewDataset(tmp_path / "raw", "A", *(("15min", ["b"]) if offsets else ())).run(workspace, "ours")
    connect(workspace, "ours", tmp_path / "raw")
    assert sorted(events_of("ours").filter(code="X//d")["time"]) == entered


def test_options_that_do_not_fit_are_refused(workspace, tmp_path):
    charted(tmp_path / "raw", int)
    for options, cause in (
        (["aa"], "aa"),
        (["a", "fortnightly"], "not a unit of time"),
        (["a", "hours"], "--offset-column"),
        (["a", None, ["b"]], "Give the unit"),
    ):
        with pytest.raises(MedOmniError, match=cause):
            NewDataset(tmp_path / "raw", *options).run(workspace, "ours")
