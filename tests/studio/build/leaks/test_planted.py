"""Planted leaks are caught by name, and their honest twins pass."""

import shutil

import pytest

from tests.studio.build.leaks.planted import KINDS, trial


def is_caught(failures):
    return any("PLANTED" in detail for detail in failures.values())


@pytest.mark.parametrize("seed", range(len(KINDS), 2 * len(KINDS)), ids=[kind.__name__ for kind in KINDS])
def test_each_kind_of_leak_is_caught(seed, tmp_path):
    assert is_caught(trial(seed, True, tmp_path)[1])


@pytest.mark.parametrize("seed", range(5))
def test_honest_twins_pass(seed, tmp_path):
    assert trial(seed, False, tmp_path)[1] == {}


@pytest.mark.slow
def test_the_shares_that_the_manual_reports(tmp_path):
    """These seeds played no part in choosing the checks' thresholds."""
    seeds, missed, alarms = range(10_000, 10_000 + 15 * len(KINDS)), [], []
    for seed in seeds:
        kind, failures = trial(seed, True, tmp_path / "leak")
        missed += [] if is_caught(failures) else [(seed, kind)]
        alarms += [(seed, failures) for failures in [trial(seed, False, tmp_path / "twin")[1]] if failures]
        for folder in ("leak", "twin"):
            shutil.rmtree(tmp_path / folder)
    print(f"Of {len(seeds)}, missed: {missed}. False alarms: {alarms}.")
    assert len(missed) <= 0.05 * len(seeds) and len(alarms) <= 0.02 * len(seeds)
