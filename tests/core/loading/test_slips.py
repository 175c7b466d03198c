"""Slips in a package that would load without an error, and give other events than were meant."""

import pytest

from medomni.core.contracts.event_table import report_lines
from medomni.core.errors import MedOmniError

ROWS = [
    {"id": n, "stay": n, "at": "2021-03-04 08:10", "days": 3, "Unit": unit, "left": "tot", "note": None}
    for n, unit in ((1, "mg/dL"), (2, "umol/L"))
]
LAB = {"code": "LAB", "known": "at", "value": "days"}


def test_a_unit_that_is_a_columns_bare_name_is_refused(load_rows):
    with pytest.raises(MedOmniError, match=r'Write `unit: "\{Unit\}"`'):
        load_rows(ROWS, [LAB | {"unit": "Unit"}], times=["at"])
    with pytest.raises(MedOmniError, match=r'Write `unit: "\{tidy\}"`'):
        load_rows(ROWS, [LAB | {"unit": "tidy"}], times=["at"], derived={"tidy": "LOWER(unit)"})
    for unit, expected in (("{Unit}", {1: "mg/dL", 2: "umol/L"}), ("days", {1: "days", 2: "days"})):
        assert load_rows(ROWS, [LAB | {"unit": unit}], times=["at"]).by_subject("LAB", "unit") == expected


def test_a_visit_that_is_in_no_table_is_refused(load_rows):
    with pytest.raises(
        MedOmniError, match=r"No table has the `visit` column 'stay_id'\. Did you mean 'stay'"
    ):
        load_rows(ROWS, [LAB], times=["at"], package={"visit": "stay_id"})
    with pytest.raises(MedOmniError, match="rows has no `visit` column 'stay_id'"):
        load_rows(ROWS, [LAB], times=["at"], visit="stay_id")
    assert load_rows(ROWS, [LAB], times=["at"], package={"visit": "stay"}).events["visit"].to_list() == [1, 2]


def test_a_test_that_fits_no_row_is_reported(load_rows):
    rules = [
        {"code": "MEDS_DEATH", "known": "at", "where": "\"left\" = 'dead'"},
        {"code": "NOTE", "known": "at", "where": "unit = 'mg/dL'", "needs": "note"},
        LAB | {"where": "unit = 'umol/L'"},
    ]
    lines = report_lines(load_rows(ROWS, rules, times=["at"]).report)
    assert [line for line in lines if "`where" in line] == [
        "rows: MEDS_DEATH: `where: \"left\" = 'dead'` fits none of the rows (2)."
    ]
